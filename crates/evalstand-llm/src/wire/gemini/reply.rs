//! Replies and streams.

use evalstand_core::value::{Object, Value};
use serde_json::json;

use crate::json::{append, count, filled, items, object, overlay, take, text};
use crate::wire::{Answer, Assembler, Progress, Tokens, ToolCall};

const REFUSALS: [&str; 6] =
    ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"];

pub(super) fn read(body: &Value) -> Option<Answer> {
    let mut answer = Answer { tokens: tokens(&body["usageMetadata"]), ..Answer::default() };
    if let Some(reason) = filled(&body["promptFeedback"]["blockReason"]) {
        (answer.finish_reason, answer.refusal) = (Some("content_filter".into()), Some(reason.into()));
        return Some(answer);
    }
    let candidate = items(&body["candidates"]).first()?;
    let (parts, reason) = (items(&candidate["content"]["parts"]), filled(&candidate["finishReason"]));
    if parts.is_empty() && reason.is_none() {
        return None;
    }
    for part in parts {
        answer.text.push_str(spoken(part));
        if part["thought"] == true {
            answer.reasoning.push_str(text(&part["text"]));
        }
        answer.has_content |= (part["text"].is_string() && part["thought"] != true)
            || ["inlineData", "fileData", "executableCode"].iter().any(|kind| part[kind].is_object());
        if let call @ Value::Object(_) = &part["functionCall"] {
            let id =
                filled(&call["id"]).map_or_else(|| format!("call_{}", answer.tool_calls.len()), Into::into);
            let google = object([
                ("thought_signature", &part["thoughtSignature"]),
                ("call_id", &filled(&call["id"]).into()),
            ]);
            let extra_content = (!google.is_empty()).then(|| json!({"google": google})).into();
            let call = ToolCall::new(&id.into(), &call["name"], &call["args"]);
            answer.tool_calls.push(ToolCall { extra_content, ..call });
        }
    }
    answer.refusal =
        reason.filter(|reason| REFUSALS.contains(&reason.trim_start_matches("IMAGE_"))).map(Into::into);
    let has_call = answer.tool_calls.iter().any(|call| !call.name.is_empty());
    let reason = reason.map(|reason| match reason {
        _ if answer.refusal.is_some() => "content_filter".into(),
        "STOP" | "UNEXPECTED_TOOL_CALL" if has_call => "tool_calls".into(),
        reason => reason.to_ascii_lowercase(),
    });
    answer.stop_for(reason.as_deref());
    Some(answer)
}

/// A part's text, unless it is a thought.
fn spoken(part: &Value) -> &str {
    if part["thought"] == true { "" } else { text(&part["text"]) }
}

fn tokens(usage: &Value) -> Tokens {
    let (prompt, said) = (count(&usage["promptTokenCount"]), count(&usage["candidatesTokenCount"]));
    let reasoning = count(&usage["thoughtsTokenCount"]);
    Tokens {
        input: prompt.map(|prompt| prompt + count(&usage["toolUsePromptTokenCount"]).unwrap_or(0)),
        // Gemini leaves out a count of zero.
        output: said.or(prompt.map(|_| 0)).map(|said| said + reasoning.unwrap_or(0)),
        cache_read: count(&usage["cachedContentTokenCount"]),
        reasoning,
        input_media: media(&usage["promptTokensDetails"], "tokenCount"),
        cached_media: media(&usage["cacheTokensDetails"], "tokenCount"),
        output_media: media(&usage["candidatesTokensDetails"], "tokenCount"),
        ..Tokens::default()
    }
}

/// The counts of audio, images and video in a list by modality. A document is billed as images.
pub(in crate::wire) fn media(details: &Value, field: &str) -> [u64; 3] {
    [&["audio"][..], &["image", "document"], &["video"]].map(|kinds| {
        let is_one = |it: &&Value| kinds.iter().any(|kind| text(&it["modality"]).eq_ignore_ascii_case(kind));
        items(details).iter().filter(is_one).filter_map(|it| count(&it[field])).sum()
    })
}

/// The first candidate of a stream.
#[derive(Default)]
pub(super) struct Stream {
    envelope: Object,
    usage: Object,
    candidate: Object,
    parts: Vec<Value>,
}

impl Assembler for Stream {
    fn add(&mut self, mut event: Value, progress: &mut Progress) {
        let candidates = take(&mut event, "candidates");
        // There is no last event but the one that says why the model stopped.
        progress.whole |= filled(&event["promptFeedback"]["blockReason"]).is_some();
        // A later event need not repeat every count.
        overlay(&mut self.usage, take(&mut event, "usageMetadata"));
        overlay(&mut self.envelope, event);
        for candidate in
            items(&candidates).iter().filter(|candidate| candidate["index"].as_u64().unwrap_or(0) == 0)
        {
            progress.whole |= filled(&candidate["finishReason"]).is_some();
            for part in items(&candidate["content"]["parts"]) {
                progress.note_content();
                progress.say(spoken(part));
                let only_text = |part: &Object| part.len() == 1 && part.contains_key("text");
                match self.parts.last_mut() {
                    Some(Value::Object(last))
                        if only_text(last) && part.as_object().is_some_and(only_text) =>
                    {
                        append(last, "text", text(&part["text"]));
                    }
                    _ => self.parts.push(part.clone()),
                }
            }
            overlay(&mut self.candidate, candidate.clone());
        }
    }

    fn body(&self, _: &Progress) -> Value {
        let (mut body, mut candidate) = (self.envelope.clone(), self.candidate.clone());
        candidate.insert("content".into(), json!({"role": "model", "parts": self.parts}));
        body.insert("candidates".into(), json!([candidate]));
        body.insert("usageMetadata".into(), json!(self.usage));
        body.into()
    }
}
