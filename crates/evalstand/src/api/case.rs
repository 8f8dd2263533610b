//! [`Case`]: one typed input of an eval.

use evalstand_core::value::{Object, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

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
        Self { id: id.into(), input, expected: None, metadata: Object::new() }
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
            scorers: Vec::new(),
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
        Ok(Self { id: case.id.clone(), input, expected, metadata: case.metadata.clone() })
    }
}

/// A table's cells are all text, so a type that text does not fit reads the text as JSON.
fn typed<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    T::deserialize(value)
        .or_else(|error| value.as_str().and_then(|text| serde_json::from_str(text).ok()).ok_or(error))
}
