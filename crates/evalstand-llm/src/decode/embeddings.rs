//! OpenAI's and Gemini's embeddings.

use evalstand_core::value::Value;

use super::{Answer, Tokens, count};
use crate::wire::items;

pub(super) fn read(body: &Value) -> Option<Answer> {
    // OpenAI's SDK asks for base64, which only the SDK has to decode.
    let is_vector = |vector: &&Value| vector.is_string() || !items(vector).is_empty();
    let vectors = raw_vectors(body);
    if vectors.is_empty() || !vectors.iter().all(is_vector) {
        return None;
    }
    let usage = &body["usage"];
    let counts =
        [&usage["prompt_tokens"], &usage["total_tokens"], &body["usageMetadata"]["promptTokenCount"]];
    let input = counts.into_iter().find_map(count);
    Some(Answer {
        tokens: Tokens { input, output: input.map(|_| 0), ..Tokens::default() },
        ..Answer::default()
    })
}

/// The vectors in the order of their texts, if all are lists of numbers.
pub(crate) fn vectors(body: &Value) -> Option<Vec<Vec<f64>>> {
    raw_vectors(body)
        .into_iter()
        .map(|vector| vector.as_array()?.iter().map(Value::as_f64).collect())
        .collect()
}

fn raw_vectors(body: &Value) -> Vec<&Value> {
    let mut data: Vec<&Value> = items(&body["data"]).iter().collect();
    data.sort_by_key(|item| item["index"].as_u64());
    let gemini = items(&body["embeddings"]).iter().chain(body.get("embedding")).map(|item| &item["values"]);
    data.into_iter().map(|item| &item["embedding"]).chain(gemini).collect()
}
