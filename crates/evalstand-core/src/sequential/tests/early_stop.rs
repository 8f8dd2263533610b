use super::{terms, watch};
use crate::compare::tests::support::{Random, exact_run, percent, result, tally, trials};
use crate::compare::{Options, StoppedEarly, Verdict, compare};
use crate::event::Event;
use crate::gate::Gate;
use crate::sequential::Referee;
use crate::tally::Tally;
use crate::{CaseResult, JudgeFacts, Score};

pub(super) fn exact(cases: usize, mut passes: impl FnMut(usize) -> bool) -> Vec<CaseResult> {
    (0..cases).map(|it| result(it, None, vec![Score::verdict("exact", passes(it))])).collect()
}

fn stop(before: &Tally, after: &[CaseResult], tolerance: f64, seed: u64) -> Option<StoppedEarly> {
    let gate = Gate { tolerance: Some(tolerance), ..Gate::default() };
    watch(before, after, terms(before, after, &gate, false, seed)).1.map(|event| match event {
        Event::StoppedEarly(_, found) => *found,
        other => panic!("{other:?}"),
    })
}

#[test]
fn failures_that_finish_first_cannot_stop_a_run() {
    let (before, after) = (exact_run(200, |it| it % 2 == 0), exact(200, |it| it % 2 == 1));
    let terms = terms(&before, &after, &Gate::default(), false, 0);
    let (key, mut referee) = (terms.run.key(), Referee::against(&before, terms, |_| 1));
    for position in (0..200).step_by(2).chain((1..200).step_by(2)) {
        assert_eq!(referee.observe(key, &after[position]), []);
    }
}

#[test]
fn the_finding_is_the_same_in_any_order_of_completion() {
    let (before, after) = (exact_run(100, |_| true), exact(100, |it| it % 2 == 0));
    let terms = terms(&before, &after, &Gate::default(), false, 0);
    let (key, order) = (terms.run.key(), Vec::from_iter(terms.draws.positions()));
    let mut referee = Referee::against(&before, terms, |_| 1);
    assert!(order[1..].iter().rev().all(|position| referee.observe(key, &after[*position]).is_empty()));
    let in_order = Event::StoppedEarly(key, stop(&before, &after, 0.05, 0).unwrap().into());
    assert_eq!(referee.observe(key, &after[order[0]]), [in_order]);
}

#[test]
fn a_stopped_run_is_a_regression_and_its_unrun_cases_are_not_removed() {
    let before = exact_run(100, |_| true);
    let stopped_early = stop(&before, &exact(100, |_| false), 0.05, 0);
    // Even when the cases that finished meanwhile leave the fixed-size test unsure.
    let found = compare(&before, &exact_run(3, |_| false), &Options { stopped_early, ..Options::default() });
    assert_eq!((found.verdict, found.removed.len()), (Some(Verdict::Regression), 0));
    assert_eq!(
        found.headline(),
        "Regression: exact fell from 100% to 0% (stopped early after 8 cases, p = 0.018)."
    );
}

#[test]
fn edits_errors_changed_judges_and_tolerated_drops_never_stop_a_run() {
    let judged = |passed, version: &str| {
        let facts = JudgeFacts { fingerprint: version.into(), ..Default::default() };
        Vec::from_iter(
            (0..300).map(|it| result(it, None, vec![Score::verdict("judge", passed).judged(facts.clone())])),
        )
    };
    let (before, broken) = (tally(judged(true, "v1")), judged(false, "v1"));
    let mut edited = before.clone();
    edited.cases.values_mut().for_each(|case| case.fingerprint += 1);
    assert!(stop(&before, &broken, 0.05, 0).is_some());
    assert!(stop(&edited, &broken, 0.05, 0).is_none());
    assert!(stop(&before, &Vec::from_iter((0..300).map(|it| result(it, None, vec![]))), 0.05, 0).is_none());
    assert!(stop(&before, &judged(false, "v2"), 0.05, 0).is_none());
    assert!(stop(&before, &broken, f64::NAN, 0).is_none());
    assert!(stop(&exact_run(2000, |_| true), &exact(2000, |it| it % 20 > 0), 0.05, 0).is_none());
}

#[test]
fn a_drop_of_just_the_tolerance_seldom_stops_a_run() {
    let (before, trials) = (exact_run(300, |it| it < 180), trials(200));
    let after = exact(300, |it| (30..195).contains(&it));
    let stops = (0..trials).filter(|seed| stop(&before, &after, 0.05, *seed as u64).is_some());
    let stopped = percent(stops.count(), trials);
    println!("60% to 55%, 300 cases, {trials} orders: stopped early {stopped:.1}%");
    assert!(stopped <= 2.5);
}

#[test]
fn noise_seldom_stops_a_run() {
    let (mut random, trials) = (Random(3), trials(300));
    for cases in [20, 50, 200] {
        let stops = (0..trials).filter(|seed| {
            let [before, after] = [(); 2].map(|()| exact(cases, |_| random.uniform() < 0.8));
            stop(&tally(before), &after, 0.05, *seed as u64).is_some()
        });
        let stopped = percent(stops.count(), trials);
        println!("no change, each case 80%, {cases} cases, {trials} trials: stopped early {stopped:.1}%");
        assert!(stopped <= 2.5);
    }
}
