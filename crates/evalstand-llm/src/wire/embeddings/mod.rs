//! OpenAI's and Gemini's embeddings, and a reader of everyone's.

use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::{Answer, Draft, Facts, Sent, Tokens, WireFormat};
use crate::error::Failure;
use crate::json::{count, items, object};

#[derive(Debug)]
pub(crate) struct OpenAi;

impl WireFormat for OpenAi {
    fn facts(&self) -> Facts {
        Facts { embeds: true, ..Facts::new("openai", &["/embeddings"]) }
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        sent.body.get("input").cloned()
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

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        sent.body.get("requests").or(sent.body.get("content")).cloned()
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

pub(super) fn read(body: &Value) -> Option<Answer> {
    // OpenAI's SDK asks for base64, which only the SDK has to decode.
    let is_vector = |vector: &&Value| vector.is_string() || !items(vector).is_empty();
    let vectors = raw_vectors(body);
    if vectors.is_empty() || !vectors.iter().all(is_vector) {
        return None;
    }
    let counts = "/usage/prompt_tokens /usage/total_tokens /usageMetadata/promptTokenCount /inputTextTokenCount /prompt_eval_count";
    let input = counts.split(' ').find_map(|place| count(body.pointer(place)?));
    let tokens = Tokens { input, output: input.map(|_| 0), ..Tokens::default() };
    Some(Answer { tokens, cost_usd: super::bill(&body["usage"]), ..Answer::default() })
}

/// The vectors in the order of their texts, if all are lists of numbers.
pub(crate) fn vectors(body: &Value) -> Option<Vec<Vec<f64>>> {
    let numbers = |vector: &Value| vector.as_array()?.iter().map(Value::as_f64).collect();
    raw_vectors(body).into_iter().map(numbers).collect()
}

fn raw_vectors(body: &Value) -> Vec<&Value> {
    let listed = body.get("data").or(body.get("embeddings")).unwrap_or(&body["embeddingsByType"]);
    let mut list: Vec<&Value> = match (body.get("embedding"), listed) {
        (Some(only), _) if !only.is_null() => vec![only],
        // Cohere gives a list for each type of number, and Titan one vector.
        (_, Value::Object(by_type)) if body.get("embeddings").is_none() => by_type.values().take(1).collect(),
        (_, Value::Object(by_type)) => by_type.values().take(1).flat_map(items).collect(),
        _ => items(listed).iter().collect(),
    };
    list.sort_by_key(|item| item["index"].as_u64());
    list.into_iter().map(|item| item.get("embedding").or(item.get("values")).unwrap_or(item)).collect()
}
