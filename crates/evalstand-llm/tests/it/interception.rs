//! Requests that an SDK sends itself. Nothing here touches the network.

use std::time::Duration;

use evalstand_core::Span;
use evalstand_llm::{
    CacheMode, Client, ErrorKind, Exchange, HaltKind, Intercept, Options, Purpose, recognise,
};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::bodies::{TEXT, chat, error, formats, gemini, says};
use crate::cache::{caching, options};
use crate::mock::{KEY, Mock, assert_near, assert_says, ok};

const CHAT: &str = "/v1/chat/completions";

/// A body that every format's check accepts.
pub fn request(model: &str) -> Value {
    let messages = json!([{"role": "user", "content": "Hello"}]);
    json!({"model": model.rsplit('/').next(), "max_tokens": 9,
           "messages": messages, "system": "Be brief", "input": "Hello", "instructions": "Be brief",
           "contents": [{"parts": [{"text": "Hello"}]}], "systemInstruction": {"parts": [{"text": "Be brief"}]}})
}

fn intercept(client: &Client, path: &str, body: &Value, purpose: &Purpose) -> Intercept {
    let headers = [
        ("Authorization", &*format!("Bearer {KEY}")),
        ("x-stainless-retry-count", &fastrand::u8(..).to_string()),
    ];
    client.intercept(&format!("http://127.0.0.1:9{path}"), &headers, body.to_string().as_bytes(), purpose)
}

pub fn exchange(client: &Client, path: &str, body: &Value) -> Exchange {
    let Intercept::Send(exchange) = intercept(client, path, body, &Purpose::default()) else {
        panic!("not sent")
    };
    *exchange
}

fn answer(mut exchange: Exchange, status: u16, body: impl ToString) -> Span {
    assert_eq!(exchange.wait().unwrap(), None);
    exchange.head(status, [("Content-Type", "text/event-stream"), ("Retry-After", "30")]);
    exchange.chunk(body.to_string().as_bytes());
    exchange.finish().unwrap_or_else(|error| error.trace())
}

fn mock() -> Mock {
    Mock::new([ok("")])
}

#[test]
fn other_traffic_is_untouched() {
    assert!(recognise("post", "http://127.0.0.1/openai/deployments/a/chat/completions?api-version=1"));
    assert!(!recognise("GET", "http://127.0.0.1/v1/responses"));
    assert!(!recognise("POST", "http://127.0.0.1/v1/messages/count_tokens"));
    assert!(!recognise("POST", "http://127.0.0.1/login?next=/messages"));
    let table = [
        ("/api/messages", json!({"text": "Hello"})),
        ("/api/messages", json!({"model": "T", "messages": []})),
        ("/survey/responses", json!({"input": "Yes"})),
        ("/v1/responses", json!({"model": "gpt-4o", "input": "Hello", "background": true})),
        ("/api/chat", json!({"model": "gpt-4o", "messages": [{"role": "user"}]})),
        ("/chain/invoke", json!({"prompt": "Hello"})),
        ("/crm/interactions", json!({"agent": "Kim", "input": "Hello"})),
        (CHAT, json!([1])),
    ];
    for (path, body) in table {
        assert!(
            matches!(intercept(&mock().client(), path, &body, &Purpose::default()), Intercept::Pass),
            "{body}"
        );
    }
}

#[test]
fn every_format_is_traced_priced_and_replayed_byte_for_byte() {
    for format in formats() {
        for body in [format.plain.to_string(), format.streamed] {
            let folder = tempdir().unwrap();
            let (client, request) = (caching(&mock(), folder.path()), request(format.model));
            let trace = answer(exchange(&client, format.path, &request), 200, &body);
            assert_eq!(
                (&trace.output, trace.call.model.as_deref()),
                (&json!(TEXT), request["model"].as_str())
            );
            assert_eq!(trace.input.as_array().unwrap().last(), Some(&request["messages"][0]));
            assert_eq!(trace.input[0]["content"] == "Be brief", format.path != CHAT);
            assert_near(trace.call.cost_usd, format.cost_usd);
            assert_near(Some(client.spent_usd()), format.cost_usd);

            let Intercept::Cached(hit) = intercept(&client, format.path, &request, &Purpose::default())
            else {
                panic!("{} was not kept", format.model)
            };
            assert_eq!(
                (hit.status, hit.content_type.as_str(), hit.body),
                (200, "text/event-stream", body.into_bytes())
            );
            assert_eq!((hit.trace.call.cached, hit.trace.duration_ms), (true, trace.duration_ms));
        }
    }
}

