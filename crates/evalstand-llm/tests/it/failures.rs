//! Statuses, retries, halts, and bodies that are not replies.

use std::time::{Duration, SystemTime};

use evalstand_llm::{Client, ErrorKind, HaltKind, Purpose};
use serde_json::json;

use crate::bodies::{TEXT, chat, delta, error, events, formats, says};
use crate::mock::{End, Mock, assert_held, assert_says, call, hello, ok, status, stream};

#[tokio::test]
async fn each_provider_retries_its_own_statuses() {
    for model in ["gpt-4o", "claude-opus-5", "gemini-3"] {
        for code in [400, 404, 408, 409, 413, 422, 429, 500, 501, 502, 503, 504, 529] {
            let mock = Mock::new([status(code, error("oops", "It broke"))]);
            let client = mock.client();
            let error = call(&client, &hello(model)).await.unwrap_err();
            let retried = match code {
                400 | 404 | 413 | 422 => false,
                409 | 501 => model != "gemini-3",
                _ => true,
            };
            assert_eq!(mock.count(), if retried { 3 } else { 1 }, "{model} {code}");
            assert_eq!((error.status(), client.halt()), (Some(code), None));
            assert_says(error, &[model, &mock.url, "It broke"]);
        }
    }
}

#[tokio::test]
async fn x_should_retry_outranks_the_status() {
    for (code, verdict, attempts) in [(400, true, 3), (503, false, 1)] {
        let mock = Mock::new([status(code, "").header("x-should-retry", verdict)]);
        call(&mock.client(), &hello("gpt-4o")).await.unwrap_err();
        assert_eq!(mock.count(), attempts);
    }
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_kept() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(50));
    let table = [
        status(503, "").header("retry-after", date),
        status(429, "").header("retry-after", 3600).header("retry-after-ms", 50_000),
        status(503, "").header("Retry-After", 50.5),
        status(429, json!({"error": {"details": [{"retryDelay": "50.5s"}]}})),
    ];
    for refusal in table {
        let mock = Mock::new([refusal, ok(says("Hi"))]);
        assert_held(call(&mock.client(), &hello("gpt-4o"))).await;
    }
    let mock = Mock::new([status(429, "").header("retry-after", 3600)]);
    assert_says(call(&mock.client(), &hello("gpt-4o")).await.unwrap_err(), &["3600 s"]);
}

