//! [`Check`]: one live response through the three layers, outside any eval.

use std::sync::{Arc, Mutex};

use evalstand_core::scorers::{Sample, basic_checks};
use evalstand_core::value::Value;
use evalstand_core::{Case, CaseResult, Score, Status};
use evalstand_engine::judges::Judging;
use evalstand_engine::llm;
use evalstand_engine::scope::Scope;
use evalstand_engine::scoring::catalog::compares;
use evalstand_engine::scoring::{ScorerPlan, apply_rules, panel};
use evalstand_history::labels;
use evalstand_project::Rubric;
use serde::Serialize;

use crate::dialogue::{self, Dialogue};
use crate::scorers::judge;

/// Asks a person about a response, and may block. `None` when nobody gave a label.
pub type Reviewer = Arc<dyn Fn(&Case, &Value) -> Result<Option<Score>, String> + Send + Sync>;

/// Puts a response through `basic_checks` and then `judge`, and blocks until that is done.
pub fn check(question: impl Into<Value>, response: impl Into<Value>) -> Checked {
    Check::new(question, response).run()
}

/// Puts a response through `basic_checks` and then `judge`.
pub async fn acheck(question: impl Into<Value>, response: impl Into<Value>) -> Checked {
    Check::new(question, response).arun().await
}

/// One response, and the layers to put it through. Nothing is stored.
///
/// ```
/// use evalstand::check::{Check, CheckStatus, Layer};
///
/// let checked = Check::new("How do I reset it?", "I cannot help with that.").criteria(["helpfulness"]).run();
/// assert_eq!((checked.status, checked.layer), (CheckStatus::Fail, Layer::Deterministic));
/// ```
#[must_use = "a check does nothing until it is run"]
pub struct Check {
    /// The question, with what else is known of it.
    pub case: Case,
    response: Value,
    scorers: Vec<ScorerPlan>,
    has_human_layer: bool,
    /// Stands in for the dialogue.
    reviewer: Option<Reviewer>,
    scope: Option<Scope>,
}

/// What became of a [`Check`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Checked {
    /// The outcome.
    pub status: CheckStatus,
    /// The layer that decided: the first that did not pass, or else the last.
    pub layer: Layer,
    /// The scores of every layer that was reached.
    pub scores: Vec<Score>,
}

/// The outcome of a [`Check`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum CheckStatus {
    /// Every layer passed it.
    Pass,
    /// A check failed, or a criterion fell short of its threshold.
    Fail,
    /// A person was to approve it, and has not.
    Review,
    /// Something could not be measured.
    Error,
}

/// Why a [`Check`] cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum CheckError {
    #[error("a check with no scorers would measure nothing; add one")]
    NoScorers,
    #[error("`{scorer}` is not a built-in scorer; call it yourself")]
    NotBuiltIn { scorer: String },
    #[error("{problem}")]
    InvalidJudge { scorer: String, problem: String },
    #[error("`{scorer}` gives no verdict; give it a `threshold`, or make it `required`")]
    NoVerdict { scorer: String },
    #[error("`{scorer}` has nothing to compare with; give `expected`")]
    NoExpected { scorer: String },
}

/// The layers, from cheap to dear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// Rules.
    Deterministic,
    /// Models.
    LlmJudge,
    /// A person.
    Human,
}

impl Check {
    /// A check by `basic_checks`, then by `judge`.
    pub fn new(question: impl Into<Value>, response: impl Into<Value>) -> Self {
        Self {
            case: Case { input: question.into(), ..Case::default() },
            response: response.into(),
            scorers: vec![basic_checks().into(), judge().into()],
            has_human_layer: false,
            reviewer: None,
            scope: Scope::current(),
        }
    }

    /// Sets the reference answer.
    pub fn expected(mut self, expected: impl Into<Value>) -> Self {
        self.case.expected = expected.into();
        self
    }

    /// Names the rubrics that `judge` applies, as a case's `criteria` do.
    pub fn criteria(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.metadata("criteria", names.into_iter().map(Into::into).collect::<Vec<String>>())
    }

    /// Adds an item of the case's metadata, such as `context`.
    pub fn metadata(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.case.metadata.insert(key.into(), value.into());
        self
    }

    /// Replaces the scorers of the first two layers, as in `[length().into(), accuracy().into()]`.
    pub fn scorers(self, scorers: impl IntoIterator<Item = ScorerPlan>) -> Self {
        Self { scorers: scorers.into_iter().collect(), ..self }
    }

    /// Adds the third layer. A response passes it only with a score that passed.
    pub fn reviewer(self, reviewer: Reviewer) -> Self {
        Self { reviewer: Some(reviewer), ..self.human() }
    }

    /// Adds the third layer: a person at the terminal scores the response, as in `evalstand review`.
    /// The rubric is the judges' if they rated by just one, and otherwise helpfulness.
    pub fn human(self) -> Self {
        Self { has_human_layer: true, ..self }
    }

