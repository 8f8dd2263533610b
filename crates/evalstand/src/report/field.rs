//! [`Field`]: one labelled part of what a screen says of a result.

use super::screen::Tone;

/// A label and its text, which may have many lines.
#[derive(Clone)]
pub(super) struct Field {
    pub label: String,
    pub text: String,
    pub tone: Tone,
    /// Whether a summary leaves it out.
    pub is_minor: bool,
}

impl Field {
    pub fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into(), tone: Tone::Plain, is_minor: false }
    }

    pub(super) fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

/// `fields` with a mark in place of each stretch of minor ones.
pub(super) fn without_minor(fields: &[Field]) -> Vec<Field> {
    let kept = |stretch: &[Field]| match stretch {
        [only] => only.clone(),
        _ => Field::new("…", format!("{} more lines", stretch.len())).toned(Tone::Dim),
    };
    fields.chunk_by(|a, b| a.is_minor && b.is_minor).map(kept).collect()
}
