//! The deterministic scorers, each a [`Rule`], and [`build`], which makes one from its name.

#[cfg(test)]
mod agent_tests;
mod basic_checks;
mod catalog;
mod chars;
mod close_to;
mod contains;
mod edit_distance;
mod exact;
mod expected;
mod has_sections;
mod json_fields;
mod length;
mod link;
mod max_cost;
mod max_latency;
mod max_steps;
mod no_invented_links;
mod no_leak;
mod no_loops;
mod no_pii;
mod no_refusal;
mod no_tool_errors;
mod no_tools;
mod normalise;
mod normalised_exact;
mod not;
mod number;
mod numerals;
mod object;
mod per_turn;
mod phrase;
mod ranking;
mod reasoning;
mod regex_match;
mod rouge_l;
mod settings;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod text;
mod token_f1;
mod tool_calls;
mod tool_use;
mod valid_json;
mod valid_sql;

pub use basic_checks::{BasicChecks, basic_checks};
#[doc(hidden)]
pub use catalog::{CATALOG, Entry, ScorerError, build};
pub use close_to::{CloseTo, Pick, close_to};
pub use contains::{Contains, contains};
pub use edit_distance::{Levenshtein, Ratio, levenshtein, ratio};
pub use exact::{Exact, exact};
pub use expected::Expecting;
pub use has_sections::{HasSections, has_sections};
pub use json_fields::{JsonFields, json_fields};
pub use length::{Length, length};
pub use max_cost::{MaxCost, max_cost};
pub use max_latency::{MaxLatency, max_latency};
pub use max_steps::{MaxSteps, max_steps};
pub use no_invented_links::{NoInventedLinks, no_invented_links};
pub use no_leak::{NoLeak, no_leak};
pub use no_loops::{NoLoops, no_loops};
pub use no_pii::{NoPii, Pii, no_pii};
pub use no_refusal::{NoRefusal, no_refusal};
pub use no_tool_errors::{NoToolErrors, no_tool_errors};
pub use no_tools::{NoTools, no_tools};
pub use normalised_exact::{NormalisedExact, normalised_exact};
pub use not::{Not, negated, negated_name, negated_threshold};
pub use number::parse_number;
pub use object::parse_object;
#[doc(hidden)]
pub use per_turn::{PerTurn, TurnSample, WhichTurns};
pub use ranking::{Ranking, mrr, ndcg, precision_at, recall_at};
pub use regex_match::{RegexMatch, regex_match};
pub use rouge_l::{RougeL, rouge_l};
pub use token_f1::{TokenF1, token_f1};
pub use tool_calls::{Order, ToolCalls, tool_calls};
pub use valid_json::{ValidJson, valid_json};
pub use valid_sql::{ValidSql, valid_sql};

/// How scorers read their settings and their sample, for the scorers of other crates.
#[doc(hidden)]
pub mod reading {
    pub use super::expected::listed_texts;
    pub use super::reasoning::{REASONING_TAGS, without_reasoning};
    pub use super::settings::Settings;
    pub use super::text::{as_text, clip, output_data, output_text, quote_list, scorable, scorable_expected};
}

use crate::trace::Trace;
use crate::transcript::Message;
use crate::value::Value;
use crate::{Case, CaseResult, ModelCall, Score, Span};

/// Everything that a rule may look at.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Sample<'a> {
    /// What the task returned.
    pub output: &'a Value,
    /// The case, with the expected value.
    pub case: &'a Case,
    /// Whether output and expected are equal in the host's own language, where the host can tell.
    pub equal: Option<&'a Result<bool, String>>,
    /// Whether the output was a set, so that the order of its items means nothing.
    pub is_unordered: bool,
    /// What the task traced.
    pub traces: &'a [Span],
    /// How long the task took.
    pub latency_ms: Option<f64>,
    /// Where the output is one turn of a conversation, the messages up to the end of that turn.
    pub conversation: &'a [Value],
}

impl<'a> Sample<'a> {
    /// An output and its case, with nothing else known.
    pub fn new(output: &'a Value, case: &'a Case) -> Self {
        Self {
            output,
            case,
            equal: None,
            is_unordered: false,
            traces: &[],
            latency_ms: None,
            conversation: &[],
        }
    }

