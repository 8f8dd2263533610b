//! Builders of runs, a seeded generator, and assertions on floats.

use std::sync::Arc;

use crate::tally::{Moments, Tally};
use crate::{Case, CaseResult, Score};

/// To nine significant digits, so that tiny p-values are checked too.
#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "found {found:e}, expected {expected:e}");
}

#[track_caller]
pub fn assert_interval(found: [f64; 2], expected: [f64; 2]) {
    let near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= 1e-9);
    assert!(near, "found {found:?}, expected {expected:?}");
}

/// `EVALSTAND_SIMULATION_SCALE` multiplies the number of trials.
pub fn trials(base: usize) -> usize {
    base * std::env::var("EVALSTAND_SIMULATION_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

pub fn percent(count: usize, trials: usize) -> f64 {
    100.0 * count as f64 / trials as f64
}

pub fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

pub fn moments(values: &[f64]) -> Moments {
    let mut moments = Moments::default();
    values.iter().for_each(|&value| moments.add(value));
    moments
}

pub fn result(position: usize, category: Option<&str>, scores: Vec<Score>) -> CaseResult {
    let mut case = Case { id: Case::numbered_id(position), input: position.into(), ..Case::default() };
    case.metadata.extend(category.map(|name| ("category".into(), name.into())));
    CaseResult { position, repeat: 1, case: Arc::new(case), scores, ..CaseResult::default() }
}

pub fn tally(results: impl IntoIterator<Item = CaseResult>) -> Tally {
    let mut tally = Tally::default();
    results.into_iter().for_each(|result| tally.add(&result));
    tally
}

/// A run in which `scores` scores the case at each position.
pub fn run(cases: usize, scores: impl Fn(usize) -> Vec<Score>) -> Tally {
    tally((0..cases).map(|position| result(position, None, scores(position))))
}

/// A run with the one scorer `exact`.
pub fn exact_run(cases: usize, passes: impl Fn(usize) -> bool) -> Tally {
    run(cases, |position| vec![Score::verdict("exact", passes(position))])
}

/// SplitMix64, which gives the same numbers on every machine and in every version.
pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// 1 with this chance, else 0.
    pub fn pass(&mut self, chance: f64) -> f64 {
        f64::from(self.uniform() < chance)
    }

    /// A rating from 1 to 5 with these chances, mapped onto 0 to 1.
    pub fn rating(&mut self, chances: [f64; 5]) -> f64 {
        let mut left = self.uniform();
        let passed_over = chances[..4].iter().take_while(|&chance| {
            left -= chance;
            left >= 0.0
        });
        passed_over.count() as f64 / 4.0
    }

    pub fn shuffled(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        (1..count).rev().for_each(|last| order.swap(last, (self.uniform() * (last + 1) as f64) as usize));
        order
    }
}
