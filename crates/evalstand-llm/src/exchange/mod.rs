//! [`Exchange`]: one request on its way out and back, with no I/O of its own.
//!
//! Our own calls and intercepted ones both pass through it, so limits, prices, the budget and the
//! cache treat them alike.

mod outcome;
mod outgoing;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use evalstand_core::Span;

pub(crate) use self::outgoing::{CacheOutcome, Outgoing};
use crate::cache::kept::KeptReplies;
use crate::error::{Error, ErrorKind, Failure};
use crate::limits::{Slot, Waiting, Waits};
use crate::prices::SoldModel;
use crate::purpose::{Occurrence, OnSend};
use crate::reply::CallInfo;
use crate::state::{Server, Shared};
use crate::status::{ResponseHead, excerpt};
use crate::wire::Decoder;

/// Waits are handed out in pieces, so that a halt is noticed during a long one.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

/// One request that the caller sends itself. Call [`wait`](Self::wait) until it gives `None`, send,
/// pass on the [`head`](Self::head) and each [`chunk`](Self::chunk), and end with
/// [`finish`](Self::finish), [`fail`](Self::fail) or [`abandon`](Self::abandon).
pub struct Exchange {
    shared: Arc<Shared>,
    info: Arc<CallInfo>,
    pub(crate) server: Arc<Server>,
    sold: SoldModel,
    occurrence: Option<Occurrence>,
    uses_cache: bool,
    /// Where its run keeps the reply, and under which key.
    kept: Option<(Arc<KeptReplies>, u128)>,
    key_source: Option<&'static str>,
    estimated_tokens: u64,
    pub(crate) expected_vectors: Option<usize>,
    /// Some attempt may have been billed without saying for what.
    cost_is_unknown: bool,
    /// What attempts that brought a broken reply were billed.
    wasted_usd: f64,
    was_sent: bool,
    on_send: Option<OnSend>,
    pub(crate) waits: Waits,
    waiting: Option<Waiting>,
    attempt: Attempt,
}

struct Attempt {
    slot: Option<Slot>,
    started: Instant,
    /// Sent, and not yet accounted for.
    in_flight: bool,
    head: Option<ResponseHead>,
    decoder: Decoder,
    first_token_ms: Option<f64>,
}

impl Attempt {
    fn new(info: &CallInfo) -> Self {
        let (slot, in_flight, head, first_token_ms) = Default::default();
        let (started, decoder) = (Instant::now(), Decoder::new(info.wire));
        Self { slot, started, in_flight, head, decoder, first_token_ms }
    }

    fn elapsed_ms(&self) -> f64 {
        self.started.elapsed().as_secs_f64() * 1000.0
    }
}

impl Exchange {
    /// How long to sleep before asking again, or `None` to send now. It never blocks, and fails if
    /// the budget is spent, or the server has meanwhile refused the key or the account.
    pub fn wait(&mut self) -> Result<Option<Duration>, Error> {
        self.check().map_err(|failure| self.error(&failure))?;
        let now = Instant::now();
        let wait = self.server.limiter.lock().wait(&mut self.attempt.slot, self.estimated_tokens, now);
        self.attempt.started = now;
        if !wait.is_zero() {
            self.waiting.get_or_insert_with(|| self.waits.begin());
            return Ok(Some(wait.min(LONGEST_SLEEP)));
        }
        (self.waiting, self.was_sent) = (None, true);
        if let Some(OnSend(tell)) = self.on_send.take() {
            tell();
        }
        self.attempt.in_flight = true;
        Ok(None)
    }

    /// The node as it stands before the request is sent, when it is not yet a call.
    pub fn opening(&self) -> Span {
        self.info.unsent()
    }

    /// The model, as the request names it.
    pub fn model(&self) -> &str {
        &self.info.model
    }

    /// Whether the request never reached the server or got an error status, and so cost nothing.
    pub fn was_turned_away(&self) -> bool {
        self.attempt.head.as_ref().map_or(!self.attempt.in_flight, |head| !head.is_success())
    }

