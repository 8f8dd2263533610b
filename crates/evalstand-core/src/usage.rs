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
    /// What the cache hits would have cost.
    pub saved_usd: Option<f64>,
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
            saved_usd: None,
        }
    }
}

impl Usage {
    /// Counts `trace` if it is a model call of this run.
    pub fn add(&mut self, trace: &Span) {
        let call = &trace.call;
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
            Role::SimulatedUser => {}
        }
    }

    /// The usage of one result.
    pub fn of(traces: &[Span]) -> Self {
        let mut usage = Self::default();
        traces.iter().for_each(|trace| usage.add(trace));
        usage
    }

    /// The cost, unless any call is unpriced.
    pub fn whole_cost_usd(&self) -> Option<f64> {
        self.cost_usd.filter(|_| self.unpriced_calls == 0)
    }

    /// The calls and their cost with each cache hit at its first price, by which runs can be set side by side.
    #[must_use]
    pub fn without_cache(&self) -> Self {
        let unpriced_hits = if self.saved_usd.is_none() { self.cached_calls } else { 0 };
        let (calls, unpriced_calls) = (self.calls, self.unpriced_calls + unpriced_hits);
        let mut cost_usd = self.cost_usd.filter(|_| unpriced_calls < calls);
        add_known(&mut cost_usd, self.saved_usd);
        Self { calls, failed_calls: self.failed_calls, unpriced_calls, cost_usd, ..Self::default() }
    }
}

fn add_known<T: Default + std::ops::AddAssign>(total: &mut Option<T>, amount: Option<T>) {
    if let Some(amount) = amount {
        *total.get_or_insert_default() += amount;
    }
}
