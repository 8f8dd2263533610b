//! What the scorers of tools share: the tools that a task used, and which of those failed.

use std::borrow::Cow;

use super::regex_match::RegexMatch;
use super::text::{as_text, clip};
use super::{Rule, Sample, verdict};
use crate::Score;
use crate::trace::Tool;
use crate::value::Value;

const SHOWN_CHARS: usize = 100;

/// The tools that the task used. One that only carries an agent's answer is among them if it is `named`.
pub(super) fn tools_used<'a>(
    sample: &Sample<'a>,
    named: impl Fn(&str) -> bool,
) -> Result<Vec<Tool<'a>>, String> {
    sample.trace().observed()?.tools_with(named)
}

/// The failed verdict of `rule`, with the `tool` by which failures are grouped.
pub(super) fn blame(rule: &impl Rule, tool: &str, reason: String) -> Score {
    verdict(rule, Some(reason)).with("tool", tool)
}

/// Tells a call that failed: by its error, or by a pattern in its result.
#[derive(Clone, Debug, Default)]
pub(super) struct Failures(Option<Result<RegexMatch, String>>);

impl Failures {
    pub fn matching(pattern: &str) -> Self {
        Self(Some(RegexMatch::new(pattern, 0).map_err(|problem| format!("`failed`: {problem}"))))
    }

    pub fn settings(&self) -> Option<Value> {
        self.pattern().ok()?.map(super::Rule::settings)
    }

    pub fn pattern(&self) -> Result<Option<&RegexMatch>, String> {
        self.0.as_ref().map(|it| it.as_ref().map_err(Clone::clone)).transpose()
    }

    /// What went wrong with `tool`, in brief, if it failed.
    pub fn of(&self, tool: &Tool) -> Result<Option<String>, String> {
        let said = match (tool.error, self.pattern()?) {
            (Some(error), _) => Cow::from(error),
            (None, Some(pattern)) if !tool.result.is_null() && pattern.finds(&as_text(tool.result))? => {
                as_text(tool.result)
            }
            _ => return Ok(None),
        };
        Ok(Some(brief(&said)))
    }
}

/// The start of `text`, on one line.
pub(super) fn brief(text: &str) -> String {
    clip(text.trim(), SHOWN_CHARS).replace(char::is_control, " ")
}

/// A call as a reason names it: `find({"city": "Lyon"})`.
pub(super) fn shown(name: &str, arguments: &Value) -> String {
    if arguments.is_null() { brief(name) } else { format!("{}({})", brief(name), brief(&as_text(arguments))) }
}

pub(super) fn names(names: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}
