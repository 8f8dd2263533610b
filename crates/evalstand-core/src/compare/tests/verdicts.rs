use serde_json::json;

use super::support::{assert_close, exact_run, result, run, tally};
use crate::Score;
use crate::compare::{Change, Comparison, Options, Verdict, compare};
use crate::tally::Tally;

fn compared(before: &Tally, after: &Tally) -> Comparison {
    compare(before, after, &Options::default())
}

/// Four categories of ten cases, of which the first is refunds.
fn shop(passes: impl Fn(usize) -> bool) -> Tally {
    let category = |position: usize| ["refunds", "returns", "shipping", "sizes"][position / 10];
    tally((0..40).map(|it| result(it, Some(category(it)), vec![Score::verdict("exact", passes(it))])))
}

fn judged(value: f64, fingerprint: &str) -> Score {
    Score { passed: Some(value > 0.6), ..Score::graded("judge", value) }
        .judged(crate::JudgeFacts { fingerprint: fingerprint.into(), ..Default::default() })
}

#[test]
fn a_broken_category_is_a_regression_though_the_mean_is_flat() {
    let found = compared(&shop(|it| it < 9 || it % 10 < 7 && it > 9), &shop(|it| it > 9));
    assert_eq!(
        found.headline(),
        "Regression: refunds fell from 90% to 0% (10 cases, p = 0.004); overall unchanged."
    );
    let json = json!(found);
    assert_eq!((&json["verdict"], &json["pairs"]), (&json!("regression"), &json!(40)));
    assert_eq!(json["categories"]["refunds"]["verdict"], "regression");
    assert_eq!(json["categories"]["sizes"]["verdict"], "pass");
    assert_eq!(json["scorers"]["exact"]["test"], "mcnemar");
    assert_eq!(serde_json::from_value::<Comparison>(json).unwrap(), found);
}

#[test]
fn a_gain_in_one_category_is_an_improvement_and_a_dip_in_another_does_not_decide() {
    let found = compared(&shop(|it| it > 9), &shop(|it| it < 10 || it % 10 > 2));
    assert_eq!(found.verdict, Some(Verdict::Improvement));
    assert_eq!(found.scorers["exact"].verdict, Verdict::Pass);
    assert_eq!(found.categories["sizes"].verdict, Verdict::Inconclusive);
}

#[test]
fn a_pass_names_a_category_that_nearly_regressed() {
    let of = |fails: usize| {
        let passes = |it: usize| if it < 20 { it >= fails } else { it >= 25 - fails };
        tally(
            (0..40)
                .map(|it| result(it, Some(["a", "b"][it / 20]), vec![Score::verdict("exact", passes(it))])),
        )
    };
    let headline = compared(&of(0), &of(5)).headline();
    assert!(headline.starts_with("Pass: "), "{headline}");
    assert!(headline.ends_with("a fell from 100% to 75% (20 cases, p = 0.062), which could be noise."));
}

#[test]
fn a_pass_says_so_of_a_significant_drop_inside_the_tolerance() {
    let headline = compared(&exact_run(1000, |_| true), &exact_run(1000, |it| it >= 40)).headline();
    assert!(headline.starts_with("Pass: "), "{headline}");
    assert!(
        headline.ends_with("96% (1000 cases, p < 0.001), which is significant but inside the tolerance.")
    );
}

#[test]
fn a_collapse_is_in_doubt_until_it_is_repeated_and_takes_three_cases() {
    let of = |size: usize, repeats: usize, holds: bool| {
        let one = |it: usize| {
            result(it, (it < size).then_some("safety"), vec![Score::verdict("a", holds || it >= size)])
        };
        tally((0..200 * repeats).map(|it| one(it % 200)))
    };
    let verdict = |size, repeats| compared(&of(size, 2, true), &of(size, repeats, false)).verdict.unwrap();
    assert_eq!(
        [verdict(3, 1), verdict(3, 3), verdict(2, 3)],
        [Verdict::Inconclusive, Verdict::Regression, Verdict::Pass]
    );
}

#[test]
fn one_test_under_four_names_is_corrected_for_once() {
    let only =
        |fails| tally((0..20).map(|it| result(it, Some("all"), vec![Score::verdict("a", it >= fails)])));
    let found = compared(&only(0), &only(6));
    assert_eq!((found.tests, found.scorers["a"].p_adjusted), (1, 0.03125));
    assert_eq!(found.verdict, Some(Verdict::Regression));
}

