//! What is sent: translation for each provider, and parameters that a model does not take.

use evalstand_llm::{ErrorKind, Request};
use serde_json::{Value, json};

use crate::bodies::{anthropic, chat, error, formats, gemini, says};
use crate::mock::{Mock, assert_says, call, hello, ok, status, stream};

const IMAGE: &str = "data:image/png;base64,AAAA";

fn schema() -> Value {
    json!({"type": "object", "properties": {"score": {"type": "integer", "minimum": 1, "maximum": 3}}})
}

async fn sent_for_a_full_conversation(format: usize) -> Value {
    let format = &formats()[format];
    let tool_call =
        |id| json!({"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}});
    let request = Request::new(format.model)
        .system("Be brief")
        .user_with_image("What?", IMAGE)
        .message(
            json!({"role": "assistant", "content": null, "tool_calls": [tool_call("a"), tool_call("b")]}),
        )
        .tool_result("a", "sun")
        .tool_result("b", r#"{"c":3}"#)
        .tool("look", "Looks", json!({"type": "object"}))
        .param("tool_choice", json!({"type": "function", "function": {"name": "look"}}))
        .json_schema("verdict", schema())
        .max_tokens(9)
        .temperature(0.5)
        .param("novel", true);
    let mock = Mock::new([ok(&format.plain)]);
    call(&mock.client(), &request).await.unwrap();
    let body = mock.seen().remove(0).body;
    if format.model == chat().model {
        let mut expected = json!(request.params);
        (expected["model"], expected["messages"]) = (json!(format.model), json!(request.messages));
        assert_eq!(body, expected);
    }
    body
}

#[tokio::test]
async fn chat_goes_out_as_written() {
    assert_eq!(sent_for_a_full_conversation(0).await["novel"], true);
}

#[tokio::test]
async fn responses_are_translated() {
    let called = |id| json!({"type": "function_call", "call_id": id, "name": "look", "arguments": "{}"});
    let expected = json!({
        "model": "gpt-4o-mini", "max_output_tokens": 9, "temperature": 0.5, "novel": true,
        "input": [
            {"role": "system", "content": "Be brief"},
            {"role": "user", "content": [{"type": "input_text", "text": "What?"},
                                         {"type": "input_image", "image_url": IMAGE, "detail": "auto"}]},
            called("a"), called("b"),
            {"type": "function_call_output", "call_id": "a", "output": "sun"},
            {"type": "function_call_output", "call_id": "b", "output": r#"{"c":3}"#},
        ],
        "tools": [{"type": "function", "name": "look", "description": "Looks", "parameters": {"type": "object"},
                   "strict": false}],
        "tool_choice": {"type": "function", "name": "look"},
        "text": {"format": {"type": "json_schema", "name": "verdict", "schema": schema(), "strict": true}},
    });
    assert_eq!(sent_for_a_full_conversation(1).await, expected);
}

#[tokio::test]
async fn anthropic_is_translated_with_a_scale_as_an_enum() {
    let called = |id| json!({"type": "tool_use", "id": id, "name": "look", "input": {}});
    let expected = json!({
        "model": "claude-sonnet-4-5", "max_tokens": 9, "temperature": 0.5, "novel": true, "system": "Be brief",
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "What?"},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}]},
            {"role": "assistant", "content": [called("a"), called("b")]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "sun"},
                                         {"type": "tool_result", "tool_use_id": "b", "content": r#"{"c":3}"#}]},
        ],
        "tools": [{"name": "look", "description": "Looks", "input_schema": {"type": "object"}}],
        "tool_choice": {"type": "tool", "name": "look"},
        "output_config": {"format": {"type": "json_schema", "schema": {"type": "object",
            "additionalProperties": false, "properties": {"score": {"type": "integer", "enum": [1, 2, 3]}}}}},
    });
    assert_eq!(sent_for_a_full_conversation(2).await, expected);
}

