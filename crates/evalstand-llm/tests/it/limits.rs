//! Pacing, seen from the server.

use evalstand_llm::{Client, Options, Request};

use crate::bodies::says;
use crate::mock::{Mock, assert_held, call, hello, ok, status};

#[tokio::test]
async fn rpm_and_tpm_hold_back_the_next_call() {
    for (rpm, tpm) in [(Some(1), None), (None, Some(25))] {
        let mock = Mock::new([ok(says("Hi"))]);
        let (client, request) = (Client::new(Options { rpm, tpm, ..mock.options() }), hello("ollama/small"));
        call(&client, &request).await.unwrap();
        assert_held(call(&client, &request)).await;
        assert_eq!(mock.count(), 1);
    }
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
