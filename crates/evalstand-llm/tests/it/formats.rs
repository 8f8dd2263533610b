//! Reading each provider's replies.

use evalstand_llm::{ErrorKind, Purpose, Request};
use serde_json::json;

use crate::bodies::{TEXT, chat, formats, says};
use crate::mock::{End, Mock, assert_near, call, hello, ok, stream};

#[tokio::test]
async fn every_format_reads_the_same_plain_and_streamed() {
    for format in formats() {
        let mock = Mock::new([ok(&format.plain), ok(&format.streamed)]);
        let (client, request) = (mock.client(), hello(format.model));
        let plain = call(&client, &request).await.unwrap();
        let (pieces, streamed) = stream(&client, &request).await;
        let streamed = streamed.unwrap();
        assert_eq!(pieces, TEXT);
        assert_eq!((plain.first_token_ms.is_some(), streamed.first_token_ms.is_some()), (false, true));
        assert_eq!(plain.message(), streamed.message());
        for reply in [plain, streamed] {
            let trace = reply.trace();
            let tokens =
                [reply.input_tokens, reply.cached_input_tokens, reply.output_tokens, reply.reasoning_tokens];
            assert_eq!(tokens, [100, 40, 30, 10].map(Some), "{}", format.model);
            assert_near(trace.call.cost_usd, format.cost_usd);
            assert_eq!(
                trace.call.tool_calls,
                [json!({"id": "call_0", "name": "weather", "arguments": {"city": "Oslo"}})]
            );
            assert_eq!((trace.input, trace.output), (json!(request.messages), json!(TEXT)));
            assert_eq!(trace.call.finish_reason.as_deref(), Some("tool_calls"));
            assert_eq!(trace.call.model.as_deref(), Some(format.model));
            assert_eq!((reply.refusal, reply.cut_off, reply.cached), (None, false, false));
        }
    }
}

#[tokio::test]
async fn refusals_and_cut_off_replies_are_marked() {
    let chat =
        |message, reason| ("gpt-4o", json!({"choices": [{"message": message, "finish_reason": reason}]}));
    let incomplete = |reason| {
        (
            "openai/responses/gpt-4o",
            json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []}),
        )
    };
    let claude = |reason| ("claude-haiku-4-5", json!({"content": [], "stop_reason": reason}));
    let gemini = |reason| ("gemini-2.5-pro", json!({"candidates": [{"finishReason": reason}]}));
    let refusing =
        json!({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]});
    let mut table = vec![
        (chat(json!({"content": "Once"}), "length"), None),
        (incomplete("max_output_tokens"), None),
        (claude("max_tokens"), None),
        (claude("model_context_window_exceeded"), None),
        (gemini("MAX_TOKENS"), None),
        (chat(json!({"content": null, "refusal": "No."}), "stop"), Some("No.")),
        (chat(json!({"content": null}), "content_filter"), Some("content_filter")),
        (incomplete("content_filter"), Some("content_filter")),
        (("openai/responses/gpt-4o", refusing), Some("No.")),
        (claude("refusal"), Some("refusal")),
        (("gemini-2.5-pro", json!({"promptFeedback": {"blockReason": "OTHER"}})), Some("OTHER")),
    ];
    table.extend(
        ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"]
            .map(|why| (gemini(why), Some(why))),
    );
    for ((model, body), refusal) in table {
        let reply = call(&Mock::new([ok(&body)]).client(), &hello(model)).await.unwrap();
        assert_eq!((reply.refusal.as_deref(), reply.cut_off), (refusal, refusal.is_none()), "{body}");
        assert_eq!((reply.input_tokens, reply.output_tokens, reply.cost_usd), (None, None, None));
    }
}

#[tokio::test]
async fn reasoning_that_a_server_counts_apart_is_added_once() {
    let mut body = says("Hi");
    body["usage"] = json!({"prompt_tokens": 0, "completion_tokens": 5, "total_tokens": 12,
                           "completion_tokens_details": {"reasoning_tokens": 7}});
    let reply = call(&Mock::new([ok(body)]).client(), &hello("xai/grok-4")).await.unwrap();
    assert_eq!((reply.input_tokens, reply.output_tokens), (Some(0), Some(12)));
}

#[tokio::test]
async fn a_server_that_ignores_stream_or_lingers_after_the_last_event_still_streams() {
    for response in [ok(says(TEXT)), ok(chat().streamed).end(End::Hang), ok(chat().streamed).end(End::Cut)] {
        let (pieces, reply) = stream(&Mock::new([response]).client(), &hello("gpt-4o")).await;
        assert_eq!((pieces.as_str(), reply.unwrap().text.as_str()), (TEXT, TEXT));
    }
}

