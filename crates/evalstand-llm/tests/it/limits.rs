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
    let mock = Mock::new([status(429, "").header("retry-after", 50), ok(says("Hi"))]);
    let (client, other) = (mock.client(), Mock::new([ok(says("Hi"))]));
    call(&client, &Request { max_retries: Some(0), ..hello("ollama/small") }).await.unwrap_err();
    let (here, there) = (hello("ollama/large"), hello("ollama/small").api_base(&other.url));
    tokio::select! {
        _ = call(&client, &here) => panic!("the pause was not kept"),
        _ = async { for _ in 0..5 { call(&client, &there).await.unwrap(); } } => {}
    }
    assert_eq!((mock.seen().len(), other.seen().len()), (1, 5));
}
