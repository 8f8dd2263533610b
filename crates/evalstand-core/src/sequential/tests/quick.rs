use super::early_stop::exact;
use super::{median, terms, watch};
use crate::compare::tests::support::{Random, exact_run, percent, result, tally, trials};
use crate::event::Event;
use crate::gate::Gate;
use crate::sequential::{Admission, Referee};
use crate::tally::Tally;
use crate::value::Value;
use crate::{CaseResult, Score};

/// After how many cases the run passes, if it does so early.
fn early_pass(before: &Tally, after: &[CaseResult], gate: &Gate, seed: u64) -> Option<usize> {
    let (made, ending) = watch(before, after, terms(before, after, gate, true, seed));
    matches!(ending, Some(Event::EndedEarly(..))).then_some(made)
}

/// `passes`, of which random ones flip, so that these shares of all get worse and better.
fn flipped(passes: &[bool], [worse, better]: [f64; 2], random: &mut Random) -> Vec<bool> {
    let mut left = [better, worse].map(|share| (share * passes.len() as f64).round() as usize);
    let mut flipped = passes.to_vec();
    for case in random.shuffled(passes.len()) {
        let left = &mut left[usize::from(passes[case])];
        flipped[case] ^= *left > 0;
        *left = left.saturating_sub(1);
    }
    flipped
}

/// Prints and checks what `--quick` does where `better` is the baseline and `worse` is 21 points lower.
fn assert_quick_keeps_its_promises(name: &str, better: &[bool], worse: &[bool], trials: usize) {
    let (mut random, gate, seeds) = (Random(7), Gate::default(), || 0..trials as u64);
    let plain = |passes: &[bool]| exact(passes.len(), |it| passes[it]);
    // Ten large categories, and one of ten cases that all pass in the baseline.
    let small = Vec::from_iter((0..better.len()).filter(|it| better[*it]).take(10));
    let sorted = |passes: &[bool]| {
        let category = |it: usize| if small.contains(&it) { "small".into() } else { (it % 10).to_string() };
        let of = |(it, passed): (_, &bool)| {
            result(it, Some(&category(it)), vec![Score::verdict("exact", *passed)])
        };
        Vec::from_iter(passes.iter().enumerate().map(of))
    };
    let (before, before_sorted) = (tally(plain(better)), tally(sorted(better)));
    let mut noisy = |shares| flipped(better, shares, &mut random);

    let cases = seeds().map(|seed| early_pass(&before, &plain(&noisy([0.05; 2])), &gate, seed));
    let to_pass = median(cases.map(|it| it.unwrap_or(better.len())).collect());
    let cases = seeds().map(|seed| early_pass(&before_sorted, &sorted(&noisy([0.05; 2])), &gate, seed));
    let in_categories = median(cases.map(|it| it.unwrap_or(better.len())).collect());
    let dropped = plain(worse);
    let stops = seeds().map(|seed| watch(&before, &dropped, terms(&before, &dropped, &gate, true, seed)));
    let to_fail = median(
        stops.inspect(|it| assert!(matches!(it.1, Some(Event::StoppedEarly(..))))).map(|it| it.0).collect(),
    );
    let mut passed = |shares| {
        percent(
            seeds().filter_map(|seed| early_pass(&before, &plain(&noisy(shares)), &gate, seed)).count(),
            trials,
        )
    };
    let (twice, just_beyond) = (passed([0.15, 0.05]), passed([0.101, 0.05]));
    let mut missed = |lost: usize| {
        let passes = seeds().filter_map(|seed| {
            let mut after = noisy([0.05; 2]);
            small.iter().zip(0..).for_each(|(case, nth)| after[*case] = nth >= lost);
            early_pass(&before_sorted, &sorted(&after), &gate, seed)
        });
        percent(passes.count(), trials)
    };
    let (all_lost, half_lost) = (missed(10), missed(5));
    println!(
        "--quick on {name}, {trials} trials: passes after a median of {to_pass} cases ({in_categories} in 11 \
         categories); calls the drop after {to_fail}; passes twice the tolerance {twice:.1}%, just beyond it \
         {just_beyond:.1}%; misses a category that lost all {all_lost:.1}%, half {half_lost:.1}%"
    );
    assert!(to_pass <= 450 && in_categories <= 450 && to_fail <= 70);
    assert!(twice <= 2.5 && just_beyond <= 5.0 && all_lost <= 5.0 && half_lost <= 5.0);
}

