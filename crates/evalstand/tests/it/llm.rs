//! Model calls from a Rust task, against a server on loopback.

use evalstand::llm::{self, Request};
use evalstand::scorers::exact;
use evalstand::{Eval, Exit, Report, Status, trace};
use serde_json::json;

use crate::server;

const KEY: &str = "rust-5e2a9c7d1b4f8036";

fn request(status: u16, text: &str) -> Request {
    let choices = json!([{"message": {"content": text}, "finish_reason": "stop"}]);
    let body = json!({"choices": choices, "usage": {"prompt_tokens": 20, "completion_tokens": 5}});
    Request::new("gpt-4o-mini").user("Capital?").api_base(server::answering(status, &body)).api_key(KEY)
}

fn run(eval: Eval<u32, String>) -> Report {
    let cases = (0..20).map(|n| (n, "Paris".to_owned()));
    eval.cases(cases).scorer(exact()).set("no_store", true).set("concurrency", 2).run()
}

#[test]
fn a_call_is_a_priced_node_under_its_span_and_shows_no_key() {
    let request = request(200, &format!("you sent {KEY}"));
    assert_eq!(llm::call(&request).unwrap().input_tokens, Some(20));
    let report = run(Eval::new("traced").task(move |_| Ok(trace("generate", || llm::call(&request))?.text)));
    assert!((report.runs[0].summary.usage.cost_usd.unwrap() - 20.0 * 6e-6).abs() < 1e-12);
    let result = &report.results(&report.runs[0]).unwrap()[0];
    assert_eq!(result.traces[1].parent_id.as_ref(), Some(&result.traces[0].id));
    assert_eq!(result.output, "you sent [redacted]");
}

#[test]
fn a_refused_key_stops_the_run_though_the_task_has_a_fallback() {
    let request = request(401, "");
    let report = run(Eval::new("refused").async_task(move |_| {
        let request = request.clone();
        async move { Ok(llm::acall(&request).await.map_or("Paris".into(), |reply| reply.text)) }
    }));
    let results = report.results(&report.runs[0]).unwrap();
    assert_eq!(report.exit(), Exit::NotMeasured);
    assert!((1..=2).contains(&results.len()) && results.iter().all(|it| it.status() == Status::Error));
}

#[test]
fn a_conversation_is_sent_in_order_and_its_reply_streams() {
    let url = server::answering_by(200, |request| {
        let turns = request["messages"].as_array().unwrap().iter();
        let pieces =
            turns.map(|it| json!({"delta": {"content": format!("{}: {}", it["role"], it["content"])}}));
        let events = pieces.chain([json!({"delta": {}, "finish_reason": "stop"})]);
        events.map(|it| format!("data: {}\n\n", json!({"choices": [it]}))).collect::<String>()
            + "data: [DONE]\n\n"
    });
    let request = Request::new("openai/mock").user("a").assistant("b").user("c").api_base(url).api_key(KEY);
    let (text, reply) = llm::runtime().block_on(async {
        let (mut stream, mut text) = (llm::acall_stream(&request).await.unwrap(), String::new());
        while let Some(piece) = stream.next_text().await.unwrap() {
            text += &piece;
        }
        (text, stream.response().unwrap().text.clone())
    });
    assert_eq!([text, reply], [r#""user": "a""assistant": "b""user": "c""#; 2]);
}
