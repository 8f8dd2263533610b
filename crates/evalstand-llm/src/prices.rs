//! [`Prices`]: what a model's tokens cost, from the user's settings or the bundled table.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};
use parking_lot::RwLock;

use crate::limits::Waits;
use crate::options::Price;
use crate::providers::provider_of;
use crate::wire::Tokens;

/// The day on which `make prices` last renewed the bundled table.
pub const PRICES_DATE: &str = include_str!("../prices/DATE").trim_ascii();

static TABLE: LazyLock<Calculator> = LazyLock::new(|| {
    Calculator::from_json(include_bytes!("../prices/table.json")).expect("the bundled prices are valid")
});
/// For audio, images and video: the units of input, of cached input and of output.
const MEDIA: [[UsageKey; 3]; 3] = [
    [UsageKey::INPUT_AUDIO_TOKENS, UsageKey::CACHE_AUDIO_READ_TOKENS, UsageKey::OUTPUT_AUDIO_TOKENS],
    [UsageKey::INPUT_IMAGE_TOKENS, UsageKey::CACHE_IMAGE_READ_TOKENS, UsageKey::OUTPUT_IMAGE_TOKENS],
    [UsageKey::INPUT_VIDEO_TOKENS, UsageKey::CACHE_VIDEO_READ_TOKENS, UsageKey::OUTPUT_VIDEO_TOKENS],
];

/// The model to be priced, and who serves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SoldModel {
    /// The URL without its credentials and query.
    pub endpoint: String,
    /// The model's name without its provider.
    pub name: String,
    /// Whose prices to try if the server is not a known one, as for a gateway. `None` for a server
    /// that users run themselves, whose `deepseek-r1` does not cost what DeepSeek's does.
    pub seller: Option<&'static str>,
}

impl SoldModel {
    /// OpenRouter's replies do, so its models need not be in the table.
    pub fn states_its_cost(&self) -> bool {
        self.seller == Some("openrouter") || self.endpoint.starts_with("https://openrouter.ai/")
    }
}

pub(crate) struct Prices {
    given: BTreeMap<String, Price>,
    /// The table's provider for each listing that has been looked up.
    sellers: RwLock<HashMap<SoldModel, Option<String>>>,
}

impl Prices {
    pub fn new(mut given: BTreeMap<String, Price>) -> Self {
        // A negative or NaN price would let a run spend for ever.
        given.retain(|_, price| {
            let rates = [price.input, price.output, price.cached_input.unwrap_or_default()];
            rates.iter().all(|rate| rate.is_finite() && *rate >= 0.0)
        });
        Self { given, sellers: RwLock::default() }
    }

    /// Decodes the table, which takes tens of milliseconds.
    pub fn load_table(waits: &Waits) {
        waits.start_up(LazyLock::get(&TABLE), || LazyLock::force(&TABLE));
    }

    pub fn needs_table(&self, model: &str, sold: &SoldModel) -> bool {
        sold.seller.is_some() && self.given(model, sold).is_none()
    }

    pub fn knows(&self, model: &str, sold: &SoldModel) -> bool {
        self.given(model, sold).is_some() || self.seller(sold).is_some()
    }

    /// Unknown unless both the model's price and the call's tokens are known.
    pub fn cost(&self, model: &str, sold: &SoldModel, tokens: &Tokens, tier: Option<&str>) -> Option<f64> {
        let (input, output) = (tokens.input?, tokens.output?);
        let read = tokens.cache_read.unwrap_or(0).min(input);
        if let Some(price) = self.given(model, sold) {
            let millionths = (input - read) as f64 * price.input
                + read as f64 * price.cached_input.unwrap_or(price.input)
                + output as f64 * price.output;
            return Some(millionths / 1e6);
        }
        let seller = self.seller(sold)?;
        let written = tokens.cache_write.unwrap_or(0).min(input - read);
        let counts = [
            (UsageKey::INPUT_TOKENS, input),
            (UsageKey::OUTPUT_TOKENS, output),
            (UsageKey::CACHE_READ_TOKENS, read),
            (UsageKey::CACHE_WRITE_TOKENS, written),
            (UsageKey::CACHE_WRITE_1H_TOKENS, tokens.cache_write_1h.unwrap_or(0).min(written)),
            (UsageKey::WEB_SEARCHES, tokens.web_searches.unwrap_or(0)),
        ];
        let mut usage = Usage::new();
        for (key, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
            usage.insert(key, count as f64);
        }
        for (medium, [sent_key, cached_key, made_key]) in MEDIA.into_iter().enumerate() {
            let (sent, made) =
                (tokens.input_media[medium].min(input), tokens.output_media[medium].min(output));
            // Whatever does not fit among the uncached tokens was cached, though no count may say so.
            let cached =
                tokens.cached_media[medium].max(sent.saturating_sub(input - read)).min(sent).min(read);
            if sent > 0 {
                usage.insert(sent_key, sent as f64);
                usage.insert(cached_key, cached as f64);
            }
            if made > 0 {
                usage.insert(made_key, made as f64);
            }
        }
        let mut request = PriceRequest::new(&sold.name, &usage).with_provider_id(&seller);
        if let Some(tier) = tier.filter(|tier| *tier != "default") {
            request = request.with_price_context("service_tier", tier);
        }
        Some(TABLE.calculate(&request).ok()?.total_price)
    }

    pub fn given(&self, model: &str, sold: &SoldModel) -> Option<&Price> {
        self.given.get(model).or_else(|| self.given.get(&sold.name)).or_else(|| {
            // An SDK's request has no provider in its name, but the settings may.
            let same_name = |name: &str| provider_of(name).is_some_and(|(_, name)| name == sold.name);
            self.given.iter().find(|(name, _)| model == sold.name && same_name(name)).map(|(_, price)| price)
        })
    }

    fn seller(&self, sold: &SoldModel) -> Option<String> {
        if let Some(seller) = self.sellers.read().get(sold) {
            return seller.clone();
        }
        let seller = find_seller(sold);
        self.sellers.write().insert(sold.clone(), seller.clone());
        seller
    }
}

fn find_seller(sold: &SoldModel) -> Option<String> {
    let assumed = sold.seller?;
    let table = &*TABLE;
    let usage = Usage::new();
    let ask = |provider: Option<&str>| {
        let mut request = PriceRequest::new(&sold.name, &usage);
        request.provider_id = provider;
        table.calculate(&request).ok().map(|price| price.provider_id)
    };
    match table.find_provider(None, Some(&sold.endpoint)) {
        Ok(Some(host)) => ask(Some(host.id())),
        _ => ask(Some(assumed)).or_else(|| ask(None)),
    }
}
