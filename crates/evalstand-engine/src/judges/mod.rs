//! [`Judge`]: a scorer that asks a model. The constructors are in [`catalog`].
//!
//! A judge takes one or more measures of an output. Each measure holds a poll (`votes`), in which every
//! vote is a prompt (`prompt`), a call (`ask`) and a reading of the reply (`reply`).

pub(crate) mod ask;
pub mod catalog;
mod choice;
mod context;
mod criteria;
mod doubt;
#[cfg(test)]
mod fuzz;
mod goal;
mod measure;
mod prefers;
pub(crate) mod prompt;
mod rating;
pub(crate) mod reply;
mod retrieval;
mod similarity;
mod trajectory;
mod transcript;
mod votes;

use evalstand_core::scorers::{Sample, negated};
use evalstand_core::value::Value;
use evalstand_core::{Case, Score};
use evalstand_project::Rubric;
use evalstand_project::settings::Settings;
use futures_util::future::join_all;

use self::choice::Choices;
use self::criteria::Criteria;
use self::measure::{Measure, Method};
use crate::llm::{Caller, Request};
use crate::scope::Scope;

const MOST_VOTES: u32 = 99;

/// A scorer that asks a model.
#[derive(Clone, Debug)]
#[must_use]
pub struct Judge {
    name: Option<String>,
    kind: Kind,
    model: Option<String>,
    votes: u32,
    threshold: Option<f64>,
    include_expected: bool,
    sees: Sees,
    span: Option<String>,
    /// The reference answer, in place of the case's.
    expected: Option<Value>,
    /// How many times `not_` has been applied.
    negations: usize,
    /// Parameters, key and address for every call.
    template: Request,
}

/// What a rubric's judge is shown of the task's work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sees {
    /// The output alone.
    #[default]
    Output,
    /// The output, and the steps that led to it.
    Trace,
}

#[derive(Clone, Debug)]
enum Kind {
    Rubrics(Criteria),
    Single(Method<'static>),
    Choices(Choices),
}

/// What judges need from their surroundings.
#[derive(Clone)]
pub struct Judging {
    /// Makes the calls.
    pub caller: Caller,
    /// The model of judges that name none.
    pub default_model: String,
}

impl Judging {
    /// The surroundings of code that runs for a result, or else those of the project.
    pub fn around(scope: Option<Scope>) -> Result<Self, String> {
        let default_model = match &scope {
            Some(scope) => scope.judge_model().into(),
            None => Settings::load(&[])?.judge_model,
        };
        Ok(Self { caller: Caller::of(scope).map_err(|error| error.to_string())?, default_model })
    }
}

impl Judge {
    fn new(kind: Kind) -> Self {
        let (name, model, threshold, span) = Default::default();
        Self {
            name,
            kind,
            model,
            votes: 1,
            threshold,
            include_expected: true,
            sees: Sees::Output,
            span,
            expected: None,
            negations: 0,
            template: Request::default(),
        }
    }

    /// Applies `rubric` to every case, whatever the case's `criteria`. Call it again to add another.
    pub fn rubric(self, rubric: Rubric) -> Self {
        self.with_criteria(|criteria| criteria.always_apply(rubric))
    }

    /// Adds rubrics that `criteria` may name. They apply where nothing names any.
    pub fn with_rubrics(self, rubrics: impl IntoIterator<Item = Rubric>) -> Self {
        self.with_criteria(|criteria| criteria.own.extend(rubrics))
    }

    /// Names the rubrics for cases that have no `criteria` of their own.
    pub fn criteria(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with_criteria(|criteria| criteria.named = names.into_iter().map(Into::into).collect())
    }

    /// Has the model pick one of the labels that `rubric` describes, each worth a value from 0 to 1.
    pub fn choices(self, rubric: &str, choices: impl IntoIterator<Item = (impl Into<String>, f64)>) -> Self {
        let labels = choices.into_iter().map(|(label, value)| (label.into(), value)).collect();
        Self { kind: Kind::Choices(Choices { rubric: rubric.into(), labels, needs_expected: false }), ..self }
    }

    /// Sets the name of its score.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the model, in place of the `judge_model` setting.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Takes the median of this many votes, and asks for only as many as could move it.
    pub fn votes(self, votes: u32) -> Self {
        Self { votes, ..self }
    }

    /// Sets what passes: a rating under a rubric, and otherwise a value from 0 to 1.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Sets whether a rubric's judge sees the reference answer.
    pub fn include_expected(self, include_expected: bool) -> Self {
        Self { include_expected, ..self }
    }

    /// Sets whether a rubric's judge also sees the task's steps.
    pub fn sees(self, sees: Sees) -> Self {
        Self { sees, ..self }
    }

    /// Sets the reference answer, in place of the case's.
    pub fn expected(self, expected: impl Into<Value>) -> Self {
        Self { expected: Some(expected.into()), ..self }
    }

    pub(crate) fn negate(&mut self) {
        self.negations += 1;
    }

    /// Names the span whose output is the retrieved context.
    pub fn span(self, name: impl Into<String>) -> Self {
        Self { span: Some(name.into()), ..self }
    }

    /// Changes every request, as in `.request(|it| it.max_tokens(500).api_base(url))`.
    pub fn request(self, change: impl FnOnce(Request) -> Request) -> Self {
        Self { template: change(self.template), ..self }
    }