#[tokio::test]
async fn a_refused_key_or_a_billing_error_halts_and_nothing_more_goes_out() {
    let invalid =
        json!({"error": {"code": 400, "message": "No", "details": [{"reason": "API_KEY_INVALID"}]}});
    let mut table = vec![
        (status(401, ""), HaltKind::KeyRefused),
        (status(403, error("permission_denied", "No")), HaltKind::KeyRefused),
        (status(400, invalid), HaltKind::KeyRefused),
        (status(402, ""), HaltKind::Billing),
        (status(400, error("", "Your credit balance is too low")), HaltKind::Billing),
        (ok(error("insufficient_quota", "No")), HaltKind::Billing),
        (
            status(400, json!({"code": "invalid", "error": "Incorrect API key provided"})),
            HaltKind::KeyRefused,
        ),
        (status(400, error("", "You have reached your specified API usage limits.")), HaltKind::Billing),
        (
            status(429, json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}})),
            HaltKind::Billing,
        ),
        (
            status(429, json!({"error": {"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}})),
            HaltKind::Billing,
        ),
        (status(429, error("", "Your prepayment credits are depleted.")), HaltKind::Billing),
    ];
    let codes = [
        "organization_usage_limit_exceeded",
        "insufficient_quota",
        "credit_balance_exhausted",
        "billing_not_active",
        "project_spend_limit_exceeded",
    ];
    table.extend(codes.map(|code| (status(429, error(code, "No")), HaltKind::Billing)));
    for (response, kind) in table {
        let (mock, other) = (Mock::new([response]), Mock::new([ok(says("Hi"))]));
        let client = mock.client();
        let first = call(&client, &hello("gpt-4o")).await.unwrap_err();
        let second = call(&client, &hello("gpt-4o")).await.unwrap_err();
        let halt = client.halt().unwrap();
        assert_eq!((halt.kind, mock.count()), (kind, 1));
        assert_eq!([first.to_string(), second.to_string()], [halt.message.as_str(); 2]);
        assert_says(halt, &[if kind == HaltKind::Billing { "credit" } else { "OPENAI_API_KEY" }]);
        call(&client, &hello("gpt-4o").api_base(&other.url)).await.unwrap();
    }
}

#[tokio::test]
async fn a_403_for_one_prompt_does_not_halt() {
    for body in ["<html>Blocked</html>".to_owned(), error("403", "Your input was flagged").to_string()] {
        let client = Mock::new([status(403, body)]).client();
        assert_eq!(call(&client, &hello("gpt-4o")).await.unwrap_err().kind(), ErrorKind::Rejected);
        assert_eq!(client.halt(), None);
    }
}

#[tokio::test]
async fn outside_a_run_a_refused_key_fails_one_call_only() {
    let client = Client::standalone(Mock::new([status(401, ""), ok(says("Hi"))]).options());
    assert_eq!(call(&client, &hello("gpt-4o")).await.unwrap_err().kind(), ErrorKind::KeyRefused);
    assert_eq!(call(&client, &hello("gpt-4o")).await.unwrap().text, "Hi");
}

#[tokio::test]
async fn a_broken_body_is_never_a_reply_and_its_cost_is_unknown() {
    let table = [
        (ok("").end(End::BeforeHead), ErrorKind::Connection, 3),
        (ok(r#"{"choices": [{"#).end(End::Cut), ErrorKind::Cut, 3),
        (ok(r#"{"choices": [{"#), ErrorKind::Cut, 3),
        (ok(""), ErrorKind::Broken, 3),
        (ok("<html>Welcome</html>"), ErrorKind::Unreadable, 1),
        (ok(json!({})), ErrorKind::Unreadable, 1),
        (ok(json!({"choices": []})), ErrorKind::Unreadable, 1),
        (ok(error("server_error", "Oops")), ErrorKind::Server, 3),
    ];
    for (response, kind, attempts) in table {
        for format in formats() {
            let mock = Mock::new([response.clone()]);
            let error = call(&mock.client(), &hello(format.model)).await.unwrap_err();
            assert_eq!(
                (error.kind(), mock.count(), error.trace().call.cost_usd),
                (kind, attempts, None),
                "{error}"
            );
        }
    }
}

#[tokio::test]
async fn a_stream_cut_after_text_is_an_error_and_is_not_repeated() {
    for format in formats() {
        let start: String =
            format.streamed.split_inclusive("\n\n").take_while(|event| !event.contains('🌍')).collect();
        for end in [End::Orderly, End::Cut] {
            let mock = Mock::new([ok(&start).end(end)]);
            let (pieces, outcome) = stream(&mock.client(), &hello(format.model)).await;
            let error = outcome.unwrap_err();
            assert_eq!((pieces.as_str(), error.kind(), mock.count()), ("Héllo ", ErrorKind::Cut, 1));
            assert_eq!(error.trace().output, "Héllo ");
        }
    }
}

#[tokio::test]
async fn a_stream_that_fails_before_any_text_is_retried() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let mock =
        Mock::new([ok(events(&[overloaded])), ok(events(&[delta("")])).end(End::Cut), ok(chat().streamed)]);
    let (pieces, reply) = stream(&mock.client(), &hello("gpt-4o")).await;
    assert_eq!((pieces.as_str(), reply.unwrap().text.as_str()), (TEXT, TEXT));
}

#[tokio::test]
async fn silence_is_a_timeout() {
    let request = hello("gpt-4o").timeout(Duration::from_millis(100));
    for response in [ok(says("Hi")).after_ms(5000), ok(events(&[delta("Hi")])).end(End::Hang)] {
        let error = stream(&Mock::new([response]).client(), &request).await.1.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
    }
}

#[tokio::test]
async fn an_abandoned_stream_leaves_a_trace_of_what_came() {
    let client = Mock::new([ok(events(&[delta("Hi")])).end(End::Hang)]).client();
    let mut stream = client.stream(&hello("gpt-4o"), &Purpose::default()).await.unwrap();
    stream.next_text().await.unwrap();
    let trace = stream.abandon();
    assert_eq!((trace.output, trace.error.is_some(), trace.call.cost_usd), (json!("Hi"), true, None));
}

#[tokio::test]
async fn https_to_a_server_without_tls_is_a_connection_error() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let error = call(&Mock::new([ok("")]).client(), &hello("gpt-4o").api_base(&base)).await.unwrap_err();
    assert_eq!((error.kind(), error.trace().call.cost_usd), (ErrorKind::Connection, Some(0.0)));
    assert_says(error, &["after 3 attempts", &base]);
}

#[tokio::test]
async fn a_missing_model_is_called_once_and_blocks_no_other() {
    let denied = status(403, json!({"Message": "Not authorized to perform bedrock:InvokeModel"}));
    let table = [
        (status(404, error("model_not_found", "No")), 1),
        (status(403, error("model_not_found", "No")), 1),
        (status(404, error("not_found_error", "model: gpt-7")), 1),
        (denied.header("x-amzn-ErrorType", "AccessDeniedException"), 1),
        (status(404, error("not_found", "No such file")), 2),
    ];
    for (response, sent) in table {
        let mock = Mock::new([vec![response; sent], vec![ok(says("Hi"))]].concat());
        let client = mock.client();
        for _ in 0..2 {
            assert_eq!(call(&client, &hello("gpt-7")).await.unwrap_err().kind(), ErrorKind::Rejected);
        }
        assert_eq!((mock.count(), client.halt()), (sent, None));
        call(&client, &hello("gpt-4o")).await.unwrap();
    }
}
