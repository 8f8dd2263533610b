//! [`EvalPlan`]: an eval with its cases loaded, in terms that are the same for every language.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use evalstand_core::gate::Gate;
use evalstand_core::scorers::{Rule, Sample};
use evalstand_core::value::Object;
use evalstand_core::{Case, Score};
use foldhash::{HashMap, HashMapExt};

use super::Cases;
use crate::engine::{Host, Lane, Live};
use crate::judges::Judge;
use crate::project;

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
    /// Whether the host works out custom columns.
    pub has_columns: bool,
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
    /// Hashes of its code and of the scorers', where the run may be resumed.
    pub sources: evalstand_core::origin::Sources,
}

/// One scorer of an eval.
#[derive(Clone)]
pub struct ScorerPlan {
    /// Its own name, which may be another scorer's too.
    pub name: String,
    /// Who gives the score.
    pub scoring: Scoring,
    /// Set by `required`: the scorer is a check, which a value with no verdict must reach this to pass.
    pub required: Option<f64>,
}

/// Who gives a score.
#[derive(Clone)]
pub enum Scoring {
    /// A built-in deterministic scorer, which the engine calls itself.
    Rule(Arc<dyn Rule>),
    /// A built-in scorer that asks a model, which the engine runs after all the others.
    Judge(Arc<Judge>),
    /// The user's own code.
    Host(Lane),
}

impl fmt::Debug for ScorerPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl<R: Rule> From<R> for ScorerPlan {
    fn from(rule: R) -> Self {
        Self::rule(Arc::new(rule))
    }
}

impl From<Judge> for ScorerPlan {
    fn from(judge: Judge) -> Self {
        Self::judge(judge)
    }
}

impl ScorerPlan {
    /// A built-in deterministic scorer.
    pub fn rule(rule: Arc<dyn Rule>) -> Self {
        Self { name: rule.name().into(), scoring: Scoring::Rule(rule), required: None }
    }

    /// A built-in scorer that asks a model.
    pub fn judge(judge: Judge) -> Self {
        Self { name: judge.name().into(), scoring: Scoring::Judge(Arc::new(judge)), required: None }
    }

    /// Whether it is the user's own code.
    pub fn is_hosted(&self) -> bool {
        matches!(self.scoring, Scoring::Host(_))
    }

    /// Whether it reads the task's own object, for which a snapshot of another type cannot stand in.
    pub fn needs_object(&self) -> bool {
        self.is_hosted() || self.uses_equality()
    }

    /// The judge, if it is one.
    pub fn as_judge(&self) -> Option<&Judge> {
        if let Scoring::Judge(judge) = &self.scoring { Some(judge) } else { None }
    }

    /// The score of `sample`, not yet settled, if the scorer is a deterministic one.
    pub fn apply_rule(&self, sample: &Sample) -> Option<Score> {
        let Scoring::Rule(rule) = &self.scoring else { return None };
        let score = catch_unwind(AssertUnwindSafe(|| rule.score(sample)));
        Some(score.unwrap_or_else(|_| Score::error("", "the scorer could not handle this output")))
    }

    /// A scorer that the host calls.
    pub fn hosted(name: impl Into<String>, lane: Lane) -> Self {
        Self { name: name.into(), scoring: Scoring::Host(lane), required: None }
    }

    /// Whether it runs before the other scorers.
    pub fn is_check(&self) -> bool {
        self.required.is_some() || matches!(&self.scoring, Scoring::Rule(rule) if rule.is_check())
    }

    /// Whether the host must compare output and expected in its own language.
    pub fn uses_equality(&self) -> bool {
        matches!(&self.scoring, Scoring::Rule(rule) if rule.uses_equality())
    }

    /// Makes a score fit to be counted: a malformed one becomes an error, and a required one gets a verdict.
    pub fn settle(&self, mut score: Score) -> Score {
        if let (Scoring::Host(_), Err(problem)) = (&self.scoring, score.validate()) {
            return Score::error(score.name, problem);
        }
        if let (None, Some(value), Some(minimum)) = (score.passed, score.value, self.required) {
            score.passed = Some(value >= minimum);
        }
        score
    }
}

impl EvalPlan {
    /// Says why the eval cannot be run.
    pub fn validate(&self) -> Result<(), String> {
        let name = &self.declaration.name;
        let problem = if name.trim().is_empty() {
            "has a blank name; give it one"
        } else if self.tasks.is_empty() {
            "has no task; give it one"
        } else if self.scorers.is_empty() {
            "has no scorers, so it would measure nothing; add one"
        } else if self.cases.is_empty() {
            "has no cases, so it would measure nothing; check its loader or dataset"
        } else if self.repeat == 0 {
            "has a repeat of 0; use 1 or more"
        } else {
            return self.gate.validate().and_then(|()| self.check_names()).and_then(|()| self.check_judges());
        };
        Err(format!("the eval `{name}` {problem}"))
    }

    /// Whether any of its scorers asks a model.
    pub(crate) fn has_judges(&self) -> bool {
        self.scorers.iter().any(|scorer| scorer.as_judge().is_some())
    }

    /// The rubrics of its judges that are not built in, as JSON.
    pub(super) fn own_rubrics(&self) -> Vec<crate::Value> {
        let rubrics = self.scorers.iter().filter_map(ScorerPlan::as_judge).flat_map(Judge::rubrics);
        rubrics.filter(|it| !crate::Rubric::built_in().contains(it)).map(|it| serde_json::json!(it)).collect()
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

    fn check_names(&self) -> Result<(), String> {
        let eval = &self.declaration.name;
        for (index, task) in self.tasks.iter().enumerate() {
            if self.tasks[..index].iter().any(|earlier| earlier.variant == task.variant) {
                return Err(format!("the eval `{eval}` has two tasks or variants with one name; rename one"));
            }
        }
        let mut seen = HashMap::with_capacity(self.cases.len());
        for number in 1..=self.cases.len() {
            let id = self.cases.id(number - 1);
            if let Some(first) = seen.insert(Case::pairing_key(id), number) {
                return Err(format!(
                    "the eval `{eval}` has a duplicate case id: cases {first} and {number} are both `{id}`; rename one"
                ));
            }
        }
        Ok(())
    }
}
