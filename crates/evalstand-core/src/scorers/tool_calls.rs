//! [`ToolCalls`]: the task's models asked for the expected tools.

use std::borrow::Cow;

use super::text::{as_text, clip, scorable};
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::value::{self, Value, decoded};
use crate::{Case, Score};

const SHOWN_CHARS: usize = 100;

/// Passes when the tool calls in the task's trace are the expected ones.
///
/// Those are `tool_calls` in the case's metadata, or else its expected value: a list of names, or
/// of objects with `name` and `arguments`.
pub fn tool_calls() -> ToolCalls {
    ToolCalls { order: Order::default(), arguments: true }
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
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ToolCalls {
    order: Order,
    arguments: bool,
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

    fn expected_calls<'a>(&self, listed: &'a Value) -> Result<Vec<Call<'a>>, String> {
        let items = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
        let read = |item| {
            let call = Call::read(item).filter(|call| !call.name.contains(char::is_whitespace))?;
            Some(Call { arguments: call.arguments.filter(|_| self.arguments), ..call })
        };
        items.iter().map(read).collect::<Option<_>>().ok_or_else(|| {
            "the case needs `tool_calls` in its metadata: \
             a list of names, or of objects with `name` and `arguments`"
                .into()
        })
    }
}

impl Rule for ToolCalls {
    fn name(&self) -> &'static str {
        "tool_calls"
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let listed = listed_calls(sample.case)?;
            let (expected, made) = (self.expected_calls(&listed)?, calls_made(sample)?);
            let fault = match self.order {
                Order::Exact => first_departure(&expected, &made),
                order => first_unpaired(expected, made, order),
            };
            Ok(verdict(self, fault))
        })
    }
}

struct Call<'a> {
    name: &'a str,
    arguments: Option<Cow<'a, Value>>,
}

impl<'a> Call<'a> {
    /// Reads a bare name, or a call in the shape that any of the large providers gives it.
    fn read(value: &'a Value) -> Option<Self> {
        let call = value.get("function").unwrap_or(value);
        let name = call.get("name").unwrap_or(call).as_str().filter(|name| !name.is_empty())?;
        let arguments = ["arguments", "args", "input"].into_iter().find_map(|key| call.get(key));
        Some(Self { name, arguments: arguments.filter(|arguments| !arguments.is_null()).map(decoded) })
    }

    fn is_met_by(&self, made: &Call) -> bool {
        self.name == made.name
            && match (&self.arguments, &made.arguments) {
                (None, _) => true,
                (Some(wanted), Some(given)) => value::equal(wanted, given),
                (Some(wanted), None) => wanted.as_object().is_some_and(|fields| fields.is_empty()),
            }
    }
}

impl std::fmt::Display for Call<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&clip(self.name, SHOWN_CHARS))?;
        self.arguments
            .as_ref()
            .map_or(Ok(()), |given| write!(out, "({})", clip(&as_text(given), SHOWN_CHARS)))
    }
}

fn listed_calls(case: &Case) -> Result<Cow<'_, Value>, String> {
    let listed = case.metadata.get("tool_calls").filter(|listed| !listed.is_null()).unwrap_or(&case.expected);
    scorable(listed, "the list of expected calls", "give it as JSON data").map(decoded)
}

fn calls_made<'a>(sample: &Sample<'a>) -> Result<Vec<Call<'a>>, String> {
    let made: Option<_> =
        sample.task_calls()?.into_iter().flat_map(|call| &call.tool_calls).map(Call::read).collect();
    made.ok_or_else(|| "not measured: a traced tool call has no name".into())
}

fn first_departure(expected: &[Call], made: &[Call]) -> Option<String> {
    let agreed = expected.iter().zip(made).take_while(|(wanted, given)| wanted.is_met_by(given)).count();
    let number = agreed + 1;
    match (expected.get(agreed), made.get(agreed)) {
        (Some(wanted), Some(given)) => Some(format!("call {number} should be {wanted}, but is {given}")),
        (Some(wanted), None) => Some(format!("call {number} should be {wanted}, but was not made")),
        (None, Some(given)) => Some(format!("call {number}, {given}, was not expected")),
        (None, None) => None,
    }
}

fn first_unpaired(mut expected: Vec<Call>, mut made: Vec<Call>, order: Order) -> Option<String> {
    // Calls with arguments choose first, so that a bare name never takes their only match.
    expected.sort_by_key(|call| call.arguments.is_none());
    for wanted in expected {
        let Some(position) = made.iter().position(|given| wanted.is_met_by(given)) else {
            return Some(match made.iter().find(|given| given.name == wanted.name) {
                Some(given) => format!("expected {wanted}, but the call was {given}"),
                None => format!("a call to {wanted} is missing"),
            });
        };
        made.remove(position);
    }
    made.first().filter(|_| order == Order::Any).map(|extra| format!("the call {extra} was not expected"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Span;
    use crate::scorers::testing::{model_call, score};

    /// Scores a task that called find(1), find(2) and book, beside a judge with a call of its own.
    fn scored(rule: ToolCalls, case: &Case) -> Score {
        let mut traces = [model_call(), model_call(), Span { role: crate::Role::Scorer, ..model_call() }];
        traces[0].call.tool_calls = vec![find(1.0), json!({"name": "find", "arguments": "{\"id\": 2}"})];
        traces[1].call.tool_calls = vec![json!({"id": "c3", "name": "book", "arguments": {}})];
        traces[2].call.tool_calls = vec![json!({"name": "rate"})];
        rule.score(&Sample { traces: &traces, ..Sample::new(&Value::Null, case) })
    }

    fn find(id: f64) -> Value {
        json!({"name": "find", "arguments": {"id": id}})
    }

    #[test]
    fn each_order_accepts_what_it_says() {
        for (expected, exact_any_subset) in [
            (json!([find(1.0), find(2.0), "book"]), [true, true, true]),
            (json!("[\"find\", \"find\", \"book\"]"), [true, true, true]),
            (json!(["book", "find", find(1.0)]), [false, true, true]),
            (json!("book"), [false, false, true]),
            (json!([]), [false, false, true]),
            (json!(["book", "book"]), [false, false, false]),
            (json!([find(1.0), find(3.0), "book"]), [false, false, false]),
        ] {
            let case = Case { expected, ..Case::default() };
            let passed = [Order::Exact, Order::Any, Order::Subset]
                .map(|o| scored(tool_calls().order(o), &case).passed);
            assert_eq!(passed, exact_any_subset.map(Some), "{}", case.expected);
        }
    }

    #[test]
    fn metadata_comes_first_and_arguments_can_be_ignored() {
        let mut case = Case { expected: json!("Booked for you"), ..Case::default() };
        assert!(scored(tool_calls(), &case).error.unwrap().contains("metadata"));
        case.metadata.insert("tool_calls".into(), json!([find(7.0), "find", "book"]));
        assert!(
            scored(tool_calls(), &case).reason().unwrap().starts_with("call 1 should be find({\"id\": 7")
        );
        assert_eq!(scored(tool_calls().arguments(false), &case).passed, Some(true));
    }

    #[test]
    fn without_a_trace_nothing_is_measured() {
        assert!(score(&tool_calls(), "", json!([])).error.unwrap().starts_with("not measured"));
    }
}
