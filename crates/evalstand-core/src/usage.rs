//! [`Usage`]: model calls, tokens and money, added up.

use serde::{Deserialize, Serialize};

use crate::{Role, Span};

/// Model calls, tokens and money, added up. A total to which no call gave a figure is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Model calls, cache hits included.
    pub calls: u64,
    /// Calls answered from evalstand's cache.
    pub cached_calls: u64,
    /// Calls that brought no reply. Unknown for a run that was stored before they were counted.
    #[serde(default)]
    pub failed_calls: Option<u64>,
    /// Tokens sent.
    pub input_tokens: Option<u64>,
    /// Tokens received.
    pub output_tokens: Option<u64>,
    /// Calls whose tokens are unknown, which make those totals lower bounds.
    pub uncounted_calls: u64,
    /// A lower bound when some calls are unpriced.
    pub cost_usd: Option<f64>,
    /// Calls whose price is unknown.
    pub unpriced_calls: u64,
    /// The part of `cost_usd` that tasks spent.
    pub task_cost_usd: Option<f64>,
    /// The part of `cost_usd` that scorers spent.
    pub judge_cost_usd: Option<f64>,
    /// The part of `cost_usd` that simulated users spent.
    pub simulator_cost_usd: Option<f64>,
    /// The part of `calls` that they made.
    #[serde(skip_serializing_if = "is_zero")]
    pub simulator_calls: u64,
    /// The part of `unpriced_calls` that they made.
    #[serde(skip_serializing_if = "is_zero")]
    pub simulator_unpriced_calls: u64,
    /// How long their calls took, added up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulator_ms: Option<f64>,
    /// What the cache hits would have cost.
    pub saved_usd: Option<f64>,
    /// The part of `calls` that belongs to no result, such as those of a case loader.
    #[serde(skip_serializing_if = "is_zero")]
    pub outside_calls: u64,
    /// The part of `cost_usd` that those calls spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_cost_usd: Option<f64>,
    /// Calls outside any result that brought no reply, and that no retry made good.
    #[serde(skip_serializing_if = "is_zero")]
    pub outside_failed_calls: u64,
    /// Requests outside any result that met a fault of the setup, such as a cache miss.
    #[serde(skip_serializing_if = "is_zero")]
    pub outside_refused_calls: u64,
    /// Calls outside any result that may be this run's or another's. One of those runs has their cost.
    #[serde(skip_serializing_if = "is_zero")]
    pub shared_calls: u64,
    /// How many times a task may have called a model unseen, which makes every total a lower bound.
    #[serde(skip_serializing_if = "is_zero")]
    pub unseen_tasks: u64,
    /// What one of those tasks did.
    #[doc(hidden)]
    #[serde(skip)]
    pub unseen_cause: Option<String>,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            calls: 0,
            cached_calls: 0,
            failed_calls: Some(0),
            input_tokens: None,
            output_tokens: None,
            uncounted_calls: 0,
            cost_usd: None,
            unpriced_calls: 0,
            task_cost_usd: None,
            judge_cost_usd: None,
            simulator_cost_usd: None,
            simulator_calls: 0,
            simulator_unpriced_calls: 0,
            simulator_ms: None,
            saved_usd: None,
            outside_calls: 0,
            outside_cost_usd: None,
            outside_failed_calls: 0,
            outside_refused_calls: 0,
            shared_calls: 0,
            unseen_tasks: 0,
            unseen_cause: None,
        }
    }
}

