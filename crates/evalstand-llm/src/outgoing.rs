//! [`Outgoing`]: a request that is ready to go, ours or an SDK's, and its way through the cache.

use std::sync::Arc;

use evalstand_core::value::Value;
use reqwest::Url;

use crate::cache::Entry;
use crate::decode::Decoder;
use crate::error::{ErrorKind, Fault};
use crate::exchange::Exchange;
use crate::prices::Listing;
use crate::route::OLLAMA_PORT;
use crate::size::{estimate_tokens, shorten_media};
use crate::subject::Subject;
use crate::{CacheMode, Client, Error, Purpose, Reply, cache_key};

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
