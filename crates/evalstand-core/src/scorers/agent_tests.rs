//! Tests of the scorers that read a task's tools and steps.

use proptest::prelude::*;
use serde_json::json;

use super::testing::{model_call, score, seeded};
use super::*;
use crate::trace::add_tool_spans;
use crate::{Role, SpanKind};

/// A span for each `[name, arguments, result, error]`.
fn tools(calls: Value) -> Vec<Span> {
    let tool = |it: &Value| Span {
        kind: SpanKind::Tool,
        name: it[0].as_str().unwrap().into(),
        input: it[1].clone(),
        output: it[2].clone(),
        error: it[3].as_str().map(Into::into),
        ..Span::default()
    };
    calls.as_array().unwrap().iter().map(tool).collect()
}

fn scored(rule: &dyn Rule, traces: Vec<Span>, expected: Value) -> Score {
    let case = Case { expected, ..Case::default() }.into();
    let mut result = CaseResult { traces, case, ..CaseResult::default() };
    add_tool_spans(&mut result);
    rule.score(&Sample::of(&result))
}

/// The reason, the error, or "pass".
fn outcome(rule: &dyn Rule, calls: Value, expected: Value) -> String {
    let score = scored(rule, tools(calls), expected);
    score.error.as_deref().or(score.reason()).unwrap_or("pass").into()
}

fn find(id: f64) -> Value {
    json!({"name": "find", "arguments": {"id": id}})
}

#[test]
fn each_order_accepts_what_it_says() {
    let mut traces = vec![model_call(), model_call(), Span { role: Role::Scorer, ..model_call() }];
    traces[0].call.tool_calls = vec![find(1.0), json!({"name": "find", "arguments": "{\"id\": 2}"})];
    traces[1].call.tool_calls = vec![json!({"name": "book"}), json!({"name": "final_result"})];
    traces[2].call.tool_calls = vec![json!({"name": "rate"})];
    for (expected, exact_any_subset) in [
        (json!([find(1.0), find(2.0), "book"]), [true, true, true]),
        (json!("[\"find\", \"find\", \"book\", \"final_result\"]"), [true, true, true]),
        (json!(["book", "find", find(1.0)]), [false, true, true]),
        (json!("book"), [false, false, true]),
        (json!([]), [false, false, true]),
        (json!(["book", "book"]), [false, false, false]),
        (json!([find(1.0), find(3.0), "book"]), [false, false, false]),
    ] {
        let passed = [Order::Exact, Order::Any, Order::Subset]
            .map(|order| scored(&tool_calls().order(order), traces.clone(), expected.clone()).passed);
        assert_eq!(passed, exact_any_subset.map(Some), "{expected}");
    }
}

#[test]
fn a_mismatch_names_the_call_and_the_argument() {
    let made =
        json!([["find", {"at": [{"city": "Lyon"}], "n": 1}], ["book", {}], ["pay", {}, null, "declined"]]);
    let paris = json!({"at": [{"city": "Paris"}], "n": 1});
    let different = r#"the call to find is different: `at[0].city` is "Lyon", and should be "Paris""#;
    for (expected, said) in [
        (json!(["find", "book"]), "pass"),
        (json!(["find"]), "the call book({}) is extra"),
        (json!(["find", "book", "mail"]), "the call mail is missing"),
        (json!(["find", "book", "pay"]), "the call pay is missing, since it failed: declined"),
        (json!(["book", "find"]), "the calls are out of order: call 1 should be book, but is find"),
        (json!([{"name": "find", "arguments": paris}]), different),
        (json!([{"name": "find", "input_parameters": paris, "output": null}]), different),
        (json!([{"name": "find", "inputParameters": paris}]), different),
        (json!([{"id": "a", "function": {"name": "find", "arguments": paris.to_string()}}]), different),
        (json!([{"function": "find", "args": paris}]), different),
        (json!([{"name": "book", "args": {"n": 2}}]), "the call to book is different: `n` is missing"),
        (
            json!([{"name": "find", "params": paris}]),
            "the expected call to `find` has the unknown key `params`",
        ),
        (
            json!([{"name": "find", "args": {}, "input": {}}]),
            "the expected call to `find` gives its arguments twice",
        ),
        (json!("Booked for you"), "the case needs `tool_calls` in its metadata"),
    ] {
        let found = outcome(&tool_calls(), made.clone(), expected);
        assert!(found.starts_with(said), "{found}");
    }
}

