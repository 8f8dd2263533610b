//! [`Outgoing`]: a request that is ready to go, ours or an SDK's, and its way through the cache.

use std::sync::Arc;

use evalstand_core::tool_names;
use evalstand_core::value::Value;
use reqwest::Url;

use super::{Attempt, Exchange};
use crate::cache::{Entry, key};
use crate::error::{Error, ErrorKind, Failure};
use crate::options::CacheMode;
use crate::prices::SoldModel;
use crate::purpose::{OnServer, Purpose};
use crate::reply::{CallInfo, Reply};
use crate::size::{estimate_tokens, shorten_media};
use crate::state::Shared;
use crate::upstream::is_of_provider;
use crate::wire::{Decoder, ollama};

pub(crate) struct Outgoing<'a> {
    pub info: CallInfo,
    pub url: &'a Url,
    pub headers: &'a [(&'a str, &'a str)],
    pub body: &'a Value,
    /// The model's name without its provider.
    pub name: &'a str,
    pub seller: Option<&'static str>,
    pub key_source: Option<&'static str>,
}

pub(crate) enum CacheOutcome {
    Cached(Box<Reply>, Entry),
    Send(Box<Exchange>),
}

impl Outgoing<'_> {
    /// Answers from the cache, refuses, or lets the request go out.
    pub fn consult_cache(mut self, shared: &Arc<Shared>, purpose: &Purpose) -> Result<CacheOutcome, Error> {
        shared.redactor.learn_request(self.url, self.headers);
        if let Some(OnServer(tell)) = &purpose.on_server {
            tell(self.url, is_of_provider(self.url, &shared.options.env));
        }
        shorten_media(&mut self.info.input, "");
        self.info.offered_tools = self.body.as_object().map(tool_names::offered).unwrap_or_default();
        let info = Arc::new(self.info);
        let origin = self.url.origin().ascii_serialization();
        let endpoint = format!("{origin}{}", self.url.path());

        let digest =
            || key::digest(&endpoint, self.url, self.headers, self.body, (purpose.repeat, purpose.vote));
        let uses_cache = shared.uses_cache(purpose);
        let occurrence = (uses_cache || purpose.kept.is_some()).then(|| purpose.occurrences.claim(digest()));
        let kept = occurrence.as_ref().and_then(|occurrence| purpose.place_of(occurrence.cache_key()));
        let mut miss = None;
        if let Some(key) = occurrence.as_ref().map(|occurrence| occurrence.cache_key()) {
            let stored = match kept.as_ref().and_then(|(replies, key)| replies.get(*key, &purpose.waits)) {
                None if uses_cache => {
                    shared.cache.open(&purpose.waits);
                    shared.cache.get(key)
                }
                entry => Ok(entry),
            };
            match stored.map(|entry| replay(&info, entry?, key)) {
                Ok(Some(hit)) => {
                    occurrence.into_iter().for_each(|occurrence| occurrence.keep());
                    return Ok(hit);
                }
                Ok(None) => miss = Some("the cache has no reply to this request".to_owned()),
                Err(problem) => miss = Some(problem),
            }
        }

        let seller = self.seller.filter(|_| self.url.port() != Some(ollama::PORT));
        let exchange = Box::new(Exchange {
            shared: shared.clone(),
            attempt: Attempt::new(&info),
            info,
            server: shared.server(origin),
            sold: SoldModel { endpoint, name: self.name.to_owned(), seller },
            occurrence,
            uses_cache,
            kept,
            key_source: self.key_source,
            estimated_tokens: estimate_tokens(self.body, ""),
            expected_vectors: None,
            cost_is_unknown: false,
            wasted_usd: 0.0,
            was_sent: false,
            on_send: purpose.on_send.clone(),
            waits: purpose.waits.clone(),
            waiting: None,
        });
        if let Some(miss) = miss.filter(|_| shared.options.cache == CacheMode::Only) {
            let message =
                format!("{miss}, and `--cache only` never calls out. Record it with `--cache all`.");
            return Err(exchange.error(&Failure::new(ErrorKind::CacheMiss, message)));
        }
        if shared.prices.needs_table(&exchange.info.model, &exchange.sold) {
            crate::prices::Prices::load_table(&purpose.waits);
        }
        Ok(CacheOutcome::Send(exchange))
    }
}

/// An entry that no longer reads as a reply is a miss.
fn replay(info: &Arc<CallInfo>, entry: Entry, key: u128) -> Option<CacheOutcome> {
    let mut decoder = Decoder::new(info.wire);
    decoder.push(&entry.body);
    let (answer, raw) = decoder.finish(true).ok()?;
    let reply = Reply {
        latency_ms: entry.latency_ms,
        first_token_ms: entry.first_token_ms,
        cost_usd: Some(0.0),
        cached: true,
        saved_usd: entry.cost_usd,
        cache_key: Some(key),
        ..Reply::new(info.clone(), answer, raw)
    };
    Some(CacheOutcome::Cached(Box::new(reply), entry))
}
