//! [`Caller::intercept`]: makes a request of a provider's SDK a call of the result that sent it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use evalstand_core::event::OutsideCalls;
use evalstand_core::{Span, Usage};
use evalstand_llm::{CacheMode, Error, ErrorKind, Exchange, Intercept, is_from_sdk, recognise};
use serde_json::json;

use super::{CallSpan, Caller};

/// What to do with a request that an SDK is about to send.
pub enum Verdict {
    /// It is no model call: send it untouched.
    Pass,
    /// Send nothing, and give the SDK this.
    Answer(Answer),
    /// Send it, and tell the call how that goes.
    Send(SdkCall),
}

/// A response that never crossed the network: a cache hit, or a refusal.
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The HTTP headers.
    pub headers: Vec<(&'static str, String)>,
    /// The whole body.
    pub body: Vec<u8>,
}

impl Answer {
    /// An SDK would retry an exception, and blame the connection. This it raises at once, with our words.
    fn refusal(error: &Error) -> Self {
        let status = match error.kind() {
            ErrorKind::KeyRefused => 401,
            ErrorKind::Rejected => error.status().unwrap_or(400),
            _ => 400,
        };
        Self::error(status, &error.to_string(), Some(error.kind()))
    }

    /// An error in the shape that OpenAI's, Anthropic's, Google's and AWS's SDKs all read.
    pub(crate) fn error(status: u16, message: &str, kind: Option<ErrorKind>) -> Self {
        let retries = ("x-should-retry", (status >= 500).to_string());
        let headers = vec![("content-type", "application/json".into()), retries];
        let body = json!({"error": {"message": message, "code": kind}, "message": message});
        Self { status, headers, body: body.to_string().into() }
    }
}

impl Caller {
    /// Whether [`Caller::intercept`] must see a request, so that its body is worth reading.
    pub fn watches(&self, method: &str, url: &str, user_agent: &str) -> bool {
        self.scope.iter().for_each(|scope| scope.note_request(url));
        let is_model_call = recognise(method, url);
        self.scope.iter().filter(|_| !is_model_call).for_each(|scope| scope.note_other_request(url));
        let is_watched = is_model_call || self.keeps_in(user_agent);
        if !is_watched && method.eq_ignore_ascii_case("POST") {
            self.note_if_billed(url, user_agent);
        }
        is_watched
    }

    /// Keeps a POST that goes out untraced from counting as free.
    pub(crate) fn note_if_billed(&self, url: &str, user_agent: &str) {
        if !self.client.may_be_billed(url, user_agent)
            || self.scope.as_ref().is_some_and(|it| it.note_unpriced())
        {
            return;
        }
        self.client.charge_unpriced();
        if let Some(runner) = self.runner.as_ref().filter(|it| it.is_in_own_process()) {
            let usage = Usage { calls: 1, unpriced_calls: 1, uncounted_calls: 1, ..Usage::default() };
            runner.count_outside(OutsideCalls { payer: runner.payer(), usage, ..OutsideCalls::default() });
        }
    }

    /// `--cache only` also stops an SDK's requests for images, files and the like.
    fn keeps_in(&self, user_agent: &str) -> bool {
        self.client.cache_mode() == CacheMode::Only && is_from_sdk(user_agent)
    }

    /// Refuses a request that is no model call, and so is never in the cache.
    pub(crate) fn keep_in(&self, url: &str, headers: &[(&str, &str)]) -> Answer {
        let error = self.client.never_cached(url, headers);
        CallSpan::new(self.scope.as_ref().map(|scope| scope.open("request")), self.runner.clone())
            .fail(&error);
        Answer::refusal(&error)
    }

