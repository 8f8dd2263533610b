//! [`Call`]: one of our own calls in progress, with its retries.

use std::time::Duration;

use evalstand_core::value::Value;
use reqwest::header::HeaderMap;
use tokio::time::{Instant, sleep, timeout_at};

use crate::error::{ErrorKind, Fault};
use crate::exchange::Exchange;
use crate::limits::backoff;
use crate::outgoing::{Admission, Outgoing};
use crate::quirks::Changes;
use crate::route::{Action, Route, missing_key};
use crate::stream::State;
use crate::subject::Subject;
use crate::wire::Wire;
use crate::{Client, Error, Purpose, Reply, Request, encode, http};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 86_400);
/// After a stream's last event, the end of the body is worth this wait: it frees the connection.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

pub(crate) struct Call {
    client: Client,
    request: Request,
    action: Action,
    route: Route,
    changes: Changes,
    /// The changes came from this call's own errors, so its success is news.
    learnt: bool,
    body: Vec<u8>,
    pub exchange: Exchange,
    /// The response being read, and when its time is up.
    response: Option<(reqwest::Response, Instant)>,
    retries: u32,
}

impl Call {
    pub fn prepare(
        client: &Client,
        request: Request,
        action: Action,
        purpose: &Purpose,
    ) -> Result<State, Error> {
        client.redactor().learn(request.api_key.as_deref().unwrap_or_default());
        let subject = |wire| Subject {
            wire,
            model: request.model.clone(),
            input: request.messages.clone().into(),
            scoring: purpose.judge,
        };
        let invalid = |fault: Fault| {
            let message =
                client.redactor().scrub(&format!("{}: {}", request.model, fault.message)).into_owned();
            let wire = if action == Action::Embed { Wire::OpenAiEmbeddings } else { Wire::Chat };
            Error::new(fault.kind, None, message, subject(wire).unsent())
        };
        let route = Route::new(&request, action, &client.0.options.env).map_err(invalid)?;
        let by_name = Changes::by_name(&request, &route);
        // The cache's key is of this body, so that it does not depend on what a run has learnt so far.
        let mut body = encode::body(&request, &route, action, &by_name).map_err(invalid)?;
        let outgoing = Outgoing {
            subject: subject(route.wire),
            url: &route.url,
            headers: &pairs(&route.headers).collect::<Vec<_>>(),
            body: &body,
            name: &route.name,
            seller: route.provider.price_id,
            key_source: route.key_source,
        };
        let mut exchange = match outgoing.admit(client, purpose)? {
            Admission::Cached(reply, _) => return Ok(State::Ended(Box::new(Ok(*reply)))),
            Admission::Send(exchange) => *exchange,
        };
        if route.lacks_key {
            return Err(exchange.error(&missing_key(route.provider)));
        }
        exchange.expected_vectors = (action == Action::Embed).then_some(request.messages.len());

        let mut changes = by_name.clone();
        if let Some(learnt) = exchange.server.quirks.read().get(&request.model) {
            changes.adopt(learnt, &request, action);
        }
        if changes != by_name {
            body = encode::body(&request, &route, action, &changes).map_err(invalid)?;
        }
        let (client, body) = (client.clone(), to_bytes(&body));
        let call = Self {
            client,
            request,
            action,
            route,
            changes,
            learnt: false,
            body,
            exchange,
            response: None,
            retries: 0,
        };
        Ok(State::Running(Box::new(call)))
    }

    /// Takes one step: sends the request, reads a chunk, or deals with an attempt's end.
    pub async fn advance(&mut self, may_retry: bool) -> Result<Option<Reply>, Error> {
        let step = if self.response.is_some() {
            self.read().await
        } else {
            while let Some(wait) = self.exchange.wait()? {
                sleep(wait).await;
            }
            self.send().await.map(|()| true)
        };
        if step == Ok(true) {
            return Ok(None);
        }
        self.response = None;
        match self.exchange.conclude(step.err()) {
            Ok(reply) => {
                if self.learnt {
                    let mut quirks = self.exchange.server.quirks.write();
                    quirks.entry(self.request.model.clone()).or_default().merge(&self.changes);
                }
                Ok(Some(Reply { dropped_params: std::mem::take(&mut self.changes.dropped), ..reply }))
            }
            Err(fault) => self.recover(fault, may_retry).await.map(|()| None),
        }
    }

