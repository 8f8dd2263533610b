//! [`Recording`]: one result in the making, as far as the code that runs for it can add to it.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use evalstand_core::event::{Payer, RunKey};
use evalstand_core::{Case, CaseResult, Role, Score, Span, Unit};
use evalstand_llm::{KeptReplies, Purpose};
use evalstand_otel::Reported;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::outside::Sighting;
use super::raised::Raised;
use super::{Talk, Unsent};
use crate::runner::Runner;
use crate::unclaimed::Claimant;

/// One of a host's own objects, which the engine carries but cannot look into.
pub type Live = Arc<dyn Any + Send + Sync>;

/// What the results of one run share.
pub(crate) struct RunContext {
    pub runner: Runner,
    pub key: RunKey,
    pub judge_model: String,
    /// Whether history wants what is paid for ahead of its result.
    pub is_resumable: bool,
    pub replies: Option<Arc<KeptReplies>>,
    pub unsent: Unsent,
    /// Whether the user has been told that a task may have called a model unseen.
    pub has_noted_unseen: AtomicBool,
}

pub(crate) struct Recording {
    pub context: Arc<RunContext>,
    pub unit: Unit,
    pub case: Arc<Case>,
    /// In a varied run, the case as the plain run has it.
    pub plain: Option<Arc<Case>>,
    /// The model calls of attempts that this one replaces.
    pub earlier: Vec<Span>,
    /// Made at the first model call.
    pub purpose: OnceLock<Purpose>,
    /// The first thing that its task did which may call a model, such as "started `curl`".
    pub reached_out: OnceLock<String>,
    /// The first program to which its task gave a provider's address, which leads past the gateway.
    pub bypassed: OnceLock<String>,
    /// Who has sent a provider a request with no known price, since the last step ended.
    pub unpriced: Mutex<Vec<Role>>,
    /// Whether a model has been called for no result while this one was in the making.
    pub has_unclaimed_calls: AtomicBool,
    pub progress: Mutex<Progress>,
}

pub(crate) struct Progress {
    /// Taken when it is final, so that abandoned code cannot add to it.
    pub result: Option<CaseResult>,
    pub began: Instant,
    pub live: Option<Live>,
    pub fixture: Option<Live>,
    pub has_output: bool,
    /// Whether its output has been sent ahead of its scores.
    pub is_held: bool,
    /// How many times one of its model calls has begun or ended, and whether the last has been sent.
    pub call_changes: u32,
    pub is_unsent: bool,
    pub next_sending: Instant,
    /// A fault of the run's setup that the present step met, whatever its code made of it, and when.
    pub setup_error: Option<(String, Instant)>,
    /// The requests that an SDK may send again, each with the index of its node.
    pub turned_away: Vec<(u64, usize)>,
    /// Its spans by their outside ids.
    pub sightings: HashMap<String, Sighting>,
    /// OpenTelemetry's spans of the task, until that has ended.
    pub reported: Vec<Reported>,
    pub raised: Raised,
    /// When the present step began, on the clock of the result's spans.
    pub step_start_ms: f64,
    pub equal: Option<Result<bool, String>>,
    /// Whether the output was a set.
    pub is_unordered: bool,
    /// How many of the eval's scorers have been started, in the order they run in.
    pub scorers_started: usize,
    /// Its conversation, for as long as that goes on.
    pub talk: Option<Box<Talk>>,
    /// The turns that the present scorer of the host has yet to score, each as a result of its own.
    pub unscored_turns: VecDeque<(u32, CaseResult)>,
    /// What it has made of the others.
    pub turn_scores: Vec<(u32, Vec<Score>)>,
}

/// Milliseconds, to the microsecond.
pub(crate) fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

impl Progress {
    /// `has_output` if `result` comes with one that no task of this run made.
    pub fn new(result: CaseResult, has_output: bool) -> Self {
        Self {
            result: Some(result),
            began: Instant::now(),
            live: None,
            fixture: None,
            has_output,
            is_held: has_output,
            call_changes: 0,
            is_unsent: false,
            next_sending: Instant::now(),
            setup_error: None,
            turned_away: Vec::new(),
            sightings: HashMap::default(),
            reported: Vec::new(),
            raised: Raised::default(),
            step_start_ms: 0.0,
            equal: None,
            is_unordered: false,
            scorers_started: 0,
            talk: None,
            unscored_turns: VecDeque::new(),
            turn_scores: Vec::new(),
        }
    }
}

impl Claimant for Recording {
    fn is_open(&self) -> bool {
        self.progress.lock().result.is_some()
    }

    fn may_own_a_call(&self) -> Payer {
        self.has_unclaimed_calls.store(true, Ordering::Relaxed);
        Payer::Run(self.context.key)
    }
}

impl Recording {
    /// How long our own limits had held its calls back by `now`.
    pub fn waited(&self, now: Instant) -> Duration {
        self.purpose.get().map_or(Duration::ZERO, |purpose| purpose.waits.until(now))
    }

    /// Marks `result` for such requests, unless whoever sent them has recorded a cost of their own.
    pub fn mark_if_unpriced(&self, result: &mut CaseResult, now_ms: f64) {
        let senders = std::mem::take(&mut *self.unpriced.lock());
        let is_recorded = |it: &Span| {
            !it.earlier
                && it.call.cost_usd.is_some()
                && it.call.input_tokens.is_none()
                && it.error.is_none()
                && !it.call.cached
        };
        let has_recorded = |role: &Role| result.traces.iter().any(|it| it.role == *role && is_recorded(it));
        let Some(role) = senders.into_iter().find(|role| !has_recorded(role)) else { return };
        self.context.runner.client().charge_unpriced();
        if result.traces.iter().any(|it| it.unseen && !it.earlier && !it.reused) {
            return;
        }
        let id = Span::id_of(result.position, result.repeat, result.traces.len());
        let name = Span::UNPRICED.into();
        let mark = Span { id, name, role, start_ms: now_ms, duration_ms: Some(0.0), ..Span::default() };
        result.traces.push(Span { unseen: true, ..mark });
    }

    /// Adds the model calls of earlier attempts, once no scorer can take them for this one's.
    pub fn add_earlier_calls(&self, result: &mut CaseResult) {
        for call in &self.earlier {
            let id = Span::id_of(result.position, result.repeat, result.traces.len());
            result.traces.push(Span { id, ..call.clone() });
        }
    }
}
