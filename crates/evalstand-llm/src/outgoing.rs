//! [`Outgoing`]: a request that is ready to go, ours or an SDK's, and its way through the cache.

use std::sync::Arc;

use evalstand_core::value::Value;
use reqwest::Url;

use crate::cache::Entry;
use crate::decode::Decoder;
use crate::error::{ErrorKind, Fault};
use crate::exchange::Exchange;
use crate::prices::Listing;
use crate::reply::Subject;
use crate::route::OLLAMA_PORT;
use crate::{CacheMode, Client, Error, Purpose, Reply, cache_key};

const BYTES_A_TOKEN: usize = 4;
/// About what an image costs, whatever its size in bytes.
const TOKENS_A_MEDIUM: u64 = 1000;
const SHORTEST_MEDIUM: usize = 2048;

pub(crate) struct Outgoing<'a> {
    pub subject: Subject,
    pub url: &'a Url,
    pub headers: &'a [(&'a str, &'a str)],
    pub body: &'a Value,
    /// The model's name without its provider.
    pub name: &'a str,
    pub seller: Option<&'static str>,
    pub key_source: Option<&'static str>,
}

pub(crate) enum Admission {
    Cached(Box<Reply>, Entry),
    Send(Box<Exchange>),
}

impl Outgoing<'_> {
    /// Answers from the cache, refuses, or lets the request go out.
    pub fn admit(mut self, client: &Client, purpose: &Purpose) -> Result<Admission, Error> {
        let shared = &client.0;
        shared.redactor.learn_request(self.url, self.headers);
        shorten_media(&mut self.subject.input, "");
        let subject = Arc::new(self.subject);
        let origin = self.url.origin().ascii_serialization();
        let endpoint = format!("{origin}{}", self.url.path());

        let occurrence = shared.uses_cache(purpose).then(|| {
            purpose.occurrences.claim(cache_key::digest(
                &endpoint,
                self.url,
                self.headers,
                self.body,
                purpose,
            ))
        });
        let mut miss = None;
        if let Some(key) = occurrence.as_ref().map(|occurrence| occurrence.cache_key()) {
            match shared.cache.get(key).map(|entry| replay(&subject, entry?, key)) {
                Ok(Some(hit)) => {
                    occurrence.into_iter().for_each(|occurrence| occurrence.keep());
                    return Ok(hit);
                }
                Ok(None) => miss = Some("the cache has no reply to this request".to_owned()),
                Err(problem) => miss = Some(problem),
            }
        }

        let seller = self.seller.filter(|_| self.url.port() != Some(OLLAMA_PORT));
        let listing = Listing { endpoint, name: self.name.to_owned(), seller };
        let mut exchange =
            Box::new(Exchange::new(client.clone(), subject, shared.server(origin), listing, purpose));
        exchange.occurrence = occurrence;
        exchange.key_source = self.key_source;
        exchange.estimated_tokens = estimate_tokens(self.body, "");
        if let Some(miss) = miss.filter(|_| shared.options.cache == CacheMode::Only) {
            let message =
                format!("{miss}, and `--cache only` never calls out. Record it with `--cache all`.");
            return Err(exchange.error(&Fault::new(ErrorKind::CacheMiss, message)));
        }
        Ok(Admission::Send(exchange))
    }
}

/// An entry that no longer reads as a reply is a miss.
fn replay(subject: &Arc<Subject>, entry: Entry, key: u128) -> Option<Admission> {
    let mut decoder = Decoder::new(subject.wire);
    decoder.push(&entry.body);
    let (answer, raw) = decoder.finish(true).ok()?;
    let reply = Reply {
        latency_ms: entry.latency_ms,
        first_token_ms: entry.first_token_ms,
        cost_usd: Some(0.0),
        cached: true,
        saved_usd: entry.cost_usd,
        cache_key: Some(key),
        ..Reply::new(subject.clone(), answer, raw)
    };
    Some(Admission::Cached(Box::new(reply), entry))
}

fn is_medium(text: &str, field: &str) -> bool {
    text.len() >= SHORTEST_MEDIUM && (field == "data" || text.starts_with("data:")) && !text.contains(' ')
}

/// Keeps megabytes of base64 out of the history.
fn shorten_media(value: &mut Value, field: &str) {
    match value {
        Value::String(text) if is_medium(text, field) => {
            *text = format!("{}… ({} characters)", &text[..text.floor_char_boundary(48)], text.len());
        }
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_media(item, field)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, inner)| shorten_media(inner, name)),
        _ => {}
    }
}

/// A rough count, for limits and budgets until the provider gives its own. It is never reported.
pub(crate) fn estimate_tokens(value: &Value, field: &str) -> u64 {
    match value {
        Value::String(text) if is_medium(text, field) => TOKENS_A_MEDIUM,
        Value::String(text) => estimate_text_tokens(text),
        Value::Array(items) => items.iter().map(|item| estimate_tokens(item, field)).sum(),
        Value::Object(fields) => fields.iter().map(|(name, inner)| 1 + estimate_tokens(inner, name)).sum(),
        _ => 1,
    }
}

pub(crate) fn estimate_text_tokens(text: &str) -> u64 {
    text.len().div_ceil(BYTES_A_TOKEN) as u64
}
