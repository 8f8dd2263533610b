//! Seeded simulations of error rates.

use super::support::{Random, percent, result, tally, trials};
use crate::Score;
use crate::compare::{Options, Verdict, compare};
use crate::stats::{estimate, paired_test_on_scale};
use crate::tally::{Counts, Moments, Tally};

const SKEWED_RATINGS: [f64; 5] = [0.05, 0.03, 0.07, 0.25, 0.6];

/// Draws one value for the case at a position.
type Draw = fn(&mut Random, usize) -> f64;

/// A run whose cases are dealt into `categories`, ready for [`redraw`].
fn blank_run(cases: usize, categories: usize) -> Tally {
    let category = |position: usize| position.checked_rem(categories).map(|index| index.to_string());
    tally((0..cases).map(|it| result(it, category(it).as_deref(), vec![Score::graded("score", 0.0)])))
}

fn redraw(run: &mut Tally, repeats: u32, mut draw: impl FnMut(usize) -> f64) {
    for (&position, case) in &mut run.cases {
        let (mut values, mut passed) = (Moments::default(), 0);
        for _ in 0..repeats {
            let value = draw(position);
            values.add(value);
            passed += u32::from(value > 0.6);
        }
        case.scores[0] = values;
        case.counts = Counts { passed, failed: repeats - passed, ..Counts::default() };
    }
}

/// Simulates no change, and prints how often it was called a regression or inconclusive.
fn assert_few_false_alarms(name: &str, repeats: u32, draw: Draw) {
    let (mut random, options) = (Random(2), Options::default());
    for (cases, trials) in [(20, trials(1000)), (50, trials(1000)), (200, trials(300)), (1000, trials(100))] {
        for categories in [0, 4] {
            let mut runs = [blank_run(cases, categories), blank_run(cases, categories)];
            let (mut regressions, mut inconclusive) = (0, 0);
            for _ in 0..trials {
                runs.iter_mut().for_each(|run| redraw(run, repeats, |case| draw(&mut random, case)));
                let verdict = compare(&runs[0], &runs[1], &options).verdict.unwrap();
                regressions += usize::from(verdict == Verdict::Regression);
                inconclusive += usize::from(verdict == Verdict::Inconclusive);
            }
            let [regressions, inconclusive] = [regressions, inconclusive].map(|count| percent(count, trials));
            println!(
                "no change, {name}, {cases} cases, {categories} categories, {trials} trials: regression \
                 {regressions:.1}%, inconclusive {inconclusive:.1}%"
            );
            assert!(regressions <= 5.0);
        }
    }
}

#[test]
fn unchanged_passes_are_seldom_called_a_regression() {
    assert_few_false_alarms("pass/fail", 1, |random, _| random.pass(0.8));
}

#[test]
fn unchanged_repeats_are_seldom_called_a_regression() {
    assert_few_false_alarms("3 repeats", 3, |random, case| random.pass([0.98, 0.9, 0.5][case % 3]));
}

#[test]
fn unchanged_ratings_are_seldom_called_a_regression() {
    assert_few_false_alarms("ratings", 1, |random, _| random.rating(SKEWED_RATINGS));
}

#[test]
fn a_broken_category_is_caught_while_the_others_rise() {
    let (mut random, trials) = (Random(4), trials(500));
    let (mut before, mut after) = (blank_run(40, 4), blank_run(40, 4));
    let caught = (0..trials).filter(|_| {
        redraw(&mut before, 3, |case| random.pass(if case % 4 == 0 { 0.9 } else { 0.7 }));
        redraw(&mut after, 3, |case| random.pass(if case % 4 == 0 { 0.3 } else { 0.9 }));
        compare(&before, &after, &Options::default()).categories["0"].verdict == Verdict::Regression
    });
    let caught = percent(caught.count(), trials);
    println!("one category of four from 90% to 30%, {trials} trials: caught {caught:.1}%");
    assert!(caught >= 85.0);
}