#[test]
fn scorers_that_moved_on_other_cases_are_separate_tests() {
    let before = run(20, |_| vec![Score::graded("a", 1.0), Score::graded("b", 1.0)]);
    let after =
        run(20, |it| vec![Score::graded("a", f64::from(it > 5)), Score::graded("b", f64::from(it < 14))]);
    let found = compared(&before, &after);
    assert_eq!((found.tests, found.scorers["a"].p_adjusted, &found.pass_rate), (2, 0.0625, &None));
    assert!(found.headline().contains("p = 0.031, but p = 0.062 after correction"), "{}", found.headline());
}

#[test]
fn a_drop_of_exactly_the_tolerance_passes_whatever_the_rounding() {
    let all = exact_run(1000, |_| true);
    assert_eq!(compared(&all, &exact_run(1000, |it| it >= 50)).verdict, Some(Verdict::Pass));
    assert_eq!(compared(&all, &exact_run(1000, |it| it >= 51)).verdict, Some(Verdict::Regression));
    let graded = |value| run(30, |_| vec![Score::graded("tone", value)]);
    assert_eq!(compared(&graded(0.8), &graded(0.75)).verdict, Some(Verdict::Pass));
    assert_eq!(
        compared(&graded(0.8), &graded(0.7)).headline(),
        "Regression: tone fell from 0.80 to 0.70 (30 cases, p < 0.001)."
    );
}

#[test]
fn an_inconclusive_drop_says_how_many_cases_would_settle_it() {
    let found = compared(&exact_run(20, |_| true), &exact_run(20, |it| it >= 2));
    assert_eq!(
        found.headline(),
        "Inconclusive: exact fell from 100% to 90% (20 cases, p = 0.50), which could be noise; \
         more repeats of both runs, or about 63 more cases, would settle it."
    );
    let settled = compared(&exact_run(83, |_| true), &exact_run(83, |it| it >= 8));
    assert_eq!(settled.verdict, Some(Verdict::Regression));
}

#[test]
fn repeats_are_offered_when_the_noise_is_within_cases() {
    let noisy = |passes: fn(usize) -> usize| {
        let one = move |it: usize| result(it / 3, None, vec![Score::verdict("a", it % 3 < passes(it / 3))]);
        tally((0..60).map(one))
    };
    let found = compared(&noisy(|_| 2), &noisy(|it| [1, 1, 2, 3][it % 4]));
    assert!(found.needed.unwrap().repeats.unwrap() > 3, "{:?}", found.needed);
}

#[test]
fn a_pass_says_what_it_could_have_detected() {
    let same = |cases| compared(&exact_run(cases, |it| it > 0), &exact_run(cases, |it| it > 0)).headline();
    assert_eq!(
        same(40),
        "Pass: no regression found in 40 cases; the smallest drop they could detect is about 21 points."
    );
    assert_eq!(same(3), "Pass: no regression found in 3 cases; there are too few to detect a drop reliably.");
}

#[test]
fn edited_added_removed_and_erroring_cases_are_listed_apart_and_never_flip() {
    let before = exact_run(6, |_| true);
    let mut after = run(6, |it| match it {
        2 => vec![Score::error("exact", "boom")],
        _ => vec![Score::verdict("exact", it > 3)],
    });
    after.cases.get_mut(&0).unwrap().fingerprint += 1;
    after.cases.get_mut(&1).unwrap().id = "new".into();
    let moved = after.cases.remove(&3).unwrap();
    after.cases.insert(9, moved);
    let found = compared(&before, &after);
    let lists = [&found.edited, &found.added, &found.removed, &found.now_errors];
    assert_eq!(lists, [&["case_0001"], &["new"], &["case_0002"], &["case_0003"]]);
    assert_eq!((found.pairs, found.flips.worse), (3, 1));
    let flip = &found.flips.worst[0];
    assert_eq!((&*flip.case_id, flip.before_position, flip.after_position), ("case_0004", 3, 9));
    assert!(found.headline().starts_with("Not measured: 1 of 6 baseline cases could be neither"));
    assert_eq!(found.unvouched_failures, ["case_0001", "new"]);
}

#[test]
fn flips_are_capped_with_the_largest_falls_first() {
    let before = run(100, |_| vec![Score::graded("a", 0.5)]);
    let after = run(100, |it| vec![Score::graded("a", (99 - it) as f64 / 100.0)]);
    let flips = compare(&before, &after, &Options { max_flips: 2, ..Options::default() }).flips;
    assert_eq!((flips.worse, flips.better), (50, 49));
    assert_eq!(flips.worst.iter().map(|flip| flip.after).collect::<Vec<_>>(), [0.0, 0.01]);
}

