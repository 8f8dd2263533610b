//! What a task had to answer from.

use std::collections::HashSet;

use super::{Trace, documents, is_chat};
use crate::transcript::{Message, Part};
use crate::value::{self, Value};
use crate::{Case, Span, SpanKind};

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

/// Which context a scorer wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted<'s> {
    /// What was retrieved.
    Retrieved,
    /// That or, failing it, whatever the model was given.
    Given,
    /// The output of the spans with this name.
    Span(&'s str),
}

#[doc(hidden)]
impl<'a> Trace<'a> {
    /// The passages of the surest source, in their order. A retrieval may have found none, but with no
    /// source at all there is no list.
    pub fn context(&self, wanted: Wanted) -> Result<Option<Vec<String>>, String> {
        self.refuse(|mark| mark.cut)?;
        if let Wanted::Span(name) = wanted {
            let named = self.in_order(|span| span.name == name && has_outcome(span));
            let missing = || format!("not measured: the task recorded no output in a span named `{name}`");
            return texts(&outputs(named))?.ok_or_else(missing).map(Some);
        }
        for sources in self.recorded_sources() {
            if let Some(found) = texts(&sources)? {
                return Ok(Some(found));
            }
        }
        let prompt = if wanted == Wanted::Given { self.last_prompt() } else { Vec::new() };
        if !prompt.is_empty() {
            return Ok(Some(prompt));
        }
        if let Some(span) = self.in_order(|span| span.kind == SpanKind::Retrieval).first() {
            return Err(format!(
                "not measured: the retrieval `{}` recorded no texts; make them its span's output",
                span.name
            ));
        }
        match (retrieved(self.case), golden(self.case)) {
            (Some(earlier), _) => texts(&[(earlier, None)]),
            (None, Some(given)) => Ok(texts(&[(given, None)])?.filter(|found| !found.is_empty())),
            (None, None) => Ok(None),
        }
    }

    /// Every place that holds context.
    pub fn sources(&self) -> impl Iterator<Item = Source<'a>> + use<'a> {
        let of_case = [retrieved(self.case), golden(self.case)].into_iter().flatten();
        self.recorded_sources().into_iter().flatten().chain(of_case.map(|value| (value, None)))
    }

    /// The task's model calls whose replies `span` could have seen.
    pub fn calls_before(&self, span: &Span) -> Vec<&'a Span> {
        let end_ms = span.duration_ms.map_or(f64::INFINITY, |duration| span.start_ms + duration);
        self.in_order(|call| call.call.model.is_some() && call.start_ms < end_ms)
    }

    /// Spans that say that they hold context, those whose names suggest it, and tools.
    fn recorded_sources(&self) -> [Vec<Source<'a>>; 3] {
        let steps = self.in_order(|span| {
            !matches!(span.kind, SpanKind::Model | SpanKind::Tool)
                && span.call.model.is_none()
                && span.tool_number.is_none()
                && has_outcome(span)
        });
        let (declared, mut guessed): (_, Vec<_>) = steps
            .into_iter()
            .partition(|span| span.kind == SpanKind::Retrieval || under_key(&span.output).is_some());
        guessed
            .retain(|span| !span.output.is_null() && names_a_retrieval(&span.name) && !self.hands_on(span));
        let mut tools = self.tool_spans(|_| false);
        tools.retain(|span| has_outcome(span));
        [declared, guessed, tools].map(outputs)
    }

    /// A span such as `answer_with_context` holds the question or a model's words, which would support themselves.
    fn hands_on(&self, span: &Span) -> bool {
        let is_mostly = |reply: &Value| match (span.output.as_str(), reply.as_str().map(str::trim)) {
            (Some(text), Some(reply)) => 2 * reply.len() > text.len() && text.contains(reply),
            _ => span.output == *reply,
        };
        [self.output, &self.case.input].contains(&&span.output)
            || self.calls_before(span).iter().any(|call| is_mostly(&call.output))
    }

    /// What the last model call was given, but for the question and a model's own words.
    fn last_prompt(&self) -> Vec<String> {
        let Some(last) = self.in_order(|span| is_chat(span) && span.error.is_none()).pop() else {
            return Vec::new();
        };
        let mut given = Vec::from_iter(last.input.as_str().map(String::from));
        let messages = last.input.as_array().into_iter().flatten().filter_map(Message::read);
        for part in messages.filter(|it| it.role != "assistant").flat_map(|it| it.parts) {
            match part {
                Part::Text(text) => given.push(text),
                Part::ToolResult { result, .. } => given.push(value::as_text(&result).into()),
                // Anthropic's blocks for citations.
                Part::Other(block) => given.extend(
                    block["source"]["data"]
                        .as_str()
                        .filter(|_| block["source"]["type"] == "text")
                        .map(String::from),
                ),
                Part::ToolCall { .. } => {}
            }
        }
        let question = self.case.input.as_str().map(str::trim);
        given.retain(|text| !text.trim().is_empty() && Some(text.trim()) != question);
        given
    }
}

fn has_outcome(span: &Span) -> bool {
    !span.output.is_null() || span.error.is_some()
}

/// A step that failed has found nothing.
fn outputs(spans: Vec<&Span>) -> Vec<Source<'_>> {
    let sources = spans.into_iter().map(|span| match span.error {
        Some(_) => (&Value::Null, Some(span)),
        None => (under_key(&span.output).unwrap_or(&span.output), Some(span)),
    });
    sources.collect()
}

/// The passages of `sources`, each once. `None` if there is no source, or only documents without their text.
fn texts(sources: &[Source]) -> Result<Option<Vec<String>>, String> {
    let mut found = Vec::new();
    sources.iter().for_each(|(value, _)| documents::collect(value, &mut found));
    if let Some(type_name) = found.iter().find_map(|it| value::find_opaque(it)) {
        return Err(format!(
            "the context holds a `{type_name}`, which has no JSON form; record it as text or JSON data"
        ));
    }
    let is_unknown = sources.is_empty() || !found.is_empty() && found.iter().all(|it| it.is_null());
    let mut seen = HashSet::new();
    let passages = found.iter().map(|it| value::as_text(it));
    let passages = passages.filter(|text| !text.trim().is_empty() && seen.insert(text.clone()));
    Ok((!is_unknown).then(|| passages.map(Into::into).collect()))
}

fn golden(case: &Case) -> Option<&Value> {
    let given = KEYS.iter().filter_map(|key| case.metadata.get(*key)).find(|it| !it.is_null());
    given.or_else(|| under_key(&case.input))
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
