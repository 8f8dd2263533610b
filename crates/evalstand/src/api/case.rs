//! [`Case`]: one typed input of an eval.

use evalstand_core::Score;
use evalstand_core::scorers::{Nature, Rule, Sample};
use evalstand_core::value::{self, Object, Value};
use evalstand_engine::scoring::ScorerPlan;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::IntoScores;

/// One input of type `I`, and perhaps a reference answer of type `E`.
#[derive(Clone, Debug, PartialEq)]
pub struct Case<I, E = Value> {
    /// Names the case across runs. An empty id is replaced by the case's number.
    pub id: String,
    /// What the task is given.
    pub input: I,
    /// The reference answer.
    pub expected: Option<E>,
    /// Anything else, such as `category`, `difficulty` and `criteria`.
    pub metadata: Object,
    scorers: Vec<OwnScorer>,
}

#[derive(Clone, Debug)]
struct OwnScorer {
    /// As in YAML, or the stand-in for a closure.
    written: Value,
    closure: Option<ScorerPlan>,
}

impl PartialEq for OwnScorer {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

/// A closure of the output's JSON form.
struct Closure<F>(String, F);

impl<F: Fn(&Value) -> Score + Send + Sync + 'static> Rule for Closure<F> {
    fn name(&self) -> &str {
        &self.0
    }

    fn score(&self, sample: &Sample) -> Score {
        let score = super::host::guarded(|| self.1(sample.output)).map_err(|failure| failure.message);
        score.and_then(|score| score.validate().map(|()| score)).unwrap_or_else(|it| Score::error("", it))
    }

    fn nature(&self) -> Nature {
        Nature::PLAIN
    }
}

/// Why a case cannot be turned into JSON, or made from it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum CaseError {
    #[error("the case `{id}` has no JSON form: {cause}")]
    NoJson { id: String, cause: serde_json::Error },
    #[error("the {part} of the case `{id}` does not fit its type: {cause}")]
    WrongType { id: String, part: &'static str, cause: serde_json::Error },
}

impl<I, E> Case<I, E> {
    /// A case with no reference answer.
    pub fn new(id: impl Into<String>, input: I) -> Self {
        Self { id: id.into(), input, expected: None, metadata: Object::new(), scorers: Vec::new() }
    }

    /// Sets the reference answer.
    #[must_use]
    pub fn expected(self, expected: E) -> Self {
        Self { expected: Some(expected), ..self }
    }

    /// Sets the group that the case's results are reported in.
    #[must_use]
    pub fn category(self, name: &str) -> Self {
        self.metadata("category", name)
    }

    /// Adds one item of metadata.
    #[must_use]
    pub fn metadata(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Adds a built-in scorer for this case alone, written as in YAML:
    /// `"no_refusal"`, or `json!({"contains": {"expected": "Paris"}})`.
    #[must_use]
    pub fn scorer(mut self, written: impl Into<Value>) -> Self {
        self.scorers.push(OwnScorer { written: written.into(), closure: None });
        self
    }

    /// Adds a quick closure of the output as a scorer for this case alone. It gives one score.
    #[must_use]
    pub fn score_with<O: DeserializeOwned, R: IntoScores>(
        mut self,
        name: &str,
        score: impl Fn(&O) -> R + Send + Sync + 'static,
    ) -> Self {
        let closure = move |output: &Value| match O::deserialize(output) {
            Ok(output) => <[Score; 1]>::try_from(score(&output).into_scores())
                .map_or_else(|_| Score::error("", "a case's closure must give one score"), |[only]| only),
            Err(error) => Score::error("", format!("the output does not fit the closure's type: {error}")),
        };
        let closure = Some(Closure(name.into(), closure).into());
        self.scorers.push(OwnScorer { written: value::opaque("function", name), closure });
        self
    }

    /// Each closure among its scorers, with its place there.
    pub(super) fn closures(&self) -> impl Iterator<Item = (usize, ScorerPlan)> {
        self.scorers.iter().enumerate().filter_map(|(at, it)| Some((at, it.closure.clone()?)))
    }
}

/// An input and its reference answer, numbered by position.
impl<I, E> From<(I, E)> for Case<I, E> {
    fn from((input, expected): (I, E)) -> Self {
        Self::new("", input).expected(expected)
    }
}

impl<I: Serialize, E: Serialize> Case<I, E> {
    /// The case as JSON, which is what [`crate::Dataset::add`] takes.
    pub fn to_json(&self) -> Result<evalstand_core::Case, CaseError> {
        let problem = |cause| CaseError::NoJson { id: self.id.clone(), cause };
        Ok(evalstand_core::Case {
            id: self.id.clone(),
            input: serde_json::to_value(&self.input).map_err(problem)?,
            expected: serde_json::to_value(&self.expected).map_err(problem)?,
            metadata: self.metadata.clone(),
            scorers: self.scorers.iter().map(|it| it.written.clone()).collect(),
        })
    }
}

impl<I: DeserializeOwned, E: DeserializeOwned> TryFrom<&evalstand_core::Case> for Case<I, E> {
    type Error = CaseError;

    fn try_from(case: &evalstand_core::Case) -> Result<Self, CaseError> {
        let problem = |part, cause| CaseError::WrongType { id: case.id.clone(), part, cause };
        let input = typed(&case.input).map_err(|error| problem("input", error))?;
        let expected = (!case.expected.is_null()).then(|| typed(&case.expected)).transpose();
        let expected = expected.map_err(|error| problem("expected value", error))?;
        let scorers =
            case.scorers.iter().map(|it| OwnScorer { written: it.clone(), closure: None }).collect();
        Ok(Self { id: case.id.clone(), input, expected, metadata: case.metadata.clone(), scorers })
    }
}

/// A table's cells are all text, so a type that text does not fit reads the text as JSON.
fn typed<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    T::deserialize(value)
        .or_else(|error| value.as_str().and_then(|text| serde_json::from_str(text).ok()).ok_or(error))
}
