//! [`Inbox`]: takes the spans that another process exports over OTLP/HTTP for one result.
//!
//! A span finds its result by the trace id of a `traceparent`, or by that id in the address it is sent to.
//! Nobody can guess the id, and all other spans are dropped.

mod export;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use evalstand_core::Span;
use evalstand_llm::Env;
use evalstand_otel::{Reported, end_of_whole};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::loopback::{self, LOOPBACK, past_proxies};
use crate::scope::{MOST_REPORTED, Scope, nanos_now};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const TRACES_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
/// Exports that were sent side by side arrive within this of each other.
const QUIET: Duration = Duration::from_millis(100);
/// A request's last span ends within this of its answer.
const LAST_SPAN_NS: u64 = 250_000_000;

/// One for each port. It starts with the first inbox, and lasts as long as the process.
struct Receiver {
    port: u16,
    trays: Mutex<HashMap<u128, Arc<Tray>>>,
}

/// What has come for one result.
struct Tray {
    /// The id that stands for evalstand as the parent of the application's spans.
    caller: u64,
    contents: Mutex<Contents>,
    arrival: Notify,
}

#[derive(Default)]
struct Contents {
    spans: Vec<Reported>,
    last_arrival: Option<Instant>,
    /// Why an export that may have been this result's was refused.
    refusal: Option<String>,
}

/// One result's claim on a receiver, which ends when this is dropped.
pub struct Inbox {
    receiver: Arc<Receiver>,
    trace_id: u128,
    tray: Arc<Tray>,
}

impl Inbox {
    /// One on `port` of the loopback address, or with 0 on a free port.
    pub fn open(port: u16) -> Result<Self, String> {
        let (receiver, trace_id) = (Receiver::on(port)?, loopback::random()?);
        let caller = loopback::random()? as u64 | 1;
        let tray = Arc::new(Tray { caller, contents: Mutex::default(), arrival: Notify::new() });
        receiver.trays.lock().insert(trace_id, tray.clone());
        Ok(Self { receiver, trace_id, tray })
    }

    /// Whether a process with the environment `env` has a place of its own to send spans to.
    pub fn is_led_elsewhere(env: &Env) -> bool {
        env.first(&[TRACES_ENDPOINT, ENDPOINT]).is_some()
    }

    /// The value of the header that makes a service's spans this result's.
    pub fn traceparent(&self) -> String {
        format!("00-{:032x}-{:016x}-01", self.trace_id, self.tray.caller)
    }

    /// What to add to the environment `env` of a new process, all of whose spans are then this result's.
    pub fn variables(&self, env: &Env) -> Vec<(&'static str, String)> {
        let base = format!("{}/{:032x}", self.address(), self.trace_id);
        let own = [
            ("TRACEPARENT", self.traceparent()),
            (TRACES_ENDPOINT, format!("{base}/v1/traces")),
            (ENDPOINT, base),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf".into()),
            ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf".into()),
        ];
        own.into_iter().chain(past_proxies(env)).collect()
    }

    /// Waits for the rest of the trace of a request that has just been answered, for `limit` at most.
    pub async fn wait(&self, limit: Duration) {
        let (answered, answered_ns) = (Instant::now(), nanos_now());
        let deadline = answered + limit;
        loop {
            let settled = {
                let contents = self.tray.contents.lock();
                let end_ns = end_of_whole(&contents.spans, self.tray.caller);
                // A batch that left in the middle of the request can look whole too.
                let is_last = |arrival: &Instant| {
                    end_ns.is_some_and(|end| {
                        *arrival > answered || end.saturating_add(LAST_SPAN_NS) > answered_ns
                    })
                };
                contents.last_arrival.filter(is_last).map(|arrival| arrival + QUIET)
            };
            let until = settled.map_or(deadline, |moment| moment.min(deadline));
            if Instant::now() >= until || timeout_at(until, self.tray.arrival.notified()).await.is_err() {
                return;
            }
        }
    }

    /// Gives `scope` what has come. Where a trace `is_due`, getting none leaves it not measured.
    pub fn deliver(self, scope: &Scope, is_due: bool) {
        let Contents { spans, refusal, .. } = std::mem::take(&mut *self.tray.contents.lock());
        let none = (is_due && spans.is_empty()).then(|| {
            format!(
                "sent no spans in time; it must export OTLP/HTTP to {}, and continue the `traceparent` that it is given",
                self.address()
            )
        });
        if let Some(what) = refusal.map(|cause| format!("may have lost spans in an export: {cause}")).or(none)
        {
            scope.add(Span { start_ms: scope.now_ms(), ..Span::cut_mark(what) });
        }
        spans.into_iter().for_each(|span| scope.report(span));
    }

    fn address(&self) -> String {
        format!("http://{LOOPBACK}:{}", self.receiver.port)
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.receiver.trays.lock().remove(&self.trace_id);
    }
}

impl Receiver {
    fn on(wanted: u16) -> Result<Arc<Self>, String> {
        static RUNNING: Mutex<Vec<(u16, Arc<Receiver>)>> = Mutex::new(Vec::new());
        let mut running = RUNNING.lock();
        if let Some((_, receiver)) = running.iter().find(|(port, _)| *port == wanted) {
            return Ok(receiver.clone());
        }
        let (listener, port) = loopback::listen(wanted).map_err(|error| {
            let next = if wanted == 0 {
                "allow that, or set `traces: false`"
            } else {
                "set another in `traces: {port: N}`"
            };
            format!("the receiver of spans cannot listen on {LOOPBACK}:{wanted} ({error}); {next}")
        })?;
        let receiver = Arc::new(Self { port, trays: Mutex::default() });
        loopback::serve(listener, receiver.clone(), export::answer);
        running.push((wanted, receiver.clone()));
        Ok(receiver)
    }

    fn tray(&self, trace_id: u128) -> Option<Arc<Tray>> {
        self.trays.lock().get(&trace_id).cloned()
    }
}

impl Tray {
    fn put(&self, spans: Vec<Reported>) {
        let mut contents = self.contents.lock();
        // One more than a result takes, so that it knows of the rest.
        let room = (MOST_REPORTED + 1).saturating_sub(contents.spans.len());
        contents.spans.extend(spans.into_iter().take(room).map(|span| span.called_by(self.caller)));
        contents.last_arrival = Some(Instant::now());
        self.arrival.notify_one();
    }
}
