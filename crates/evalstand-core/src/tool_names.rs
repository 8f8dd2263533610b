//! [`ToolNames`]: finds the tools that a scorer names and a run does not have.
//!
//! A misspelt name matches no call, so its check cannot fail. One result cannot show that, since a router
//! offers each case other tools, but a whole run can.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::value::{Object, Value, decoded};
use crate::{Case, CaseResult, Role, Score, SpanKind, suggest};

/// Among the tools that a request offers, it stands for any that the request does not name.
pub const UNNAMED: &str = "*";
/// The keys under which a score's metadata has the names in `only` and in `no_tools`, each with whether
/// the case itself lists or expects that tool.
pub(crate) const COMPARED: &str = "compared_tools";
pub(crate) const FORBIDDEN: &str = "forbidden_tools";

/// The tools that are offered by their `type` alone, and called by the start of it.
const HOSTED: [&str; 4] = ["web_search", "file_search", "code_interpreter", "image_generation"];

/// The names of the tools that a model's `request` offers, in any wire format.
pub fn offered(request: &Object) -> Vec<String> {
    let lists = ["tools", "functions", "toolConfig", "mcp_servers"].map(|key| (key, request.get(key)));
    let mut names = Vec::new();
    for (key, list) in lists.into_iter().filter_map(|(key, list)| Some((key, decoded(list?)))) {
        let tools = list.get("tools").unwrap_or(&list).as_array().into_iter().flatten();
        for tool in tools.filter(|it| it.is_object() && it.get("cachePoint").is_none()) {
            names.extend(if key == "mcp_servers" { vec![UNNAMED.into()] } else { defined(tool) });
        }
    }
    names
}

/// The names of the tools that one definition, or a list of them, stands for.
pub fn defined(tool: &Value) -> Vec<String> {
    let tool = decoded(tool);
    let group = ["functionDeclarations", "function_declarations", "tools"].iter().find_map(|it| tool.get(it));
    if let Some(tools) = group.unwrap_or(&tool).as_array() {
        return tools.iter().flat_map(defined).collect();
    }
    let inner = ["function", "custom", "toolSpec", "systemTool"].iter().find_map(|key| tool.get(key));
    let hosted =
        || HOSTED.into_iter().find(|name| tool["type"].as_str().is_some_and(|it| it.starts_with(name)));
    vec![inner.unwrap_or(&tool)["name"].as_str().or_else(hosted).unwrap_or(UNNAMED).into()]
}

/// Notes in `score`, under `key`, that its scorer looked for `names`, of which the `case` may expect some.
pub(crate) fn noted(
    score: Score,
    key: &str,
    names: &[String],
    case: &Case,
    is_expected: impl Fn(&str) -> bool,
) -> Score {
    let listed = case.metadata.get("tools").map(decoded).unwrap_or_default();
    let listed = listed.as_array().map_or(std::slice::from_ref(&*listed), Vec::as_slice);
    let note =
        |name: &String| (name.clone(), (is_expected(name) || listed.iter().any(|it| it == name)).into());
    if names.is_empty() { score } else { score.with(key, Object::from_iter(names.iter().map(note))) }
}

/// The tools that a run has, and those that its scorers name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolNames {
    offered: BTreeSet<String>,
    /// Those that were called and did not fail, as one that a model has made up would.
    working: BTreeSet<String>,
    /// Those that failed, or that a case lists or expects.
    others: BTreeSet<String>,
    /// Each list of names, with the name of its score and whether it is an `only`.
    named: BTreeSet<(String, bool, Vec<String>)>,
}

/// A tool that a scorer names, and that no result was offered, called, expected or listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnseenTool {
    /// Its name.
    pub name: String,
    /// Why its scorer has measured nothing, unless the run may have the tool all the same.
    pub problem: Option<String>,
}

impl ToolNames {
    /// Takes in one result.
    pub fn add(&mut self, result: &CaseResult) {
        fn note(names: &mut BTreeSet<String>, name: &str) {
            if !names.contains(name) {
                names.insert(name.into());
            }
        }
        if result.traces.is_empty() {
            return;
        }
        for span in result.traces.iter().filter(|it| it.role == Role::Task) {
            span.call.offered_tools.iter().for_each(|name| note(&mut self.offered, name));
            if span.kind == SpanKind::Tool || span.tool_number.is_some() {
                note(if span.error.is_none() { &mut self.working } else { &mut self.others }, &span.name);
            }
        }
        for (score, key) in result.scores.iter().flat_map(|it| [(it, COMPARED), (it, FORBIDDEN)]) {
            let Some(Value::Object(names)) = score.metadata.get(key) else { continue };
            names.iter().filter(|it| *it.1 == true).for_each(|(name, _)| note(&mut self.others, name));
            if !names.keys().all(|name| self.has(name)) {
                self.named.insert((score.name.clone(), key == COMPARED, names.keys().cloned().collect()));
            }
        }
    }

    /// Whether any result shows that there is a tool called `name`.
    pub fn has(&self, name: &str) -> bool {
        [&self.offered, &self.working, &self.others].iter().any(|names| names.contains(name))
    }

    /// The tools that scorers name and no result has.
    pub fn unseen(&self) -> Vec<UnseenTool> {
        let lists_all = !self.offered.is_empty()
            && !self.offered.contains(UNNAMED)
            && self.working.is_subset(&self.offered);
        let known = BTreeSet::from_iter(self.offered.iter().chain(&self.working).chain(&self.others));
        let mut unseen = Vec::new();
        for (score, is_only, names) in &self.named {
            let is_wrong = lists_all || *is_only && !names.iter().any(|name| self.has(name));
            for name in names.iter().filter(|name| !self.has(name)) {
                let known = known.iter().copied().filter(|it| *it != UNNAMED);
                let problem = is_wrong.then(|| {
                    format!(
                        "{score} names the tool `{name}`, which no case offers, calls or expects (if that is \
                         meant, list it under `tools` in a case's metadata); {}",
                        suggest::brief_hint(name, known, "check its spelling")
                    )
                });
                unseen.push(UnseenTool { name: name.clone(), problem });
            }
        }
        unseen.sort_by(|a, b| (&a.name, a.problem.is_none()).cmp(&(&b.name, b.problem.is_none())));
        unseen.dedup_by(|a, b| a.name == b.name);
        unseen
    }
}