    async fn send(&mut self) -> Result<(), Fault> {
        let pool = self.client.pool().map_err(Fault::invalid)?;
        let deadline = Instant::now() + self.timeout();
        let request =
            pool.post(self.route.url.clone()).headers(self.route.headers.clone()).body(self.body.clone());
        match timeout_at(deadline, request.send()).await.map_err(|_| self.timed_out())? {
            Ok(response) => {
                self.exchange.head(response.status().as_u16(), pairs(response.headers()));
                self.response = Some((response, deadline));
                Ok(())
            }
            Err(error) => {
                if error.is_connect() {
                    self.exchange.never_sent();
                }
                let cause = http::root_cause(error);
                Err(if cause.contains("certificate") {
                    self.distrusted(&cause)
                } else {
                    self.exchange.broken(&cause)
                })
            }
        }
    }

    /// Reads one chunk, and says whether there may be more.
    async fn read(&mut self) -> Result<bool, Fault> {
        let (silence, settled) = (self.timeout(), self.exchange.decoder().is_settled());
        let Some((response, deadline)) = &mut self.response else { return Ok(false) };
        if self.action == Action::Stream && !settled {
            *deadline = Instant::now() + silence;
        }
        let chunk = match timeout_at(*deadline, response.chunk()).await {
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => return Ok(false),
            Ok(Err(error)) => return Err(self.exchange.broken(&http::root_cause(error))),
            Err(_) => return Err(self.timed_out()),
        };
        self.exchange.chunk(&chunk);
        if !settled && self.exchange.decoder().is_settled() {
            *deadline = Instant::now() + DRAIN_TIMEOUT;
        }
        Ok(!settled || Instant::now() < *deadline)
    }

    /// Readies the next attempt, or gives up.
    async fn recover(&mut self, mut fault: Fault, may_retry: bool) -> Result<(), Error> {
        let options = &self.client.0.options;
        if may_retry && self.changes.answer(&fault, &self.request, self.action) {
            let body = encode::body(&self.request, &self.route, self.action, &self.changes);
            self.body = to_bytes(&body.map_err(|fault| self.exchange.error(&fault))?);
            self.learnt = true;
            self.exchange.restart();
            return Ok(());
        }
        if may_retry
            && fault.retryable
            && self.retries < self.request.max_retries.unwrap_or(options.max_retries)
        {
            let wait = fault.retry_after.unwrap_or_else(|| backoff(options.retry_delay, self.retries));
            self.retries += 1;
            self.exchange.restart();
            // After a 429 this call's own pause is part of the shared slow-down.
            let _waiting = (fault.kind == ErrorKind::RateLimited).then(|| self.exchange.waits.begin());
            sleep(wait).await;
            return Ok(());
        }
        if fault.kind == ErrorKind::KeyRefused
            && self.route.key_source.is_none()
            && self.request.extra_headers.is_empty()
        {
            fault = Fault { status: fault.status, ..missing_key(self.route.provider) };
        } else if self.retries > 0 && fault.halt_kind().is_none() {
            fault.message = format!("after {} attempts, {}", u64::from(self.retries) + 1, fault.message);
        }
        Err(self.exchange.error(&fault))
    }

    fn timeout(&self) -> Duration {
        self.request.timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT)
    }

    fn distrusted(&self, cause: &str) -> Fault {
        let message = format!(
            "{} is not trusted ({cause}). Add its authority to the system's certificates, or on Linux set \
             SSL_CERT_FILE.",
            self.exchange.server.origin
        );
        Fault { retryable: false, ..Fault::new(ErrorKind::Connection, message) }
    }

    fn timed_out(&self) -> Fault {
        let (server, seconds) = (&self.exchange.server.origin, self.timeout().as_secs_f64());
        let message =
            format!("{server} timed out after {seconds} s. Raise timeout=, or ask for a shorter reply.");
        Fault::new(ErrorKind::Timeout, message)
    }
}

fn pairs(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
}

fn to_bytes(body: &Value) -> Vec<u8> {
    // A `Value` always serialises.
    serde_json::to_vec(body).unwrap_or_default()
}