    /// Takes the response's status and headers.
    pub fn head<'a>(&mut self, status: u16, headers: impl IntoIterator<Item = (&'a str, &'a str)>) {
        (self.attempt.in_flight, self.was_sent) = (true, true);
        self.attempt.head = Some(ResponseHead::new(status, headers));
    }

    /// Takes the next bytes of the body, after any content encoding has been undone.
    pub fn chunk(&mut self, bytes: &[u8]) {
        self.attempt.decoder.push(bytes);
        if self.attempt.first_token_ms.is_none() && self.attempt.decoder.progress.began {
            self.attempt.first_token_ms = Some(self.attempt.elapsed_ms());
        }
    }

    /// The text that a streamed reply has brought so far.
    pub fn text(&self) -> &str {
        self.attempt.decoder.progress.answer()
    }

    /// Whether a streamed reply has brought any content.
    pub fn has_begun(&self) -> bool {
        self.attempt.first_token_ms.is_some()
    }

    /// The body has ended.
    pub fn finish(self) -> Result<Span, Error> {
        self.into_trace(None)
    }

    /// The connection failed, for the reason given.
    pub fn fail(self, cause: &str) -> Result<Span, Error> {
        let failure = self.broken(cause);
        self.into_trace(Some(failure))
    }

    /// The caller stopped reading. A reply that was complete by then still counts as one, since
    /// SDKs close a stream at its last event.
    pub fn abandon(self) -> Result<Span, Error> {
        self.into_trace(Some(Failure::new(ErrorKind::Abandoned, Span::ABANDONED)))
    }

    fn into_trace(mut self, interruption: Option<Failure>) -> Result<Span, Error> {
        self.conclude(interruption).map(|reply| reply.trace()).map_err(|failure| self.error(&failure))
    }

    /// Why nothing may be sent, if that is so.
    pub(crate) fn check(&self) -> Result<(), Failure> {
        if let Some(refusal) = self.server.refusal.get() {
            return Err(refusal.clone());
        }
        if let Some(refusal) = self.server.missing_models.read().get(&self.sold) {
            return Err(refusal.clone());
        }
        let shared = &self.shared;
        match shared.options.budget_usd {
            Some(budget)
                if !self.sold.states_its_cost() && !shared.prices.knows(&self.info.model, &self.sold) =>
            {
                let message = format!(
                    "this model has no known price, so the budget of ${budget} cannot be held. Give \
                     its price under `prices` in the settings (0 for a free model), or run without --budget."
                );
                Err(Failure::new(ErrorKind::Unpriced, message))
            }
            _ => shared.budget.admit(),
        }
    }

    pub(crate) fn steps(&self) -> usize {
        self.attempt.decoder.progress.steps
    }

    /// Whether more of the body cannot change the outcome.
    pub fn is_settled(&self) -> bool {
        self.attempt.decoder.is_settled()
    }

    pub(crate) fn restart(&mut self) {
        self.attempt = Attempt::new(&self.info);
    }

    /// No connection was made, so nothing can have been billed.
    pub fn never_sent(&mut self) {
        self.attempt.in_flight = false;
    }

    pub(crate) fn broken(&self, cause: &str) -> Failure {
        let (server, cause) = (&self.server.origin, excerpt(cause, &self.shared.redactor));
        if self.attempt.head.is_some() {
            let message =
                format!("the connection to {server} was cut during the reply ({cause}). Try again.");
            return Failure::new(ErrorKind::Cut, message);
        }
        let message = format!(
            "no answer came from {server} ({cause}). Check that the server is up, and the base URL \
             and any proxy."
        );
        Failure::new(ErrorKind::Connection, message)
    }
}

impl Drop for Exchange {
    /// A cancelled call may still be billed.
    fn drop(&mut self) {
        if self.shared.options.budget_usd.is_some() {
            self.charge_unanswered();
        }
    }
}

impl fmt::Debug for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("model", &self.info.model).finish_non_exhaustive()
    }
}