impl Usage {
    /// Counts `trace` if it is a model call of this run.
    pub fn add(&mut self, trace: &Span) {
        let call = &trace.call;
        if trace.unseen && !trace.reused {
            self.unseen_tasks += 1;
            // The least, so that the order of results does not show.
            self.unseen_cause = self.unseen_cause.take().into_iter().chain([trace.name.clone()]).min();
        }
        if trace.reused || !trace.is_call() {
            return;
        }
        self.calls += 1;
        self.cached_calls += u64::from(call.cached);
        self.failed_calls = self.failed_calls.map(|failed| failed + u64::from(trace.is_failed_call()));
        self.unpriced_calls += u64::from(call.cost_usd.is_none());
        let was_turned_away = trace.error.is_some() && call.cost_usd == Some(0.0);
        self.uncounted_calls +=
            u64::from(call.input_tokens.and(call.output_tokens).is_none() && !was_turned_away);
        add_known(&mut self.input_tokens, call.input_tokens);
        add_known(&mut self.output_tokens, call.output_tokens);
        add_known(&mut self.cost_usd, call.cost_usd);
        add_known(&mut self.saved_usd, call.saved_usd);
        match trace.role {
            Role::Task => add_known(&mut self.task_cost_usd, call.cost_usd),
            Role::Scorer => add_known(&mut self.judge_cost_usd, call.cost_usd),
            Role::SimulatedUser => {
                self.simulator_calls += 1;
                self.simulator_unpriced_calls += u64::from(call.cost_usd.is_none());
                add_known(&mut self.simulator_cost_usd, call.cost_usd);
                add_known(&mut self.simulator_ms, trace.duration_ms.map(f64::round));
            }
        }
    }

    /// The usage of one result.
    pub fn of(traces: &[Span]) -> Self {
        let mut usage = Self::default();
        traces.iter().for_each(|trace| usage.add(trace));
        usage
    }

    /// Counts calls that belong to no result.
    pub fn add_outside(&mut self, more: &Self) {
        self.calls += more.calls;
        self.outside_calls += more.calls;
        self.outside_failed_calls += more.outside_failed_calls;
        self.outside_refused_calls += more.outside_refused_calls;
        self.shared_calls += more.shared_calls;
        self.cached_calls += more.cached_calls;
        self.failed_calls = self.failed_calls.zip(more.failed_calls).map(|(own, more)| own + more);
        self.unpriced_calls += more.unpriced_calls;
        self.uncounted_calls += more.uncounted_calls;
        add_known(&mut self.input_tokens, more.input_tokens);
        add_known(&mut self.output_tokens, more.output_tokens);
        add_known(&mut self.cost_usd, more.cost_usd);
        add_known(&mut self.outside_cost_usd, more.cost_usd);
        add_known(&mut self.saved_usd, more.saved_usd);
    }

    /// The usage of `calls` that were sent, and never heard of again.
    pub fn unanswered(calls: u64) -> Self {
        let failed_calls = Some(calls);
        Self { calls, failed_calls, unpriced_calls: calls, uncounted_calls: calls, ..Self::default() }
    }

    /// Whether `cost_usd` is only a lower bound.
    pub fn is_cost_partial(&self) -> bool {
        self.unpriced_calls > 0 || self.unseen_tasks > 0
    }

    /// The cost, if all of it is known.
    pub fn whole_cost_usd(&self) -> Option<f64> {
        self.cost_usd.filter(|_| !self.is_cost_partial())
    }

    /// The calls and their cost without those of simulated users.
    #[must_use]
    pub fn without_simulator(&self) -> Self {
        let calls = self.calls - self.simulator_calls;
        let unpriced_calls = self.unpriced_calls - self.simulator_unpriced_calls;
        let cost_usd = self.cost_usd.map(|all| all - self.simulator_cost_usd.unwrap_or(0.0));
        Self { calls, unpriced_calls, cost_usd: cost_usd.filter(|_| unpriced_calls < calls), ..self.clone() }
    }

    /// The calls and their cost with each cache hit at its first price, by which runs can be set side by side.
    #[must_use]
    pub fn without_cache(&self) -> Self {
        let unpriced_hits = if self.saved_usd.is_none() { self.cached_calls } else { 0 };
        let (calls, unpriced_calls) = (self.calls, self.unpriced_calls + unpriced_hits);
        let mut cost_usd = self.cost_usd.filter(|_| unpriced_calls < calls);
        add_known(&mut cost_usd, self.saved_usd);
        let Self { failed_calls, unseen_tasks, .. } = *self;
        Self { calls, failed_calls, unpriced_calls, cost_usd, unseen_tasks, ..Self::default() }
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

fn add_known<T: Default + std::ops::AddAssign>(total: &mut Option<T>, amount: Option<T>) {
    if let Some(amount) = amount {
        *total.get_or_insert_default() += amount;
    }
}
