//! [`NoLoops`]: the task did not go round in circles.

use super::text::quote_list;
use super::tool_use::{blame, shown, tools_used};
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::Score;
use crate::trace::Tool;
use crate::value;

/// Twice may be one retry.
const ROUNDS: usize = 3;

/// Fails when a tool call, or a sequence of them, is made three times in a row with the same arguments and
/// the same results.
pub fn no_loops() -> NoLoops {
    NoLoops
}

/// The scorer that [`no_loops`] returns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NoLoops;

impl Rule for NoLoops {
    fn name(&self) -> &'static str {
        "no_loops"
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let tools = tools_used(sample, |_| false)?;
            let found = first_loop(&tools);
            if let Some(tool) = found.and_then(|(round, _)| round.iter().find(|it| it.is_blank())) {
                return Err(tool.unrecorded());
            }
            let fault = found.map(|(round, times)| {
                let what = match round {
                    [only] => format!("{} was", shown(only.name, only.arguments)),
                    _ => format!("{} were", quote_list(&Vec::from_iter(round.iter().map(|it| it.name)))),
                };
                blame(
                    self,
                    round[0].name,
                    format!("{what} called {times} times in a row, with nothing changing"),
                )
            });
            Ok(fault.unwrap_or_else(|| verdict(self, None)))
        })
    }
}

/// The calls of one round of the shortest loop, and how many rounds it had.
fn first_loop<'t, 'a>(tools: &'t [Tool<'a>]) -> Option<(&'t [Tool<'a>], usize)> {
    // An agent that is stopped never sees the result of its last call.
    let is_unknown = |tool: &Tool| tool.result.is_null() && tool.error.is_none();
    let repeats = |a: &Tool, b: &Tool| {
        a.name == b.name
            && value::equal(a.arguments, b.arguments)
            && (is_unknown(b) || a.error == b.error && a.result == b.result)
    };
    (1..=tools.len() / ROUNDS).find_map(|length| {
        let same = Vec::from_iter(tools.iter().zip(&tools[length..]).map(|(a, b)| repeats(a, b)));
        let mut start = 0;
        same.chunk_by(|a, b| a == b).find_map(|run| {
            let (round, times) = (&tools[start..start + length], run.len() / length + 1);
            start += run.len();
            (run[0] && times >= ROUNDS).then_some((round, times))
        })
    })
}
