//! Evals in another process, which is the program `pipe_host.py`.

use std::process::Command;

use evalstand::internal::workflows;
use evalstand::{CaseResult, Exit, Report, SpanKind, Status};
use evalstand_engine::pipe;
use evalstand_engine::runner::Runner;
use evalstand_history::session::Session;
use evalstand_project::settings::{Override, Settings};
use serde_json::json;

use crate::server;

fn python() -> Command {
    Command::new(if cfg!(windows) { "python" } else { "python3" })
}

fn run(cases: &[&str], concurrency: u32, timeout: u32) -> (Report, Vec<CaseResult>) {
    let api_base = server::answering_by(200, |request| {
        let choices = json!([{"message": {"content": "fine"}, "finish_reason": "stop"}]);
        json!({"id": request["user"], "choices": choices, "usage": {"prompt_tokens": 20, "completion_tokens": 5}}).to_string()
    });
    let mut command = python();
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/pipe_host.py"));
    command.args(
        [json!(cases), json!({"api_base": api_base, "api_key": "pipe-5e2a9c7d"})].map(|it| it.to_string()),
    );
    let overrides = [
        Override::new("no_store", true),
        Override::new("concurrency", concurrency),
        Override::new("timeout", timeout),
    ];
    let settings = Settings::load(&overrides).unwrap();
    let session = Session::start(&settings, |_| {}).unwrap();
    let evals = pipe::declare(command).into_iter().map(Result::unwrap).collect();
    workflows::run(&Runner::new(settings.clone(), session.sink()), evals);
    let report = workflows::conclude(session, &settings);
    let results = report.results(report.runs.first().unwrap_or_else(|| panic!("{report}"))).unwrap();
    (report, results)
}

fn statuses(results: &[CaseResult]) -> Vec<Status> {
    results.iter().map(CaseResult::status).collect()
}

#[test]
fn calls_overlap_and_a_scorer_gets_the_live_output() {
    let (report, results) = run(&["meet"; 8], 4, 60);
    report.assert_passed();
    let live = &results[7].scores[1];
    assert_eq!((&*live.name, live.reason(), &live.judge), ("live", Some("meet"), &None));
}

#[test]
fn a_bot_and_a_scorer_of_turns_are_called_for_each_turn() {
    let (report, results) = run(&["talk", "rude", "bye"], 1, 60);
    assert_eq!(results[0].output[5], json!({"role": "assistant", "content": "5 bye"}), "{report}");
    let score = &results[0].scores[0];
    assert_eq!(
        (&*score.name, score.passed, score.reason()),
        ("each_turn_polite", Some(false), Some("turn 2"))
    );
    assert_eq!(results[0].latency_ms, Some(3.0));
}

#[test]
fn an_output_is_released_with_its_result() {
    run(&["plain", "after release"], 1, 60).0.assert_passed();
}

#[test]
fn spans_and_model_calls_make_one_tree_in_which_each_call_counts_once() {
    let (report, results) = run(&["ask"], 1, 60);
    report.assert_passed();
    let [agent, inside @ ..] = &results[0].traces[..] else { panic!("no spans") };
    assert_eq!((agent.kind, agent.duration_ms, &agent.output), (SpanKind::Agent, Some(2.0), &json!("done")));
    assert!(inside.iter().all(|span| span.parent_id.as_ref() == Some(&agent.id)));
    let (model, found) = (SpanKind::Model, Vec::from_iter(inside.iter().map(|it| (&*it.name, it.kind))));
    assert_eq!(
        found,
        [("seen first", SpanKind::Span), ("llm.call", model), ("llm.call", model), ("speak", model)]
    );
    assert_eq!(inside[2].attributes["by"], "app");
    let usage = &report.runs[0].summary.usage;
    assert_eq!(usage.calls, 3);
    assert!((usage.task_cost_usd.unwrap() - 0.25 - 2.0 * 6e-6).abs() < 1e-12);
}

#[test]
fn a_timeout_cancels_its_call_and_costs_one_result() {
    let (report, results) = run(&["hang", "after cancel"], 1, 3);
    assert_eq!(statuses(&results), [Status::Error, Status::Passed], "{report}");
    assert!(results[0].errs_with("timed out"), "{report}");
}

#[test]
fn a_death_costs_the_results_in_flight_and_the_run_never_passes() {
    let (report, results) = run(&["hang", "die", "plain", "plain"], 2, 60);
    assert_eq!(
        statuses(&results),
        [Status::Error, Status::Error, Status::Passed, Status::Passed],
        "{report}"
    );
    assert!(results[..2].iter().all(|it| it.errs_with("process died (exit")), "{report}");
    assert_eq!(report.exit(), Exit::NotMeasured);
}

#[test]
fn a_host_that_breaks_the_protocol_gets_errors_and_no_pass() {
    let (report, results) = run(&["confuse", "babble", "plain"], 1, 60);
    assert_eq!(statuses(&results), [Status::Error, Status::Error, Status::Passed], "{report}");
    assert!(results[0].errs_with("another kind of call") && results[1].errs_with("no message"), "{report}");
}

#[test]
fn a_program_that_never_gets_ready_is_a_problem() {
    let mut ends = python();
    ends.args(["-c", "pass"]);
    for (command, words) in [(ends, "died"), (Command::new("./no-such-program"), "cannot be started")] {
        let [Err(problem)] = &pipe::declare(command)[..] else { panic!("no problem") };
        assert!(problem.failure.message.contains(words), "{problem:?}");
    }
}

#[test]
fn a_fixture_reaches_the_task_and_the_scorer_and_is_then_torn_down() {
    let results = run(&["fixture", "skip fixture"], 2, 60).1;
    assert_eq!(statuses(&results), [Status::Passed, Status::Error]);
    assert_eq!(results[1].error.as_ref().unwrap().message, "the fixture could not be torn down: unused");
}