#[test]
fn settings_narrow_both_sides() {
    let made = json!([["think"], ["pay", {"n": 1}, "Error: no"], ["pay", {"n": 2}, "ok"]]);
    let expected = json!(["read", {"name": "pay", "arguments": {"n": 2}}]);
    let passes = |rule: ToolCalls| outcome(&rule, made.clone(), expected.clone()) == "pass";
    assert!(passes(tool_calls().only(["pay"]).failed("^Error")));
    assert!(passes(tool_calls().ignore(["think", "read"]).failed("^Error")));
    assert!(passes(tool_calls().only(["pay"]).failed("^ok").arguments(false)));
    assert!(!passes(tool_calls().only(["pay"])) && !passes(tool_calls().failed("^Error")));
    assert!(outcome(&no_tool_errors().failed("("), made, expected).starts_with("`failed`: the pattern"));
}

#[test]
fn an_attempt_is_a_use_and_a_failure_is_named() {
    let made = || json!([["read", {}, "Error: no"], ["drop", {"t": 1}, null, "denied"]]);
    let said = |rule: &dyn Rule| outcome(rule, made(), Value::Null);
    assert_eq!(said(&no_tools(["drop"])), r#"drop({"t": 1}) was called"#);
    assert_eq!(said(&no_tools(["mail"])), "pass");
    assert_eq!(said(&no_tools([""; 0])), "read({}) was called");
    assert_eq!(said(&no_tool_errors()), r#"drop({"t": 1}) failed: denied"#);
    assert_eq!(said(&no_tool_errors().ignore(["drop"])), "pass");
    assert_eq!(said(&no_tool_errors().failed("^Error")), "read({}) failed: Error: no");
}

#[test]
fn a_step_is_a_model_call_with_its_tools_or_a_tool_alone() {
    let failed = Span { error: Some("429".into()), ..model_call() };
    let mut traces = [vec![model_call(), failed, model_call()], tools(json!([["login"]]))].concat();
    traces[0].call.tool_calls = vec![find(1.0), find(2.0)];
    assert_eq!(scored(&max_steps(3), traces.clone(), Value::Null).passed, Some(true));
    assert_eq!(
        scored(&max_steps(2), traces, Value::Null).reason(),
        Some("took 3 steps, over the limit of 2")
    );
}

#[test]
fn polling_is_no_loop_while_its_result_changes() {
    let said = |calls| outcome(&no_loops(), calls, Value::Null);
    assert_eq!(said(json!([["poll", 1, "1%"], ["poll", 1, "9%"], ["poll", 1, "done"]])), "pass");
    let stuck = said(json!([["poll", 1, "1%"], ["poll", 1, "1%"], ["poll", 1]]));
    assert_eq!(stuck, "poll(1) was called 3 times in a row, with nothing changing");
}

#[test]
fn a_missing_or_cut_trace_measures_nothing() {
    let rules: [&dyn Rule; 5] =
        [&tool_calls(), &no_tools(["a"]), &no_tool_errors(), &max_steps(9), &no_loops()];
    for rule in rules {
        assert!(score(rule, "", json!([])).error.unwrap().starts_with("not measured"));
        let cut = [tools(json!([["b"]])), vec![Span::cut_mark("sent too much")]].concat();
        assert_eq!(scored(rule, cut, json!([])).error.unwrap(), "not measured: the task sent too much");
        assert_eq!(scored(rule, vec![model_call()], json!([])).passed, Some(true));
        // The application records its tools itself, and one of them starts a program.
        let own = [tools(json!([["b"]])), vec![Span { unseen: true, ..Span::default() }]].concat();
        assert_eq!(scored(rule, own, json!(["b"])).passed, Some(true));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_loop_is_any_sequence_three_times_in_a_row(names in "[ab]{1,12}") {
        let has_loop = (1..5).any(|n| names.as_bytes().windows(3 * n).any(|it| it[..n].repeat(3) == it));
        let calls = names.chars().map(|it| json!([it, {}, "same"])).collect();
        prop_assert_eq!(outcome(&no_loops(), calls, Value::Null) != "pass", has_loop);
    }
}
