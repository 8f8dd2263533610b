use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use evalstand::scorers::{exact, levenshtein, not_, required};
use evalstand::{
    Case, CaseResult, Dataset, Eval, Exit, Gate, Report, Score, Status, run_all, trace, trace_async,
};
use evalstand_history::store::Store;
use serde::{Deserialize, Serialize};

fn numbers(name: &str, count: u32) -> Eval<u32, u32> {
    Eval::new(name).cases((0..count).map(|n| (n, n))).set("no_store", true)
}

fn results(report: &Report) -> Vec<CaseResult> {
    report.results(&report.runs[0]).unwrap()
}

#[test]
fn a_case_has_scorers_of_its_own_and_one_that_only_skips_is_no_pass() {
    let cases = [
        Case::new("both", 1)
            .scorer(serde_json::json!({"exact": {"expected": 1}}))
            .score_with("even", |n: &u32| n.is_multiple_of(2)),
        Case::new("neither", 2).score_with("even", |_: &u32| Score::skip("not today")),
    ];
    let report = Eval::<u32, u32>::new("own").cases(cases).task(Ok).set("no_store", true).run();
    assert_eq!(
        Vec::from_iter(results(&report).iter().map(CaseResult::status)),
        [Status::Failed, Status::Skipped]
    );
    let means = report.runs[0].summary.overall.scorers.iter();
    assert_eq!(
        Vec::from_iter(means.map(|(name, it)| (name.as_str(), it.estimate.mean, it.skipped))),
        [("even", Some(0.0), 1), ("exact", Some(1.0), 1)]
    );
}

#[test]
fn text_is_varied_and_other_inputs_are_not_measured() {
    let report = Eval::new("echo")
        .cases([("Hello there", "Hello there"), ("Good morning", "Good morning")])
        .task(|text: &str| Ok(text))
        .scorer(exact())
        .set("no_store", true)
        .set("vary", "typos")
        .run();
    let passed: Vec<_> = report.runs.iter().map(|run| run.summary.overall.counts.passed > 0).collect();
    assert_eq!((report.exit(), passed), (Exit::Failed, vec![true, false]));
    let pair = Case::<_, u32>::new("pair", ("Hello there", 1)).expected(1);
    let pairs = Eval::new("pairs").cases([pair]).task(|(_, n)| Ok(n)).scorer(exact());
    assert_eq!(pairs.set("no_store", true).set("vary", "typos").run().exit(), Exit::NotMeasured);
}

#[test]
fn not_turns_rules_and_closures_round_but_no_error() {
    let report = numbers("opposites", 1)
        .task(|n| Ok(n + 1))
        .scorer(not_(exact()))
        .scorer(not_(exact().expected(1)))
        .scorer(not_(evalstand::Scorer::new("odd", |n: &u32, _| n % 2 == 1)))
        .scorer(not_(evalstand::Scorer::new_async("lost", |_, _| async { Err::<bool, _>("gone") })))
        .run();
    let scores = &results(&report)[0].scores;
    assert_eq!(
        Vec::from_iter(scores.iter().map(|score| (&*score.name, score.passed))),
        [
            ("not_exact", Some(true)),
            ("not_exact_2", Some(false)),
            ("not_odd", Some(false)),
            ("not_lost", None)
        ]
    );
}

#[test]
fn typed_cases_reach_sync_and_async_closures_and_the_run_is_stored() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Order {
        items: Vec<u32>,
    }
    #[derive(Serialize)]
    struct Bill {
        total: u32,
    }
    let folder = tempfile::tempdir().unwrap();
    let (file, db) = (folder.path().join("orders.jsonl"), folder.path().join("history.sqlite"));
    std::fs::write(&file, r#"{"id": "from_file", "input": {"items": [4]}, "expected": "5"}"#).unwrap();
    let report = Eval::new("bills")
        .cases([Case::new("inline", Order { items: vec![1, 2] }).expected(3_u32).category("small")])
        .dataset(Dataset::open(file))
        .async_task(|order: Order| async move { Ok(Bill { total: order.items.iter().sum() }) })
        .score_with("total", |bill, case| Some(bill.total) == case.expected)
        .score_with_async("size", |bill, _| async move { f64::from(bill.total) / 10.0 })
        .column("id length", |result| result.case.id.len())
        .set("db", db.to_str().unwrap())
        .run();

    assert_eq!(report.exit(), Exit::Failed);
    let results = results(&report);
    assert_eq!(results.iter().map(CaseResult::status).collect::<Vec<_>>(), [Status::Passed, Status::Failed]);
    assert_eq!((&results[0].output["total"], &results[0].columns["id length"]), (&3.into(), &6.into()));
    assert_eq!(report.runs[0].summary.overall.scorers["size"].estimate.mean, Some(0.35));
    let mut reported = report.runs[0].clone();
    let groups = reported.failures.take().unwrap();
    assert_eq!(Vec::from_iter(groups.iter().map(|it| (&*it.cause, it.count))), [("total failed", 1)]);
    assert_eq!(Store::read(&db).unwrap().find("last").unwrap(), reported);
}

