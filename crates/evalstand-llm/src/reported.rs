//! The price of a model call that another program has made and reported.

use evalstand_core::{Billing, ModelCall};

use crate::client::Client;
use crate::prices::SoldModel;
use crate::providers::{OPENAI, PROVIDERS, provider_of};
use crate::wire::{Tokens, ollama};

impl Client {
    /// As for our own calls, the user's price outranks the reported cost, and that the table.
    pub fn price_reported(&self, call: &ModelCall, billing: &Billing) -> Option<f64> {
        let prices = &self.0.prices;
        let tokens = Tokens {
            input: call.input_tokens,
            output: call.output_tokens,
            cache_read: call.cached_input_tokens,
            cache_write: billing.cache_write_tokens,
            ..Tokens::default()
        };
        let answering = call.model.as_deref();
        let requested = billing.requested_model.as_deref().filter(|it| Some(*it) != answering);
        let names = [requested, answering].map(|name| name.map(|name| (name, sold(name, billing))));
        let cost = |(name, sold): &(&str, SoldModel)| prices.cost(name, sold, &tokens, None);
        let given = names.iter().flatten().find(|(name, sold)| prices.given(name, sold).is_some());
        given.and_then(cost).or(call.cost_usd).or_else(|| names.iter().flatten().rev().find_map(cost))
    }

    /// Counts a reported call against the budget, which cannot be held if an answer has no price.
    pub fn charge_reported(&self, call: &ModelCall, has_failed: bool) {
        match call.cost_usd {
            Some(cost_usd) => self.charge(cost_usd),
            None if has_failed => {}
            None => self.0.budget.lose_count(format!(
                "the task reported a call to {} with no known price or no token counts, so the budget cannot be \
                 held. Give the model's price under `prices` in the settings, or run without --budget.",
                call.model.as_deref().unwrap_or("a model")
            )),
        }
    }
}

fn sold(model: &str, billing: &Billing) -> SoldModel {
    let (implied, name) = provider_of(model).unwrap_or((OPENAI, model));
    let mut words = billing.provider.iter().flat_map(|provider| provider.split('.'));
    let named = words.find_map(|word| PROVIDERS.iter().find(|it| it.prefixes.contains(&word)));
    // A server that speaks OpenAI's format is reported as OpenAI, so its name and port come first.
    let provider = named.filter(|it| it.prefixes != OPENAI.prefixes).unwrap_or(implied);
    SoldModel {
        endpoint: billing.host.as_ref().map(|host| format!("https://{host}/")).unwrap_or_default(),
        name: name.into(),
        seller: provider.price_id.filter(|_| billing.port != Some(ollama::PORT.into())),
    }
}