    fn with_criteria(self, change: impl FnOnce(&mut Criteria)) -> Self {
        let mut criteria =
            if let Kind::Rubrics(criteria) = self.kind { criteria } else { Criteria::default() };
        change(&mut criteria);
        Self { kind: Kind::Rubrics(criteria), ..self }
    }
}

#[doc(hidden)]
impl Judge {
    /// The scorer's name. A judge of several rubrics names each score after its rubric.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(match &self.kind {
            Kind::Rubrics(criteria) => criteria.only().map_or("judge", |rubric| &rubric.name),
            Kind::Single(method) => method.name(),
            Kind::Choices(_) => "judge",
        })
    }

    /// Every rubric that it may apply, or by which people can check its verdict.
    pub fn rubrics(&self) -> Vec<&Rubric> {
        match &self.kind {
            Kind::Rubrics(criteria) => criteria.known(),
            Kind::Single(method) => Vec::from_iter(method.rubric()),
            Kind::Choices(_) => Vec::new(),
        }
    }

    /// Whether its scores pass or fail.
    pub fn gives_verdict(&self) -> bool {
        self.passing_value().is_some() || matches!(self.kind, Kind::Rubrics(_))
    }

    /// The lowest value that passes. Choices that are worth only 0 and 1 say that themselves.
    fn passing_value(&self) -> Option<f64> {
        let is_binary = matches!(&self.kind, Kind::Choices(choices) if choices.is_binary())
            || matches!(self.kind, Kind::Single(Method::Goal));
        self.threshold.or(is_binary.then_some(1.0))
    }

    /// The model that it asks, given the `judge_model` setting.
    pub fn model_or<'a>(&'a self, default_model: &'a str) -> &'a str {
        let embeds = matches!(self.kind, Kind::Single(Method::Similarity));
        self.model.as_deref().unwrap_or(if embeds { similarity::DEFAULT_MODEL } else { default_model })
    }

    /// The `fingerprint` of the scores that `model` gives under `rubric`.
    pub fn fingerprint(&self, rubric: &Rubric, model: &str) -> String {
        let method = if let Kind::Single(method) = self.kind { method } else { Method::Rubric(rubric) };
        self.measure(method, model).fingerprint()
    }

    /// The same judge, for `rubric` alone and with `model` in place of `own_model`.
    pub fn narrowed(&self, rubric: &Rubric, own_model: &str, model: &str) -> Self {
        let mut judge = Self { name: None, threshold: None, negations: 0, ..self.clone() };
        if let Kind::Rubrics(criteria) = &mut judge.kind {
            *criteria = Criteria::default();
            criteria.always_apply(rubric.clone());
        }
        // One provider's key and address are never used for another.
        if !evalstand_llm::is_same_provider(own_model, model) {
            judge.template = Request { params: judge.template.params, ..Request::default() };
        }
        judge.model(model)
    }

    /// Says why the judge cannot be used.
    pub fn validate(&self) -> Result<(), String> {
        if !(1..=MOST_VOTES).contains(&self.votes) {
            return Err(format!("`votes` must be from 1 to {MOST_VOTES}, not {}", self.votes));
        }
        if [&self.name, &self.model].into_iter().flatten().any(|text| text.trim().is_empty()) {
            return Err("`name` and `model` cannot be blank".into());
        }
        match (&self.kind, self.threshold) {
            (Kind::Single(method), _) if self.sees == Sees::Trace && !matches!(method, Method::Goal) => {
                Err(format!("`sees` is for a judge with a rubric, which `{}` is not", method.name()))
            }
            (Kind::Rubrics(criteria), _) if self.name.is_some() && criteria.only().is_none() => {
                Err("`name` needs a single `rubric`, since each criterion names its own score".into())
            }
            (Kind::Rubrics(criteria), threshold) => criteria.validate(threshold),
            (_, Some(threshold)) if !(0.0..=1.0).contains(&threshold) => {
                Err(format!("`threshold` must be from 0 to 1, not {threshold}"))
            }
            (Kind::Choices(choices), _) => choices.validate(),
            (Kind::Single(_), _) => Ok(()),
        }
    }

    /// The names of the scores that `case` gets, or why it cannot be judged.
    pub fn score_names(&self, case: &Case) -> Result<Vec<&str>, String> {
        Ok(self.measures(case, "")?.iter().map(|measure| measure.name).collect())
    }

    /// Judges one output, on all its criteria at once. What cannot be judged gives a [`Score::error`].
    pub async fn score(&self, sample: &Sample<'_>, judging: &Judging) -> Vec<Score> {
        self.turned(match self.validate().and_then(|()| self.measures(sample.case, &judging.default_model)) {
            Ok(measures) => join_all(measures.iter().map(|it| it.take(sample, &judging.caller))).await,
            Err(problem) => vec![Score::error(self.name(), problem)],
        })
    }

    /// The scores of a result that failed the check called `check`: the bottom of each scale.
    pub(crate) fn skip(&self, case: &Case, default_model: &str, check: &str) -> Vec<Score> {
        self.turned(match self.measures(case, default_model) {
            Ok(measures) => measures.iter().map(|measure| measure.skipped(case, check)).collect(),
            Err(problem) => vec![Score::error(self.name(), problem)],
        })
    }

    fn turned(&self, scores: Vec<Score>) -> Vec<Score> {
        (0..self.negations).fold(scores, |scores, _| scores.into_iter().map(negated).collect())
    }

    fn measures<'a>(&'a self, case: &Case, default_model: &'a str) -> Result<Vec<Measure<'a>>, String> {
        let methods = match &self.kind {
            Kind::Rubrics(criteria) => {
                criteria.of(case, self.threshold)?.into_iter().map(Method::Rubric).collect()
            }
            Kind::Single(method) => vec![*method],
            Kind::Choices(choices) => vec![Method::Choice(choices)],
        };
        Ok(methods.into_iter().map(|method| self.measure(method, self.model_or(default_model))).collect())
    }

    fn measure<'a>(&'a self, method: Method<'a>, model: &'a str) -> Measure<'a> {
        Measure { judge: self, name: self.name.as_deref().unwrap_or(method.name()), method, model }
    }
}