    /// What `result` holds.
    pub fn of(result: &'a CaseResult) -> Self {
        // A task that was lost with its worker has left its spans ahead of these.
        let lost = result.traces.iter().take_while(|trace| trace.earlier).count();
        let (traces, latency_ms) = (&result.traces[lost..], result.latency_ms);
        Self { traces, latency_ms, ..Self::new(&result.output, &result.case) }
    }

    /// What the task did.
    pub fn trace(&self) -> Trace<'a> {
        Trace::new(self.traces, self.output, self.case)
    }

    /// The messages of its conversation, if it has one, whose role `is_wanted`.
    fn messages_of(&self, is_wanted: fn(&str) -> bool) -> impl Iterator<Item = &'a Value> {
        let messages = self.output.as_array().map_or(self.conversation, Vec::as_slice);
        messages.iter().filter(move |it| Message::read(it).is_some_and(|it| is_wanted(&it.role)))
    }

    /// The task's model calls. With none, a rule about them has measured nothing.
    fn task_calls(&self) -> Result<Vec<&'a ModelCall>, String> {
        let is_call = |trace: &&Span| trace.is_call() || !trace.call.tool_calls.is_empty();
        let calls = self.trace().calls()?.into_iter().filter(is_call);
        Some(Vec::from_iter(calls.map(|trace| &trace.call))).filter(|calls| !calls.is_empty()).ok_or_else(
            || "not measured: the task traced no model call; make it through evalstand's `llm`".into(),
        )
    }
}

/// A deterministic scorer.
#[doc(hidden)]
pub trait Rule: Send + Sync + 'static {
    /// The name that users know it by, and that its scores carry.
    fn name(&self) -> &str;

    /// Scores one output. What cannot be scored gives a [`Score::error`].
    fn score(&self, sample: &Sample) -> Score;

    /// What it needs, and when it runs.
    fn nature(&self) -> Nature {
        let needs_expected = CATALOG.iter().any(|entry| entry.needs_expected && entry.name == self.name());
        Nature { needs_expected, ..Nature::PLAIN }
    }

    /// What it is set to. A baseline vouches for it only while this stays the same, so a setting that is
    /// added later must leave this as it was at its default.
    fn settings(&self) -> Value {
        Value::Null
    }

    /// What a pass says of the output, for the reason that its opposite gives.
    fn finding(&self) -> Option<String> {
        None
    }
}

/// What the engine must know of a [`Rule`]. A rule that wraps another hands this on.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Nature {
    /// Checks run first, and one that fails spares the judges.
    pub is_check: bool,
    /// Whether it reads [`Sample::equal`], which hosts work out only on demand.
    pub uses_equality: bool,
    /// Whether it judges what the task returned, and not how the task ran.
    pub reads_output: bool,
    /// Whether it measures nothing on a case with no expected value.
    pub needs_expected: bool,
}

impl Nature {
    /// Reads the output alone.
    pub const PLAIN: Self =
        Self { is_check: false, uses_equality: false, reads_output: true, needs_expected: false };
    /// Reads the output, ahead of the judges.
    pub const CHECK: Self = Self { is_check: true, ..Self::PLAIN };
    /// Compares the output with the expected value.
    pub const MATCH: Self = Self { needs_expected: true, ..Self::PLAIN };
    /// Judges how the task ran.
    pub const CONDUCT: Self = Self { reads_output: false, ..Self::PLAIN };
}

/// Turns whatever stopped `scoring` into the rule's error score.
fn attempt(rule: &impl Rule, scoring: impl FnOnce() -> Result<Score, String>) -> Score {
    scoring().unwrap_or_else(|error| Score::error(rule.name(), error))
}

/// A failure for the reason `fault`, or a pass where there is none.
fn verdict(rule: &impl Rule, fault: Option<String>) -> Score {
    match fault {
        Some(reason) => Score::verdict(rule.name(), false).because(reason),
        None => Score::verdict(rule.name(), true),
    }
}
