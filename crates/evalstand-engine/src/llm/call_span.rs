//! [`CallSpan`]: where one model call is accounted for: in its result, or failing that in a run.

use std::sync::Arc;

use evalstand_core::event::{OutsideCalls, Payer};
use evalstand_core::{Span, Usage};
use evalstand_llm::{Error, ErrorKind};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::runner::Runner;
use crate::scope::Scope;
use crate::unclaimed::Owners;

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
    Outside(Owners),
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
        } else if let (State::Unsent, Some(runner)) = (&*state, self.own_runner()) {
            let owners = self.owners(runner);
            let payer = owners.payers[0].clone();
            runner.count_outside(OutsideCalls { payer, in_flight: 1, ..OutsideCalls::default() });
            *state = State::Outside(owners);
        }
    }

    /// Fills the node with what became of the call.
    pub fn close(&self, trace: impl FnOnce() -> Span) {
        self.end(trace, None);
    }

    fn end(&self, trace: impl FnOnce() -> Span, error: Option<ErrorKind>) {
        if self.runner.is_none() {
            return;
        }
        let mut trace = Some(trace());
        let state = std::mem::replace(&mut *self.state.lock(), State::Counted);
        if let Some(scope) = &self.scope {
            scope.close_charged(|span| {
                let trace = trace.take().unwrap_or_default();
                let Span { id, parent_id, start_ms, role, turn, earlier, duration_ms, .. } =
                    std::mem::take(span);
                let duration_ms = trace.duration_ms.or(duration_ms);
                *span = Span { id, parent_id, start_ms, role, turn, earlier, duration_ms, ..trace };
            });
        }
        let (Some(trace), Some(runner)) = (trace, self.own_runner()) else { return };
        match state {
            State::Outside(owners) => count_outside(runner, owners, -1, &trace, error),
            State::Unsent => count_outside(runner, self.owners(runner), 0, &trace, error),
            State::Counted => {}
        }
    }

    /// A forked process must not write into its parent's stream.
    fn own_runner(&self) -> Option<&Runner> {
        self.runner.as_ref().filter(|runner| runner.is_in_own_process())
    }

    fn owners(&self, runner: &Runner) -> Owners {
        let of_thread = self.scope.as_ref().map(|scope| Payer::Run(scope.run_key()));
        runner.unclaimed().owners(of_thread, runner.payer())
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
        self.end(|| error.trace(), Some(error.kind()));
        if let Some(scope) = self.scope.as_ref().filter(|_| error.kind().is_of_the_setup()) {
            scope.note_setup_error(error.to_string());
        }
    }
}

/// Counts a request that has ended with no result to take it. One of its owners pays, and all learn its fate.
fn count_outside(runner: &Runner, owners: Owners, in_flight: i64, trace: &Span, error: Option<ErrorKind>) {
    // A spent budget stops the command by itself, and must not outlast `--resume`.
    let error = error.filter(|kind| *kind != ErrorKind::BudgetSpent);
    let is_refused = error.is_some_and(ErrorKind::is_of_the_setup);
    let has_failed = !is_refused && (error.is_some() || trace.is_failed_call());
    for (place, payer) in owners.payers.iter().cloned().enumerate() {
        let mut calls = OutsideCalls { payer, failed: has_failed.into(), ..OutsideCalls::default() };
        if place == 0 {
            (calls.in_flight, calls.usage) = (in_flight, Usage::of(std::slice::from_ref(trace)));
        }
        calls.usage.outside_refused_calls = is_refused.into();
        calls.usage.shared_calls = (owners.payers.len() > 1 && trace.is_call()).into();
        runner.count_outside(calls);
    }
    let input = xxh3_64(&serde_json::to_vec(&trace.input).unwrap_or_default());
    if has_failed {
        runner.unclaimed().note_failed(input, owners);
    } else if trace.is_call() && !trace.is_failed_call() {
        for payer in runner.unclaimed().make_good(input) {
            runner.count_outside(OutsideCalls { payer, failed: -1, ..OutsideCalls::default() });
        }
    }
}