#[test]
fn the_smallest_detectable_drop_is_found_about_four_times_in_five() {
    let (mut random, trials, options) = (Random(5), trials(300), Options::default());
    for repeats in [1, 3] {
        let (mut before, mut after) = (blank_run(50, 0), blank_run(50, 0));
        let found = (0..trials).filter(|_| {
            redraw(&mut before, repeats, |_| random.pass(0.8));
            redraw(&mut after, repeats, |_| random.pass(0.8));
            let drop = compare(&before, &after, &options).smallest_detectable_drop.unwrap();
            redraw(&mut before, repeats, |_| random.pass(0.8));
            redraw(&mut after, repeats, |_| random.pass(0.8 - drop));
            compare(&before, &after, &options).verdict == Some(Verdict::Regression)
        });
        let found = percent(found.count(), trials);
        println!("smallest detectable drop, 50 cases, {repeats} repeats, {trials} trials: found {found:.1}%");
        assert!((65.0..95.0).contains(&found));
    }
}

/// Prints the worst coverage at 20 cases as `level` runs over its range. `covers` makes one trial.
fn assert_coverage(name: &str, covers: impl Fn(&mut Random, f64) -> bool) {
    let (mut random, trials) = (Random(6), trials(1000));
    let levels = [0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99];
    let covered = levels.map(|level| (0..trials).filter(|_| covers(&mut random, level)).count());
    let worst = percent(covered.into_iter().min().unwrap(), trials);
    println!("coverage at 20 cases, {name}, {trials} trials at each of 12 levels: at least {worst:.1}%");
    assert!(worst >= 90.0, "{covered:?}");
}

fn mean_is_covered(truth: f64, mut case: impl FnMut() -> Moments) -> bool {
    let [low, high] = estimate((0..20).map(|_| case())).ci95.unwrap();
    (low..=high).contains(&truth)
}

fn repeated(repeats: u32, mut draw: impl FnMut() -> f64) -> Moments {
    let mut values = Moments::default();
    (0..repeats).for_each(|_| values.add(draw()));
    values
}

#[test]
fn intervals_of_rates_cover_nine_times_in_ten() {
    for repeats in [1, 3] {
        assert_coverage(&format!("rates with {repeats} repeats"), |random, rate| {
            mean_is_covered(rate, || repeated(repeats, || random.pass(rate)))
        });
    }
    assert_coverage("hard and easy cases with 3 repeats", |random, easy| {
        mean_is_covered(0.02 + 0.96 * easy, || {
            let rate = 0.02 + 0.96 * random.pass(easy);
            repeated(3, || random.pass(rate))
        })
    });
}

#[test]
fn intervals_of_skewed_ratings_cover_nine_times_in_ten() {
    assert_coverage("4s and 5s with some 1s", |random, ones| {
        let chances = [ones, 0.0, 0.0, 0.4 * (1.0 - ones), 0.6 * (1.0 - ones)];
        mean_is_covered(0.9 * (1.0 - ones), || repeated(1, || random.rating(chances)))
    });
    assert_coverage("5s with some 4s", |random, fours| {
        mean_is_covered(1.0 - fours / 4.0, || repeated(1, || 1.0 - random.pass(fours) / 4.0))
    });
}

#[test]
fn intervals_of_differences_cover_nine_times_in_ten() {
    let is_covered = |truth: f64, before: &[f64], after: [f64; 20]| {
        let [low, high] = paired_test_on_scale(before, &after, Some(1.0)).unwrap().ci95;
        (low..=high).contains(&truth)
    };
    assert_coverage("differences of rates", |random, rate| {
        let before = [(); 20].map(|()| random.pass(0.95));
        is_covered(rate - 0.95, &before, [(); 20].map(|()| random.pass(rate)))
    });
    assert_coverage("some ratings fall from 4 to 2", |random, share| {
        is_covered(-share / 2.0, &[0.75; 20], [(); 20].map(|()| 0.75 - random.pass(share) / 2.0))
    });
}
