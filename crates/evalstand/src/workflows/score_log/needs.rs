//! What rules need of a log's rows, which have columns where a run has a task.

use std::sync::Arc;

use evalstand_core::scorers::{Nature, Rule, Sample};
use evalstand_core::value::Value;
use evalstand_core::{Case, CaseResult, ModelCall, Score, Span, SpanKind};
use evalstand_engine::scoring::catalog::compares;
use evalstand_engine::scoring::{ScorerPlan, Scoring};

/// `scorer`, made to leave a row unmeasured that lacks what it needs. A log of traces has no columns.
pub(super) fn for_a_log(scorer: ScorerPlan, has_columns: bool) -> ScorerPlan {
    let Scoring::Rule(rule) = &scorer.scoring else { return scorer };
    let (is_met, lack): (fn(&Sample) -> bool, _) = match rule.name() {
        _ if !has_columns && !compares(&scorer) => return scorer,
        _ if !has_columns => (|_| false, "no expected value, as no trace has; give the scorer `expected`"),
        "tool_calls" | "no_tools" | "no_tool_errors" | "max_steps" | "no_loops" => {
            (|row| !row.traces.is_empty(), "no `messages` with a turn of the assistant")
        }
        "max_cost" => (|row| row.traces.iter().any(Span::is_call), "no number in a `cost_usd` column"),
        "max_latency" => (|row| row.latency_ms.is_some(), "no number in a `latency_ms` column"),
        _ if compares(&scorer) => {
            (|row| !row.case.expected.is_null(), "no expected value; name its column with --expected-column")
        }
        _ => return scorer,
    };
    ScorerPlan { scoring: Scoring::Rule(Arc::new(Needing { rule: rule.clone(), is_met, lack })), ..scorer }
}

pub(super) fn reads_cost(scorer: &ScorerPlan) -> bool {
    matches!(&scorer.scoring, Scoring::Rule(rule) if rule.name().ends_with("max_cost"))
}

/// The number in a row's `column`, unless it is negative or infinite.
pub(super) fn amount(case: &Case, column: &str) -> Option<f64> {
    let cell = case.metadata.get(column)?;
    let number = cell.as_f64().or_else(|| cell.as_str()?.trim().parse().ok());
    number.filter(|it| (0.0..f64::INFINITY).contains(it))
}

/// The row's cost as a call, which this run did not pay for.
pub(super) fn recorded_call(line: &CaseResult) -> Option<Span> {
    Some(Span {
        call: ModelCall { cost_usd: Some(amount(&line.case, "cost_usd")?), ..ModelCall::default() },
        id: Span::id_of(line.position, line.repeat, line.traces.len()),
        name: "recorded".into(),
        kind: SpanKind::Model,
        reused: true,
        ..Span::default()
    })
}

struct Needing {
    rule: Arc<dyn Rule>,
    is_met: fn(&Sample) -> bool,
    lack: &'static str,
}

impl Rule for Needing {
    fn name(&self) -> &str {
        self.rule.name()
    }

    fn settings(&self) -> Value {
        self.rule.settings()
    }

    fn score(&self, sample: &Sample) -> Score {
        if (self.is_met)(sample) {
            self.rule.score(sample)
        } else {
            Score::error(self.name(), format!("not measured: this row has {}", self.lack))
        }
    }

    fn nature(&self) -> Nature {
        self.rule.nature()
    }
}
