//! Pacing, seen from the server.

use std::time::{Duration, Instant};

use evalstand_llm::{Client, Options, Request};

use crate::bodies::says;
use crate::mock::{Mock, call, hello, ok, status};

#[tokio::test]
async fn rpm_spaces_concurrent_calls() {
    let mock = Mock::new([ok(says("Hi"))]);
    let (client, request) =
        (Client::new(Options { rpm: Some(600), ..mock.options() }), hello("ollama/small"));
    let started = Instant::now();
    tokio::try_join!(call(&client, &request), call(&client, &request), call(&client, &request)).unwrap();
    assert!(mock.seen()[2].at - started >= Duration::from_millis(200));
}

#[tokio::test]
async fn tpm_counts_the_tokens_that_the_provider_reports() {
    let mock = Mock::new([ok(says("Hi"))]);
    let (client, started) = (Client::new(Options { tpm: Some(6000), ..mock.options() }), Instant::now());
    for _ in 0..2 {
        call(&client, &hello("ollama/small")).await.unwrap();
    }
    assert!(mock.seen()[1].at - started >= Duration::from_millis(249));
}

#[tokio::test]
async fn a_429_pauses_other_calls_to_that_server_only() {
    let mock = Mock::new([status(429, "").header("retry-after", 1), ok(says("Hi"))]);
    let (client, other) = (mock.client(), Mock::new([ok(says("Hi"))]));
    call(&client, &Request { max_retries: Some(0), ..hello("ollama/small") }).await.unwrap_err();
    let (here, there) = (hello("ollama/large"), hello("ollama/small").api_base(&other.url));
    tokio::try_join!(call(&client, &here), call(&client, &there)).unwrap();
    let seen = mock.seen();
    assert!(seen[1].at - seen[0].at >= Duration::from_secs(1));
    assert!(other.seen()[0].at < seen[1].at);
}
