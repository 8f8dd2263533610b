//! [`Rubric`]: a criterion, with what each rating of it means.

use std::collections::BTreeMap;
use std::path::Path;

use evalstand_core::value::Value;
use evalstand_dataset::{Yaml, read_text};
use serde::{Deserialize, Serialize};

/// Where on a scale ratings start to pass: 3.5 on a scale from 1 to 5.
const PASSING_SHARE: f64 = 0.625;
/// A scale with more ratings than 0 to 10 has is too long to list.
const MOST_LISTED: usize = 11;

/// A criterion, with what each rating of it means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    /// Names its scores, and the rubric in a case's `criteria`.
    pub name: String,
    /// What is being rated.
    pub description: String,
    /// What earns each rating. The lowest and the highest are the ends of the scale.
    pub levels: BTreeMap<i32, String>,
    /// The lowest rating that passes, in place of the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
}

/// Why a file of rubrics cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RubricError {
    /// The file is missing, or is not YAML or JSON.
    #[error(transparent)]
    Unreadable(#[from] evalstand_dataset::Error),
    /// What it holds at `place` is no sound rubric.
    #[error("{place}: {problem}")]
    Invalid { place: String, problem: String },
}

impl Rubric {
    /// A rubric whose highest level is the best.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        levels: impl IntoIterator<Item = (i32, impl Into<String>)>,
    ) -> Self {
        let levels = levels.into_iter().map(|(rating, text)| (rating, text.into())).collect();
        Self { name: name.into(), description: description.into(), levels, threshold: None }
    }

    /// Reads one rubric, or a list of them, from a YAML or JSON file.
    pub fn load(path: impl AsRef<Path>) -> Result<Vec<Self>, RubricError> {
        let path = path.as_ref();
        let document = Yaml::parse(&read_text(path)?, path)?;
        let mut parts: Vec<Yaml> = document.items().collect();
        if parts.is_empty() {
            parts.push(document);
        }
        let read = |part: &Yaml| {
            Self::from_value(part.deserialize()?)
                .map_err(|problem| RubricError::Invalid { place: part.place().to_string(), problem })
        };
        parts.iter().map(read).collect()
    }

    /// A rubric from its JSON form.
    #[doc(hidden)]
    pub fn from_value(value: Value) -> Result<Self, String> {
        let shape = "a rubric has a `name`, a `description`, and `levels` that map whole numbers to text";
        let rubric: Self = serde_json::from_value(value).map_err(|error| format!("{error}; {shape}"))?;
        rubric.validate().map(|()| rubric)
    }

    /// The lowest and the highest rating.
    pub fn scale(&self) -> [i32; 2] {
        let mut ratings = self.levels.keys().copied();
        [ratings.next(), ratings.next_back()].map(Option::unwrap_or_default)
    }

    /// The levels as a person sees them: with the ratings between them too, unless the scale is long.
    #[doc(hidden)]
    pub fn listed_levels(&self) -> BTreeMap<i32, String> {
        let ([low, high], mut listed) = (self.scale(), self.levels.clone());
        if (low..=high).nth(MOST_LISTED).is_none() {
            for (&below, &above) in self.levels.keys().zip(self.levels.keys().skip(1)) {
                listed.extend((below + 1..above).map(|it| (it, format!("Between {below} and {above}."))));
            }
        }
        listed
    }

    /// The lowest rating that passes, unless a judge sets another.
    pub fn passing_rating(&self) -> f64 {
        let [low, high] = self.scale().map(f64::from);
        self.threshold.unwrap_or(low + PASSING_SHARE * (high - low))
    }

    /// Says why the rubric cannot be used.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<(), String> {
        let name = &self.name;
        if name.trim().is_empty() {
            return Err("a rubric has a blank name; give it one".into());
        }
        if self.levels.len() < 2 {
            return Err(format!("the rubric `{name}` needs at least two levels, such as 1 and 5"));
        }
        if let Some((rating, _)) = self.levels.iter().find(|(_, text)| text.trim().is_empty()) {
            return Err(format!("level {rating} of the rubric `{name}` is blank; say what earns it"));
        }
        self.check_threshold(self.threshold)
    }

    #[doc(hidden)]
    pub fn check_threshold(&self, threshold: Option<f64>) -> Result<(), String> {
        let [low, high] = self.scale();
        match threshold.filter(|rating| !(f64::from(low)..=f64::from(high)).contains(rating)) {
            Some(rating) => Err(format!(
                "the threshold of `{}` is a rating from {low} to {high}, not {rating}",
                self.name
            )),
            None => Ok(()),
        }
    }
}
