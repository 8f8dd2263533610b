//! Converse's replies and streams.

use std::collections::BTreeMap;

use evalstand_core::value::{Object, Value};
use serde_json::json;

use crate::json::{append, count, filled, items, overlay, parsed, take, text};
use crate::wire::{Answer, Assembler, Progress, Tokens, ToolCall};

pub(super) fn read(body: &Value) -> Option<Answer> {
    let mut answer = Answer { tokens: tokens(&body["usage"]), ..Answer::default() };
    let mut thinking = Vec::new();
    for block in body["output"]["message"]["content"].as_array()? {
        let (reasoning, tool) = (&block["reasoningContent"], &block["toolUse"]);
        if reasoning.is_object() {
            answer.think(text(&reasoning["reasoningText"]["text"]));
            thinking.push(block.clone());
        } else if tool.is_object() && tool["type"] != "server_tool_use" {
            answer.tool_calls.push(ToolCall::new(&tool["toolUseId"], &tool["name"], &tool["input"]));
        } else {
            let cited = items(&block["citationsContent"]["content"]);
            answer.text.extend([block].into_iter().chain(cited).map(|part| text(&part["text"])));
            answer.has_content = true;
        }
    }
    answer.carry("thinking_blocks", thinking);
    answer.stop_for(filled(&body["stopReason"]));
    Some(answer)
}

fn tokens(usage: &Value) -> Tokens {
    // Nova's own format has the longer names.
    let cached = |name: &str| count(&usage[format!("{name}s")]).or(count(&usage[format!("{name}Count")]));
    let (cache_read, cache_write) = (cached("cacheReadInputToken"), cached("cacheWriteInputToken"));
    let for_an_hour = items(&usage["cacheDetails"]).iter().find(|detail| detail["ttl"] == "1h");
    Tokens {
        input: count(&usage["inputTokens"])
            .map(|fresh| fresh + cache_read.unwrap_or(0) + cache_write.unwrap_or(0)),
        output: count(&usage["outputTokens"]),
        cache_read,
        cache_write,
        cache_write_1h: for_an_hour.and_then(|detail| count(&detail["inputTokens"])),
        ..Tokens::default()
    }
}

#[derive(Default)]
pub(super) struct Stream {
    envelope: Object,
    blocks: BTreeMap<u64, Block>,
}

/// Of these, one is filled.
#[derive(Default)]
struct Block {
    tool: Object,
    reasoning: Object,
    other: Object,
}

impl Assembler for Stream {
    fn add(&mut self, event: Value, progress: &mut Progress) {
        let Value::Object(event) = event else { return };
        for (kind, mut event) in event {
            progress.steps += 1;
            match kind.as_str() {
                "contentBlockStart" | "contentBlockDelta" => {
                    let block =
                        self.blocks.entry(event["contentBlockIndex"].as_u64().unwrap_or(0)).or_default();
                    block.add(take(&mut event, "start"), &event["delta"], progress);
                }
                "messageStop" | "metadata" => {
                    progress.closed = progress.stopped && kind == "metadata";
                    progress.stopped |= kind == "messageStop";
                    overlay(&mut self.envelope, event);
                }
                _ => {}
            }
        }
    }

    fn body(&self, _: &Progress) -> Value {
        let mut body = json!(self.envelope);
        let content: Value = self.blocks.values().map(Block::whole).collect();
        body["output"] = json!({"message": {"role": "assistant", "content": content}});
        body
    }
}

impl Block {
    fn add(&mut self, mut start: Value, delta: &Value, progress: &mut Progress) {
        overlay(&mut self.tool, take(&mut start, "toolUse"));
        overlay(&mut self.other, start);
        progress.began |= delta.is_object();
        progress.say(text(&delta["text"]));
        if let Some(more) = delta["text"].as_str() {
            append(&mut self.other, "text", more);
        }
        if let Some(more) = delta["toolUse"]["input"].as_str() {
            append(&mut self.tool, "input", more);
        }
        let parts = items(&delta["toolResult"]);
        if let Some(Value::Object(result)) = self.other.get_mut("toolResult")
            && let Value::Array(content) = result.entry("content").or_insert(json!([]))
        {
            content.extend_from_slice(parts);
        }
        for (field, more) in delta["reasoningContent"].as_object().into_iter().flatten() {
            append(&mut self.reasoning, field, text(more));
        }
    }

    fn whole(&self) -> Value {
        if !self.tool.is_empty() {
            let mut tool = json!(self.tool);
            tool["input"] = filled(&tool["input"]).map_or(json!({}), parsed);
            json!({"toolUse": tool})
        } else if self.reasoning.contains_key("redactedContent") {
            json!({"reasoningContent": self.reasoning})
        } else if !self.reasoning.is_empty() {
            json!({"reasoningContent": {"reasoningText": self.reasoning}})
        } else {
            json!(self.other)
        }
    }
}