#[tokio::test]
async fn gemini_is_translated() {
    let called = json!({"functionCall": {"name": "look", "args": {}}});
    let result = |response| json!({"functionResponse": {"name": "look", "response": response}});
    let expected = json!({
        "novel": true,
        "systemInstruction": {"parts": [{"text": "Be brief"}]},
        "contents": [
            {"role": "user", "parts": [{"text": "What?"}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]},
            {"role": "model", "parts": [called, called]},
            {"role": "user", "parts": [result(json!({"output": "sun"})), result(json!({"c": 3}))]},
        ],
        "generationConfig": {"temperature": 0.5, "maxOutputTokens": 9, "responseMimeType": "application/json",
                             "responseJsonSchema": schema()},
        "tools": [{"functionDeclarations": [{"name": "look", "description": "Looks",
                                             "parametersJsonSchema": {"type": "object"}}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["look"]}},
    });
    assert_eq!(sent_for_a_full_conversation(3).await, expected);
}

#[tokio::test]
async fn signed_reasoning_goes_back_with_the_next_turn() {
    let table = [
        (anthropic(), "/messages/1/content/0/signature"),
        (gemini(), "/contents/1/parts/1/thoughtSignature"),
    ];
    for (format, place) in table {
        let mock = Mock::new([ok(&format.plain)]);
        let reply = call(&mock.client(), &hello(format.model)).await.unwrap();
        let next = hello(format.model).message(reply.message()).tool_result(&reply.tool_calls[0].id, "sun");
        call(&mock.client(), &next).await.unwrap();
        assert_eq!(mock.seen()[1].body.pointer(place), Some(&json!("signed")));
    }
}

#[tokio::test]
async fn known_reasoning_models_get_the_parameters_that_they_take() {
    let table = [
        ("o3-mini", true, false),
        ("gpt-5-mini", true, false),
        ("gpt-5.2", true, true),
        ("gpt-4o", false, true),
    ];
    for (model, renamed, samples) in table {
        let mock = Mock::new([ok(says("Hi"))]);
        let reply = call(&mock.client(), &hello(model).max_tokens(9).temperature(0.0)).await.unwrap();
        let has = |name| mock.seen()[0].body.get(name).is_some();
        assert_eq!(
            [has("max_completion_tokens"), has("max_tokens"), has("temperature")],
            [renamed, !renamed, samples]
        );
        assert_eq!(reply.dropped_params.is_empty(), samples);
    }
}

#[tokio::test]
async fn what_a_model_rejects_is_learnt_once() {
    let mock = Mock::new([
        status(
            400,
            error("unsupported_parameter", "'max_tokens' is not supported. Use 'max_completion_tokens'."),
        ),
        status(400, error("unsupported_value", "'temperature' does not support 0 with this model.")),
        ok(says("Hi")),
    ]);
    let (client, request) = (mock.client(), hello("azure/mine").max_tokens(9).temperature(0.0));
    for _ in 0..2 {
        assert_eq!(call(&client, &request).await.unwrap().dropped_params, ["temperature"]);
    }
    assert_eq!(mock.count(), 4);
    assert_eq!(
        mock.seen()[3].body,
        json!({"model": "mine", "messages": request.messages, "max_completion_tokens": 9})
    );
}

#[tokio::test]
async fn only_an_optional_parameter_is_given_up_for_a_vague_or_ordinary_complaint() {
    for complaint in ["json_schema is unavailable", "bad request", "temperature must be at most 2"] {
        let mock = Mock::new([status(400, error("bad", complaint))]);
        let request = hello("gpt-4o").json_schema("verdict", schema()).temperature(3.0);
        assert_eq!(call(&mock.client(), &request).await.unwrap_err().kind(), ErrorKind::Rejected);
        assert_eq!(mock.count(), 1);

        let mock = Mock::new([status(400, error("bad", complaint)), ok(says("Hi"))]);
        let reply = call(&mock.client(), &request.optional("temperature").optional("response_format")).await;
        let expected = if complaint.starts_with("temperature") { "temperature" } else { "response_format" };
        assert_eq!(reply.unwrap().dropped_params, [expected]);
    }
}

#[tokio::test]
async fn a_stream_asks_for_usage_unless_the_server_objects() {
    let mock =
        Mock::new([status(422, json!({"detail": [{"loc": ["stream_options"]}]})), ok(chat().streamed)]);
    stream(&mock.client(), &hello("mistral/mistral-small")).await.1.unwrap();
    let options: Vec<Value> = mock.seen().iter().map(|seen| seen.body["stream_options"].clone()).collect();
    assert_eq!(options, [json!({"include_usage": true}), Value::Null]);
}

#[tokio::test]
async fn keywords_set_the_transport_and_the_rest_pass_through() {
    let mock = Mock::new([ok(says("Hi"))]);
    let keywords = |keywords: Value| hello("gpt-4o").with_keywords(keywords.as_object().unwrap().clone());
    let request =
        keywords(json!({"api_base": format!("{}/x", mock.url), "api_key": "mine", "timeout": 5, "seed": 1,
        "stop": null, "extra_headers": {"x-team": "a"}, "extra_body": {"top_k": 2}}))
        .unwrap();
    call(&mock.client(), &request).await.unwrap();
    let seen = mock.seen().remove(0);
    assert_eq!(seen.body, json!({"model": "gpt-4o", "messages": request.messages, "seed": 1, "top_k": 2}));
    assert_eq!((seen.header("authorization"), seen.header("x-team")), (Some("Bearer mine"), Some("a")));
    assert_says(keywords(json!({"timeout": -1})).unwrap_err(), &["`timeout`", "positive"]);
}

#[tokio::test]
async fn images_are_sent_whole_and_traced_short() {
    let (mock, image) = (Mock::new([ok(says("Hi"))]), format!("{IMAGE}{}", "A".repeat(50_000)));
    let reply = call(&mock.client(), &Request::new("gpt-4o").user_with_image("What?", &image)).await.unwrap();
    assert!(mock.seen()[0].body.to_string().contains(&image));
    assert!(reply.trace().input.to_string().len() < 300);
}

#[tokio::test]
async fn bedrock_is_translated() {
    let mock = Mock::new([status(400, "")]);
    let tool_call = json!({"id": "a", "function": {"name": "look", "arguments": "{}"}});
    let request = Request::new("bedrock/arn:aws/mine")
        .system("Be brief")
        .user_with_image("What?", IMAGE)
        .message(json!({"role": "assistant", "tool_calls": [tool_call]}))
        .tool_result("a", "sun")
        .tool("look", "Looks", json!({"type": "object"}))
        .param("tool_choice", "required")
        .json_schema("verdict", json!({"type": "string"}))
        .max_tokens(9)
        .param("top_k", 2)
        .param("guardrailConfig", json!({"trace": "enabled"}));
    call(&mock.client(), &request).await.unwrap_err();
    let expected = json!({
        "system": [{"text": "Be brief"}],
        "messages": [
            {"role": "user", "content": [{"text": "What?"}, {"image": {"format": "png", "source": {"bytes": "AAAA"}}}]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "look", "input": {}}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "sun"}]}}]},
        ],
        "inferenceConfig": {"maxTokens": 9},
        "toolConfig": {"toolChoice": {"any": {}},
            "tools": [{"toolSpec": {"name": "look", "description": "Looks", "inputSchema": {"json": {"type": "object"}}}}]},
        "outputConfig": {"textFormat": {"type": "json_schema",
            "structure": {"jsonSchema": {"name": "verdict", "schema": r#"{"type":"string"}"#}}}},
        "additionalModelRequestFields": {"top_k": 2},
        "guardrailConfig": {"trace": "enabled"},
    });
    let seen = mock.seen().remove(0);
    assert_eq!((seen.target.as_str(), seen.body), ("/model/arn%3Aaws%2Fmine/converse", expected));
}
