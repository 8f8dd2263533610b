//! Keeps a spreadsheet from running a CSV cell as a formula, in a way that reading undoes.
//!
//! The guard is a leading apostrophe, with the apostrophes inside doubled. The doubling tells a
//! guarded cell from ordinary text that opens with a quotation, such as `'-' is a dash`.

use std::borrow::Cow;

/// `text` as it is written to a cell.
pub(crate) fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{}", text.replace('\'', "''")).into() } else { text.into() }
}

/// The text behind `cell`, if [`guard`] could have made it.
pub(crate) fn unguard(cell: &str) -> Option<String> {
    let inner = cell.strip_prefix('\'')?;
    let all_doubled = inner.split("''").all(|part| !part.contains('\''));
    all_doubled.then(|| inner.replace("''", "'")).filter(|text| needs_guard(text))
}

fn needs_guard(text: &str) -> bool {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    is_formula || unguard(text).is_some()
}
