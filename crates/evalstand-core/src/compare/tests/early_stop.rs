use super::support::{exact_run, run, stop_early};
use crate::Score;
use crate::compare::{EarlyStop, Options, Verdict, compare};
use crate::tally::Tally;

fn stops(before: &Tally, after: &Tally, options: &Options) -> bool {
    stop_early(before, after, &Vec::from_iter(0..after.cases.len()), options).is_some()
}

#[test]
fn failures_that_finish_first_cannot_stop_a_run() {
    let (before, after) = (exact_run(200, |it| it % 2 == 0), exact_run(200, |it| it % 2 == 1));
    let mut watch = EarlyStop::new(&before, &Options::default(), after.cases.values().map(|case| &case.id));
    for position in (0..200).step_by(2).chain((1..200).step_by(2)) {
        assert_eq!(watch.case_finished(&after, position), None);
    }
}

#[test]
fn the_finding_is_the_same_in_any_order_of_completion() {
    let (before, after) = (exact_run(100, |_| true), exact_run(100, |it| it % 2 == 0));
    let in_order = stop_early(&before, &after, &Vec::from_iter(0..100), &Options::default()).unwrap();
    let mut watch = EarlyStop::new(&before, &Options::default(), after.cases.values().map(|case| &case.id));
    assert!((1..100).rev().all(|position| watch.case_finished(&after, position).is_none()));
    assert_eq!(watch.case_finished(&after, 0), Some(&in_order));
}

#[test]
fn a_stopped_run_is_a_regression_and_its_unrun_cases_are_not_removed() {
    let before = exact_run(100, |_| true);
    let order = Vec::from_iter(0..100);
    let stopped_early = stop_early(&before, &exact_run(100, |_| false), &order, &Options::default());
    // Even when the cases that finished meanwhile leave the fixed-size test unsure.
    let found = compare(&before, &exact_run(3, |_| false), &Options { stopped_early, ..Options::default() });
    assert_eq!((found.verdict, found.removed.len()), (Some(Verdict::Regression), 0));
    assert_eq!(
        found.headline(),
        "Regression: exact fell from 100% to 0% (stopped early after 9 cases, p = 0.018)."
    );
}

#[test]
fn edits_errors_changed_judges_and_tolerated_drops_never_stop_a_run() {
    let judged = |passed, version: &str| {
        run(300, |_| {
            vec![
                Score::verdict("judge", passed)
                    .judged(crate::JudgeFacts { fingerprint: version.into(), ..Default::default() }),
            ]
        })
    };
    let (before, broken, options) = (judged(true, "v1"), judged(false, "v1"), Options::default());
    let mut edited = broken.clone();
    edited.cases.values_mut().for_each(|case| case.fingerprint += 1);
    assert!(stops(&before, &broken, &options));
    assert!(!stops(&before, &edited, &options));
    assert!(!stops(&before, &run(300, |_| vec![]), &options));
    assert!(!stops(&before, &judged(false, "v2"), &options));
    assert!(!stops(&before, &broken, &Options::with_tolerance(f64::NAN)));
    assert!(!stops(&exact_run(2000, |_| true), &exact_run(2000, |it| it % 20 > 0), &options));
}
