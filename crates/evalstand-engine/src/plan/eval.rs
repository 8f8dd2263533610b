//! [`EvalPlan`]: an eval with its cases loaded, in terms that are the same for every language.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use evalstand_core::conversation::{Conversation, Script};
use evalstand_core::gate::Gate;
use evalstand_core::metrics::Metric;
use evalstand_core::value::{Object, Value};
use evalstand_core::{Case, Failure};
use evalstand_project::{self as project, Rubric};
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use xxhash_rust::xxh3::xxh3_64;

use super::{CaseScorers, Cases};
use crate::host::{Host, Lane, Live};
use crate::judges::Judge;
use crate::scoring::ScorerPlan;
use crate::simulated_user;

/// The name of an eval and where it is declared: all that is known before its cases are loaded.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// The eval's name.
    pub name: String,
    /// The file, which relative paths start from.
    pub file: PathBuf,
    /// The line in it.
    pub line: Option<u32>,
}

impl Declaration {
    /// The place as `file:line`, for messages.
    pub fn place(&self) -> String {
        let file = project::shown(&self.file);
        self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"))
    }

    /// Refuses two evals with one name, since history could not tell them apart.
    pub fn check_unique<'a>(declarations: impl IntoIterator<Item = &'a Self>) -> Result<(), String> {
        let mut seen = HashMap::new();
        for declaration in declarations {
            if let Some(first) = seen.insert(&declaration.name, declaration) {
                return Err(format!(
                    "two evals are named `{}`, at {} and at {}; rename one, since the name is an eval's key in history",
                    declaration.name,
                    first.place(),
                    declaration.place(),
                ));
            }
        }
        Ok(())
    }
}

/// An eval whose cases are not loaded yet.
pub struct Declared {
    /// Its name and place.
    pub declaration: Declaration,
    /// Loads its cases. Not called when `-k` rules the eval out.
    pub load: Box<dyn FnOnce() -> Result<EvalPlan, Failure> + Send>,
}

/// An eval with its cases loaded.
pub struct EvalPlan {
    /// Its name and place.
    pub declaration: Declaration,
    /// Its cases, in their own order.
    pub cases: Cases,
    /// One for each variant, or a single one with no name.
    pub tasks: Vec<TaskPlan>,
    /// Its scorers, in their own order.
    pub scorers: Vec<ScorerPlan>,
    /// What is measured of each whole run.
    pub metrics: Vec<Metric>,
    /// Makes the scorers that differ from case to case.
    pub case_scorers: CaseScorers,
    /// Whether the host works out custom columns.
    pub has_columns: bool,
    /// Where each result's fixture is set up and torn down, if it has one.
    pub fixture: Option<Lane>,
    /// How many times each case runs.
    pub repeat: u32,
    /// Its own rules.
    pub gate: Gate,
    /// Stored with each run.
    pub metadata: Object,
    /// Runs its code. Evals that share a host share one engine.
    pub host: Arc<dyn Host>,
    /// The host's own record of the eval.
    pub live: Live,
}

/// The task of one variant.
#[derive(Clone, Debug)]
pub struct TaskPlan {
    /// The variant's name.
    pub variant: Option<String>,
    /// Where the task runs.
    pub lane: Lane,
    /// How to tell that it has changed.
    pub sources: Sources,
    /// Set if the task is a bot, which is called for each turn.
    pub conversation: Option<Conversation>,
}

/// What a task is made of, as far as its language can say.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Hashes of the files that are known before it runs, by their paths from the project's root.
    pub files: BTreeMap<String, u64>,
    /// Whether its host reports each file that it uses.
    pub is_reported: bool,
    /// Whether it runs in another process, which may read any file of the project.
    pub is_remote: bool,
}

impl EvalPlan {
    /// Says why the eval cannot be run.
    pub fn validate(&self) -> Result<(), String> {
        self.validate_declared().and_then(|()| self.check_case_scorers())
    }

