//! Replies and streams.

use evalstand_core::value::{Object, Value};
use serde_json::json;

use crate::json::{append, content_text, count, filled, items, object, overlay, take, text};
use crate::wire::{Answer, Assembler, Progress, Tokens, ToolCall, bill};

/// Each kind of tool call, and the field of its arguments.
const CALL_KINDS: [(&str, &str); 2] = [("function", "arguments"), ("custom", "input")];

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
    let mut answer = Answer {
        text,
        reasoning: reasoning(message),
        refusal: filled(&message["refusal"]).map(Into::into),
        has_content: message["content"].is_string()
            || filled(&message["audio"]["data"]).or(filled(&message["audio"]["id"])).is_some()
            || !items(&message["images"]).is_empty(),
        carried: object(["reasoning_content", "reasoning_details"].map(|field| (field, &message[field]))),
        ..Answer::default()
    };
    let older = json!({"function": message["function_call"]});
    answer.tool_calls = items(&message["tool_calls"]).iter().chain([&older]).filter_map(tool_call).collect();
    answer.stop_for(filled(&choice["finish_reason"]));

    let usage = if body["usage"].is_object() { &body["usage"] } else { &body["x_groq"]["usage"] };
    (answer.tokens, answer.cost_usd) = (tokens(usage), bill(usage));
    // Here Gemini counts its thinking in the total alone, and bills it as output.
    if let (Some(total), Some(input)) = (count(&usage["total_tokens"]), answer.tokens.input)
        && filled(&body["model"]).is_some_and(|model| model.contains("gemini"))
    {
        let output = answer.tokens.output.map(|said| said.max(total.saturating_sub(input)));
        answer.billed.push((None, Tokens { output, ..answer.tokens }));
    }
    Some(answer)
}

/// Of a message or a delta. Servers that have several fields for it repeat themselves.
fn reasoning(message: &Value) -> String {
    let given = filled(&message["reasoning_content"]).or(filled(&message["reasoning"]));
    given.map(Into::into).unwrap_or_else(|| {
        let details =
            items(&message["reasoning_details"]).iter().map(|it| it.get("summary").unwrap_or(&it["text"]));
        let parts = items(&message["content"]).iter().flat_map(|part| [&part["thinking"], &part["summary"]]);
        details.chain(parts).map(content_text).collect()
    })
}

/// Some servers fill the kinds of call that were not made with empty strings.
fn tool_call(call: &Value) -> Option<ToolCall> {
    let (kind, arguments) = CALL_KINDS.into_iter().find(|(kind, _)| filled(&call[kind]["name"]).is_some())?;
    let read = ToolCall::new(&call["id"], &call[kind]["name"], &call[kind][arguments]);
    Some(ToolCall { extra_content: call["extra_content"].clone(), ..read })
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
    let media = |of: &Value| {
        ["audio_tokens", "image_tokens", "video_tokens"].map(|kind| count(&of[kind]).unwrap_or(0))
    };
    Tokens {
        input,
        output,
        reasoning,
        cache_read: count(&details["cached_tokens"]).or(count(&usage["prompt_cache_hit_tokens"])),
        cache_write: count(&details["cache_write_tokens"]),
        input_media: media(details),
        output_media: media(&usage["completion_tokens_details"]),
        ..Tokens::default()
    }
}

/// The first choice of a stream.
#[derive(Default)]
pub(super) struct Stream {
    envelope: Object,
    message: Option<Object>,
    /// Each after its index in the stream.
    tool_calls: Vec<(Option<u64>, Value)>,
    reasoning: String,
    reasoning_details: Vec<Object>,
    logprobs: Vec<Value>,
    finish_reason: Value,
}