    /// Counts the judges' calls towards the result that `scope` belongs to.
    #[doc(hidden)]
    pub fn within(self, scope: Option<Scope>) -> Self {
        Self { scope, ..self }
    }

    /// Says why the check cannot be made.
    pub fn validate(&self) -> Result<(), CheckError> {
        if self.scorers.is_empty() {
            return Err(CheckError::NoScorers);
        }
        for plan in &self.scorers {
            let scorer = plan.name.clone();
            if plan.is_hosted() {
                return Err(CheckError::NotBuiltIn { scorer });
            }
            if let Some(judge) = plan.as_judge() {
                if let Err(problem) = judge.validate().and_then(|()| judge.score_names(&self.case)) {
                    return Err(CheckError::InvalidJudge { scorer, problem });
                }
                if !judge.gives_verdict() && plan.required.is_none() {
                    return Err(CheckError::NoVerdict { scorer });
                }
            }
            if compares(plan) && self.case.expected.is_null() {
                return Err(CheckError::NoExpected { scorer });
            }
        }
        Ok(())
    }

    /// Runs the layers, and blocks until one has decided.
    pub fn run(self) -> Checked {
        pollster::block_on(self.arun())
    }

    /// Runs the layers, and stops at the first that does not pass.
    pub async fn arun(self) -> Checked {
        let mut checked = self.run_until_person().await;
        if checked.status == CheckStatus::Review {
            let asking =
                llm::runtime().spawn_blocking(move || self.ask(&mut dialogue::Stdin(std::io::stderr())));
            checked.add_label(asking.await.unwrap_or_else(|error| Err(error.to_string())));
        }
        checked
    }

    /// Runs the first two layers. The status is [`CheckStatus::Review`] if the third is to follow.
    #[doc(hidden)]
    pub async fn run_until_person(&self) -> Checked {
        let mut checked =
            Checked { status: CheckStatus::Pass, layer: Layer::Deterministic, scores: Vec::new() };
        let sample = Sample::new(&self.response, &self.case);
        let scores =
            self.validate().map_err(|error| error.to_string()).map(|()| apply_rules(&self.scorers, &sample));
        checked.add(Layer::Deterministic, scores);

        if checked.passed() && self.scorers.iter().any(|plan| plan.as_judge().is_some()) {
            let scores = match Judging::around(self.scope.clone()) {
                Ok(judging) => Ok(panel::convene(&self.scorers, &sample, &judging).await),
                Err(problem) => Err(problem),
            };
            checked.add(Layer::LlmJudge, scores);
        }
        if checked.passed() && self.has_human_layer {
            checked.status = CheckStatus::Review;
        } else if checked.passed() && checked.scores.iter().all(|score| score.passed.is_none()) {
            let problem = "no scorer gave a verdict; give one a `threshold`, or make it `required`";
            checked.add(checked.layer, Err(problem.into()));
        }
        checked
    }

    /// The label of the third layer, for [`Checked::add_label`].
    #[doc(hidden)]
    pub fn ask(&self, person: &mut dyn Dialogue) -> Result<Option<Score>, String> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        if let Some(reviewer) = &self.reviewer {
            return reviewer(&self.case, &self.response);
        }
        let _asking = ONE_AT_A_TIME.lock();
        dialogue::ask_about(&self.case, &self.response, self.rubric_for_person()?, person)
    }

    fn rubric_for_person(&self) -> Result<Rubric, String> {
        let judges = self.scorers.iter().filter_map(ScorerPlan::as_judge);
        let rated = judges.flat_map(|judge| {
            let names = judge.score_names(&self.case).unwrap_or_default();
            judge.rubrics().into_iter().filter(move |rubric| names.contains(&&*rubric.name))
        });
        match rated.collect::<Vec<_>>()[..] {
            [only] => Ok(only.clone()),
            _ => labels::find_rubric(labels::DEFAULT_CRITERION, []),
        }
    }
}

impl Checked {
    /// Whether the status is [`CheckStatus::Pass`].
    pub fn passed(&self) -> bool {
        self.status == CheckStatus::Pass
    }

    /// Ends the check with what [`Check::ask`] returned.
    #[doc(hidden)]
    pub fn add_label(&mut self, label: Result<Option<Score>, String>) {
        let is_approved = matches!(label, Ok(Some(Score { passed: Some(true), .. })));
        self.add(Layer::Human, label.map(Vec::from_iter));
        if !is_approved && self.status != CheckStatus::Error {
            self.status = CheckStatus::Review;
        }
    }

    fn add(&mut self, layer: Layer, scores: Result<Vec<Score>, String>) {
        let scores = scores.unwrap_or_else(|problem| vec![Score::error("check", problem)]);
        let result = CaseResult { scores, ..CaseResult::default() };
        self.layer = layer;
        self.status = match result.status() {
            Status::Error if !result.scores.is_empty() => CheckStatus::Error,
            Status::Failed => CheckStatus::Fail,
            _ => CheckStatus::Pass,
        };
        self.scores.extend(result.scores);
    }
}