    /// The same, but for the scorers that differ from case to case.
    pub fn validate_declared(&self) -> Result<(), String> {
        let name = &self.declaration.name;
        self.gate.validate()?;
        let problem = if name.trim().is_empty() {
            "has a blank name; give it one"
        } else if self.tasks.is_empty() {
            "has no task; give it one"
        } else if self.scorers.is_empty() && !self.cases.have_scorers() {
            "has no scorers, so it would measure nothing; add one, or give its cases their own"
        } else if self.cases.is_empty() {
            "has no cases, so it would measure nothing; check its loader or dataset"
        } else if self.metrics.is_empty() && !self.gate.metrics.is_empty() {
            "has a gate on metrics that it does not measure; add `classification` to its `metrics`"
        } else if self.repeat == 0 {
            "has a repeat of 0; use 1 or more"
        } else {
            self.metrics.iter().try_for_each(|metric| metric.check(self.cases.iter()))?;
            return self.check_names().and_then(|()| self.check_judges()).and_then(|()| self.check_scripts());
        };
        Err(format!("the eval `{name}` {problem}"))
    }

    /// Whether any of its scorers asks a model.
    pub fn has_judges(&self) -> bool {
        self.scorers.iter().any(ScorerPlan::asks_a_model) || self.has_case_judges()
    }

    /// Whether the `judge_model` setting can change its results. It is the simulated user's default too.
    pub fn uses_judge_model(&self) -> bool {
        self.has_judges()
            || self.tasks.iter().flat_map(|task| &task.conversation).any(|it| it.user_model.is_none())
    }

    /// The rubrics of its judges that are not built in, as JSON.
    pub(super) fn own_rubrics(&self) -> Vec<Value> {
        let rubrics = self.scorers.iter().filter_map(ScorerPlan::as_judge).flat_map(Judge::rubrics);
        rubrics.filter(|it| !Rubric::built_in().contains(it)).map(|it| serde_json::json!(it)).collect()
    }

    fn check_judges(&self) -> Result<(), String> {
        for judge in self.scorers.iter().filter_map(ScorerPlan::as_judge) {
            judge.validate().map_err(|problem| format!("{}: {problem}", judge.name()))?;
            for case in self.cases.iter().filter(|case| case.metadata.contains_key("criteria")) {
                judge.score_names(&case).map_err(|problem| format!("the case `{}`: {problem}", case.id))?;
            }
        }
        Ok(())
    }

    fn check_scripts(&self) -> Result<(), String> {
        let Some(settings) = self.tasks.iter().find_map(|task| task.conversation.as_ref()) else {
            return Ok(());
        };
        settings.validate()?;
        simulated_user::request_of(settings, "")?;
        self.cases.iter().try_for_each(|case| {
            let fault = |problem| format!("the case `{}` cannot start a conversation: {problem}", case.id);
            Script::read(&case.input).map(drop).map_err(fault)
        })
    }

    fn check_names(&self) -> Result<(), String> {
        let eval = &self.declaration.name;
        for (index, task) in self.tasks.iter().enumerate() {
            if self.tasks[..index].iter().any(|earlier| earlier.variant == task.variant) {
                return Err(format!("the eval `{eval}` has two tasks or variants with one name; rename one"));
            }
        }
        let key = |number: usize| Case::pairing_key(self.cases.id(number - 1));
        // Hashes take a quarter of the memory of the keys.
        let mut seen = HashSet::with_capacity(self.cases.len());
        for number in (1..=self.cases.len()).filter(|number| !seen.insert(xxh3_64(key(*number).as_bytes()))) {
            if let Some(first) = (1..number).find(|first| key(*first) == key(number)) {
                let id = self.cases.id(number - 1);
                return Err(format!(
                    "the eval `{eval}` has a duplicate case id: cases {first} and {number} are both `{id}`; rename one"
                ));
            }
        }
        Ok(())
    }
}
