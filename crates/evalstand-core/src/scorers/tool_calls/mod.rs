//! [`ToolCalls`]: the task called the expected tools.

mod difference;
mod expected;

use std::borrow::Cow;

use serde_json::json;

use self::difference::differences;
use self::expected::Expected;
use super::settings::unordered;
use super::tool_use::{Failures, blame, brief, names, shown, tools_used};
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::Score;
use crate::tool_names::{COMPARED, noted};
use crate::trace::Tool;
use crate::value::{self, Value, decoded};

const LISTED_DIFFERENCES: usize = 3;

/// A tool, the kind of thing that is wrong with a call to it, and the reason in full.
type Fault<'a> = (&'a str, &'static str, String);

/// Passes when the tool calls in the task's trace are the expected ones. A call that failed counts as not made.
///
/// Those are `tool_calls` in the case's metadata, or else its expected value: a list of names, or
/// of objects with `name` and `arguments`.
pub fn tool_calls() -> ToolCalls {
    let (order, only, ignore, failures) = Default::default();
    ToolCalls { order, arguments: true, only, ignore, failures }
}

/// How the calls that were made must line up with the expected ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The same calls in the same order.
    #[default]
    Exact,
    /// Every expected call, in any order; others may be made too.
    Subset,
    /// The same calls in any order.
    Any,
}

/// The scorer that [`tool_calls`] returns.
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolCalls {
    order: Order,
    arguments: bool,
    only: Vec<String>,
    ignore: Vec<String>,
    pub(super) failures: Failures,
}

impl ToolCalls {
    /// How the calls must line up.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Whether arguments are compared, where an expected call gives them.
    pub fn arguments(self, arguments: bool) -> Self {
        Self { arguments, ..self }
    }

    /// Looks at these tools alone, among the expected calls too.
    pub fn only(self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { only: names(tools), ..self }
    }

    /// Leaves these tools out, of the expected calls too.
    pub fn ignore(self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { ignore: names(tools), ..self }
    }

    /// A call has failed too if this regular expression matches its result.
    pub fn failed(self, pattern: &str) -> Self {
        Self { failures: Failures::matching(pattern), ..self }
    }

    fn looks_at(&self, name: &str) -> bool {
        let is_in = |names: &[String]| names.iter().any(|it| it == name);
        (self.only.is_empty() || is_in(&self.only)) && !is_in(&self.ignore)
    }

    fn compare(&self, sample: &Sample) -> Result<Score, String> {
        self.failures.pattern()?;
        let mut expected = expected::of(sample.case)?;
        expected.retain(|call| self.looks_at(&call.name));
        expected.iter_mut().filter(|_| !self.arguments).for_each(|call| call.arguments = Value::Null);
        let (mut made, mut failed) = (Vec::new(), Vec::new());
        let tools = tools_used(sample, |name| expected.iter().any(|call| call.name == name))?;
        for tool in tools.into_iter().filter(|tool| self.looks_at(tool.name)) {
            match self.failures.of(&tool)? {
                Some(error) => failed.push((tool, error)),
                None => made.push(tool),
            }
        }
        let (missing, extra) = unpaired(&expected, &made);
        // Instrumentations that record no content give only a tool's name.
        let is_wanted = |tool: &&Tool| missing.iter().any(|it| it.name == tool.name);
        if let Some(tool) = extra.iter().filter(|it| it.is_blank()).find(is_wanted) {
            return Err(tool.unrecorded());
        }
        let fault = match (missing.first(), extra.first()) {
            (Some(wanted), _) => Some(why_missing(wanted, &extra, &failed)),
            (None, Some(extra)) if self.order != Order::Subset => Some((
                extra.name,
                "is extra",
                format!("the call {} is extra", shown(extra.name, extra.arguments)),
            )),
            _ if self.order == Order::Exact => first_out_of_order(&expected, &made),
            _ => None,
        };
        let score = match fault {
            Some((tool, kind, reason)) => {
                blame(self, tool, reason).with("cause", format!("a call to {} {kind}", brief(tool)))
            }
            None => verdict(self, None),
        };
        Ok(noted(score, COMPARED, &self.only, sample.case, |name| expected.iter().any(|it| it.name == name)))
    }
}

impl Rule for ToolCalls {
    fn name(&self) -> &'static str {
        "tool_calls"
    }

    fn settings(&self) -> Value {
        json!([
            self.order as u8,
            self.arguments,
            unordered(&self.only),
            unordered(&self.ignore),
            self.failures.settings()
        ])
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || self.compare(sample))
    }
}

/// A tool that was recorded with no input was given no arguments.
fn arguments_of<'a>(tool: &Tool<'a>) -> Cow<'a, Value> {
    match tool.arguments {
        Value::Null => Cow::Owned(Value::Object(Default::default())),
        given => decoded(given),
    }
}

fn meets(made: &Tool, wanted: &Expected) -> bool {
    made.name == wanted.name
        && (wanted.arguments.is_null() || value::equal(&wanted.arguments, &arguments_of(made)))
}

/// The expected calls that were not made, and the calls that were not expected.
fn unpaired<'e, 'a>(expected: &'e [Expected], made: &[Tool<'a>]) -> (Vec<&'e Expected>, Vec<Tool<'a>>) {
    let (mut missing, mut extra) = (Vec::from_iter(expected), made.to_vec());
    // Calls with arguments choose first, so that a bare name never takes their only match.
    missing.sort_by_key(|call| call.arguments.is_null());
    missing
        .retain(|wanted| extra.iter().position(|it| meets(it, wanted)).map(|at| extra.remove(at)).is_none());
    (missing, extra)
}

fn why_missing<'e>(wanted: &'e Expected, extra: &[Tool], failed: &[(Tool, String)]) -> Fault<'e> {
    let call = shown(&wanted.name, &wanted.arguments);
    if let Some((_, error)) = failed.iter().rfind(|(tool, _)| meets(tool, wanted)) {
        return (&wanted.name, "failed", format!("the call {call} is missing, since it failed: {error}"));
    }
    let namesakes = extra.iter().filter(|tool| tool.name == wanted.name);
    let nearest = namesakes.map(|it| differences(&wanted.arguments, &arguments_of(it))).min_by_key(Vec::len);
    let Some(mut found) = nearest else {
        return (&wanted.name, "is missing", format!("the call {call} is missing"));
    };
    if found.len() > LISTED_DIFFERENCES {
        let rest = found.split_off(LISTED_DIFFERENCES).len();
        found.push(format!("and {rest} more"));
    }
    let reason = format!("the call to {} is different: {}", brief(&wanted.name), found.join("; "));
    (&wanted.name, "has other arguments", reason)
}

fn first_out_of_order<'e>(expected: &'e [Expected], made: &[Tool]) -> Option<Fault<'e>> {
    let (number, (wanted, given)) =
        (1..).zip(expected.iter().zip(made)).find(|(_, it)| !meets(it.1, it.0))?;
    let (call, given) = (shown(&wanted.name, &wanted.arguments), shown(given.name, given.arguments));
    let reason = format!("the calls are out of order: call {number} should be {call}, but is {given}");
    Some((&wanted.name, "is out of order", reason))
}
