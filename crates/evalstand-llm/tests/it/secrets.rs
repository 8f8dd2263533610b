//! No key reaches an error, a trace, the cache or another server.

use std::borrow::Cow;

use evalstand_llm::{Env, Redactor};
use serde_json::json;
use tempfile::tempdir;

use crate::bodies::{delta, error, events, says};
use crate::cache::caching;
use crate::mock::{KEY, Mock, assert_says, call, hello, ok, status, stream};

fn redactor() -> Redactor {
    Redactor::new(Env::fixed([
        ("GROQ_API_KEY", KEY),
        ("OPENAI_API_KEY", "unused"),
        ("OLLAMA_API_KEY", "not-needed"),
    ]))
}

#[test]
fn keys_are_removed_whole_masked_or_cut() {
    let table = [
        (format!("é{KEY}{KEY}é"), "é[redacted][redacted]é"),
        ("key: sk-proj-Zq81********9Hc3.".into(), "key: [redacted]********[redacted]."),
        ("key sk-...9Hc3".into(), "key sk-...[redacted]"),
        ("the key ending in 9Hc3".into(), "the key ending in [redacted]"),
        (format!("'{}", &KEY[..20]), "'[redacted]"),
        (format!("{}'", &KEY[10..]), "[redacted]'"),
    ];
    for (text, expected) in table {
        assert_eq!(redactor().scrub(&text), expected);
    }
    let innocent = "unused, not-needed, and keys begin with sk-proj- or so; 9Hc3";
    assert!(matches!(redactor().scrub(innocent), Cow::Borrowed(_)));
}

#[test]
fn a_variable_is_a_secret_by_its_name_and_its_value() {
    let table = [
        ("SERPAPI_KEY", "4f9d8a7b6c5e", true),
        ("github_token", "abc123", true),
        ("PGPASSWORD", "open-sesame", true),
        ("DB_PASS", "hunter2", true),
        ("JWT_SECRET", "correcthorsebattery", true),
        ("SECRET_KEY_BASE", "4f9d8a7b6c5e4f9d8a7b", true),
        ("API_KEYS", "4f9d8a7b6c5e4f9d8a7b", true),
        ("SORT_KEY", "name", false),
        ("SORT_KEY", "created_at", false),
        ("MAX_TOKEN", "128000", false),
        ("DB_PASSWORD", "postgres", false),
        ("TOKEN_URL", "https://example.com/oauth2", false),
        ("AUTH_MODE", "client_credentials", false),
        ("TLS_KEY", env!("CARGO_MANIFEST_DIR"), false),
        ("COMMIT", "4f9d8a7b6c5e4f9d8a7b", false),
    ];
    for (name, value, is_secret) in table {
        let redactor = redactor();
        redactor.learn_variable(name, value);
        assert_eq!(redactor.scrub(value), if is_secret { "[redacted]" } else { value }, "{name}");
    }
}

#[test]
fn a_secret_is_found_however_it_is_escaped() {
    let redactor = redactor();
    redactor.learn("/a+b c\né=9");
    for written in ["%2Fa%2Bb+c%0A%C3%A9%3D9", "/a%2bb%20c%0a%c3%a9=9", r"\/a+b c\né=9"] {
        assert_eq!(redactor.scrub(&format!("5%?k={written}&%")), "5%?k=[redacted]&%");
    }
}

#[test]
fn values_are_scrubbed_at_every_depth_and_in_their_names() {
    let mut value = json!({"a": [1, {KEY: format!("Bearer {KEY}")}]});
    redactor().scrub_value(&mut value);
    assert_eq!(value, json!({"a": [1, {"[redacted]": "Bearer [redacted]"}]}));
}

#[tokio::test]
async fn an_echoed_key_reaches_no_error_trace_or_halt() {
    let given = "given-4f9d8a7b6c5e";
    let padded = format!("{} {given}", "x".repeat(490));
    for (code, echo) in
        [(401, "Incorrect key: give****6c5e"), (500, given), (400, padded.as_str()), (200, given)]
    {
        let client = Mock::new([status(code, error("bad", echo))]).client();
        let request = hello("gpt-4o").api_key(given);
        let error = call(&client, &request).await.unwrap_err();
        let shown = format!("{error} {error:?} {:?} {client:?} {request:?}", client.halt());
        assert!(!shown.contains("give") && !shown.contains("6c5e"), "{shown}");
    }
}

#[tokio::test]
async fn credentials_in_a_url_are_learnt_and_never_shown() {
    let mock = Mock::new([status(404, "No route for /?key=query%2Bsecret-123 or query+secret-123")]);
    let base = format!("{}/v1?key=query%2Bsecret-123", mock.url.replace("://", "://me:hunter2-hunter2@"));
    let client = mock.client();
    let message = call(&client, &hello("gpt-4o").api_base(base)).await.unwrap_err().to_string();
    assert!(!message.contains("secret") && !message.contains("hunter"), "{message}");
    assert_eq!(client.redactor().scrub("hunter2-hunter2"), "[redacted]");
    assert_eq!(mock.seen()[0].target, "/v1/chat/completions?key=query%2Bsecret-123");
}

#[tokio::test]
async fn a_redirect_is_followed_on_its_own_server_only() {
    let elsewhere = Mock::new([ok(says("Hi"))]);
    let mock = Mock::new([
        status(307, "").header("location", "/moved"),
        status(307, "").header("location", &elsewhere.url),
    ]);
    assert_says(call(&mock.client(), &hello("claude-opus-5")).await.unwrap_err(), &["redirects", "base URL"]);
    assert_eq!((mock.seen()[1].target.as_str(), elsewhere.count()), ("/moved", 0));
}

#[tokio::test]
async fn no_key_reaches_the_cache_file() {
    let split = events(
        &KEY.as_bytes().chunks(3).map(|part| delta(str::from_utf8(part).unwrap())).collect::<Vec<_>>(),
    );
    let mock = Mock::new([ok(says(KEY)), ok(split + "data: [DONE]\n\n"), ok(says("harmless"))]);
    let folder = tempdir().unwrap();
    let (client, request) = (caching(&mock, folder.path()), hello("gpt-4o").user(KEY));
    assert_eq!(call(&client, &request).await.unwrap().text, KEY);
    assert_eq!(stream(&client, &request).await.0, KEY);
    assert_eq!(stream(&client, &request).await.0, "harmless");

    let inner = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let files =
        std::fs::read_dir(inner).unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<u8>>()).into_owned();
    assert!(stored.contains("harmless") && !stored.contains(KEY));
}
