//! Users' values as the pages show them: laid out, cut short, or set against each other.

use std::time::Duration;

use evalstand::Value;
use evalstand::internal::report::laid_out;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

/// How many bytes of a value a table's row holds.
const PREVIEW: usize = 300;
/// Longer texts are shown side by side, without marks.
const LONGEST_DIFF: usize = 100_000;

/// The start of `text`.
pub fn preview(text: &str) -> String {
    if text.len() <= PREVIEW {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(PREVIEW)])
    }
}

/// A stretch of text that is in both values, or only in the first or the second.
#[derive(Serialize)]
pub struct Piece {
    kind: &'static str,
    text: String,
}

/// The words that differ between two values.
pub fn diff(before: &Value, after: &Value) -> Option<Vec<Piece>> {
    let (before, after) = (laid_out(before), laid_out(after));
    if before.len() + after.len() > LONGEST_DIFF {
        return None;
    }
    let words = TextDiff::configure().timeout(Duration::from_millis(20)).diff_words(&before, &after);
    let mut pieces: Vec<Piece> = Vec::new();
    for change in words.iter_all_changes() {
        let kind = match change.tag() {
            ChangeTag::Equal => "same",
            ChangeTag::Delete => "removed",
            ChangeTag::Insert => "added",
        };
        match pieces.last_mut().filter(|last| last.kind == kind) {
            Some(last) => last.text.push_str(change.value()),
            None => pieces.push(Piece { kind, text: change.value().into() }),
        }
    }
    Some(pieces)
}
