//! Seeded simulations of the whole gate: a baseline is made steady, and a run is repeated until it is decided.

use super::support::{Random, percent, result, tally, trials};
use crate::Score;
use crate::compare::{MOST_REPEATS, Verdict, compare, repeats_to_settle, repeats_to_steady};
use crate::gate::Gate;
use crate::tally::{Counts, Moments, Tally};

/// The chance that a scorer passes the case at a position.
type Chance<'a> = &'a dyn Fn(usize, usize) -> f64;

struct Suite {
    blank: Tally,
    random: Random,
}

/// In percent of the trials, and the mean passes of a baseline and of a run.
struct Figures {
    red: f64,
    improved: f64,
    passes: [f64; 2],
}

impl Suite {
    fn new(cases: usize, scorers: usize, categories: usize) -> Self {
        let category = |position: usize| position.checked_rem(categories).map(|index| index.to_string());
        let scores =
            || (0..scorers).map(|scorer| Score { scorer, ..Score::verdict(format!("s{scorer}"), true) });
        let mut blank = tally((0..cases).map(|it| result(it, category(it).as_deref(), scores().collect())));
        for case in blank.cases.values_mut() {
            case.counts = Counts::default();
            case.scores.fill(Moments::default());
        }
        Self { blank, random: Random(7) }
    }

    /// Makes passes for as long as `more` asks for them, and returns the run and their number.
    fn run(&mut self, chance: Chance, more: impl Fn(&Tally, u32) -> Option<u32>) -> (Tally, u32) {
        let (mut run, mut made, mut wanted) = (self.blank.clone(), 0, Some(1));
        while let Some(repeats) = wanted {
            for (&position, case) in &mut run.cases {
                for _ in made..repeats {
                    let mut has_passed = true;
                    for (scorer, values) in case.scores.iter_mut().enumerate() {
                        let value = self.random.pass(chance(position, scorer));
                        values.add(value);
                        has_passed &= value == 1.0;
                    }
                    *if has_passed { &mut case.counts.passed } else { &mut case.counts.failed } += 1;
                }
            }
            (made, wanted) = (repeats, more(&run, repeats));
        }
        (run, made)
    }

    fn gate(&mut self, before: Chance, after: Chance, trials: usize) -> Figures {
        let (gate, mut red, mut improved, mut passes) = (Gate::default(), 0, 0, [0, 0]);
        let options = gate.comparison_options();
        for _ in 0..trials {
            let (baseline, saved) =
                self.run(before, |run, repeats| repeats_to_steady(run, repeats, MOST_REPEATS));
            let settle = |run: &Tally, repeats| {
                repeats_to_settle(&compare(&baseline, run, &options), repeats, MOST_REPEATS)
            };
            let (run, made) = self.run(after, settle);
            let comparison = compare(&baseline, &run, &options);
            red += usize::from(!gate.judge_comparison(&comparison, &options).is_empty());
            improved += usize::from(comparison.verdict == Some(Verdict::Improvement));
            passes = [passes[0] + saved, passes[1] + made];
        }
        let passes = passes.map(|all| f64::from(all) / trials as f64);
        Figures { red: percent(red, trials), improved: percent(improved, trials), passes }
    }
}

/// Prints a row for each size of suite, with and without four categories.
fn assert_settled(name: &str, chance: fn(usize) -> f64) {
    let same = |position, _| chance(position);
    let fallen = |position, scorer| chance(position) - if scorer == 0 { 0.15 } else { 0.0 };
    for (cases, least_caught, trials) in
        [(20, 80.0, trials(400)), (50, 97.0, trials(200)), (200, 97.0, trials(100))]
    {
        for (scorers, categories) in [(1, 0), (1, 4), (3, 0), (3, 4)] {
            let mut suite = Suite::new(cases, scorers, categories);
            let (unchanged, dropped) = (suite.gate(&same, &same, trials), suite.gate(&same, &fallen, trials));
            println!(
                "settled, {name}, {cases} cases, {scorers} scorers, {categories} categories, {trials} trials: baseline \
                 {:.1} passes; unchanged red {:.1}%, improved {:.1}%, {:.1} passes; 15 points red {:.1}%, {:.1} passes",
                unchanged.passes[0],
                unchanged.red,
                unchanged.improved,
                unchanged.passes[1],
                dropped.red,
                dropped.passes[1]
            );
            // The fewer the trials, the further they can be from the true rate.
            let slack = |rate: f64| 2.0 * (rate * (100.0 - rate) / trials as f64).sqrt();
            assert!(unchanged.red <= 3.0 + slack(3.0) && unchanged.improved <= 5.0 + slack(5.0));
            assert!(dropped.red >= least_caught - slack(least_caught));
        }
    }
}

#[test]
fn simulations_of_cases_that_pass_four_times_in_five() {
    assert_settled("80%", |_| 0.8);
}

#[test]
fn simulations_of_cases_that_pass_nine_times_in_ten() {
    assert_settled("90%", |_| 0.9);
}

#[test]
fn simulations_of_cases_that_seldom_fail() {
    assert_settled("95%", |_| 0.95);
}

#[test]
fn simulations_of_easy_and_hard_cases() {
    assert_settled("98%, 90% or 50%", |position| [0.98, 0.9, 0.5][position % 3]);
}

#[test]
fn simulations_of_one_small_category_that_collapses() {
    for scorers in [1, 3] {
        let (mut suite, trials) = (Suite::new(100, scorers, 20), trials(100));
        let collapsed = |position, scorer| if position % 20 == 0 && scorer == 0 { 0.0 } else { 0.9 };
        let unchanged = suite.gate(&|_, _| 0.9, &|_, _| 0.9, trials);
        let fallen = suite.gate(&|_, _| 0.9, &collapsed, trials);
        println!(
            "settled, 20 categories of five, {scorers} scorers, {trials} trials: unchanged red {:.1}%, improved {:.1}%, \
             {:.1} passes; one from 90% to 0% red {:.1}%, {:.1} passes",
            unchanged.red, unchanged.improved, unchanged.passes[1], fallen.red, fallen.passes[1]
        );
        assert!(unchanged.red <= 5.0 && fallen.red >= 90.0);
    }
}

#[test]
fn a_deterministic_app_costs_one_more_pass_to_save_and_none_to_pass() {
    let fixed = |position, _| f64::from(position % 5 > 0);
    let figures = Suite::new(20, 1, 0).gate(&fixed, &fixed, 1);
    assert_eq!((figures.red, figures.passes), (0.0, [2.0, 1.0]));
}
