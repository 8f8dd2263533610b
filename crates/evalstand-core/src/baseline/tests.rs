use std::sync::Arc;

use super::{Baseline, BaselineError};
use crate::compare::tests::support::{Random, exact_run, result, tally};
use crate::compare::{Options, Verdict, compare};
use crate::tally::Tally;
use crate::{CaseResult, Score};

fn baseline(tally: Tally) -> Baseline {
    Baseline {
        eval: "refunds".into(),
        variant: None,
        file: Some("refunds_eval.py".into()),
        run_id: "k3f9a2".into(),
        commit: Some("abc".into()),
        tally,
    }
}

fn read(text: &str) -> Result<Baseline, BaselineError> {
    super::from_text(text).map(|mut all| all.remove(0))
}

impl Baseline {
    fn text(&self) -> String {
        super::to_text(std::slice::from_ref(self))
    }
}

/// Thirty cases with three repeats each, whose ids are out of order and whose scorers vary.
fn results(seed: u64, grade: fn(f64) -> f64) -> Vec<CaseResult> {
    let mut random = Random(seed);
    let make = |index: usize| {
        let position = index / 3;
        let tone = Score::graded("tone", grade(random.uniform()))
            .judged(crate::JudgeFacts { fingerprint: "v1".into(), ..Default::default() });
        let exact = Score { scorer: 1, ..Score::verdict("exact", random.uniform() < 0.7) };
        let scores = match position {
            4 => vec![],
            5..10 => vec![exact],
            _ => vec![tone, exact],
        };
        let mut result = result(position, [None, Some("a \"b\"\n")][position % 2], scores);
        Arc::make_mut(&mut result.case).id = format!("é{}", position * 7 % 30);
        CaseResult { latency_ms: Some(random.uniform() * 900.0), ..result }
    };
    (0..90).map(make).collect()
}

#[test]
fn the_file_is_json_with_a_line_for_each_case() {
    let text = baseline(exact_run(2, |it| it == 0)).text();
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(json["evalstand_baseline"], 2);
    let fingerprint = json["evals"][0]["cases"][1]["fingerprint"].as_str().unwrap();
    let line =
        format!(r#"{{"id":"case_0002","fingerprint":"{fingerprint}","failed":1,"scores":{{"exact":0.0}}}}"#);
    assert!(text.ends_with(&format!("}},\n    {line}\n  ]\n}}]\n}}\n")), "{text}");
}

#[test]
fn equal_results_give_equal_bytes_in_any_order_of_completion() {
    let results = results(1, |value| value);
    let text = baseline(tally(results.clone())).text();
    for seed in 0..20 {
        let shuffled = Random(seed).shuffled(90).into_iter().map(|index| results[index].clone());
        assert_eq!(baseline(tally(shuffled)).text(), text);
    }
    assert_eq!(read(&text).unwrap().text(), text);
}

#[test]
fn a_baseline_that_was_read_back_gives_the_same_comparison() {
    let quarters = |value: f64| (value * 4.0).round() / 4.0;
    let (mut before, after) = (tally(results(1, quarters)), tally(results(2, quarters)));
    before.usage.cost_usd = Some(0.1 + 0.2);
    let found = read(&baseline(before.clone()).text()).unwrap();
    let expected = compare(&before, &after, &Options::default());
    assert!(expected.flips.worse > 0 && expected.latency_p95_ms.diff.is_some());
    assert_eq!(compare(&found.tally, &after, &Options::default()), expected);
    assert_eq!(Baseline { tally: Tally::default(), ..found }, baseline(Tally::default()));
}

#[test]
fn a_run_does_not_differ_from_its_own_baseline() {
    let run = tally(results(1, |value| value));
    let found = read(&baseline(run.clone()).text()).unwrap();
    let found = compare(&found.tally, &run, &Options::with_tolerance(0.0));
    assert_eq!((found.verdict, found.flips.worse, found.flips.better), (Some(Verdict::Pass), 0, 0));
}

#[test]
fn a_byte_order_mark_other_line_ends_and_reformatting_change_nothing() {
    let text = baseline(tally(results(1, |value| value))).text();
    let expected = read(&text).unwrap();
    let pretty = format!("{:#}", serde_json::from_str::<serde_json::Value>(&text).unwrap());
    for changed in [text.replace('\n', "\r\n\r\n"), pretty] {
        assert_eq!(read(&changed).unwrap(), expected);
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_line_the_cause_and_the_next_step() {
    let text = baseline(exact_run(3, |it| it != 1)).text();
    let second_case = format!("{}\n", text.lines().nth(14).unwrap());
    for (from, to, line, cause) in [
        ("baseline\": 2", "baseline\": 3, \"eval\": 7", Some(2), "has format 3"),
        ("evalstand_baseline", "runs", None, "not a baseline"),
        (&second_case, "<<<<<<< HEAD\n", Some(15), "merge conflict"),
        ("\n  ]\n}]\n}\n", "", Some(16), "cut off"),
        (&second_case, "", Some(12), "should hold 3 cases, not 2"),
        ("case_0002", "case_0001", Some(15), "\"case_0001\" is listed twice"),
        (":0.0}", ":1.5}", Some(15), "the score 1.5, outside 0 to 1"),
        (":0.0}", ":null}", Some(15), "must be a number"),
        (":0.0}", r#":{"n":2,"sum":3,"squares":3}}"#, Some(15), "cannot have"),
        ("exact\":0.0", "other\":0.0", Some(15), "unlisted scorer"),
        ("\"failed\":1", "\"failed\":-1", Some(15), "-1"),
        ("\"failed\":1", "\"failed\":4294967295,\"passed\":1", Some(15), "no run could give"),
        ("\"case_count\"", "\"positions\": [0,0,1], \"case_count\"", Some(12), "position of its own"),
        (&text, " \n", None, "empty"),
        (&text, "[1]", None, "not a baseline"),
    ] {
        let error = read(&text.replace(from, to)).unwrap_err();
        let message = error.to_string();
        assert_eq!(error.line, line, "{message}");
        assert!(message.contains(cause) && message.contains("`evalstand baseline save`"), "{message}");
    }
}

#[test]
fn a_file_cut_off_anywhere_is_refused() {
    let text = baseline(exact_run(3, |_| true)).text();
    assert!((0..text.trim_end().len()).all(|end| read(&text[..end]).is_err()));
}

#[test]
fn a_run_is_compared_with_its_own_variant_or_with_its_evals_only_one() {
    let of = |eval: &str, variant: &str| Baseline {
        eval: eval.into(),
        variant: Some(variant.into()),
        ..baseline(exact_run(1, |_| true))
    };
    let all = super::from_text(&super::to_text(&[of("b", "x"), of("a", "y"), of("a", "x")])).unwrap();
    let chosen =
        |eval, variant| super::choose(&all, eval, Some(variant)).and_then(|it| it.variant.as_deref());
    assert_eq!(
        [chosen("a", "y"), chosen("a", "z"), chosen("b", "z"), chosen("c", "x")],
        [Some("y"), None, Some("x"), None]
    );
    let twice = super::from_text(&super::to_text(&[of("a", "x"), of("a", "x")])).unwrap_err();
    assert!(twice.cause.contains("listed twice"));
}