#[test]
fn an_error_a_panic_or_a_bad_score_costs_only_its_result() {
    let report = numbers("faults", 4)
        .task(|n| match n {
            0 => Ok("x".parse()?),
            1 => panic!("no {n}"),
            _ => Ok(n),
        })
        .score_with("range", |n, _| Score::graded("", f64::from(*n) / 2.0))
        .run();

    assert_eq!(report.exit(), Exit::NotMeasured);
    let results = results(&report);
    assert_eq!(results[0].error.as_ref().unwrap().message, "invalid digit found in string");
    let panic = results[1].error.as_ref().unwrap();
    assert!(panic.message == "panicked: no 1" && panic.frames[0].contains("evals.rs:"), "{panic:?}");
    assert_eq!((results[2].status(), results[3].status()), (Status::Scored, Status::Error));
}

#[test]
fn variants_and_evals_share_one_concurrency_limit() {
    let (inside, most, together) =
        (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)), Arc::new(Barrier::new(3)));
    let seen = most.clone();
    let task = move |n| {
        seen.fetch_max(inside.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        together.wait();
        inside.fetch_sub(1, Ordering::SeqCst);
        Ok(n)
    };
    let first = numbers("first", 2).variant("a", task.clone()).variant("b", task.clone()).scorer(exact());
    let second = numbers("second", 2).task(task).scorer(exact()).set("concurrency", 3).set("timeout", 30);
    let report = run_all([first.into(), second.into()]);
    report.assert_passed();
    assert_eq!((report.runs.len(), most.load(Ordering::SeqCst)), (3, 3));
}

#[test]
fn a_timed_out_async_task_is_dropped_and_the_rest_run() {
    let report = numbers("slow", 3)
        .async_task(|n| async move {
            tokio::time::sleep(Duration::from_secs(if n == 0 { 600 } else { 0 })).await;
            Ok(n)
        })
        .scorer(exact())
        .set("timeout", 0.5)
        .set("concurrency", 1)
        .run();
    let counts = report.runs[0].summary.overall.counts;
    assert_eq!((counts.errors, counts.passed), (1, 2));
}

#[tokio::test]
async fn arun_works_inside_a_runtime_and_joined_spans_keep_their_parents() {
    let branch = |name| {
        trace_async(name, async {
            tokio::task::yield_now().await;
            trace("leaf", || ());
        })
    };
    let report = numbers("spans", 1)
        .async_task(move |n| async move {
            tokio::join!(branch("a"), branch("b"));
            Ok(n)
        })
        .scorer(exact())
        .arun()
        .await;
    let traces = &results(&report)[0].traces;
    let name_of =
        |id: &Option<String>| traces.iter().find(|it| Some(&it.id) == id.as_ref()).map(|it| it.name.as_str());
    let mut tree: Vec<_> = traces.iter().map(|it| (it.name.as_str(), name_of(&it.parent_id))).collect();
    tree.sort_unstable();
    assert_eq!(tree, [("a", None), ("b", None), ("leaf", Some("a")), ("leaf", Some("b"))]);
}

#[test]
fn a_gate_decides_between_variants() {
    let report = numbers("gated", 30)
        .variant("old", Ok)
        .variant("new", |n| Ok(n % 15))
        .scorer(required(levenshtein()))
        .gate(Gate { baseline: Some("variant:old".into()), ..Gate::default() })
        .run();
    assert_eq!((report.exit(), report.runs[1].summary.overall.counts.failed), (Exit::Failed, 15));
    assert!(report.comparisons[0].headline.starts_with("Regression"), "{report}");
}

#[test]
fn what_would_measure_nothing_never_passes() {
    let whole = |name| numbers(name, 1).task(Ok).scorer(exact());
    assert_eq!(numbers("no cases", 0).task(Ok).scorer(exact()).run().exit(), Exit::NotMeasured);
    assert_eq!(numbers("no scorers", 1).task(Ok).run().exit(), Exit::NotMeasured);
    assert_eq!(numbers("no task", 1).scorer(exact()).run().exit(), Exit::NotMeasured);
    assert_eq!(whole("bad setting").set("concurrency", 0).run().exit(), Exit::Refused);
    assert_eq!(run_all([whole("twin").into(), whole("twin").into()]).exit(), Exit::Refused);
}

#[test]
fn a_metric_needs_no_scorer_and_is_gated() {
    let gate = Gate { metrics: [("macro_f1".into(), 0.8)].into(), ..Gate::default() };
    let eval = numbers("labels", 4).task(|n| Ok(n.min(2))).metric(evalstand::metrics::classification());
    let report = eval.gate(gate).run();
    let accuracy = report.runs[0].summary.whole.metrics["accuracy"].value;
    assert_eq!((report.exit(), accuracy), (Exit::Failed, Some(0.75)));
}