#[test]
fn what_was_not_measured_never_passes() {
    let before = run(20, |_| vec![Score::verdict("exact", true), judged(1.0, "v1")]);
    let graded = run(20, |_| vec![Score::graded("a", 1.0)]);
    let mut edited = graded.clone();
    edited.cases.values_mut().for_each(|case| case.fingerprint += 1);
    let half = |first: bool| {
        run(20, |it| {
            [Score::graded("a", 1.0), Score::graded("b", 1.0)][..=usize::from((it < 9) == first)].into()
        })
    };
    for (before, after, words) in [
        (&before, Tally::default(), "20 of 20 baseline cases"),
        (&Tally::default(), graded.clone(), "no case could be"),
        (&graded, edited, "20 of 20 baseline cases"),
        (&before, exact_run(20, |_| true), "scorer judge gave no score"),
        (&before, run(20, |_| vec![]), "no case could be"),
        (&half(true), half(false), "9 of 20 baseline cases"),
        (&run(20, |_| vec![judged(1.0, "v1")]), run(20, |_| vec![judged(0.25, "v2")]), "rubric of judge"),
    ] {
        let found = compared(before, &after);
        let headline = found.headline();
        assert_eq!(found.verdict, None, "{headline}");
        assert!(headline.starts_with("Not measured: ") && headline.contains(words), "{headline}");
    }
    assert_eq!(compare(&before, &before, &Options::with_tolerance(f64::NAN)).verdict, None);
}

#[test]
fn cases_that_now_error_keep_the_word_pass_out_of_the_headline() {
    let after = run(100, |it| Vec::from_iter((it > 1).then(|| Score::verdict("exact", true))));
    let headline = compared(&exact_run(100, |_| true), &after).headline();
    assert!(headline.starts_with("No regression found in 98 cases"), "{headline}");
}

#[test]
fn a_regression_shows_even_when_a_scorer_is_gone() {
    let before = run(20, |_| vec![Score::verdict("exact", true), judged(1.0, "v1")]);
    let found = compared(&before, &exact_run(20, |_| false));
    assert_eq!((found.verdict, found.not_measured.len()), (Some(Verdict::Regression), 1));
    assert_eq!(found.gone_scorers, ["judge"]);
}

#[test]
fn a_changed_judge_or_a_new_scorer_cannot_lower_the_pass_rate() {
    let with = |score: Score| run(20, |_| vec![Score::verdict("exact", true), score.clone()]);
    let changed = compared(&with(judged(1.0, "v1")), &with(judged(0.25, "v2")));
    let added = compared(&exact_run(20, |_| true), &with(judged(0.25, "v2")));
    assert_eq!([&changed.changed_scorers, &added.new_scorers], [&["judge"]; 2]);
    for (found, verdict) in [(changed, None), (added, Some(Verdict::Pass))] {
        assert_eq!((found.verdict, found.pass_rate, found.flips.worse), (verdict, None, 0));
    }
}

#[test]
fn a_judge_that_was_always_skipped_has_not_changed() {
    let found =
        compared(&run(20, |_| vec![judged(1.0, "v1")]), &run(20, |_| vec![Score::graded("judge", 0.0)]));
    assert_eq!(found.verdict, Some(Verdict::Regression));
}

#[test]
fn cost_and_latency_are_unknown_rather_than_zero() {
    let (mut before, mut after) = (exact_run(4, |_| true), exact_run(2, |_| true));
    (before.usage.cost_usd, after.usage.cost_usd) = (Some(0.4), Some(0.3));
    (before.usage.calls, after.usage.calls) = (4, 2);
    after.latencies_ms = vec![30.0, 10.0];
    let found = compared(&before, &after);
    assert_close(found.cost_usd.diff.unwrap(), -0.1);
    assert_close(found.cost_per_result_usd.diff.unwrap(), 0.05);
    assert_eq!(found.latency_p95_ms, Change { before: None, after: Some(30.0), diff: None });
}

#[test]
fn a_headline_never_rounds_a_failure_away() {
    let found = compared(&exact_run(1000, |it| it >= 9), &exact_run(1000, |it| it >= 1));
    assert_eq!(found.headline(), "Improvement: exact rose from 99.1% to 99.9% (1000 cases, p = 0.008).");
}

#[test]
fn a_hundred_thousand_cases_are_compared_in_one_go() {
    let (before, after) = (exact_run(100_000, |it| it % 10 > 0), exact_run(100_000, |it| it % 5 > 0));
    let found = compared(&before, &after);
    assert_eq!((found.verdict, found.flips.worse), (Some(Verdict::Regression), 10_000));
}
