//! Checks against public data sets and the values that reference libraries give for them.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::support::{assert_close, assert_interval, exact_run, result, tally};
use crate::Score;
use crate::compare::{Options, Verdict, compare};
use crate::stats::{Weights, cohen_kappa, estimate, krippendorff_alpha, pass_all_k, pass_at_k};
use crate::tally::Tally;

/// A data set's text and its reference values.
fn public_data(name: &str, file: &str) -> (String, Value) {
    let folder = std::env::var_os("EVALSTAND_PUBLIC_DATA").expect("EVALSTAND_PUBLIC_DATA is set");
    let read = |file| std::fs::read_to_string(Path::new(&folder).join(name).join(file)).unwrap();
    (read(file), serde_json::from_str(&read("reference.json")).unwrap())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn interval(value: &Value) -> [f64; 2] {
    [number(&value[0]), number(&value[1])]
}

fn rows(csv: &str) -> impl Iterator<Item = Vec<&str>> {
    csv.lines().skip(1).map(|line| line.split(',').collect())
}

const GSM8K_MODELS: [&str; 2] = ["175b_finetuning", "175b_verification"];

fn gsm8k() -> ([Tally; 2], Value) {
    let (text, reference) = public_data("gsm8k", "solutions.jsonl");
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let runs = GSM8K_MODELS.map(|model| exact_run(rows.len(), |it| rows[it][model]["is_correct"] == true));
    (runs, reference)
}

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn gsm8k_gives_the_reference_intervals_and_test() {
    let (runs, reference) = gsm8k();
    for (run, model) in runs.iter().zip(GSM8K_MODELS) {
        let found = estimate(run.cases.values().map(|case| case.values(0)));
        assert_close(found.mean.unwrap(), number(&reference["accuracy"][model]["mean"]));
        assert_interval(found.ci95.unwrap(), interval(&reference["accuracy"][model]["wilson95"]));
    }
    let expected = &reference["pairs"][GSM8K_MODELS.join("|")];
    let found = compare(&runs[0], &runs[1], &Options::default());
    assert_eq!(found.verdict, Some(Verdict::Improvement));
    assert_eq!(expected["only_first"], found.flips.worse);
    assert_eq!(expected["only_second"], found.flips.better);
    assert_close(found.scorers["exact"].p, number(&expected["mcnemar_exact"]));
    assert_interval(found.scorers["exact"].ci95, interval(&expected["diff95"]));
}

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn tau_bench_gives_the_published_pass_rates_and_an_interval_over_tasks() {
    let (text, reference) = public_data("taubench", "gpt-4o-airline.csv");
    let trial = |row: Vec<&str>| {
        result(row[0].parse().unwrap(), None, vec![Score::verdict("reward", row[2] == "1.0")])
    };
    let run = tally(rows(&text).map(trial));
    let counts = || run.cases.values().map(|case| case.counts);
    for k in 1..=4 {
        assert_close(pass_all_k(counts(), k).unwrap(), number(&reference["pass_hat_k"][k.to_string()]));
        assert_close(pass_at_k(counts(), k).unwrap(), number(&reference["pass_at_k"][k.to_string()]));
    }
    let t_with_49_degrees = 2.0095752371292392;
    let half = t_with_49_degrees * number(&reference["se_task_means"]);
    let found = estimate(run.cases.values().map(|case| case.values(0)));
    assert_interval(found.ci95.unwrap(), [0.42 - half, 0.42 + half]);
}

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn hanna_gives_the_reference_kappas_and_alphas() {
    let (text, reference) = public_data("hanna", "ratings.csv");
    let mut ratings: BTreeMap<(&str, &str), BTreeMap<&str, f64>> = BTreeMap::new();
    for row in rows(&text).filter(|row| row[5] == "human") {
        ratings.entry((row[3], row[4])).or_default().insert(row[0], row[6].parse().unwrap());
    }
    let criteria = reference["criteria"].as_object().unwrap();
    assert_eq!(criteria.len(), 6);
    for (criterion, expected) in criteria {
        let by = |rater: &str| Vec::from_iter(ratings[&(&**criterion, rater)].values().copied());
        let raters = ["h1", "h2", "h3"].map(|rater| by(rater).into_iter().map(Some).collect());
        for (level, alpha) in expected["alpha"].as_object().unwrap() {
            assert_close(
                krippendorff_alpha(&raters, level.parse().unwrap()).unwrap().unwrap(),
                number(alpha),
            );
        }
        for (pair, kappas) in expected["cohen"].as_object().unwrap() {
            let (a, b) = pair.split_once('|').unwrap();
            for (name, kappa) in kappas.as_object().unwrap() {
                let weights = if name == "unweighted" { Weights::Plain } else { name.parse().unwrap() };
                let found = cohen_kappa(&by(a), &by(b), weights, Some(&[1.0, 5.0]));
                assert_close(found.unwrap().unwrap(), number(kappa));
            }
        }
    }
}
