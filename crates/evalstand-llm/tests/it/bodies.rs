//! One reply in each provider's format, plain and streamed: some reasoning, the text [`TEXT`], a
//! call of `weather`, 100 tokens in (40 of them cached) and 30 out (10 of them reasoning).

use serde_json::{Value, json};

pub const TEXT: &str = "Héllo 🌍";

pub struct Format {
    pub model: &'static str,
    pub path: &'static str,
    pub plain: Value,
    pub streamed: String,
    pub cost_usd: f64,
}

pub fn formats() -> [Format; 4] {
    [chat(), responses(), anthropic(), gemini()]
}

/// A chat completion that costs $0.000006 from gpt-4o-mini.
pub fn says(text: &str) -> Value {
    json!({"model": "gpt-4o-mini", "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
           "usage": {"prompt_tokens": 20, "completion_tokens": 5}})
}

pub fn error(code: &str, message: &str) -> Value {
    json!({"error": {"message": message, "type": "error", "code": code}})
}

pub fn delta(text: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": null}], "usage": null})
}

pub fn events(events: &[Value]) -> String {
    let event = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.iter().map(event).collect()
}

pub fn chat() -> Format {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130,
        "prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens_details": {"reasoning_tokens": 10}});
    let call = |arguments| {
        json!({"index": 0, "id": "call_0", "type": "function",
        "function": {"name": "weather", "arguments": arguments}})
    };
    let message = json!({"content": TEXT, "refusal": null, "reasoning_content": "Hmm", "tool_calls": [call(r#"{"city": "Oslo"}"#)]});
    let streamed = events(&[
        json!({"choices": [], "prompt_filter_results": []}),
        json!({"choices": [{"delta": {"role": "assistant", "reasoning_content": "Hmm"}}]}),
        delta("Héllo "),
        json!({"choices": [{"index": 1, "delta": {"content": "another choice"}}]}),
        delta("🌍"),
        json!({"choices": [{"delta": {"tool_calls": [call(r#"{"city""#)]}}]}),
        json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": r#": "Oslo"}"#}}]}}]}),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": usage}),
    ]);
    Format {
        model: "gpt-4o-mini",
        path: "/v1/chat/completions",
        plain: json!({"choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": usage}),
        streamed: format!(": keep-alive\n\n{streamed}data: [DONE]\n\n"),
        cost_usd: (60.0 * 0.15 + 40.0 * 0.075 + 30.0 * 0.6) / 1e6,
    }
}

fn responses() -> Format {
    let plain = json!({"status": "completed", "error": null, "output": [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": TEXT}]},
        {"type": "function_call", "id": "fc_1", "call_id": "call_0", "name": "weather",
         "arguments": r#"{"city": "Oslo"}"#},
    ], "usage": {"input_tokens": 100, "output_tokens": 30, "input_tokens_details": {"cached_tokens": 40},
                 "output_tokens_details": {"reasoning_tokens": 10}}});
    let streamed = events(&[
        json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
        json!({"type": "response.reasoning_summary_text.delta", "delta": "Hmm"}),
        json!({"type": "response.output_text.delta", "delta": "Héllo "}),
        json!({"type": "response.output_text.delta", "delta": "🌍"}),
        json!({"type": "response.completed", "response": plain}),
    ]);
    Format { model: "openai/responses/gpt-4o-mini", path: "/v1/responses", plain, streamed, ..chat() }
}

pub fn anthropic() -> Format {
    let usage = |output: u64| {
        json!({"input_tokens": 50, "cache_read_input_tokens": 40, "output_tokens": output,
        "cache_creation_input_tokens": 10, "output_tokens_details": {"thinking_tokens": 10}})
    };
    let tool = |input| json!({"type": "tool_use", "id": "call_0", "name": "weather", "input": input});
    let start =
        |index: u8, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |index: u8, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    Format {
        model: "anthropic/claude-sonnet-4-5",
        path: "/v1/messages",
        plain: json!({"type": "message", "stop_reason": "tool_use", "usage": usage(30), "content": [
            {"type": "thinking", "thinking": "Hmm", "signature": "signed"},
            {"type": "text", "text": TEXT},
            tool(json!({"city": "Oslo"})),
        ]}),
        streamed: events(&[
            json!({"type": "message_start", "message": {"type": "message", "content": [], "usage": usage(1)}}),
            start(0, json!({"type": "thinking", "thinking": ""})),
            more(0, json!({"type": "thinking_delta", "thinking": "Hmm"})),
            more(0, json!({"type": "signature_delta", "signature": "signed"})),
            json!({"type": "ping"}),
            start(1, json!({"type": "text", "text": ""})),
            more(1, json!({"type": "text_delta", "text": "Héllo "})),
            more(1, json!({"type": "text_delta", "text": "🌍"})),
            start(2, tool(json!({}))),
            more(2, json!({"type": "input_json_delta", "partial_json": r#"{"city""#})),
            more(2, json!({"type": "input_json_delta", "partial_json": r#": "Oslo"}"#})),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"},
                   "usage": {"output_tokens": 30, "input_tokens": null}}),
            json!({"type": "message_stop"}),
        ]),
        cost_usd: (50.0 * 3.0 + 40.0 * 0.3 + 10.0 * 3.75 + 30.0 * 15.0) / 1e6,
    }
}

pub fn gemini() -> Format {
    let thought = json!({"text": "Hmm", "thought": true});
    let call =
        json!({"functionCall": {"name": "weather", "args": {"city": "Oslo"}}, "thoughtSignature": "signed"});
    let some = |parts| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
    let last = |parts| {
        json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 20,
                          "thoughtsTokenCount": 10}})
    };
    Format {
        model: "gemini/gemini-2.5-flash",
        path: "/v1beta/models/gemini-2.5-flash:streamGenerateContent",
        plain: last(json!([thought, {"text": TEXT}, call])),
        streamed: events(&[
            some(json!([thought, {"text": "Héllo "}])),
            some(json!([{"text": "🌍"}])),
            last(json!([call])),
        ]),
        cost_usd: (60.0 * 0.3 + 40.0 * 0.03 + 30.0 * 2.5) / 1e6,
    }
}
