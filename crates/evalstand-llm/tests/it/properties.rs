//! Seeded properties of parsing and scrubbing.

use evalstand_core::Span;
use evalstand_llm::{Client, Env, Purpose, Redactor, Request};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::bodies::{Format, TEXT, formats};
use crate::interception::{exchange, request};
use crate::mock::{Mock, ok};

/// The trace of `body` fed in random pieces, without its timings.
fn read(client: &Client, format: &Format, mut body: &[u8], rng: &mut Rng) -> Span {
    let mut exchange = exchange(client, format.path, &request(format.model));
    exchange.head(200, []);
    let longest = [1, 7, 200, 10_000][rng.usize(..4)];
    while !body.is_empty() {
        let (chunk, rest) = body.split_at(rng.usize(0..=longest).min(body.len()));
        exchange.chunk(chunk);
        body = rest;
    }
    let mut trace = exchange.finish().unwrap_or_else(|error| error.trace());
    (trace.duration_ms, trace.call.first_token_ms) = (None, None);
    trace
}

/// Replaces random parts of `value` with values of other types.
fn mangle(value: &mut Value, rng: &mut Rng) {
    let odd = [json!(null), json!(u64::MAX), json!(-1.5), json!(""), json!([[]]), json!({}), json!(true)];
    match value {
        _ if rng.u8(..12) == 0 => *value = odd[rng.usize(..odd.len())].clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| mangle(item, rng)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mangle(field, rng)),
        _ => {}
    }
}

#[test]
fn a_stream_reads_the_same_whatever_its_chunk_borders_and_line_endings() {
    let (client, mut rng) = (Mock::new([ok("")]).client(), Rng::with_seed(1));
    for format in formats() {
        let expected = read(&client, &format, format.plain.to_string().as_bytes(), &mut rng);
        assert_eq!((&expected.output, &expected.error), (&json!(TEXT), &None));
        for round in 0..120 {
            let body = if round % 2 == 0 {
                format.streamed.clone()
            } else {
                format.streamed.replace(": {\"", ":{\ndata: \"")
            };
            let body = ["", "\u{feff}", "\n"][rng.usize(..3)].to_owned() + &body;
            let body = body.replace('\n', ["\n", "\r\n", "\r"][rng.usize(..3)]);
            assert_eq!(read(&client, &format, body.as_bytes(), &mut rng), expected, "{body:?}");
        }
    }
}

#[test]
fn a_body_cut_anywhere_is_an_error_or_the_whole_reply() {
    let (client, mut rng) = (Mock::new([ok("")]).client(), Rng::with_seed(2));
    for format in formats() {
        for body in [format.plain.to_string(), format.streamed.clone()] {
            for length in 0..body.len() {
                let trace = read(&client, &format, &body.as_bytes()[..length], &mut rng);
                let whole = trace.output == TEXT
                    && trace.call.tool_calls[..]
                        .first()
                        .is_some_and(|call| call["arguments"]["city"] == "Oslo");
                assert!(trace.error.is_some() || whole, "{} at {length}", format.model);
            }
        }
    }
}

#[test]
fn damaged_bodies_never_panic_and_read_the_same_in_any_pieces() {
    let (client, mut rng) = (Mock::new([ok("")]).client(), Rng::with_seed(3));
    for format in formats() {
        for round in 0..300 {
            let mut mangled = |json: &str| {
                serde_json::from_str(json).map_or(json.to_owned(), |mut value| {
                    mangle(&mut value, &mut rng);
                    value.to_string()
                })
            };
            let mut body = match round % 3 {
                0 => mangled(&format.plain.to_string()).into_bytes(),
                _ => {
                    let data = format.streamed.lines().filter_map(|line| line.strip_prefix("data: "));
                    data.flat_map(|data| format!("data: {}\n\n", mangled(data)).into_bytes()).collect()
                }
            };
            if round % 3 == 2 {
                let place = rng.usize(..body.len());
                body[place] = rng.u8(..);
            }
            assert_eq!(read(&client, &format, &body, &mut rng), read(&client, &format, &body, &mut rng));
        }
    }
}

#[test]
fn fuzzed_streams_with_lost_doubled_or_moved_bytes_read_the_same_in_any_pieces() {
    let (client, mut rng) = (Mock::new([ok("")]).client(), Rng::with_seed(10));
    let (formats, rounds) =
        (formats(), std::env::var("PROPTEST_CASES").map_or(500, |it| it.parse().unwrap()));
    for round in 0..rounds {
        let format = &formats[round % formats.len()];
        let mut body = format.streamed.clone().into_bytes();
        for _ in 0..rng.usize(1..4) {
            let mut span = || {
                let from = rng.usize(..body.len());
                from..body.len().min(from + rng.usize(..200))
            };
            let (lost, copied) = (span(), span());
            let odd: [&[u8]; 6] = [b"\r", b"\n\n", b"\ndata:", b"\xff\0", b"data: [DONE]\n\n", &body[copied]];
            let patch = odd[rng.usize(..12).min(5)].to_vec();
            body.splice(lost, patch);
        }
        let [one, other] = [(); 2].map(|()| read(&client, format, &body, &mut rng));
        assert_eq!(one, other, "{}", String::from_utf8_lossy(&body));
    }
}

#[tokio::test]
async fn malformed_requests_are_translated_or_refused_but_never_panic() {
    let (client, mut rng) = (Mock::new([ok("")]).client(), Rng::with_seed(4));
    let sound = Request::new("")
        .system("Be brief")
        .user_with_image("What?", "data:image/png;base64,AAAA")
        .message(json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]}))
        .tool_result("a", "sun")
        .tool("f", "Does", json!({"type": "object"}))
        .param("tool_choice", json!({"function": {"name": "f"}}))
        .param("parallel_tool_calls", false)
        .json_schema("s", json!({"properties": {"n": {"type": "integer", "minimum": i64::MIN, "maximum": 9}}}));
    let mut accepted = 0;
    for format in formats() {
        for _ in 0..200 {
            let mut request = Request { model: format.model.into(), ..sound.clone() };
            request
                .messages
                .iter_mut()
                .chain(request.params.values_mut())
                .for_each(|part| mangle(part, &mut rng));
            accepted += usize::from(client.stream(&request, &Purpose::default()).await.is_ok());
        }
    }
    assert!((100..800).contains(&accepted), "{accepted}");
}

#[test]
fn no_key_survives_scrubbing() {
    let mut rng = Rng::with_seed(5);
    let mut random =
        |length| (0..length).map(|_| ['a', 'b', 'é', '🌍', '*', '.'][rng.usize(..6)]).collect::<String>();
    for _ in 0..2000 {
        let (redactor, key) = (Redactor::new(Env::from_fn(|_| None)), random(12));
        redactor.learn(&key);
        let text = [random(5), key.chars().take(5).collect(), key.clone(), random(5)].concat();
        assert!(!redactor.scrub(&text).contains(&key), "{key} in {text}");
    }
}