impl Assembler for Stream {
    fn add(&mut self, mut event: Value, progress: &mut Progress) {
        let choices = take(&mut event, "choices");
        overlay(&mut self.envelope, event);
        for choice in items(&choices).iter().filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0) {
            let (delta, message) = (&choice["delta"], self.message.get_or_insert_default());
            // Together repeats each piece in `text`, where the older completions have it.
            progress.say(&content_text(if delta.is_object() { &delta["content"] } else { &choice["text"] }));
            for field in ["refusal", "reasoning_content"].into_iter().filter(|field| delta[field].is_string())
            {
                append(message, field, text(&delta[field]));
            }
            let thought = reasoning(delta);
            if !thought.is_empty()
                || filled(&delta["refusal"]).is_some()
                || filled(&delta["audio"]["data"]).is_some()
            {
                progress.note_content();
            }
            self.reasoning += &thought;
            items(&delta["reasoning_details"])
                .iter()
                .for_each(|part| add_to_details(&mut self.reasoning_details, part));
            for field in ["audio", "images"].into_iter().filter(|field| !delta[field].is_null()) {
                message.insert(field.into(), delta[field].clone());
            }
            let is_older =
                ["name", "arguments"].iter().any(|field| filled(&delta["function_call"][field]).is_some());
            let older = is_older.then(|| json!({"function": delta["function_call"]}));
            for part in older.iter().chain(items(&delta["tool_calls"])) {
                progress.note_content();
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
                message["tool_calls"] = self.tool_calls.iter().map(|(_, call)| call.clone()).collect();
            }
            if !self.reasoning.is_empty() {
                message["reasoning"] = self.reasoning.as_str().into();
            }
            if !self.reasoning_details.is_empty() {
                message["reasoning_details"] = json!(self.reasoning_details);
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
        // Some servers send no index, or the same for every call: there a new id with a name starts one.
        let index = part["index"].as_u64();
        let is_named = CALL_KINDS.iter().any(|(kind, _)| filled(&part[kind]["name"]).is_some());
        let is_new = |call: &Value| {
            is_named && filled(&part["id"]).zip(filled(&call["id"])).is_some_and(|(new, old)| new != old)
        };
        let known = self.tool_calls.iter().rposition(|(its, _)| index.is_none() || *its == index);
        let place = known.filter(|place| !is_new(&self.tool_calls[*place].1)).unwrap_or_else(|| {
            self.tool_calls.push((index, json!({})));
            self.tool_calls.len() - 1
        });
        let call = &mut self.tool_calls[place].1;
        for field in ["id", "type", "extra_content"] {
            if !part[field].is_null() && part[field] != "" {
                call[field] = part[field].clone();
            }
        }
        for (kind, arguments) in CALL_KINDS.into_iter().filter(|(kind, _)| part[kind].is_object()) {
            let mut fields =
                if let Value::Object(fields) = call[kind].take() { fields } else { Object::new() };
            if fields.get("name") != Some(&part[kind]["name"]) {
                append(&mut fields, "name", text(&part[kind]["name"]));
            }
            match &part[kind][arguments] {
                whole @ Value::Object(_) => append(&mut fields, arguments, &whole.to_string()),
                more => append(&mut fields, arguments, text(more)),
            }
            call[kind] = fields.into();
        }
    }
}

/// OpenRouter sends a detail's text in pieces, and its signature last. An encrypted one comes whole.
fn add_to_details(details: &mut Vec<Object>, part: &Value) {
    let continues = |last: &Object| ["type", "index"].iter().all(|field| last.get(*field) == part.get(field));
    if part.get("data").is_some() || !details.last().is_some_and(continues) {
        details.push(Object::new());
    }
    let (Some(detail), Some(part)) = (details.last_mut(), part.as_object()) else { return };
    for (field, value) in part.iter().filter(|(_, value)| !value.is_null()) {
        match field.as_str() {
            "text" | "summary" => append(detail, field, text(value)),
            _ if value == "" && detail.contains_key(field) => {}
            _ => drop(detail.insert(field.clone(), value.clone())),
        }
    }
}
