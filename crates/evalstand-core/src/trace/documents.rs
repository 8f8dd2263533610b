//! The texts in what a retriever or a tool returned.

use std::borrow::Cow;

use crate::python_text;
use crate::value::{Object, Value};

/// Where documents keep their text.
const TEXTS: [&str; 7] = ["page_content", "pageContent", "text", "content", "document", "chunk", "snippet"];
/// Where a search hit keeps its document.
const HOLDERS: [&str; 7] = ["node", "text_resource", "document", "kwargs", "payload", "_source", "metadata"];
/// What a document may have beside its text, by the start of the key, and not be a record of facts.
const TRAPPINGS: [&str; 11] =
    ["id", "_id", "score", "_score", "distance", "similarity", "type", "embedding", "vector", "values", "lc"];
/// Keys that only a framework's document or a store's hit has.
const TELLTALES: [&str; 7] = ["metadata", "meta", "embedding", "node", "text_resource", "payload", "_source"];
/// Where a search's reply lists its hits.
const LISTS: [&str; 8] =
    ["documents", "docs", "passages", "matches", "points", "source_nodes", "results", "hits"];
/// A list of this many numbers is an embedding.
const VECTOR: usize = 64;

/// Adds each passage of `value`: text, or other data as it is. A document of which only the id is known
/// is null.
pub(super) fn collect<'a>(value: &'a Value, found: &mut Vec<Cow<'a, Value>>) {
    match value {
        Value::Null => {}
        // A document with its score.
        Value::Array(pair) if matches!(&pair[..], [Value::String(_) | Value::Object(_), score] if score.is_f64()) =>
        {
            collect(&pair[0], found);
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
        Value::Object(fields) => match (text_of(fields), hits_of(fields)) {
            (Some(text), _) if is_document(fields) => found.push(Cow::Borrowed(text)),
            (_, Some(hits)) => collect(hits, found),
            _ if fields.contains_key("score") && fields.keys().all(|key| is_trapping(key)) => {
                found.push(Cow::Owned(Value::Null));
            }
            _ => found.push(Cow::Owned(without_vectors(value))),
        },
        Value::String(_) => {
            // A tool's result reaches a model as text.
            let Cow::Owned(list @ Value::Array(_)) = python_text::decoded(value) else {
                return found.push(Cow::Borrowed(value));
            };
            let mut inner = Vec::new();
            collect(&list, &mut inner);
            found.extend(inner.into_iter().map(|it| Cow::Owned(it.into_owned())));
        }
        _ => found.push(Cow::Borrowed(value)),
    }
}

fn text_of(fields: &Object) -> Option<&Value> {
    let own = TEXTS.iter().filter_map(|key| fields.get(*key)).find(|it| it.is_string());
    own.or_else(|| HOLDERS.iter().find_map(|key| text_of(fields.get(*key)?.as_object()?)))
}

fn is_document(fields: &Object) -> bool {
    let is_known = |key: &String| is_trapping(key) || TEXTS.iter().chain(&HOLDERS).any(|it| it == key);
    TELLTALES.iter().any(|key| fields.contains_key(*key)) || fields.keys().all(is_known)
}

fn is_trapping(key: &str) -> bool {
    TRAPPINGS.iter().any(|it| key.strip_prefix(it).is_some_and(|rest| ["", "s", "_"].contains(&rest)))
}

/// The list of hits, unless the reply has words of its own, which would be lost.
fn hits_of(fields: &Object) -> Option<&Value> {
    let hits = LISTS.iter().filter_map(|key| fields.get(*key)).find(|it| it.is_array())?;
    let is_wordy = |(key, it): (&String, &Value)| {
        it.as_str().is_some_and(|text| !text.is_empty())
            && !["query", "namespace", "response"].contains(&&**key)
    };
    (!fields.iter().any(is_wordy)).then_some(hits)
}

fn without_vectors(value: &Value) -> Value {
    let is_vector =
        |it: &Value| it.as_array().is_some_and(|it| it.len() >= VECTOR && it.iter().all(Value::is_number));
    match value {
        Value::Array(items) => items.iter().map(without_vectors).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(_, it)| !is_vector(it));
            Value::Object(kept.map(|(key, it)| (key.clone(), without_vectors(it))).collect())
        }
        other => other.clone(),
    }
}