#[test]
fn less_common_endpoints_are_read_too() {
    let client = mock().client();
    let array = format!("[{}]", gemini().streamed.trim().replace("data: ", "").replace("\n\n", ","));
    assert_eq!(answer(exchange(&client, gemini().path, &request("")), 200, array).output, TEXT);

    let base64 = json!({"data": [{"index": 0, "embedding": "AAAA"}], "usage": {"prompt_tokens": 50}});
    let trace = answer(exchange(&client, "/v1/embeddings", &request("text-embedding-3-small")), 200, base64);
    assert_near(trace.call.cost_usd, 1e-6);

    let trace = answer(
        exchange(&client, "/openai/deployments/mine/completions", &json!({"prompt": "Once"})),
        200,
        json!({"choices": [{"text": " upon"}]}),
    );
    assert_eq!((trace.call.model.as_deref(), trace.output), (Some("mine"), json!(" upon")));
}

#[test]
fn closing_a_stream_is_an_error_only_before_its_last_event() {
    let (client, streamed) = (mock().client(), chat().streamed);
    for (length, complete) in [(streamed.len(), true), (streamed.len() / 2, false)] {
        let mut exchange = exchange(&client, CHAT, &request("gpt-4o"));
        exchange.head(200, []);
        exchange.chunk(&streamed.as_bytes()[..length]);
        let trace = exchange.abandon().unwrap_or_else(|error| error.trace());
        assert_eq!((trace.error.is_none(), trace.call.cost_usd.is_some()), (complete, complete));
    }
}

#[test]
fn the_sdks_retry_is_kept_where_the_next_run_looks_first() {
    let folder = tempdir().unwrap();
    let (client, purpose, request) = (caching(&mock(), folder.path()), Purpose::task(1), request("gpt-4o"));
    let send = || match intercept(&client, CHAT, &request, &purpose) {
        Intercept::Send(exchange) => *exchange,
        other => panic!("{other:?}"),
    };
    assert_says(
        send().fail(&format!("reset {KEY}")).unwrap_or_else(|error| error.trace()).error.unwrap(),
        &["reset [redacted]"],
    );
    answer(send(), 500, "");
    answer(send(), 200, says("Hi"));
    assert!(matches!(intercept(&client, CHAT, &request, &Purpose::task(1)), Intercept::Cached(_)));
}

#[test]
fn a_429_makes_the_next_request_wait_and_a_refusal_ends_the_wait() {
    let client = mock().client();
    let [mut in_flight, limited, mut waiting] = [0; 3].map(|_| exchange(&client, CHAT, &request("gpt-4o")));
    in_flight.wait().unwrap();
    assert_eq!(answer(limited, 429, "").call.cost_usd, Some(0.0));
    assert!(waiting.wait().unwrap() > Some(Duration::ZERO));

    in_flight.head(401, []);
    in_flight.chunk(error("invalid_api_key", KEY).to_string().as_bytes());
    assert_says(
        in_flight.finish().unwrap_or_else(|error| error.trace()).error.unwrap(),
        &["[redacted]", "Check OPENAI_API_KEY"],
    );
    assert_eq!(waiting.wait().unwrap_err().kind(), ErrorKind::KeyRefused);
    assert_eq!(client.halt().unwrap().kind, HaltKind::KeyRefused);
    assert!(matches!(
        intercept(&client, CHAT, &request("gpt-4o"), &Purpose::default()),
        Intercept::Refused(_)
    ));
}

#[test]
fn a_cache_miss_and_an_unpriced_model_are_refused() {
    let (mock, folder) = (mock(), tempdir().unwrap());
    let table = [
        (options(&mock, folder.path(), CacheMode::Only), ErrorKind::CacheMiss),
        (Options { budget_usd: Some(1.0), ..mock.options() }, ErrorKind::Unpriced),
    ];
    for (options, kind) in table {
        let verdict = intercept(&Client::new(options), CHAT, &request("my-own"), &Purpose::default());
        assert!(matches!(verdict, Intercept::Refused(error) if error.kind() == kind));
    }
}

#[test]
fn each_makers_body_is_read_behind_bedrocks_invoke() {
    let table = [
        json!({"generation": "Hi", "stop_reason": "stop"}),
        json!({"results": [{"outputText": "Hi", "completionReason": "FINISH"}]}),
        json!({"outputs": [{"text": "Hi", "stop_reason": "stop"}]}),
        json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}),
        json!({"output": {"message": {"content": [{"text": "Hi"}]}}, "stopReason": "end_turn"}),
    ];
    for body in table {
        let mut exchange =
            exchange(&mock().client(), "/model/amazon.nova-micro-v1%3A0/invoke", &json!({"prompt": "Hello"}));
        exchange.head(
            200,
            [("X-Amzn-Bedrock-Input-Token-Count", "1000"), ("X-Amzn-Bedrock-Output-Token-Count", "100")],
        );
        exchange.chunk(body.to_string().as_bytes());
        let trace = exchange.finish().unwrap();
        assert_eq!((trace.output, trace.call.finish_reason.as_deref()), (json!("Hi"), Some("stop")));
        assert_near(trace.call.cost_usd, (1000.0 * 0.035 + 100.0 * 0.14) / 1e6);
    }
}
