//! Gemini's Interactions API, as its SDK speaks it.

use std::collections::BTreeMap;

use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::messages::{as_messages, with_instructions};
use super::{Answer, Assembler, Facts, Progress, Sent, Tokens, ToolCall, WireFormat, gemini};
use crate::json::{content_text, count, filled, items, overlay, parsed, take, text};

#[derive(Debug)]
pub(crate) struct Interactions;

impl WireFormat for Interactions {
    fn facts(&self) -> Facts {
        Facts::new("google", &["/interactions"])
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        // Many an application has `/interactions` of its own.
        let path = sent.url.path();
        let is_googles =
            path.contains("/v1beta") || sent.headers.iter().any(|(name, _)| name.starts_with("x-goog-"));
        let continued = || sent.body.get("continuation_token").map(|_| Vec::new());
        let messages = sent.body.get("input").map(as_messages).or_else(continued).filter(|_| is_googles)?;
        Some(with_instructions(&sent.body["system_instruction"], messages))
    }

    fn model(&self, sent: &Sent<'_>) -> Option<String> {
        let name = filled(&sent.body["model"]).or(filled(&sent.body["agent"]))?;
        Some(name.trim_start_matches("models/").into())
    }

    fn assembler(&self) -> Option<Box<dyn Assembler>> {
        Some(Box::<Stream>::default())
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        let mut answer = Answer { tokens: tokens(&body["usage"]), ..Answer::default() };
        let steps = items(&body["steps"]).rsplit(|step| step["type"] == "user_input").next()?;
        // The text is the last that no tool's step interrupts, as in the SDK's `output_text`.
        let mut interrupted = false;
        for step in steps {
            match text(&step["type"]) {
                "thought" => answer.think(&content_text(&step["summary"])),
                "model_output" => {
                    for part in items(&step["content"]) {
                        if std::mem::replace(&mut interrupted, part["type"] != "text") && !interrupted {
                            answer.text.clear();
                        }
                        answer.text += text(&part["text"]);
                        answer.has_content = true;
                    }
                }
                "function_call" => {
                    interrupted = true;
                    answer.tool_calls.push(ToolCall::new(&step["id"], &step["name"], &step["arguments"]));
                }
                _ => (interrupted, answer.has_content) = (true, true),
            }
        }
        let reason = finish_reason(&body["status"])?;
        answer.stop_for(Some(if reason == "stop" && !answer.tool_calls.is_empty() {
            "tool_calls"
        } else {
            reason
        }));
        Some(answer)
    }
}

/// `None` while the model is at work.
fn finish_reason(status: &Value) -> Option<&'static str> {
    match text(status) {
        "completed" | "requires_action" | "idle" => Some("stop"),
        "incomplete" | "budget_exceeded" | "requires_continuation" => Some("length"),
        "failed" | "cancelled" => Some("error"),
        _ => None,
    }
}

fn tokens(usage: &Value) -> Tokens {
    let total = |kind: &str| count(&usage[format!("total_{kind}_tokens")]);
    let media = |kind: &str| gemini::media(&usage[format!("{kind}_tokens_by_modality")], "tokens");
    Tokens {
        input: total("input").map(|input| input + total("tool_use").unwrap_or(0)),
        output: total("output")
            .or(total("input").map(|_| 0))
            .map(|said| said + total("thought").unwrap_or(0)),
        cache_read: total("cached"),
        reasoning: total("thought"),
        input_media: media("input"),
        cached_media: media("cached"),
        output_media: media("output"),
        ..Tokens::default()
    }
}

#[derive(Default)]
struct Stream {
    interaction: Object,
    /// Each step, the parts that have come for it, and the JSON of its arguments so far.
    steps: BTreeMap<u64, (Object, Vec<Value>, String)>,
}

impl Assembler for Stream {
    fn add(&mut self, mut event: Value, progress: &mut Progress) {
        overlay(&mut self.interaction, take(&mut event, "interaction"));
        overlay(&mut self.interaction, json!({"status": event["status"], "usage": event["usage"]}));
        progress.stopped = self.interaction.get("status").and_then(finish_reason).is_some();
        progress.closed = event["event_type"] == "interaction.completed";
        let Some(index) = event["index"].as_u64() else { return };
        let (step, parts, arguments) = self.steps.entry(index).or_default();
        let (mut start, mut delta) = (take(&mut event, "step"), take(&mut event, "delta"));
        progress.began |= delta.is_object();
        let mut fresh = items(&take(&mut start, "content")).to_vec();
        fresh.extend_from_slice(items(&take(&mut start, "summary")));
        overlay(step, start);
        match text(&delta["type"]) {
            "arguments_delta" => *arguments += text(&delta["arguments"]),
            "thought_summary" => fresh.push(take(&mut delta, "content")),
            "text" | "image" | "audio" | "video" | "document" => fresh.push(delta),
            _ => {}
        }
        if step.entry("type").or_insert_with(|| "model_output".into()) == "model_output" {
            fresh.iter().for_each(|part| progress.say(text(&part["text"])));
        }
        parts.extend(fresh);
    }

    fn body(&self, _: &Progress) -> Value {
        let whole = |(step, parts, arguments): &(Object, Vec<Value>, String)| {
            let mut step = json!(step);
            let field = if step["type"] == "thought" { "summary" } else { "content" };
            step[field] = json!(parts);
            if !arguments.is_empty() {
                step["arguments"] = parsed(arguments);
            }
            step
        };
        let mut body = json!(self.interaction);
        if !self.steps.is_empty() {
            body["steps"] = self.steps.values().map(whole).collect();
        }
        body
    }
}
