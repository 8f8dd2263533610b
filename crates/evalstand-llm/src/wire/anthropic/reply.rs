//! Replies and streams.

use std::collections::BTreeMap;

use evalstand_core::value::{Object, Value};

use crate::json::{append, count, filled, items, overlay, parsed, take, text};
use crate::wire::{Answer, Assembler, Progress, Tokens, ToolCall};

pub(super) fn read(body: &Value) -> Option<Answer> {
    let mut answer = Answer { tokens: tokens(&body["usage"]), ..Answer::default() };
    let mut thinking = Vec::new();
    for block in body["content"].as_array()? {
        match text(&block["type"]) {
            "text" => {
                answer.text.push_str(text(&block["text"]));
                answer.has_content = true;
            }
            "tool_use" => {
                answer.tool_calls.push(ToolCall::new(&block["id"], &block["name"], &block["input"]))
            }
            "thinking" | "redacted_thinking" => {
                answer.think(text(&block["thinking"]));
                thinking.push(block.clone());
            }
            _ => answer.has_content = true,
        }
    }
    answer.carry("thinking_blocks", thinking);
    if body["stop_reason"] == "refusal" {
        answer.refusal = filled(&body["stop_details"]["explanation"]).map(Into::into);
    }
    answer.stop_for(filled(&body["stop_reason"]));
    add_iterations(&mut answer, items(&body["usage"]["iterations"]));
    Some(answer)
}

/// A compaction or an advisor's turn is billed, but is no part of the counts at the top.
fn add_iterations(answer: &mut Answer, iterations: &[Value]) {
    let model = |iteration: &Value| filled(&iteration["model"]).map(Into::into);
    let fallback = iterations.iter().find(|iteration| iteration["type"] == "fallback_message");
    answer.billed.extend((!iterations.is_empty()).then(|| (fallback.and_then(model), answer.tokens)));
    let is_apart = |iteration: &&Value| matches!(text(&iteration["type"]), "compaction" | "advisor_message");
    for iteration in iterations.iter().filter(is_apart) {
        let (more, all) = (tokens(iteration), &mut answer.tokens);
        answer.billed.push((model(iteration), more));
        for (all, more) in [
            (&mut all.input, more.input),
            (&mut all.output, more.output),
            (&mut all.cache_read, more.cache_read),
        ] {
            *all = all.map(|all| all + more.unwrap_or(0));
        }
    }
}

fn tokens(usage: &Value) -> Tokens {
    let cache_read = count(&usage["cache_read_input_tokens"]);
    let cache_write = count(&usage["cache_creation_input_tokens"]);
    Tokens {
        input: count(&usage["input_tokens"])
            .map(|fresh| fresh + cache_read.unwrap_or(0) + cache_write.unwrap_or(0)),
        output: count(&usage["output_tokens"]),
        cache_read,
        cache_write,
        cache_write_1h: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]),
        reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
        web_searches: count(&usage["server_tool_use"]["web_search_requests"]),
        ..Tokens::default()
    }
}

#[derive(Default)]
pub(super) struct Stream {
    message: Object,
    usage: Object,
    /// Each block, and the JSON of its tool input so far.
    blocks: BTreeMap<u64, (Object, String)>,
}

impl Assembler for Stream {
    fn add(&mut self, mut event: Value, progress: &mut Progress) {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => {
                let mut message = take(&mut event, "message");
                overlay(&mut self.usage, take(&mut message, "usage"));
                overlay(&mut self.message, message);
            }
            "content_block_start" => {
                progress.say(text(&event["content_block"]["text"]));
                overlay(&mut self.blocks.entry(index).or_default().0, take(&mut event, "content_block"));
            }
            "content_block_delta" => {
                let (delta, (block, input)) = (&event["delta"], self.blocks.entry(index).or_default());
                progress.began = true;
                progress.say(text(&delta["text"]));
                input.push_str(text(&delta["partial_json"]));
                for field in ["text", "thinking", "signature"] {
                    if let Some(more) = delta[field].as_str() {
                        block.entry("type").or_insert_with(|| field.into());
                        append(block, field, more);
                    }
                }
            }
            "message_delta" => {
                // The counts are running totals, not increments.
                overlay(&mut self.usage, take(&mut event, "usage"));
                overlay(&mut self.message, take(&mut event, "delta"));
            }
            "message_stop" => progress.closed = true,
            _ => {}
        }
    }

    fn body(&self, _: &Progress) -> Value {
        let whole = |(block, input): &(Object, String)| {
            let mut block = block.clone();
            if !input.is_empty() {
                block.insert("input".into(), parsed(input));
            }
            Value::from(block)
        };
        let mut body = self.message.clone();
        body.insert("content".into(), self.blocks.values().map(whole).collect());
        body.insert("usage".into(), self.usage.clone().into());
        body.into()
    }
}
