//! [`Exchange`]: one request on its way out and back, with no I/O of its own.
//!
//! Our own calls and intercepted ones both pass through it, so limits, prices, the budget and the
//! cache treat them alike.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use evalstand_core::Trace;
use evalstand_core::value::Value;

use crate::cache::Entry;
use crate::client::Server;
use crate::decode::{Answer, Decoder, Flaw, Tokens, embeddings};
use crate::error::{ErrorKind, Fault};
use crate::limits::Booking;
use crate::outgoing::estimate_text_tokens;
use crate::prices::Listing;
use crate::purpose::Occurrence;
use crate::reply::Subject;
use crate::status::{Diagnosis, Head, excerpt};
use crate::{Client, Error, Reply};

/// Waits are handed out in pieces, so that a halt is noticed during a long one.
const LONGEST_NAP: Duration = Duration::from_millis(500);

/// One request that the caller sends itself. Call [`wait`](Self::wait) until it gives `None`, send,
/// pass on the [`head`](Self::head) and each [`chunk`](Self::chunk), and end with
/// [`finish`](Self::finish), [`fail`](Self::fail) or [`abandon`](Self::abandon).
pub struct Exchange {
    client: Client,
    subject: Arc<Subject>,
    pub(crate) server: Arc<Server>,
    listing: Listing,
    pub(crate) occurrence: Option<Occurrence>,
    pub(crate) key_source: Option<&'static str>,
    pub(crate) estimated_tokens: u64,
    pub(crate) expected_vectors: Option<usize>,
    /// Some attempt may have been billed without saying for what.
    cost_is_unknown: bool,
    attempt: Attempt,
}

struct Attempt {
    booking: Option<Booking>,
    started: Instant,
    /// Sent, and not yet accounted for.
    in_flight: bool,
    head: Option<Head>,
    decoder: Decoder,
    first_token_ms: Option<f64>,
}

impl Attempt {
    fn new(subject: &Subject) -> Self {
        let decoder = Decoder::new(subject.wire);
        Self {
            booking: None,
            started: Instant::now(),
            in_flight: false,
            head: None,
            decoder,
            first_token_ms: None,
        }
    }

    fn elapsed_ms(&self) -> f64 {
        self.started.elapsed().as_secs_f64() * 1000.0
    }
}

impl Exchange {
    pub(crate) fn new(client: Client, subject: Arc<Subject>, server: Arc<Server>, listing: Listing) -> Self {
        Self {
            attempt: Attempt::new(&subject),
            client,
            subject,
            server,
            listing,
            occurrence: None,
            key_source: None,
            estimated_tokens: 0,
            expected_vectors: None,
            cost_is_unknown: false,
        }
    }

    /// How long to sleep before asking again, or `None` to send now. It never blocks, and fails if
    /// the server has meanwhile refused the key or the account.
    pub fn wait(&mut self) -> Result<Option<Duration>, Error> {
        self.check().map_err(|fault| self.error(&fault))?;
        let now = Instant::now();
        let wait = self.server.pace.lock().wait(&mut self.attempt.booking, self.estimated_tokens, now);
        self.attempt.started = now;
        if !wait.is_zero() {
            return Ok(Some(wait.min(LONGEST_NAP)));
        }
        self.attempt.in_flight = true;
        self.client.0.prices.warm_up(&self.subject.model, &self.listing);
        Ok(None)
    }