#[tokio::test]
async fn embeddings_come_in_the_order_of_their_texts() {
    let openai = json!({"data": [{"index": 1, "embedding": [3, 4]}, {"index": 0, "embedding": [0.1, 2]}],
                        "usage": {"prompt_tokens": 50}});
    let gemini = json!({"embeddings": [{"values": [0.1, 2]}, {"values": [3, 4]}]});
    let mock = Mock::new([ok(&openai), ok(gemini), ok(&openai)]);
    let (client, purpose) = (mock.client(), Purpose::default());
    let request = |model| Request::new(model).param("dimensions", 2);

    let first = client.embed(&request("text-embedding-3-small"), &["a", "b"], &purpose).await.unwrap();
    let second = client.embed(&request("gemini/gemini-embedding-001"), &["a", "b"], &purpose).await.unwrap();
    assert_eq!(first.vectors, [[0.1, 2.0], [3.0, 4.0]]);
    assert_eq!(first.vectors, second.vectors);
    assert_near(first.reply.cost_usd, 1e-6);
    assert_eq!((second.reply.cost_usd, second.reply.trace().name.as_str()), (None, "llm.embed"));
    let seen = mock.seen();
    assert_eq!(
        seen[0].body,
        json!({"model": "text-embedding-3-small", "input": ["a", "b"], "dimensions": 2})
    );
    assert_eq!(seen[1].target, "/v1beta/models/gemini-embedding-001:batchEmbedContents");
    let expected = json!({"model": "models/gemini-embedding-001", "content": {"parts": [{"text": "b"}]}, "outputDimensionality": 2});
    assert_eq!(seen[1].body["requests"][1], expected);

    let too_few = client.embed(&request("text-embedding-3-small"), &["a", "b", "c"], &purpose).await;
    assert_eq!(too_few.unwrap_err().kind(), ErrorKind::Unreadable);
}

#[test]
fn a_client_outlives_the_runtime_of_its_first_caller_and_its_futures_can_be_spawned() {
    let mock = Mock::new([ok(says("Hi"))]);
    let client = mock.client();
    let bare = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(bare.block_on(call(&client, &hello("gpt-4o"))).unwrap().text, "Hi");
    let runtime = evalstand_llm::runtime();
    let spawned = runtime.spawn(async move { stream(&client, &hello("gpt-4o")).await.0 });
    assert_eq!(runtime.block_on(spawned).unwrap(), "Hi");
    assert_eq!(mock.count(), 2);
}

#[tokio::test]
async fn fields_that_a_server_repeats_or_leaves_empty_are_read_once() {
    let none = json!({"name": "", "arguments": "", "input": ""});
    let tool = json!({"id": "a", "custom": none, "function": {"name": "look", "arguments": "{}"}});
    let message = json!({"content": "Okay", "function_call": none, "tool_calls": [tool]});
    let usage = json!({"prompt_tokens": 3, "completion_tokens": 4});
    let plain = json!({"choices": [{"message": message}], "usage": usage});
    let event = json!({"choices": [{"delta": message, "text": "Okay", "finish_reason": "stop"}], "x_groq": {"usage": usage}});
    for body in [plain.to_string(), crate::bodies::events(&[event])] {
        let reply = stream(&Mock::new([ok(body)]).client(), &hello("groq/any")).await.1.unwrap();
        assert_eq!(
            (reply.text.as_str(), reply.input_tokens, reply.output_tokens),
            ("Okay", Some(3), Some(4))
        );
        assert_eq!(json!(reply.tool_calls), json!([{"id": "a", "name": "look", "arguments": {}}]));
    }
}

#[tokio::test]
async fn rare_finish_reasons_are_a_failure_a_cut_or_a_call() {
    let gemini = |reason, part| {
        ("gemini-3", json!({"candidates": [{"finishReason": reason, "content": {"parts": [part]}}]}))
    };
    let claude =
        json!({"content": [{"type": "text", "text": "{"}], "stop_reason": "schema_enforcement_failed"});
    let converse = |reason| {
        ("bedrock/any", json!({"output": {"message": {"content": [{"text": "So"}]}}, "stopReason": reason}))
    };
    let table = [
        (("claude-opus-5", claude), None),
        (converse("malformed_tool_use"), None),
        (converse("guardrail_intervened"), Some("content_filter")),
        (gemini("CONTINUATION", json!({"text": "Once"})), Some("length")),
        (gemini("UNEXPECTED_TOOL_CALL", json!({"functionCall": {"name": "look"}})), Some("tool_calls")),
        (gemini("UNEXPECTED_TOOL_CALL", json!({"text": "So"})), None),
    ];
    for ((model, body), reason) in table {
        let outcome = call(&Mock::new([ok(&body)]).client(), &hello(model)).await;
        let outcome = outcome.map(|reply| reply.finish_reason.unwrap()).map_err(|error| error.kind());
        assert_eq!(outcome, reason.map(Into::into).ok_or(ErrorKind::Broken), "{body}");
    }
}

#[tokio::test]
async fn streamed_tool_calls_are_told_apart_by_their_ids_where_the_index_does_not() {
    for index in [json!(null), json!(0)] {
        let part = |id: Option<&str>, arguments| {
            let call = json!({"index": index, "id": id, "function": {"name": id, "arguments": arguments}});
            json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})
        };
        let body = crate::bodies::events(&[part(Some("a"), "[1]"), part(Some("b"), "[2"), part(None, "]")]);
        let reply = stream(&Mock::new([ok(body)]).client(), &hello("mistral/any")).await.1.unwrap();
        let expected =
            json!([{"id": "a", "name": "a", "arguments": [1]}, {"id": "b", "name": "b", "arguments": [2]}]);
        assert_eq!(json!(reply.tool_calls), expected);
    }
}
