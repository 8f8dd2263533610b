//! Sends what a result has paid for before it is final, so that no crash or interrupt hides it.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use evalstand_core::event::Event;
use evalstand_core::{CaseResult, Failure, Role, Span};
use parking_lot::Mutex;

use super::{Progress, Recording};

/// How many beginnings and ends of a result's calls are sent at once. Each sends all that came before
/// it, so the rest wait for the engine's next poll, or the cost would grow with the square of the calls.
const SENT_AT_ONCE: u32 = 8;
/// For the same reason, the rest between two sendings grows with the result's spans.
const REST_PER_SPAN: Duration = Duration::from_micros(500);

/// The results whose latest calls have not been sent. Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct Unsent(Arc<Mutex<Vec<Weak<Recording>>>>);

impl Unsent {
    /// Sends those that have rested, or all if this `is_last` chance.
    pub fn send(&self, is_last: bool) {
        let waiting = std::mem::take(&mut *self.0.lock());
        for recording in waiting.iter().filter_map(Weak::upgrade) {
            let progress = &mut *recording.progress.lock();
            if !progress.is_unsent {
                continue;
            }
            if is_last || progress.next_sending <= Instant::now() {
                recording.send_unfinished(progress);
            } else {
                self.0.lock().push(Arc::downgrade(&recording));
            }
        }
    }
}

impl Recording {
    /// One of its model calls has begun or ended.
    pub(crate) fn note_call(self: &Arc<Self>, progress: &mut Progress) {
        progress.call_changes += 1;
        self.context.runner.report_spending();
        if progress.call_changes <= SENT_AT_ONCE {
            self.send_unfinished(progress);
        } else if !std::mem::replace(&mut progress.is_unsent, true) {
            self.context.unsent.0.lock().push(Arc::downgrade(self));
        }
    }

    /// Sends the result as it stands, if its run can be resumed: its output, once there is one, and its
    /// model calls. Each replaces the one before, and the lock on `progress` keeps them in order.
    pub(crate) fn send_unfinished(&self, progress: &mut Progress) {
        progress.is_unsent = false;
        let Some(result) = progress.result.as_ref().filter(|_| self.context.is_resumable) else {
            return;
        };
        progress.next_sending = Instant::now() + REST_PER_SPAN * result.traces.len() as u32;
        let mut sent = CaseResult { position: result.position, repeat: result.repeat, ..Default::default() };
        if progress.has_output {
            sent = CaseResult {
                output: result.output.clone(),
                converted: result.converted,
                latency_ms: result.latency_ms,
                printed: result.printed.clone(),
                traces: result
                    .traces
                    .iter()
                    .take_while(|trace| trace.role != Role::Scorer)
                    .cloned()
                    .collect(),
                ..sent
            };
            progress.is_held = true;
        } else {
            sent.error = Some(Failure::new("the task had not returned"));
        }
        for call in result.traces[sent.traces.len()..].iter().filter(|trace| trace.is_call()) {
            let id = Span::id_of(sent.position, sent.repeat, sent.traces.len());
            sent.traces.push(Span { id, ..bill_of(call) });
        }
        self.add_earlier_calls(&mut sent);
        self.context.runner.emit(Event::Output(self.context.key, sent));
        self.context.runner.report_spending();
    }
}

/// A model call without its messages.
fn bill_of(call: &Span) -> Span {
    let unanswered = || call.duration_ms.is_none().then(|| "cut short before its reply".into());
    let mut bill = Span {
        name: call.name.clone(),
        start_ms: call.start_ms,
        duration_ms: call.duration_ms,
        error: call.error.clone().or_else(unanswered),
        kind: call.kind,
        role: call.role,
        earlier: call.earlier,
        call: call.call.clone(),
        ..Span::default()
    };
    bill.call.tool_calls.clear();
    bill
}
