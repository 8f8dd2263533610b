//! [`CallSpan`]: where one model call is accounted for: in its result, or failing that in a run.

use std::sync::Arc;

use evalstand_core::event::{OutsideCalls, Payer};
use evalstand_core::{Span, Usage};
use evalstand_llm::Error;
use parking_lot::Mutex;

use crate::runner::Runner;
use crate::scope::Scope;

/// A model call's node in the trace tree. If it is sent and never closed, its cost stays unknown.
#[derive(Clone)]
pub struct CallSpan {
    pub(super) scope: Option<Scope>,
    runner: Option<Runner>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
enum State {
    #[default]
    Unsent,
    /// Sent with no result to take it.
    Outside(Payer),
    Counted,
}

impl CallSpan {
    pub(super) fn new(scope: Option<Scope>, runner: Option<Runner>) -> Self {
        Self { scope, runner, state: Arc::default() }
    }

    /// The request to `model` goes out now.
    pub(super) fn mark_sent(&self, model: &str) {
        let mut state = self.state.lock();
        if self.scope.as_ref().is_some_and(|scope| scope.mark_sent(model)) {
            *state = State::Counted;
        } else if matches!(*state, State::Unsent) {
            *state = self.count_outside(None, 1, Usage::default()).map_or(State::Counted, State::Outside);
        }
    }

    /// Fills the node with what became of the call.
    pub fn close(&self, trace: impl FnOnce() -> Span) {
        if self.runner.is_none() {
            return;
        }
        let mut trace = Some(trace());
        let state = std::mem::replace(&mut *self.state.lock(), State::Counted);
        if let Some(scope) = &self.scope {
            scope.close_charged(|span| {
                let trace = trace.take().unwrap_or_default();
                let Span { id, parent_id, start_ms, role, earlier, duration_ms, .. } = std::mem::take(span);
                let duration_ms = trace.duration_ms.or(duration_ms);
                *span = Span { id, parent_id, start_ms, role, earlier, duration_ms, ..trace };
            });
        }
        match (state, trace) {
            (State::Outside(payer), Some(it)) => self.count_outside(Some(payer), -1, Usage::of(&[it])),
            (State::Unsent, Some(it)) if it.is_call() => self.count_outside(None, 0, Usage::of(&[it])),
            _ => None,
        };
    }

    fn count_outside(&self, payer: Option<Payer>, in_flight: i64, usage: Usage) -> Option<Payer> {
        // A forked process must not write into its parent's stream.
        let runner = self.runner.as_ref().filter(|runner| runner.is_in_own_process())?;
        let of_run = self.scope.as_ref().map(|scope| Payer::Run(scope.run_key()));
        let payer = payer.or(of_run).unwrap_or_else(|| runner.payer());
        runner.count_outside(OutsideCalls { payer: payer.clone(), in_flight, usage });
        Some(payer)
    }

    pub(super) fn note_streamed(&self, so_far: &str) {
        self.scope.iter().for_each(|scope| scope.note_streamed(so_far));
    }

    pub(super) fn settle<T>(
        &self,
        outcome: Result<T, Error>,
        trace: impl FnOnce(&T) -> Span,
    ) -> Result<T, Error> {
        outcome.inspect(|value| self.close(|| trace(value))).inspect_err(|error| self.fail(error))
    }

    pub(super) fn fail(&self, error: &Error) {
        self.close(|| error.trace());
        if let Some(scope) = self.scope.as_ref().filter(|_| error.kind().is_of_the_setup()) {
            scope.note_setup_error(error.to_string());
        }
    }
}
