//! Where a request goes, and with which key.

use evalstand_llm::{Client, Env, ErrorKind, HaltKind, Options, Request};
use serde_json::json;

use crate::bodies::{error, says};
use crate::mock::{KEY, Mock, assert_says, call, hello, ok, status, stream};

#[tokio::test]
async fn each_provider_gets_its_path_its_key_and_the_name_as_typed() {
    let bearer = "authorization";
    let table = [
        ("openai/qwen-max", "OPENAI_API_KEY", "/chat/completions", bearer, Some("qwen-max")),
        (
            "meta-llama/Llama-3-high",
            "OPENAI_API_KEY",
            "/chat/completions",
            bearer,
            Some("meta-llama/Llama-3-high"),
        ),
        ("openai/responses/gpt-6-sol", "OPENAI_API_KEY", "/responses", bearer, Some("gpt-6-sol")),
        (
            "openrouter/openai/gpt-4o",
            "OPENROUTER_API_KEY",
            "/chat/completions",
            bearer,
            Some("openai/gpt-4o"),
        ),
        ("groq/llama", "GROQ_API_KEY", "/chat/completions", bearer, Some("llama")),
        ("ollama/llama3:8b", "OLLAMA_API_KEY", "/v1/chat/completions", bearer, Some("llama3:8b")),
        ("claude-opus-5", "ANTHROPIC_API_KEY", "/v1/messages", "x-api-key", Some("claude-opus-5")),
        ("claude-opus-5", "ANTHROPIC_AUTH_TOKEN", "/v1/messages", bearer, Some("claude-opus-5")),
        ("gemini-3", "GEMINI_API_KEY", "/v1beta/models/gemini-3:generateContent", "x-goog-api-key", None),
        ("azure/mine", "AZURE_OPENAI_API_KEY", "/openai/v1/chat/completions", "api-key", Some("mine")),
    ];
    for (model, variable, target, header, name) in table {
        let mock = Mock::new([status(404, "")]);
        let client =
            Client::new(Options { env: mock.env(&[(variable, &format!("{KEY}\n"))]), ..mock.options() });
        assert_says(call(&client, &hello(model)).await.unwrap_err(), &[model, "404", "base URL"]);
        let seen = mock.seen().remove(0);
        assert_eq!((seen.target.as_str(), seen.body["model"].as_str()), (target, name));
        assert_eq!(
            seen.header(header).map(|value| value.trim_start_matches("Bearer ")),
            Some(KEY),
            "{model}"
        );
    }
}

#[tokio::test]
async fn base_urls_are_taken_in_their_usual_spellings() {
    let mock = Mock::new([status(404, "")]);
    let host = mock.url.trim_start_matches("http://");
    let dated = Request { api_version: Some("2024-10-21".into()), ..hello("azure/mine") };
    let table = [
        (hello("gpt-4o").api_base(format!("{}/v1/", mock.url)), "/v1/chat/completions"),
        (hello("claude-opus-5").api_base(format!("{}/v1", mock.url)), "/v1/messages"),
        (hello("ollama/llama3").api_base(host), "/v1/chat/completions"),
        (hello("gemini/models/g"), "/v1beta/models/g:streamGenerateContent?alt=sse"),
        (dated, "/openai/deployments/mine/chat/completions?api-version=2024-10-21"),
    ];
    for (request, target) in table {
        stream(&mock.client(), &request).await.1.unwrap_err();
        assert_eq!(mock.seen().pop().unwrap().target, target);
    }
}

#[tokio::test]
async fn a_missing_key_halts_and_names_the_variable_and_the_local_way() {
    let mock = Mock::new([ok(says("Hi"))]);
    let client = Client::new(Options { env: mock.env(&[("ANTHROPIC_API_KEY", " ")]), ..mock.options() });
    let error = call(&client, &hello("claude-opus-5")).await.unwrap_err();
    assert_says(&error, &["ANTHROPIC_API_KEY", "ollama/"]);
    assert_eq!((client.halt().unwrap().kind, mock.count()), (HaltKind::MissingKey, 0));

    for request in [hello("ollama/llama3"), hello("openai/local").api_base(&mock.url)] {
        call(&client, &request).await.unwrap();
        assert_eq!(mock.seen().pop().unwrap().header("authorization"), None);
    }
}

#[tokio::test]
async fn a_server_of_ones_own_that_wants_a_key_names_the_variable() {
    let mock = Mock::new([status(401, error("no_key", "Who are you?"))]);
    let client = Client::new(Options { env: mock.env(&[]), ..mock.options() });
    assert_says(
        call(&client, &hello("openai/local").api_base(&mock.url)).await.unwrap_err(),
        &["OPENAI_API_KEY"],
    );
}

#[tokio::test]
async fn a_request_that_cannot_be_built_says_why_and_is_not_sent() {
    let mock = Mock::new([ok(says("Hi"))]);
    let table = [
        (Request::new("gpt-4o"), "no messages"),
        (hello("gpt-4o").message(json!("Hi")), "message 2 has no role"),
        (hello("openai/"), "no name"),
        (hello("gpt-4o").api_base("localhost:8000"), "api_base= is not a web address"),
        (hello("gpt-4o").api_key("two\nlines"), "api_key= holds a character"),
        (hello("gemini-3").tool_result("a", "sun"), "answers no earlier call"),
    ];
    for (request, words) in table {
        let error = call(&mock.client(), &request).await.unwrap_err();
        assert_eq!((error.kind(), error.trace().error), (ErrorKind::InvalidRequest, Some(error.to_string())));
        assert_says(error, &[words]);
    }
    let without_servers = Client::new(Options { env: Env::from_fn(|_| None), ..mock.options() });
    assert_says(call(&without_servers, &hello("llama3")).await.unwrap_err(), &["provider/name", "ollama"]);
    assert_eq!(mock.count(), 0);
}
