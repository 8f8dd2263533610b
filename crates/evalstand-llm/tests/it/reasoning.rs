//! What a model thought: reading it, asking for it, and giving it back.

use serde_json::{Value, json};

use crate::bodies::{delta, events, formats, says};
use crate::mock::{Mock, call, hello, ok, status, stream};

#[tokio::test]
async fn every_format_gives_its_reasoning() {
    for format in formats() {
        let (_, reply) = stream(&Mock::new([ok(format.streamed)]).client(), &hello(format.model)).await;
        assert_eq!(reply.unwrap().reasoning.as_deref(), Some("Hmm"), "{}", format.model);
    }
}

#[tokio::test]
async fn a_leading_think_block_is_reasoning_however_the_stream_is_cut_up() {
    let table = [
        ("\n<think>\nHé </think>\n\nParis </think>", Some("Hé"), "Paris </think>", false),
        ("<think></think>Paris", None, "Paris", false),
        ("<think>Lyon, or</thi", Some("Lyon, or</thi"), "", true),
        ("Use <think>so</think>", None, "Use <think>so</think>", false),
        (" <thin", None, " <thin", false),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for (whole, reasoning, text, cut_off) in table {
        for _ in 0..10 {
            let deltas: Vec<Value> = whole.split_inclusive(|_| rng.u8(..3) == 0).map(delta).collect();
            let mock = Mock::new([ok(events(&deltas) + "data: [DONE]\n\n"), ok(says(whole))]);
            for _ in 0..2 {
                let (pieces, reply) = stream(&mock.client(), &hello("ollama/qwen3")).await;
                let reply = reply.unwrap();
                assert_eq!(
                    (reply.reasoning.as_deref(), &*reply.text, reply.cut_off),
                    (reasoning, text, cut_off)
                );
                assert_eq!(pieces, text);
            }
        }
    }
}

#[tokio::test]
async fn each_provider_gets_back_what_it_needs_of_its_reply() {
    let chunk = |delta| json!({"choices": [{"delta": delta, "finish_reason": "stop"}]});
    let detail = |part: Value| chunk(json!({"content": "", "reasoning_details": [part]}));
    let details = events(&[
        detail(json!({"type": "reasoning.text", "index": 0, "text": "H"})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "m", "signature": "s"})),
    ]);
    let output = json!([{"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", "id": "m", "phase": "commentary", "content": [{"type": "output_text", "text": "So"}]}]);
    let gemini =
        json!({"candidates": [{"content": {"parts": [{"functionCall": {"id": "a", "name": "look"}}]}}]});
    let thought = json!({"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "s"}}});
    let converse = json!({"output": {"message": {"content": [thought, {"text": "So"}]}}});
    let table = [
        (
            "deepseek-reasoner",
            events(&[chunk(json!({"reasoning_content": "Hm"}))]),
            "/messages/1/reasoning_content",
            json!("Hm"),
        ),
        (
            "openrouter/a/b",
            details,
            "/messages/1/reasoning_details",
            json!([{"type": "reasoning.text", "index": 0, "text": "Hm", "signature": "s"}]),
        ),
        ("gpt-5-pro", json!({"output": output}).to_string(), "/input/1", output[0].clone()),
        ("gpt-5-pro", json!({"output": output}).to_string(), "/input/2", output[1].clone()),
        ("gemini-3", gemini.to_string(), "/contents/1/parts/0/functionCall/id", json!("a")),
        ("gemini-3", gemini.to_string(), "/contents/2/parts/0/functionResponse/id", json!("a")),
        ("bedrock/any", converse.to_string(), "/messages/1/content/0", thought),
    ];
    for (model, body, place, expected) in table {
        let mock = Mock::new([ok(body)]);
        let mut message = call(&mock.client(), &hello(model)).await.unwrap().message();
        call(&mock.client(), &hello(model).message(message.clone()).tool_result("a", "sun")).await.unwrap();
        assert_eq!(mock.seen()[1].body.pointer(place), Some(&expected), "{model}");

        message["content"] = "Edited".into();
        call(&mock.client(), &hello(model).message(message)).await.unwrap();
        assert!(mock.seen()[2].body.to_string().contains("Edited"), "{model}");
    }
}

#[tokio::test]
async fn an_effort_is_sent_as_each_model_takes_it() {
    let table = [
        ("gemini-2.5-flash", "none", "/generationConfig/thinkingConfig/thinkingBudget", json!(0)),
        ("gemini-3-flash", "none", "/generationConfig/thinkingConfig/thinkingLevel", json!("minimal")),
        ("gemini-3-pro", "xhigh", "/generationConfig/thinkingConfig/thinkingLevel", json!("high")),
        ("claude-haiku-4-5", "low", "/thinking/budget_tokens", json!(1024)),
        ("claude-opus-5", "low", "/output_config/effort", json!("low")),
        (
            "bedrock/us.anthropic.claude-haiku-4-5",
            "medium",
            "/additionalModelRequestFields/thinking/budget_tokens",
            json!(8192),
        ),
    ];
    for (model, effort, place, expected) in table {
        let mock = Mock::new([status(400, "")]);
        let request = hello(model)
            .param("reasoning_effort", effort)
            .param("user", "u")
            .param("parallel_tool_calls", true);
        call(&mock.client(), &request).await.unwrap_err();
        let body = mock.seen().remove(0).body;
        assert_eq!(body.pointer(place), Some(&expected), "{body}");
        assert!(
            ["reasoning_effort", "user", "parallel_tool_calls"]
                .iter()
                .all(|name| !body.to_string().contains(&format!("\"{name}\":"))),
            "{body}"
        );
    }
}

#[tokio::test]
async fn openais_models_go_to_responses_when_chat_would_refuse_them() {
    let tools = |model| hello(model).tool("look", "Looks", json!({"type": "object"}));
    let table = [
        (tools("gpt-6-luna"), true),
        (tools("gpt-5.6"), true),
        (tools("gpt-5.4").param("reasoning_effort", "low"), true),
        (hello("o3-pro"), true),
        (hello("gpt-5.3-codex"), true),
        (hello("gpt-6-luna"), false),
        (tools("gpt-5.5"), false),
        (tools("gpt-6-luna").param("reasoning_effort", "none"), false),
        (tools("openai/chat/gpt-6-luna"), false),
        (tools("openrouter/gpt-6-luna"), false),
        (hello("openai/gemini-2.5-pro"), false),
    ];
    for (request, responses) in table {
        let mock = Mock::new([status(400, "")]);
        call(&mock.client(), &request).await.unwrap_err();
        assert_eq!(mock.seen()[0].target == "/responses", responses, "{request:?}");
    }
}
