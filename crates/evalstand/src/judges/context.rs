//! Finds the passages that a task had to answer from.

use std::borrow::Cow;

use evalstand_core::Trace;
use evalstand_core::scorers::Sample;
use evalstand_core::scorers::reading::{as_text, scorable};
use evalstand_core::value::Value;

const KEYS: [&str; 2] = ["context", "contexts"];
/// The starts of words that mark a span as a retrieval.
const SPAN_WORDS: [&str; 3] = ["retriev", "context", "search"];

/// The passages in their order. What the task retrieved comes before what the case holds, and may be nothing.
pub(super) fn passages<'a>(sample: &Sample<'a>, span: Option<&str>) -> Result<Vec<Cow<'a, str>>, String> {
    let mut found: Vec<&Value> =
        sample.traces.iter().filter_map(|trace| retrieved(trace, sample, span)).collect();
    if let (Some(name), []) = (span, &*found) {
        return Err(format!("not measured: the task recorded no output in a span named `{name}`"));
    }
    let is_traced = !found.is_empty();
    if !is_traced {
        let in_metadata = KEYS.iter().find_map(|key| sample.case.metadata.get(*key));
        found.extend(in_metadata.or_else(|| under_key(&sample.case.input)));
    }
    let mut passages = Vec::new();
    for value in found {
        let value = scorable(value, "the context", "record it as text or JSON data")?;
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for text in items.iter().map(as_text) {
            if !text.trim().is_empty() && !passages.contains(&text) {
                passages.push(text);
            }
        }
    }
    if passages.is_empty() && !is_traced {
        return Err("not measured: there is no context; put `context` in the case's metadata, \
                    or record it as the output of a span named `retrieve`"
            .into());
    }
    Ok(passages)
}

fn retrieved<'a>(trace: &'a Trace, sample: &Sample, span: Option<&str>) -> Option<&'a Value> {
    if trace.scoring || trace.call.model.is_some() || trace.output.is_null() {
        return None;
    }
    let keyed = under_key(&trace.output);
    if let Some(name) = span {
        return (trace.name == name).then_some(keyed.unwrap_or(&trace.output));
    }
    let name = trace.name.to_lowercase();
    let mut words = name.split(|it: char| !it.is_alphabetic());
    let is_retrieval = words.any(|word| SPAN_WORDS.iter().any(|start| word.starts_with(start)));
    // A span such as `answer_with_context` holds a model's words, which would then support themselves.
    let is_reply = |other: &Trace| other.call.model.is_some() && other.output == trace.output;
    let is_answer = trace.output == *sample.output || sample.traces.iter().any(is_reply);
    keyed.or((is_retrieval && !is_answer).then_some(&trace.output))
}

fn under_key(value: &Value) -> Option<&Value> {
    KEYS.iter().find_map(|key| value.get(key)).filter(|context| !context.is_null())
}
