//! [`NoTools`]: the task left some tools alone.

use super::settings::unordered;
use super::tool_use::{self, blame, shown, tools_used};
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::Score;
use crate::tool_names::{FORBIDDEN, noted};
use crate::value::Value;

/// Passes when the task called none of the tools in `names` or, if that is empty, no tool at all. A call
/// that failed counts too.
pub fn no_tools(names: impl IntoIterator<Item: Into<String>>) -> NoTools {
    NoTools { names: tool_use::names(names) }
}

/// The scorer that [`no_tools`] returns.
#[derive(Clone, Debug)]
pub struct NoTools {
    names: Vec<String>,
}

impl Rule for NoTools {
    fn name(&self) -> &'static str {
        "no_tools"
    }

    fn settings(&self) -> Value {
        unordered(&self.names)
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let is_named = |name: &str| self.names.iter().any(|it| it == name);
            let tools = tools_used(sample, is_named)?;
            let found = tools.iter().find(|tool| self.names.is_empty() || is_named(tool.name));
            let fault =
                found.map(|it| blame(self, it.name, format!("{} was called", shown(it.name, it.arguments))));
            let score = fault.unwrap_or_else(|| verdict(self, None));
            Ok(noted(score, FORBIDDEN, &self.names, sample.case, |_| false))
        })
    }
}
