//! [`NoToolErrors`]: none of the task's tools failed.

use serde_json::json;

use super::settings::unordered;
use super::tool_use::{Failures, blame, names, shown, tools_used};
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::Score;
use crate::value::Value;

/// Passes when no tool that the task called ended in an error.
pub fn no_tool_errors() -> NoToolErrors {
    NoToolErrors::default()
}

/// The scorer that [`no_tool_errors`] returns.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NoToolErrors {
    ignore: Vec<String>,
    pub(super) failures: Failures,
}

impl NoToolErrors {
    /// Leaves these tools out.
    pub fn ignore(self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { ignore: names(tools), ..self }
    }

    /// A call has failed too if this regular expression matches its result.
    pub fn failed(self, pattern: &str) -> Self {
        Self { failures: Failures::matching(pattern), ..self }
    }
}

impl Rule for NoToolErrors {
    fn name(&self) -> &'static str {
        "no_tool_errors"
    }

    fn settings(&self) -> Value {
        json!([unordered(&self.ignore), self.failures.settings()])
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            self.failures.pattern()?;
            let mut tools = tools_used(sample, |_| false)?;
            tools.retain(|tool| !self.ignore.iter().any(|it| it == tool.name));
            for tool in &tools {
                if let Some(error) = self.failures.of(tool)? {
                    return Ok(blame(
                        self,
                        tool.name,
                        format!("{} failed: {error}", shown(tool.name, tool.arguments)),
                    ));
                }
            }
            Ok(verdict(self, None))
        })
    }
}
