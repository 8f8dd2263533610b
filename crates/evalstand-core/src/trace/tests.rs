use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::ModelCall;

fn ask(id: &str, name: &str, arguments: Value) -> Value {
    json!({"id": id, "name": name, "arguments": arguments})
}

fn said(asks: &[Value]) -> Value {
    let call = |it: &Value| json!({"id": it["id"], "function": {"name": it["name"], "arguments": it["arguments"].to_string()}});
    json!({"role": "assistant", "tool_calls": Vec::from_iter(asks.iter().map(call))})
}

fn answer(id: &str, content: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content})
}

fn model(start_ms: f64, input: &[Value], asks: &[Value]) -> Span {
    let call = ModelCall { model: Some("mock".into()), tool_calls: asks.into(), ..ModelCall::default() };
    Span {
        call,
        input: input.into(),
        duration_ms: Some(1.0),
        ..step(start_ms, SpanKind::Model, "llm.call", json!(""))
    }
}

fn step(start_ms: f64, kind: SpanKind, name: &str, output: Value) -> Span {
    Span { start_ms, kind, name: name.into(), output, ..Span::default() }
}

fn settled(mut traces: Vec<Span>, output: Value) -> CaseResult {
    traces.iter_mut().enumerate().for_each(|(at, span)| span.id = Span::id_of(0, 0, at));
    let mut result = CaseResult { traces, output, ..CaseResult::default() };
    add_tool_spans(&mut result);
    let mut again = result.clone();
    add_tool_spans(&mut again);
    assert_eq!(again, result);
    result
}

fn tools(traces: Vec<Span>) -> Value {
    let result = settled(traces, Value::Null);
    Trace::of(&result).tools().unwrap().iter().map(|it| json!([it.name, it.arguments, it.result])).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 256, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_call_gets_its_own_result_whatever_its_id(
        rounds in prop::collection::vec(prop::collection::vec((0..2_usize, 0..2), 1..4), 1..5),
        (ids, history, is_recorded) in (0..4, 0..4, any::<bool>()),
    ) {
        let old = ask("call_0", "find", json!({"n": 0}));
        let mut sent = vec![said(&[old]), answer("call_0", "old"), json!({"role": "user", "content": "Hi"})];
        let (mut spans, mut wanted, mut log) = (Vec::new(), Vec::new(), Vec::new());
        for (round, calls) in rounds.iter().enumerate() {
            let id = |at: usize| match ids {
                0 => format!("call_{round}_{at}"),
                1 => format!("call_{at}"),
                2 => "same".into(),
                _ => String::new(),
            };
            let asks = Vec::from_iter(calls.iter().enumerate().map(|(at, (tool, n))| ask(&id(at), ["find", "book"][*tool], json!({"n": n}))));
            let start_ms = 10.0 * round as f64;
            spans.push(model(start_ms, &sent, &asks));
            let mut added = vec![said(&asks)];
            for (at, it) in asks.iter().enumerate() {
                let result = format!("{round}.{at}");
                added.push(answer(&id(at), &result));
                wanted.push(json!([it["name"], it["arguments"], result]));
                let recorded = step(start_ms + 2.0 + at as f64, SpanKind::Tool, it["name"].as_str().unwrap(), result.into());
                spans.extend(is_recorded.then_some(recorded));
            }
            log.extend(added.clone());
            match history {
                0 => sent.extend(added),
                // A prompt that changes, a window that slides, and a server that keeps the history.
                1 => sent = [vec![json!({"role": "system", "content": round})], sent, added].concat(),
                2 => sent = added,
                _ => sent = added.split_off(1),
            }
        }
        spans.push(model(100.0, &sent, &[]));
        prop_assert_eq!(tools(spans), json!(wanted));
        prop_assert_eq!(tools(spans_of_messages(&log)), json!(wanted));
    }
}

#[test]
fn a_call_that_was_never_answered_takes_no_result_from_history() {
    let find = [ask("c", "find", json!({}))];
    let history = [said(&find), answer("c", "old")];
    let spans = vec![model(0.0, &history, &find), model(2.0, &[], &[]), model(4.0, &history, &[])];
    assert_eq!(tools(spans), json!([["find", {}, null]]));
}

