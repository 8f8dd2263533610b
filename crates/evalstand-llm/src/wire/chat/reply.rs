//! Replies and streams.

use std::collections::BTreeMap;

use evalstand_core::value::{Object, Value};
use serde_json::json;

use crate::json::{append, content_text, count, filled, items, overlay, take, text};
use crate::wire::{Answer, Assembler, Progress, Tokens, ToolCall};

pub(super) fn read(body: &Value) -> Option<Answer> {
    let choice = items(&body["choices"]).first()?;
    let message = &choice["message"];
    let text = match &choice["text"] {
        Value::String(text) if !message.is_object() => text.clone(),
        _ if message.is_object() || choice["finish_reason"] == "content_filter" => {
            content_text(&message["content"])
        }
        _ => return None,
    };
    let finish_reason = filled(&choice["finish_reason"]).map(|reason| match reason {
        "model_length" | "max_tokens" => "length",
        "eos" => "stop",
        "function_call" => "tool_calls",
        reason => reason,
    });
    let mut tool_calls: Vec<ToolCall> = items(&message["tool_calls"]).iter().map(tool_call).collect();
    if let function @ Value::Object(_) = &message["function_call"] {
        tool_calls.push(ToolCall::new(&Value::Null, &function["name"], &function["arguments"]));
    }
    let filtered = finish_reason.filter(|reason| *reason == "content_filter");
    Some(Answer {
        text,
        tool_calls,
        finish_reason: finish_reason.map(Into::into),
        refusal: filled(&message["refusal"]).or(filtered).map(Into::into),
        has_content: message["content"].is_string()
            || message["audio"].is_object()
            || !items(&message["images"]).is_empty(),
        tokens: tokens(&body["usage"]),
        ..Answer::default()
    })
}

fn tool_call(call: &Value) -> ToolCall {
    let read = match &call["custom"] {
        custom @ Value::Object(_) => ToolCall::new(&call["id"], &custom["name"], &custom["input"]),
        _ => ToolCall::new(&call["id"], &call["function"]["name"], &call["function"]["arguments"]),
    };
    ToolCall {
        signature: filled(&call["extra_content"]["google"]["thought_signature"]).map(Into::into),
        ..read
    }
}

fn tokens(usage: &Value) -> Tokens {
    let (input, mut output) = (count(&usage["prompt_tokens"]), count(&usage["completion_tokens"]));
    let reasoning = count(&usage["completion_tokens_details"]["reasoning_tokens"]);
    // xAI leaves reasoning out of the completion's count, which its total gives away.
    if let (Some(input), Some(output), Some(reasoning)) = (input, &mut output, reasoning)
        && count(&usage["total_tokens"]) == Some(input + *output + reasoning)
    {
        *output += reasoning;
    }
    let details = &usage["prompt_tokens_details"];
    Tokens {
        input,
        output,
        reasoning,
        cache_read: count(&details["cached_tokens"]).or(count(&usage["prompt_cache_hit_tokens"])),
        cache_write: count(&details["cache_write_tokens"]),
        ..Tokens::default()
    }
}

/// The first choice of a stream.
#[derive(Default)]
pub(super) struct Stream {
    envelope: Object,
    message: Option<Object>,
    tool_calls: BTreeMap<u64, Value>,
    logprobs: Vec<Value>,
    finish_reason: Value,
}

impl Assembler for Stream {
    fn add(&mut self, mut event: Value, progress: &mut Progress) {
        let choices = take(&mut event, "choices");
        overlay(&mut self.envelope, event);
        for choice in items(&choices).iter().filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0) {
            let (delta, message) = (&choice["delta"], self.message.get_or_insert_default());
            progress.say(&content_text(&delta["content"]));
            progress.say(text(&choice["text"]));
            for field in ["refusal", "reasoning_content", "reasoning"] {
                if let Some(more) = filled(&delta[field]) {
                    progress.began = true;
                    append(message, field, more);
                }
            }
            for field in ["audio", "images"].into_iter().filter(|field| !delta[field].is_null()) {
                message.insert(field.into(), delta[field].clone());
            }
            let older =
                delta["function_call"].is_object().then(|| json!({"function": delta["function_call"]}));
            for part in older.iter().chain(items(&delta["tool_calls"])) {
                progress.began = true;
                self.add_to_tool_call(part);
            }
            self.logprobs.extend_from_slice(items(&choice["logprobs"]["content"]));
            if filled(&choice["finish_reason"]).is_some() {
                self.finish_reason = choice["finish_reason"].clone();
                progress.stopped = true;
            }
        }
    }

    fn ends_at_done(&self) -> bool {
        true
    }

    fn body(&self, progress: &Progress) -> Value {
        let mut body = self.envelope.clone();
        let choice = self.message.as_ref().map(|fields| {
            let mut message = json!(fields);
            message["role"] = "assistant".into();
            message["content"] = progress.text.as_str().into();
            if !self.tool_calls.is_empty() {
                message["tool_calls"] = self.tool_calls.values().cloned().collect();
            }
            let logprobs = (!self.logprobs.is_empty()).then(|| json!({"content": self.logprobs}));
            json!({"index": 0, "message": message, "logprobs": logprobs, "finish_reason": self.finish_reason})
        });
        body.insert("choices".into(), choice.into_iter().collect());
        body.into()
    }
}

impl Stream {
    fn add_to_tool_call(&mut self, part: &Value) {
        // Some servers send no index: there a new id starts a new call.
        let is_new = |call: &Value| filled(&part["id"]).is_some() && call["id"] != part["id"];
        let next =
            self.tool_calls.last_key_value().map(|(last, call)| last.saturating_add(is_new(call).into()));
        let index = part["index"].as_u64().or(next).unwrap_or(0);
        let call = self.tool_calls.entry(index).or_insert_with(|| json!({"function": {}}));
        for field in ["id", "type", "extra_content"] {
            if !part[field].is_null() && part[field] != "" {
                call[field] = part[field].clone();
            }
        }
        let Value::Object(function) = &mut call["function"] else { return };
        if let Some(name) =
            filled(&part["function"]["name"]).filter(|name| function.get("name").map(text) != Some(name))
        {
            append(function, "name", name);
        }
        match &part["function"]["arguments"] {
            whole @ Value::Object(_) => append(function, "arguments", &whole.to_string()),
            more => append(function, "arguments", text(more)),
        }
    }
}