#[test]
fn quick_keeps_its_promises_on_made_up_answers() {
    let better = Vec::from_iter((0..1319).map(|it| it % 16 < 9));
    let worse = flipped(&better, [0.27, 0.06], &mut Random(1));
    assert_quick_keeps_its_promises("made-up answers", &better, &worse, trials(41));
}

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn quick_keeps_its_promises_on_gsm8k() {
    let folder = std::env::var("EVALSTAND_PUBLIC_DATA").expect("EVALSTAND_PUBLIC_DATA is set");
    let text = std::fs::read_to_string(format!("{folder}/gsm8k/solutions.jsonl")).unwrap();
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let passes = |model| Vec::from_iter(rows.iter().map(|row| row[model]["is_correct"] == true));
    assert_quick_keeps_its_promises(
        "GSM8K",
        &passes("175b_verification"),
        &passes("175b_finetuning"),
        trials(100),
    );
}

#[test]
fn a_threshold_must_be_certain_too() {
    let (before, after) = (exact_run(600, |it| it % 5 > 0), exact(600, |it| it % 5 > 0));
    let under = |minimum| Gate { threshold: Some(minimum), ..Gate::default() };
    assert!(early_pass(&before, &after, &under(0.7), 0).unwrap() < 150);
    assert!(early_pass(&before, &after, &under(0.79), 0).unwrap() > 200);
    assert!((0..20).all(|seed| early_pass(&before, &after, &under(0.81), seed).is_none()));
}

#[test]
fn what_was_not_measured_or_has_no_baseline_keeps_a_run_going() {
    let (before, gate) = (exact_run(600, |_| true), Gate { max_error_rate: Some(0.5), ..Gate::default() });
    let with = |change: &dyn Fn(&mut CaseResult), every| {
        let mut after = exact(600, |_| true);
        after.iter_mut().step_by(every).for_each(change);
        early_pass(&before, &after, &gate, 0)
    };
    assert!(with(&|_| (), 1).is_some());
    assert_eq!(with(&|it| it.scores.clear(), 10), None);
    assert_eq!(with(&|it| it.scores = vec![Score { name: "exact".into(), ..Score::skip("no") }], 10), None);
    assert_eq!(with(&|it| it.scores.push(Score::verdict("new", true)), 1), None);
    assert_eq!(early_pass(&before, &exact(601, |it| it < 600), &gate, 0), None);
    assert_eq!(early_pass(&before, &exact(500, |_| true), &gate, 0), None);
}

#[test]
fn a_pass_waits_for_the_cases_in_flight_and_an_error_among_them_undoes_it() {
    let (before, after) = (exact_run(600, |_| true), exact(600, |_| true));
    let needed = early_pass(&before, &after, &Gate::default(), 0).unwrap();
    for has_error in [false, true] {
        let terms = terms(&before, &after, &Gate::default(), true, 0);
        let (key, order) = (terms.run.key(), Vec::from_iter(terms.draws.positions()));
        let mut referee = Referee::against(&before, terms, |_| 1);
        order[..=needed]
            .iter()
            .for_each(|it| assert_eq!(referee.admit(key, *it, 600, false), Admission::Now));
        assert!(order[..needed].iter().all(|it| referee.observe(key, &after[*it]).is_empty()));
        assert_eq!(referee.admit(key, order[needed + 1], 600, false), Admission::Later);
        let mut last = after[order[needed]].clone();
        last.scores.retain(|_| !has_error);
        assert_eq!(referee.observe(key, &last).is_empty(), has_error);
        let next = if has_error { Admission::Now } else { Admission::Never };
        assert_eq!(referee.admit(key, order[needed + 1], 600, false), next);
    }
}
