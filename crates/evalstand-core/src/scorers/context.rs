//! [`Context`]: what a task had to answer from.

use super::Sample;
use crate::value::Value;
use crate::{Case, Role, Span};

const KEYS: [&str; 2] = ["context", "contexts"];
/// Where ragas and DeepEval keep what was retrieved, by the letters of the name. There, `context` is the ideal.
const RETRIEVED: [&str; 2] = ["retrievedcontexts", "retrievalcontext"];
/// The starts of words that mark a span as a retrieval.
const RETRIEVING: [&str; 3] = ["retriev", "context", "search"];
/// The starts of words that mark a span as work on the query.
const REWRITING: [&str; 5] = ["rewrit", "rephras", "reformulat", "contextuali", "condens"];
const QUERIES: [&str; 6] = ["query", "queries", "question", "terms", "keywords", "filters"];

/// A value that holds context, and the span that recorded it unless the case did.
pub type Source<'a> = (&'a Value, Option<&'a Span>);

/// Every place that holds context, from the surest to the least sure.
pub struct Context<'a>([Vec<Source<'a>>; 4]);

impl<'a> Context<'a> {
    /// What spans recorded under a `context` key, what the case holds, and what is guessed from spans' names.
    pub fn of(sample: &Sample<'a>) -> Self {
        let case = sample.case;
        let keyed = spans(sample).filter_map(|span| Some((under_key(&span.output)?, Some(span))));
        let given = KEYS.iter().filter_map(|key| case.metadata.get(*key)).find(|it| !it.is_null());
        let guessed = spans(sample).filter(|span| {
            under_key(&span.output).is_none() && names_a_retrieval(&span.name) && !hands_on(span, sample)
        });
        let of_case = |value: Option<&'a Value>| Vec::from_iter(value.map(|value| (value, None)));
        let (keyed, guessed) = (keyed.collect(), guessed.map(|span| (&span.output, Some(span))).collect());
        let given = of_case(given.or_else(|| under_key(&case.input)));
        match retrieved(case) {
            // What this run retrieved comes before what an earlier one did.
            found @ Some(_) => Self([keyed, guessed, of_case(found), given]),
            None => Self([keyed, given, guessed, Vec::new()]),
        }
    }

    /// Whether the case records a retrieval, though that may have found nothing.
    pub fn is_recorded(case: &Case) -> bool {
        retrieved(case).is_some()
    }

    /// What the spans called `name` recorded.
    pub fn in_span(sample: &Sample<'a>, name: &str) -> Vec<Source<'a>> {
        let named = spans(sample).filter(|span| span.name == name);
        named.map(|span| (under_key(&span.output).unwrap_or(&span.output), Some(span))).collect()
    }

    /// The surest kind of context that there is.
    pub fn surest(self) -> Vec<Source<'a>> {
        self.0.into_iter().find(|sources| !sources.is_empty()).unwrap_or_default()
    }

    /// Context of every kind.
    pub fn all(self) -> impl Iterator<Item = Source<'a>> {
        self.0.into_iter().flatten()
    }
}

/// The task's model calls whose replies `span` could have seen.
pub(super) fn calls_before<'a>(span: &Span, sample: &Sample<'a>) -> impl Iterator<Item = &'a Span> + use<'a> {
    let end_ms = span.duration_ms.map_or(f64::INFINITY, |duration| span.start_ms + duration);
    let by_task = sample.traces.iter().filter(|trace| trace.role == Role::Task && !trace.earlier);
    by_task.filter(move |trace| trace.call.model.is_some() && trace.start_ms < end_ms)
}

fn spans<'a>(sample: &Sample<'a>) -> impl Iterator<Item = &'a Span> + use<'a> {
    sample
        .traces
        .iter()
        .filter(|trace| trace.role == Role::Task && trace.call.model.is_none() && !trace.output.is_null())
}

/// `search_by_query` gives passages; `build_search_query` gives a query.
fn names_a_retrieval(name: &str) -> bool {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let spaced = spaced.to_lowercase();
    let words: Vec<&str> = spaced.split(|it: char| !it.is_alphabetic()).filter(|it| !it.is_empty()).collect();
    let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    let subject = words.iter().take_while(|word| !["by", "for", "with", "from"].contains(word));
    has(&RETRIEVING) && !has(&REWRITING) && !subject.last().is_some_and(|it| QUERIES.contains(it))
}

/// A span such as `answer_with_context` holds the question or a model's words, which would support themselves.
fn hands_on(span: &Span, sample: &Sample) -> bool {
    let is_mostly = |reply: &Value| match (span.output.as_str(), reply.as_str().map(str::trim)) {
        (Some(text), Some(reply)) => 2 * reply.len() > text.len() && text.contains(reply),
        _ => span.output == *reply,
    };
    [sample.output, &sample.case.input].contains(&&span.output)
        || calls_before(span, sample).any(|call| is_mostly(&call.output))
}

fn retrieved(case: &Case) -> Option<&Value> {
    let spells = |key: &str, name: &str| {
        key.bytes().filter(|it| !b"_- ".contains(it)).map(|it| it.to_ascii_lowercase()).eq(name.bytes())
    };
    let mut entries = case.metadata.iter().chain(case.input.as_object().into_iter().flatten());
    Some(entries.find(|(key, it)| !it.is_null() && RETRIEVED.iter().any(|name| spells(key, name)))?.1)
}

fn under_key(value: &Value) -> Option<&Value> {
    KEYS.iter().filter_map(|key| value.get(key)).find(|context| !context.is_null())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn surest(input: Value, name: &str, output: Value) -> Vec<Value> {
        let (case, traces) =
            (Case { input, ..Case::default() }, [Span { name: name.into(), output, ..Span::default() }]);
        let sample = Sample { traces: &traces, ..Sample::new(&Value::Null, &case) };
        Context::of(&sample).surest().into_iter().map(|(value, _)| value.clone()).collect()
    }

    #[test]
    fn a_guess_from_a_name_never_displaces_what_is_called_context() {
        assert_eq!(surest(json!({"context": "given"}), "search", json!("guessed")), ["given"]);
        assert_eq!(surest(json!({"context": "given"}), "step", json!({"context": "keyed"})), ["keyed"]);
    }

    #[test]
    fn a_query_is_not_context() {
        for name in ["rewrite_search_query", "buildSearchQuery", "search terms", "query_for_search", "format"]
        {
            assert!(surest(json!("Q"), name, json!("text")).is_empty(), "{name}");
        }
        for name in ["retrieve", "webSearch", "search_by_query", "query_retriever"] {
            assert_eq!(surest(json!("Q"), name, json!("text")), ["text"], "{name}");
        }
    }
}