    /// Takes the response's status and headers.
    pub fn head<'a>(&mut self, status: u16, headers: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.attempt.head = Some(Head::new(status, headers));
    }

    /// Takes the next bytes of the body, after any content encoding has been undone.
    pub fn chunk(&mut self, bytes: &[u8]) {
        self.attempt.decoder.push(bytes);
        if self.attempt.first_token_ms.is_none() && self.attempt.decoder.began() {
            self.attempt.first_token_ms = Some(self.attempt.elapsed_ms());
        }
    }

    /// The body has ended.
    pub fn finish(self) -> Trace {
        self.into_trace(None)
    }

    /// The connection failed, for the reason given.
    pub fn fail(self, cause: &str) -> Trace {
        let fault = self.broken(cause);
        self.into_trace(Some(fault))
    }

    /// The caller stopped reading. A reply that was complete by then still counts as one, since
    /// SDKs close a stream at its last event.
    pub fn abandon(self) -> Trace {
        let message = "the caller stopped before the reply was complete.";
        self.into_trace(Some(Fault::new(ErrorKind::Abandoned, message)))
    }

    fn into_trace(mut self, interruption: Option<Fault>) -> Trace {
        self.conclude(interruption).map_or_else(|fault| self.error(&fault).trace(), |reply| reply.trace())
    }

    /// Why nothing may be sent, if that is so.
    pub(crate) fn check(&self) -> Result<(), Fault> {
        if let Some(refusal) = self.server.refusal.get() {
            return Err(refusal.clone());
        }
        let shared = &self.client.0;
        match shared.options.budget_usd {
            Some(budget) if !shared.prices.knows(&self.subject.model, &self.listing) => {
                let message = format!(
                    "this model has no known price, so the budget of ${budget} cannot be held. Give its price \
                     under `prices` in the settings (0 for a free model), or run without --budget."
                );
                Err(Fault::new(ErrorKind::Unpriced, message))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn decoder(&self) -> &Decoder {
        &self.attempt.decoder
    }

    pub(crate) fn restart(&mut self) {
        self.attempt = Attempt::new(&self.subject);
    }

    /// No connection was made, so nothing can have been billed.
    pub(crate) fn never_sent(&mut self) {
        self.attempt.in_flight = false;
    }

    pub(crate) fn broken(&self, cause: &str) -> Fault {
        let (server, cause) = (&self.server.origin, excerpt(cause, self.client.redactor()));
        if self.attempt.head.is_some() {
            let message =
                format!("the connection to {server} was cut during the reply ({cause}). Try again.");
            return Fault::new(ErrorKind::Cut, message);
        }
        let message = format!(
            "no answer came from {server} ({cause}). Check that the server is up, and the base URL and any proxy."
        );
        Fault::new(ErrorKind::Connection, message)
    }

    /// Ends the attempt: reads the body, and tells the limits, the budget and the cache.
    pub(crate) fn conclude(&mut self, interruption: Option<Fault>) -> Result<Reply, Fault> {
        let latency_ms = self.attempt.elapsed_ms();
        if let Some(head) = self.attempt.head.as_ref().filter(|head| !head.is_success()) {
            let fault = self.diagnosis().of_response(head, self.attempt.decoder.bytes());
            self.attempt.in_flight = false;
            self.server.pace.lock().settle(self.estimated_tokens, 0);
            return Err(self.slow_down_for(fault));
        }
        let read = self.attempt.decoder.finish(interruption.is_none()).and_then(|(answer, raw)| {
            let complete =
                |expected| embeddings::vectors(&raw).is_some_and(|vectors| vectors.len() == expected);
            if self.expected_vectors.is_none_or(complete) { Ok((answer, raw)) } else { Err(Flaw::Unreadable) }
        });
        let fault = match (read, interruption) {
            (Ok((answer, raw)), _) => return Ok(self.accept(answer, raw, latency_ms)),
            (Err(Flaw::Empty | Flaw::Cut), Some(interruption)) => interruption,
            (Err(flaw), _) => self.explain(flaw),
        };
        self.write_off();
        Err(self.slow_down_for(fault))
    }

    fn accept(&mut self, answer: Answer, raw: Value, latency_ms: f64) -> Reply {
        let (shared, tokens) = (&self.client.0, answer.tokens);
        self.attempt.in_flight = false;
        let cost_usd = self.cost(&tokens, &raw);
        let reply = Reply {
            latency_ms,
            first_token_ms: self.attempt.first_token_ms,
            cost_usd,
            ..Reply::new(self.subject.clone(), answer, raw)
        };
        let arguments =
            reply.tool_calls.iter().map(|call| crate::outgoing::estimate_tokens(&call.arguments, ""));
        let input = tokens.input.unwrap_or(self.estimated_tokens);
        let output =
            tokens.output.unwrap_or_else(|| estimate_text_tokens(&reply.text) + arguments.sum::<u64>());
        shared.charge(cost_usd.unwrap_or_else(|| self.estimated_cost(input, output)));
        {
            let mut pace = self.server.pace.lock();
            pace.settle(self.estimated_tokens, input + output);
            pace.succeeded();
        }
        Reply { cache_key: self.store(&reply), ..reply }
    }

    fn cost(&self, tokens: &Tokens, raw: &Value) -> Option<f64> {
        let (prices, model, tier) =
            (&self.client.0.prices, &self.subject.model, raw["service_tier"].as_str());
        prices.cost(model, &self.listing, tokens, tier).or_else(|| {
            // An Azure deployment has any name its owner likes; the reply says which model it is.
            let name = raw["model"].as_str().filter(|_| self.listing.seller == Some("azure"))?;
            prices.cost(name, &Listing { name: name.into(), ..self.listing.clone() }, tokens, tier)
        })
    }

    /// What the budget is charged for a call whose tokens nobody counted.
    fn estimated_cost(&self, input: u64, output: u64) -> f64 {
        let tokens = Tokens { input: Some(input), output: Some(output), ..Tokens::default() };
        self.cost(&tokens, &Value::Null).unwrap_or(0.0)
    }

    /// Accounts for an attempt that went out and brought no reply.
    fn write_off(&mut self) {
        if std::mem::take(&mut self.attempt.in_flight) {
            self.cost_is_unknown = true;
            let output = estimate_text_tokens(self.attempt.decoder.text());
            self.client.0.charge(self.estimated_cost(self.estimated_tokens, output));
        }
    }

    fn store(&mut self, reply: &Reply) -> Option<u128> {
        let (occurrence, redactor) = (self.occurrence.take()?, self.client.redactor());
        // A stream may split a key between events, so the sum of its events is searched too.
        if !reply.is_worth_keeping()
            || redactor.finds_in_bytes(self.attempt.decoder.bytes())
            || redactor.finds_in_value(&reply.raw)
        {
            return None;
        }
        let entry = Entry {
            content_type: self.attempt.head.take().unwrap_or_default().content_type,
            body: self.attempt.decoder.take_bytes(),
            latency_ms: reply.latency_ms,
            first_token_ms: reply.first_token_ms,
            cost_usd: reply.cost_usd,
        };
        let key = occurrence.cache_key();
        occurrence.keep();
        self.client.0.cache.put(key, &entry).then_some(key)
    }

    fn slow_down_for(&self, fault: Fault) -> Fault {
        if fault.kind == ErrorKind::RateLimited {
            let first = self.client.0.options.retry_delay;
            self.server.pace.lock().slow_down(self.attempt.booking, fault.retry_after, first, Instant::now());
        }
        fault
    }

    fn diagnosis(&self) -> Diagnosis<'_> {
        let (wire, key_source) = (self.subject.wire, self.key_source);
        Diagnosis { wire, server: &self.server.origin, key_source, redactor: self.client.redactor() }
    }

    fn explain(&self, flaw: Flaw) -> Fault {
        let server = &self.server.origin;
        match flaw {
            Flaw::Reported(error) => self.diagnosis().of_error_object(&error),
            Flaw::Cut => Fault::new(
                ErrorKind::Cut,
                format!("the reply from {server} ended before it was complete. Try again."),
            ),
            Flaw::Empty => {
                let message = format!("{server} sent an empty reply. Try again, and check the base URL.");
                Fault { retryable: true, ..Fault::new(ErrorKind::Unreadable, message) }
            }
            Flaw::Unreadable => {
                let bytes = self.attempt.decoder.bytes();
                let start = excerpt(
                    &String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]),
                    self.client.redactor(),
                );
                let message = format!(
                    "{server} sent something other than the reply asked for: {start}. Check the base URL."
                );
                Fault::new(ErrorKind::Unreadable, message)
            }
        }
    }

    /// Gives up with `fault`, and halts the run if it calls for that.
    pub(crate) fn error(&self, fault: &Fault) -> Error {
        let shared = &self.client.0;
        let message =
            shared.redactor.scrub(&format!("{}: {}", self.subject.model, fault.message)).into_owned();
        shared.note(fault, &message, &self.server);
        let mut trace = self.subject.trace();
        trace.duration_ms = Some(self.attempt.elapsed_ms());
        trace.call.first_token_ms = self.attempt.first_token_ms;
        if !self.attempt.decoder.text().is_empty() {
            trace.output = shared.redactor.scrub(self.attempt.decoder.text()).into();
        }
        // A request that was turned away is free, but a 0 must not make an unpriced model look free.
        let free = !self.cost_is_unknown && shared.prices.knows(&self.subject.model, &self.listing);
        trace.call.cost_usd = free.then_some(0.0);
        Error::new(fault.kind, fault.status, message, trace)
    }
}

impl Drop for Exchange {
    /// A cancelled call may still be billed.
    fn drop(&mut self) {
        if self.client.0.options.budget_usd.is_some() {
            self.write_off();
        }
    }
}

impl fmt::Debug for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("model", &self.subject.model).finish_non_exhaustive()
    }
}
