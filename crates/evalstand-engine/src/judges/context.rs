//! Finds the passages that a task had to answer from.

use std::borrow::Cow;

use evalstand_core::scorers::Sample;
use evalstand_core::scorers::reading::{Context, as_text, scorable};

/// The passages in their order. A task may have retrieved none.
pub(super) fn passages<'a>(sample: &Sample<'a>, span: Option<&str>) -> Result<Vec<Cow<'a, str>>, String> {
    let found = span.map_or_else(|| Context::of(sample).surest(), |name| Context::in_span(sample, name));
    if let (Some(name), []) = (span, &*found) {
        return Err(format!("not measured: the task recorded no output in a span named `{name}`"));
    }
    let has_retrieved = Context::is_recorded(sample.case) || found.iter().any(|(_, span)| span.is_some());
    let mut passages = Vec::new();
    for (value, _) in found {
        let value = scorable(value, "the context", "record it as text or JSON data")?;
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for text in items.iter().map(as_text) {
            if !text.trim().is_empty() && !passages.contains(&text) {
                passages.push(text);
            }
        }
    }
    if passages.is_empty() && !has_retrieved {
        return Err("not measured: there is no context; put `context` in the case's metadata, \
                    or record it as the output of a span named `retrieve`"
            .into());
    }
    Ok(passages)
}