    /// Decides on a request that [`Caller::watches`].
    pub fn intercept(&self, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Verdict {
        let mut hasher = DefaultHasher::new();
        (url, body).hash(&mut hasher);
        let request = hasher.finish();
        let open = |trace: Span| {
            let scope = self.scope.as_ref();
            CallSpan::new(
                scope.map(|scope| {
                    scope
                        .reopen(request)
                        .unwrap_or_else(|| scope.open_with(trace.name, |span| span.input = trace.input))
                }),
                self.runner.clone(),
            )
        };
        match self.client.intercept(url, headers, body, &self.purpose) {
            Intercept::Pass => {
                let agent = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("user-agent"));
                let agent = agent.map_or("", |(_, agent)| agent);
                if !self.keeps_in(agent) {
                    self.note_if_billed(url, agent);
                    return Verdict::Pass;
                }
                Verdict::Answer(self.keep_in(url, headers))
            }
            Intercept::Cached(hit) => {
                let hit = *hit;
                open(Span::default()).close(|| hit.trace);
                let headers = vec![("content-type", hit.content_type)];
                Verdict::Answer(Answer { status: hit.status, headers, body: hit.body })
            }
            Intercept::Refused(error) => {
                open(Span::default()).fail(&error);
                Verdict::Answer(Answer::refusal(&error))
            }
            Intercept::Send(exchange) => {
                Verdict::Send(SdkCall { span: open(exchange.opening()), exchange: Some(exchange), request })
            }
        }
    }
}

/// One attempt of an SDK. Only its first ending counts, and dropping it is one.
pub struct SdkCall {
    exchange: Option<Box<Exchange>>,
    span: CallSpan,
    request: u64,
}

impl SdkCall {
    /// How long to sleep before asking again, `None` to send now, or what to answer instead.
    pub fn wait(&mut self) -> Result<Option<Duration>, Answer> {
        let Some(exchange) = &mut self.exchange else { return Ok(None) };
        let turn = exchange.wait();
        if matches!(turn, Ok(None)) {
            self.span.mark_sent(exchange.model());
        }
        turn.map_err(|error| {
            self.exchange = None;
            self.span.fail(&error);
            Answer::refusal(&error)
        })
    }

    /// Takes the response's status and headers.
    pub fn head(&mut self, status: u16, headers: &[(&str, &str)]) {
        self.exchange.iter_mut().for_each(|exchange| exchange.head(status, headers.iter().copied()));
    }

    /// Takes the next bytes of the decoded body.
    pub fn chunk(&mut self, bytes: &[u8]) {
        if let Some(exchange) = &mut self.exchange {
            exchange.chunk(bytes);
            if exchange.has_begun() {
                self.span.note_streamed(exchange.text());
            }
        }
    }

    /// Whether more of the body cannot change the outcome.
    pub(crate) fn is_settled(&self) -> bool {
        self.exchange.as_ref().is_none_or(|exchange| exchange.is_settled())
    }

    /// The body has ended.
    pub fn finish(&mut self) {
        self.end(Exchange::finish);
    }

    /// The connection failed, or with `connected` false, was never made.
    pub fn fail(&mut self, cause: &str, connected: bool) {
        self.exchange.iter_mut().filter(|_| !connected).for_each(|exchange| exchange.never_sent());
        self.end(|exchange| exchange.fail(cause));
    }

    /// The caller stopped reading.
    pub fn abandon(&mut self) {
        self.end(Exchange::abandon);
    }

    fn end(&mut self, conclude: impl FnOnce(Exchange) -> Result<Span, Error>) {
        let Some(exchange) = self.exchange.take() else { return };
        let is_free = exchange.was_turned_away();
        match conclude(*exchange) {
            Ok(trace) => self.span.close(|| trace),
            Err(error) => self.span.fail(&error),
        }
        // As with our own calls, a retry is the same call. An attempt that may be billed keeps its node.
        if let Some(scope) = self.span.scope.as_ref().filter(|_| is_free) {
            scope.expect_retry(self.request);
        }
    }
}

impl Drop for SdkCall {
    fn drop(&mut self) {
        self.abandon();
    }
}
