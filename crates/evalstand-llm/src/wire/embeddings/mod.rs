//! OpenAI's and Gemini's embeddings.

use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::{Answer, Draft, Facts, Tokens, WireFormat};
use crate::error::Failure;
use crate::json::{count, items, object};

#[derive(Debug)]
pub(crate) struct OpenAi;

impl WireFormat for OpenAi {
    fn facts(&self) -> Facts {
        Facts { embeds: true, ..Facts::new("openai", &["/embeddings"]) }
    }

    fn messages(&self, body: &Value, _: &dyn Fn(&str) -> bool) -> Option<Value> {
        body.get("input").cloned()
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        draft.params.shift_remove("encoding_format");
        Ok(object([("model", &draft.model.into()), ("input", &draft.messages.into())]))
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        read(body)
    }
}

#[derive(Debug)]
pub(crate) struct Gemini;

impl WireFormat for Gemini {
    fn facts(&self) -> Facts {
        Facts { embeds: true, ..Facts::new("google", &[":batchEmbedContents", ":embedContent"]) }
    }

    fn messages(&self, body: &Value, _: &dyn Fn(&str) -> bool) -> Option<Value> {
        body.get("requests").or(body.get("content")).cloned()
    }

    fn path(&self, base: &str, model: &str, _: bool) -> String {
        super::gemini::method_path(base, model, "batchEmbedContents")
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        let mut settings = std::mem::take(&mut draft.params);
        settings.shift_remove("encoding_format");
        if let Some(dimensions) = settings.shift_remove("dimensions") {
            settings.insert("outputDimensionality".into(), dimensions);
        }
        settings.insert("model".into(), format!("models/{}", draft.model).into());
        let request = |text: &Value| {
            let mut request = json!(settings);
            request["content"] = json!({"parts": [{"text": text}]});
            request
        };
        Ok(object([("requests", &draft.messages.iter().map(request).collect())]))
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        read(body)
    }
}

fn read(body: &Value) -> Option<Answer> {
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
    let tokens = Tokens { input, output: input.map(|_| 0), ..Tokens::default() };
    Some(Answer { tokens, ..Answer::default() })
}

/// The vectors in the order of their texts, if all are lists of numbers.
pub(crate) fn vectors(body: &Value) -> Option<Vec<Vec<f64>>> {
    let numbers = |vector: &Value| vector.as_array()?.iter().map(Value::as_f64).collect();
    raw_vectors(body).into_iter().map(numbers).collect()
}

fn raw_vectors(body: &Value) -> Vec<&Value> {
    let mut data: Vec<&Value> = items(&body["data"]).iter().collect();
    data.sort_by_key(|item| item["index"].as_u64());
    let gemini = items(&body["embeddings"]).iter().chain(body.get("embedding")).map(|item| &item["values"]);
    data.into_iter().map(|item| &item["embedding"]).chain(gemini).collect()
}
