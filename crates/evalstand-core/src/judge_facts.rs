//! [`JudgeFacts`]: what a score says of the judge that gave it.

use serde::{Deserialize, Serialize};

use crate::value::{self, Object};

/// What a score says of the judge that gave it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JudgeFacts {
    /// The model that was asked.
    pub model: String,
    /// Changes with the model and its instructions: with what a value means.
    pub fingerprint: String,
    /// What a rubric's judge made of the output, unless it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating: Option<Rating>,
    /// True when a failed check kept the judge from being called.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
}

/// A place on a rubric's scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    /// The rubric's name.
    pub criterion: String,
    /// The rating, which for several votes is their median.
    pub points: f64,
    /// The lowest and the highest rating.
    pub scale: [i32; 2],
}

impl JudgeFacts {
    pub(crate) fn copy_to(&self, metadata: &mut Object) {
        let mut put = |key: &str, value| metadata.insert(key.into(), value);
        if let Some(Rating { criterion, points, scale }) = &self.rating {
            put("criterion", criterion.as_str().into());
            put("rating", value::number(*points));
            put("scale", scale.to_vec().into());
        }
        if self.skipped {
            put("skipped", true.into());
        }
        put("judge_model", self.model.as_str().into());
        put("fingerprint", self.fingerprint.as_str().into());
    }

    pub(crate) fn in_metadata(metadata: &Object) -> Option<Self> {
        let text = |key: &str| metadata.get(key)?.as_str().map(String::from);
        let rating = || {
            let scale = Deserialize::deserialize(metadata.get("scale")?).ok()?;
            Some(Rating { criterion: text("criterion")?, points: metadata.get("rating")?.as_f64()?, scale })
        };
        let (model, fingerprint) = (text("judge_model")?, text("fingerprint")?);
        let skipped = metadata.get("skipped").is_some_and(|skipped| skipped == true);
        Some(Self { model, fingerprint, rating: rating(), skipped })
    }
}