#[test]
fn results_find_their_calls_by_name_or_under_new_ids_in_any_order() {
    let asks = [ask("call_0", "find", json!({"n": 1})), ask("call_1", "book", json!({}))];
    let part = |name: &str| json!({"functionResponse": {"name": name, "response": {"result": name}}});
    let by_name = vec![json!({"role": "user", "parts": [part("book"), part("find")]})];
    let renamed = said(&[ask("x", "find", json!({"n": 1.0})), ask("y", "book", json!({}))]);
    for sent in [by_name, vec![renamed, answer("y", "book"), answer("x", "find")]] {
        let found = tools(vec![model(0.0, &[], &asks), model(2.0, &sent, &[])]);
        assert_eq!(found, json!([["find", {"n": 1}, "find"], ["book", {}, "book"]]));
    }
}

#[test]
fn calls_that_are_items_of_their_own_are_answered_in_order() {
    let call = |n: u8| json!({"type": "function_call", "name": "roll", "arguments": {"n": n}});
    let output = |n: u8| json!({"type": "function_call_output", "output": n});
    let spans = spans_of_messages(&[call(1), call(2), call(3), output(1), output(2), output(3)]);
    assert_eq!(spans.iter().filter(|it| it.kind == SpanKind::Model).count(), 1);
    assert_eq!(tools(spans), json!([["roll", {"n": 1}, 1], ["roll", {"n": 2}, 2], ["roll", {"n": 3}, 3]]));
}

#[test]
fn a_log_is_read_in_any_form_or_not_measured() {
    let call = json!({"id": "a", "name": "find", "args": {"n": 1}});
    let of_langchain = [
        json!({"type": "ai", "content": "", "tool_calls": [call]}),
        json!({"type": "tool", "content": "here", "tool_call_id": "a"}),
    ];
    let as_text =
        [json!({"role": "assistant", "tool_calls": json!([call]).to_string()}), answer("a", "here")];
    for messages in [of_langchain, as_text] {
        assert_eq!(tools(spans_of_messages(&messages)), json!([["find", {"n": 1}, "here"]]));
    }
    let in_prose = json!({"role": "assistant", "content": "<call>find</call>"});
    for unread in [answer("a", "here"), json!({"action": "find"})] {
        let result = settled(spans_of_messages(&[in_prose.clone(), unread]), Value::Null);
        assert!(Trace::of(&result).tools().unwrap_err().starts_with("not measured"));
    }
}

#[test]
fn a_recorded_tool_is_one_span_in_the_order_of_asking() {
    let asks = [ask("a", "find", json!({"city": "Lyon"})), ask("b", "book", json!({}))];
    let book = Span { outside_id: Some("b".into()), ..step(2.0, SpanKind::Tool, "run book", json!(7)) };
    let inner =
        Span { parent_id: Some(Span::id_of(0, 0, 2)), ..step(2.5, SpanKind::Tool, "run book", json!(7)) };
    let find = Span { input: json!("Lyon"), ..step(3.0, SpanKind::Span, "find", json!("here")) };
    let own = step(0.0, SpanKind::Tool, "login", json!(true));
    let wanted = json!([["login", null, true], ["find", {"city": "Lyon"}, "here"], ["book", {}, 7]]);
    assert_eq!(tools(vec![own, model(1.0, &[], &asks), book, inner, find]), wanted);
}

#[test]
fn an_answer_is_no_tool() {
    let (find, city) = ([ask("a", "find", json!({}))], json!({"city": "Lyon"}));
    for name in ["final_result", "Place"] {
        let last = model(2.0, &[answer("a", "x")], &[ask("b", name, city.clone())]);
        let result = settled(vec![model(0.0, &[], &find), last], city.clone());
        assert_eq!(Trace::of(&result).tools().unwrap().len(), 1);
    }
    // A task that runs no tool, and returns what the model asked for.
    let result = settled(vec![model(0.0, &[], &[ask("a", "find", city.clone())])], city);
    assert_eq!(Trace::of(&result).tools().unwrap().len(), 1);
}

