//! Replies and streams.

use evalstand_core::value::Value;

use crate::json::{count, filled, items, take, text};
use crate::wire::{Answer, Assembler, Progress, Tokens, ToolCall, bill};

pub(super) fn read(body: &Value) -> Option<Answer> {
    let mut answer = Answer { tokens: tokens(&body["usage"]), ..Answer::default() };
    for item in body["output"].as_array()? {
        match text(&item["type"]) {
            "message" => {
                for part in items(&item["content"]) {
                    answer.text.push_str(text(&part["text"]));
                    answer.has_content = true;
                    answer.refusal = filled(&part["refusal"]).map(Into::into).or(answer.refusal);
                }
            }
            "function_call" | "custom_tool_call" => {
                let arguments = item.get("arguments").unwrap_or(&item["input"]);
                answer.tool_calls.push(ToolCall::new(&item["call_id"], &item["name"], arguments));
            }
            "reasoning" => {
                let parts =
                    if items(&item["content"]).is_empty() { &item["summary"] } else { &item["content"] };
                items(parts).iter().for_each(|part| answer.think(text(&part["text"])));
            }
            _ => answer.has_content = true,
        }
    }
    let output = items(&body["output"]);
    if output.iter().any(|item| item["type"] == "reasoning" || item["phase"].is_string()) {
        answer.carry(super::CARRIED, output.to_vec());
    }
    answer.cost_usd = bill(&body["usage"]);
    let reason = match (text(&body["status"]), text(&body["incomplete_details"]["reason"])) {
        ("incomplete", "content_filter") => "content_filter",
        ("incomplete", _) => "length",
        ("queued" | "in_progress" | "failed" | "cancelled", _) => return None,
        _ if answer.tool_calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    answer.stop_for(Some(reason));
    Some(answer)
}

fn tokens(usage: &Value) -> Tokens {
    Tokens {
        input: count(&usage["input_tokens"]),
        output: count(&usage["output_tokens"]),
        cache_read: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]),
        ..Tokens::default()
    }
}

/// The last event holds the whole response, though some servers leave its output out.
#[derive(Default)]
pub(super) struct Stream {
    response: Value,
    output: Vec<Value>,
}

impl Assembler for Stream {
    fn add(&mut self, mut event: Value, progress: &mut Progress) {
        match text(&event["type"]) {
            "response.output_text.delta" => progress.say(text(&event["delta"])),
            "response.output_item.done" => self.output.push(take(&mut event, "item")),
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.response = take(&mut event, "response");
                progress.closed = true;
            }
            kind => progress.began |= kind.ends_with(".delta"),
        }
    }

    fn body(&self, progress: &Progress) -> Value {
        let mut body = self.response.clone();
        if body.is_object() && items(&body["output"]).is_empty() {
            body["output"] = if self.output.is_empty() {
                serde_json::json!([{"type": "message", "content": [{"type": "output_text", "text": progress.text}]}])
            } else {
                self.output.clone().into()
            };
        }
        body
    }
}
