//! [`Raised`]: the exceptions that a task caught, since some agents hand a model their text as a tool's result.

use evalstand_core::{CaseResult, Role, SpanKind};
use foldhash::HashSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Scope;

/// How many one result keeps.
const MOST: usize = 100_000;
/// How many labels, as in `Error: `, may come before the text in a result.
const MOST_LABELS: usize = 3;
/// In place of a function's name. One word, such as a missing key, may be any tool's true result by chance,
/// so only a longer text counts wherever it was raised.
const ANY_FUNCTION: &str = "";

#[derive(Default)]
pub(crate) struct Raised {
    /// Whether a model has asked for a tool.
    pub is_wanted: bool,
    keys: HashSet<u64>,
}

fn key(function: &str, text: &str) -> u64 {
    xxh3_64_with_seed(text.trim().as_bytes(), xxh3_64(function.as_bytes()))
}

impl Raised {
    /// Makes an error of each tool's result that is the text of one of them.
    pub fn fail_tools(&self, result: &mut CaseResult) {
        let tools = result.traces.iter_mut().filter(|it| it.kind == SpanKind::Tool && it.error.is_none());
        for tool in tools.filter(|_| !self.keys.is_empty()) {
            let Some(said) = tool.output.as_str() else { continue };
            let unlabelled = said.match_indices(": ").take(MOST_LABELS).map(|(at, _)| &said[at + 1..]);
            let was_raised = |text| {
                [&*tool.name, ANY_FUNCTION].iter().any(|function| self.keys.contains(&key(function, text)))
            };
            if unlabelled.chain([said]).any(was_raised) {
                tool.error = Some(said.into());
            }
        }
    }
}

impl Scope {
    /// Notes that an exception left a function of the task. `describe` gives the function's name and the
    /// exception's text, and is called only if a tool may be running.
    #[doc(hidden)]
    pub fn note_raised(&self, describe: impl FnOnce() -> Option<(String, String)>) {
        let is_wanted = |raised: &Raised| raised.is_wanted && raised.keys.len() < MOST;
        if self.role != Role::Task || !is_wanted(&self.recording.progress.lock().raised) {
            return;
        }
        let Some((function, text)) = describe().filter(|(_, text)| !text.trim().is_empty()) else { return };
        let keys = &mut self.recording.progress.lock().raised.keys;
        keys.insert(key(&function, &text));
        keys.extend(text.trim().contains(' ').then(|| key(ANY_FUNCTION, &text)));
    }
}