#[test]
fn only_a_fixed_form_makes_a_result_an_error() {
    for (text, is_error) in [
        ("An error occurred while running the tool. Please try again. Error: no", true),
        ("Error: ValueError('no')\n Please fix your mistakes.", true),
        ("KeyError: 'no'", true),
        (r#"{"error": "no"}"#, true),
        ("{'error': 'no'}", true),
        (r#"{"error": null}"#, false),
        (r#"{"ticket": 7, "error": "E12"}"#, false),
        ("Error codes: E12 means no paper", false),
    ] {
        let spans = tool_spans_of_messages(&[said(&[ask("a", "find", json!({}))]), answer("a", text)]);
        assert_eq!(spans[0].error.is_some(), is_error, "{text}");
    }
}

#[test]
fn a_cut_trace_measures_nothing() {
    let result = settled(vec![model(0.0, &[], &[]), Span::cut_mark("sent no spans")], Value::Null);
    let parts = Trace::of(&result).to_json();
    for part in ["spans", "calls", "tools", "passages"] {
        assert_eq!(parts[part]["error"], "not measured: the task sent no spans");
    }
}

fn context(spans: &[Span], wanted: Wanted) -> Result<Option<Vec<String>>, String> {
    let metadata = [("context".to_owned(), json!("golden"))].into_iter().collect();
    Trace::new(spans, &Value::Null, &Case { input: json!("Q"), metadata, ..Case::default() }).context(wanted)
}

#[test]
fn what_the_task_did_comes_before_the_context_of_its_case() {
    let message = |role: &str, text: &str| json!({"role": role, "content": text});
    let prompt = [message("system", "prompt"), message("assistant", "own"), message("user", "Q")];
    let spans = [
        step(0.0, SpanKind::Retrieval, "index", json!([])),
        step(0.0, SpanKind::Span, "webSearch", json!("guessed")),
        step(0.0, SpanKind::Tool, "order", json!("tool")),
        model(1.0, &prompt, &[]),
    ];
    let found = |from: usize, wanted| context(&spans[from..], wanted).unwrap().unwrap().join("|");
    assert_eq!(
        [0, 1, 2, 3, 4].map(|from| found(from, Wanted::Given)),
        ["", "guessed", "tool", "prompt", "golden"]
    );
    assert_eq!(found(3, Wanted::Retrieved), "golden");
}

#[test]
fn a_query_is_not_context() {
    for (names, wanted) in [
        (["rewrite_search_query", "buildSearchQuery", "search terms", "query_for_search"], "golden"),
        (["retrieve", "webSearch", "search_by_query", "query_retriever"], "text"),
    ] {
        for name in names {
            let found = context(&[step(0.0, SpanKind::Span, name, json!("text"))], Wanted::Retrieved);
            assert_eq!(found.unwrap().unwrap(), [wanted], "{name}");
        }
    }
}

#[test]
fn a_document_gives_its_text_and_a_record_its_facts() {
    let vector = vec![0.5; 1536];
    let found = |output| context(&[step(0.0, SpanKind::Retrieval, "index", output)], Wanted::Retrieved);
    for output in [
        json!([{"id": null, "metadata": {"page": 1}, "page_content": "text", "type": "Document"}]),
        json!([[{"page_content": "text", "metadata": {}}, 0.5]]),
        json!([{"node": {"id_": "a", "embedding": vector, "text": "text", "mimetype": "text/plain"}, "score": 0.5}]),
        json!({"matches": [{"id": "a", "values": vector, "metadata": {"text": "text"}}], "namespace": "n"}),
        json!({"ids": [["a"]], "documents": [["text"]], "distances": [[0.5]]}),
        json!(r#"["text", "text"]"#),
        json!("[{'page_content': 'text', 'metadata': None}]"),
    ] {
        assert_eq!(found(output).unwrap().unwrap(), ["text"]);
    }
    let record = found(json!({"text": "Boots", "price": 5, "v": vector}));
    assert_eq!(record.unwrap().unwrap(), [r#"{"text": "Boots", "price": 5}"#]);
    assert!(found(json!([{"id": "a", "score": 0.5}])).unwrap_err().contains("recorded no texts"));
}
