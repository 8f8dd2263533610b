//! [`classification`] and [`paired_classification`]: a classifier's figures, from counts of its predictions.
//!
//! Labels are numbered from 0, and the number after the last stands for an output that is no known label.
//! Each case counts once, and its repeats share its weight. Intervals come from a Bayesian bootstrap, in which a cell of the table gets the
//! weight of all its cases in one draw. Each end also gets one imagined case that speaks for it, so that a
//! flawless run is not certain; for accuracy, that makes the interval Clopper and Pearson's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::distribution::Z_95;
use super::error::StatsError;
use super::estimate::wilson;
use super::paired::{PairedTest, Test};
use super::random::Random;
use super::sample::{DUST, Sample};

/// One less than a round number, so that a tail of 2.5% is a whole number of draws.
const DRAWS: usize = 1999;

/// The labels that the repeats of a case predicted, each with how often.
pub(crate) type Predicted = Vec<(usize, u32)>;

/// The number of cases for each expected label and what each of `N` runs predicted.
pub(crate) type Kinds<const N: usize> = BTreeMap<(usize, [Predicted; N]), u64>;

/// Something for each of the figures of a whole run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics<T> {
    /// The share of cases that are right.
    pub accuracy: T,
    /// The mean F1 of the labels that are expected or predicted.
    pub macro_f1: T,
    /// The same, with each label weighted by its cases.
    pub weighted_f1: T,
    /// Matthews' correlation, from −1 to 1; 0 when either side has only one label.
    pub mcc: T,
}

impl<T> Metrics<T> {
    fn from_fn(make: impl FnMut(usize) -> T) -> Self {
        let [accuracy, macro_f1, weighted_f1, mcc] = std::array::from_fn(make);
        Self { accuracy, macro_f1, weighted_f1, mcc }
    }

    pub(crate) fn into_array(self) -> [T; 4] {
        [self.accuracy, self.macro_f1, self.weighted_f1, self.mcc]
    }
}

/// A value with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// What was seen.
    pub value: f64,
    /// What other cases of the kind might give.
    pub ci95: [f64; 2],
}

/// How one label fares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelFigures {
    /// The cases that expect it.
    pub support: u64,
    /// `None` if it is never predicted.
    pub precision: Option<Figure>,
    /// `None` if it is never expected.
    pub recall: Option<Figure>,
    /// `None` if it is neither.
    pub f1: Option<f64>,
}

/// The figures of one classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classification {
    /// Those of the whole run.
    pub metrics: Metrics<Figure>,
    /// Those of each label, in the order of the rows.
    pub labels: Vec<LabelFigures>,
}

/// The figures of `counts`, which has a row for each expected label and a column for each predicted one.
/// A further column counts the outputs that are no known label, which are wrong.
pub fn classification(counts: &[Vec<u64>], seed: u64) -> Result<Classification, StatsError> {
    let labels = counts.len();
    if let Some(row) = counts.iter().find(|row| !(labels..=labels + 1).contains(&row.len())) {
        return Err(StatsError::UnequalLengths(labels, row.len()));
    }
    let cells = counts.iter().enumerate().flat_map(|(expected, row)| {
        row.iter().enumerate().map(move |(predicted, &count)| ((expected, [vec![(predicted, 1)]]), count))
    });
    classification_of(labels, &cells.collect(), seed)
}

/// [`classification`], of cases that may have repeats.
pub(crate) fn classification_of(
    labels: usize,
    kinds: &Kinds<1>,
    seed: u64,
) -> Result<Classification, StatsError> {
    let table = Table::new(labels, kinds)?;
    let [seen] = table.margins(|count| count as f64);
    let (values, mut random) = (seen.metrics(), Random::new(seed));
    let draws = Vec::from_iter((0..DRAWS).map(|_| {
        let [drawn] = table.margins(|count| random.weight(count));
        let (expected, wrong, weight) = table.imagine(&mut random);
        [wrong, expected].map(|predicted| drawn.with(expected, predicted, weight).metrics())
    }));
    let of_label = |label: usize| {
        let share = |total: f64| {
            let value = seen.right[label] / total;
            (total > 0.0).then(|| Figure { value, ci95: wilson(value, total, Z_95) })
        };
        let (precision, recall) = (share(seen.predicted[label]), share(seen.expected[label]));
        LabelFigures { support: seen.expected[label].round() as u64, precision, recall, f1: seen.f1(label) }
    };
    Ok(Classification {
        metrics: Metrics::from_fn(|at| Figure { value: values[at], ci95: interval(&draws, at, values[at]) }),
        labels: (0..labels).map(of_label).collect(),
    })
}

/// Tests whether each figure changed, by swapping each case's two predictions at random. `counts` has the
/// number of cases for each `[expected, before, after]`.
pub fn paired_classification(
    labels: usize,
    counts: &BTreeMap<[usize; 3], u64>,
    seed: u64,
) -> Result<Metrics<PairedTest>, StatsError> {
    let cells = counts.iter().map(|(&[expected, before, after], &count)| {
        ((expected, [vec![(before, 1)], vec![(after, 1)]]), count)
    });
    paired_classification_of(labels, &cells.collect(), seed)
}

/// [`paired_classification`], of cases that may have repeats. A swap takes all of a case's repeats along.
pub(crate) fn paired_classification_of(
    labels: usize,
    kinds: &Kinds<2>,
    seed: u64,
) -> Result<Metrics<PairedTest>, StatsError> {
    let table = Table::new(labels, kinds)?;
    let change = |[before, after]: &[Margins; 2]| {
        let (before, after) = (before.metrics(), after.metrics());
        std::array::from_fn::<f64, 4, _>(|at| after[at] - before[at])
    };
    let (seen, mut random) = (table.margins(|count| count as f64), Random::new(seed));
    let (diffs, [before, after]) = (change(&seen), seen.each_ref().map(Margins::metrics));
    let moved = Vec::from_iter(table.cells.iter().filter(|(_, [before, after], _)| before != after));
    let swaps = Vec::from_iter((0..DRAWS).map(|_| {
        let mut swapped = seen.clone();
        for (expected, [before, after], count) in &moved {
            let heads = random.heads(*count) as f64;
            for (side, weight) in swapped.iter_mut().zip([heads, -heads]) {
                side.add_shared(*expected, after, weight);
                side.add_shared(*expected, before, -weight);
            }
        }
        change(&swapped)
    }));
    let draws = Vec::from_iter((0..DRAWS).map(|_| {
        let [before, after] = table.margins(|count| random.weight(count));
        let (expected, wrong, weight) = table.imagine(&mut random);
        [(expected, wrong), (wrong, expected)]
            .map(|(was, is)| change(&[before.with(expected, was, weight), after.with(expected, is, weight)]))
    }));
    let pairs: u64 = kinds.values().sum();
    let [worse, better] = [0, 1].map(|side| {
        let right = |cell: &Cell<2>, side: usize| {
            shares(&cell.1[side]).find(|(label, _)| *label == cell.0).map_or(0.0, |(_, share)| share)
        };
        moved.iter().filter(|cell| right(cell, side) > right(cell, 1 - side)).map(|cell| cell.2).sum()
    });
    Ok(Metrics::from_fn(|at| {
        let diff = if diffs[at].abs() > DUST { diffs[at] } else { 0.0 };
        let as_far = swaps.iter().filter(|swap| swap[at].abs() >= diff.abs() - DUST).count();
        let mut p = (as_far + 1) as f64 / (DRAWS + 1) as f64;
        // Beyond every draw, Hoeffding's bound takes over, so that p can outlast a correction for many tests.
        if as_far == 0 {
            let variance = swaps.iter().map(|swap| swap[at] * swap[at]).sum::<f64>() / DRAWS as f64;
            p = p.min(2.0 * (-diff * diff / (2.0 * variance)).exp());
        }
        let middles = Vec::from_iter(draws.iter().map(|[low, high]| low[at].midpoint(high[at])));
        PairedTest {
            pairs,
            before: before[at],
            after: after[at],
            diff,
            ci95: interval(&draws, at, diff),
            p,
            test: Test::Permutation,
            t: None,
            // As if the figure were a mean of cases.
            variance: Sample::of(&middles).map_or(0.0, |it| it.variance * pairs as f64),
            worse,
            better,
        }
    }))
}

/// The interval of figure number `at`, from draws for its lower and its upper end. It holds `value`.
fn interval(draws: &[[[f64; 4]; 2]], at: usize, value: f64) -> [f64; 2] {
    let tail = (DRAWS + 1) / 40;
    let [low, high] = [(0, tail - 1), (1, DRAWS - tail)].map(|(end, rank)| {
        let mut values = Vec::from_iter(draws.iter().map(|draw| draw[end][at]));
        *values.select_nth_unstable_by(rank, f64::total_cmp).1
    });
    [low.min(value), high.max(value)]
}

/// The same shares in the smallest numbers, so that a case predicts the same however often it ran.
pub(crate) fn in_lowest_terms<T>(mut predicted: Vec<(T, u32)>) -> Vec<(T, u32)> {
    let least = predicted.iter().map(|(_, times)| *times).min().unwrap_or(1);
    let divisor = (1..=least).rfind(|it| predicted.iter().all(|(_, times)| times % it == 0)).unwrap_or(1);
    predicted.iter_mut().for_each(|(_, times)| *times /= divisor);
    predicted
}

fn shares(predicted: &[(usize, u32)]) -> impl Iterator<Item = (usize, f64)> {
    let repeats: f64 = predicted.iter().map(|(_, times)| f64::from(*times)).sum();
    predicted.iter().map(move |&(label, times)| (label, f64::from(times) / repeats))
}

/// The expected label, what each of `N` runs predicted, and how many cases that holds for.
type Cell<const N: usize> = (usize, [Predicted; N], u64);

struct Table<const N: usize> {
    labels: usize,
    /// None is empty.
    cells: Vec<Cell<N>>,
    /// The labels that some case expects.
    expected: Vec<usize>,
}

impl<const N: usize> Table<N> {
    fn new(labels: usize, kinds: &Kinds<N>) -> Result<Self, StatsError> {
        let mut merged = Kinds::new();
        for ((expected, predicted), count) in kinds.iter().filter(|(_, count)| **count > 0) {
            *merged.entry((*expected, predicted.clone().map(in_lowest_terms))).or_default() += count;
        }
        let cells =
            Vec::from_iter(merged.into_iter().map(|((expected, runs), count)| (expected, runs, count)));
        let mut needed = cells
            .iter()
            .flat_map(|(expected, runs, _)| runs.iter().flatten().map(|it| it.0).chain([expected + 1]));
        if let Some(needed) = needed.find(|needed| *needed > labels) {
            return Err(StatsError::UnequalLengths(labels, needed));
        }
        let mut expected = Vec::from_iter(cells.iter().map(|cell| cell.0));
        expected.dedup();
        if cells.is_empty() { Err(StatsError::Empty) } else { Ok(Self { labels, cells, expected }) }
    }

    fn margins(&self, mut weigh: impl FnMut(u64) -> f64) -> [Margins; N] {
        let mut runs = std::array::from_fn(|_| Margins::new(self.labels));
        for (expected, predicted, count) in &self.cells {
            let weight = weigh(*count);
            runs.iter_mut().zip(predicted).for_each(|(run, it)| run.add_shared(*expected, it, weight));
        }
        runs
    }

    /// One more case: its label, a wrong prediction for it, and its weight.
    fn imagine(&self, random: &mut Random) -> (usize, usize, f64) {
        let count = self.expected.len();
        let at = random.below(count);
        let wrong =
            if count == 1 { self.labels } else { self.expected[(at + 1 + random.below(count - 1)) % count] };
        (self.expected[at], wrong, random.weight(1))
    }
}

/// The weight of each label's cases, which is all that the figures depend on.
#[derive(Clone)]
pub(crate) struct Margins {
    right: Vec<f64>,
    expected: Vec<f64>,
    predicted: Vec<f64>,
}

impl Margins {
    pub fn new(labels: usize) -> Self {
        let zeros = || vec![0.0; labels + 1];
        Self { right: zeros(), expected: zeros(), predicted: zeros() }
    }

    /// Adds a case, whose repeats share its `weight`.
    pub fn add_shared(&mut self, expected: usize, predicted: &[(usize, u32)], weight: f64) {
        shares(predicted).for_each(|(label, share)| self.add(expected, label, weight * share));
    }

    fn add(&mut self, expected: usize, predicted: usize, weight: f64) {
        self.expected[expected] += weight;
        self.predicted[predicted] += weight;
        if expected == predicted {
            self.right[expected] += weight;
        }
    }

    pub fn with(&self, expected: usize, predicted: usize, weight: f64) -> Self {
        let mut more = self.clone();
        more.add(expected, predicted, weight);
        more
    }

    fn f1(&self, label: usize) -> Option<f64> {
        let both = self.expected[label] + self.predicted[label];
        (both > DUST).then(|| 2.0 * self.right[label] / both)
    }

    /// In the order of [`Metrics`].
    pub fn metrics(&self) -> [f64; 4] {
        let (total, right) = (self.expected.iter().sum::<f64>(), self.right.iter().sum::<f64>());
        let (mut labels, mut plain, mut weighted) = (0.0, 0.0, 0.0);
        for (label, f1) in (0..self.right.len() - 1).filter_map(|label| Some((label, self.f1(label)?))) {
            (labels, plain, weighted) = (labels + 1.0, plain + f1, weighted + f1 * self.expected[label]);
        }
        let spread = |weights: &[f64]| {
            let total: f64 = weights.iter().sum();
            weights.iter().map(|weight| weight * (total - weight)).sum::<f64>()
        };
        let by_chance: f64 = self.expected.iter().zip(&self.predicted).map(|(a, b)| a * b).sum();
        let scale = (spread(&self.expected) * spread(&self.predicted)).sqrt();
        let mcc = if scale > 0.0 { ((right * total - by_chance) / scale).clamp(-1.0, 1.0) } else { 0.0 };
        [right / total, plain / labels, weighted / total, mcc]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of each label, and how often a classifier gets it right.
    type Skill = [(f64, f64); 3];
    const EVEN: Skill = [(0.34, 0.8), (0.33, 0.8), (0.33, 0.8)];
    const SKEWED: Skill = [(0.8, 0.95), (0.15, 0.7), (0.05, 0.5)];

    fn label(rng: &mut fastrand::Rng, skill: Skill) -> usize {
        let point = rng.f64();
        usize::from(point > skill[0].0) + usize::from(point > skill[0].0 + skill[1].0)
    }

    /// A wrong prediction is either other label, or none.
    fn predict(rng: &mut fastrand::Rng, skill: Skill, label: usize) -> usize {
        if rng.f64() < skill[label].1 { label } else { (label + rng.usize(1..4)) % 4 }
    }

    fn share_of_regressions(before: Skill, after: Skill, cases: usize, trials: u32) -> f64 {
        let mut rng = fastrand::Rng::with_seed(cases as u64);
        let regressions = (0..trials).filter(|&seed| {
            let mut counts = BTreeMap::new();
            for _ in 0..cases {
                let label = label(&mut rng, before);
                *counts
                    .entry([label, predict(&mut rng, before, label), predict(&mut rng, after, label)])
                    .or_default() += 1;
            }
            let test = paired_classification(3, &counts, seed.into()).unwrap().macro_f1;
            test.p <= 0.05 && test.diff < 0.0
        });
        regressions.count() as f64 / f64::from(trials)
    }

    /// `PROPTEST_CASES` makes the simulations longer.
    fn trials() -> u32 {
        std::env::var("PROPTEST_CASES").map_or(100, |cases| cases.parse().unwrap())
    }

    #[test]
    fn an_unchanged_classifier_seldom_regresses_in_macro_f1_and_a_broken_one_does() {
        let shares = [(EVEN, 30), (EVEN, 300), (SKEWED, 30), (SKEWED, 300)]
            .map(|(skill, cases)| share_of_regressions(skill, skill, cases, trials()));
        let found = share_of_regressions(SKEWED, [(0.8, 0.99), (0.15, 0.7), (0.05, 0.0)], 600, trials() / 5);
        println!("false regressions {shares:?}; the loss of a rare label is found {found}");
        assert!(shares.iter().sum::<f64>() / 4.0 <= 0.05 && found > 0.7);
    }

    #[test]
    fn intervals_of_macro_f1_hold_the_truth() {
        for (skill, cases) in [(EVEN, 30), (SKEWED, 60), (SKEWED, 1000)] {
            let mut rng = fastrand::Rng::with_seed(cases);
            let mut sampled = |cases: u64, seed: u32| {
                let mut counts = vec![vec![0; 4]; 3];
                for _ in 0..cases {
                    let label = label(&mut rng, skill);
                    counts[label][predict(&mut rng, skill, label)] += 1;
                }
                classification(&counts, seed.into()).unwrap().metrics.macro_f1
            };
            let truth = sampled(1_000_000, 0).value;
            let held = (0..trials())
                .map(|seed| sampled(cases, seed).ci95)
                .filter(|[low, high]| (*low..=*high).contains(&truth));
            let coverage = held.count() as f64 / f64::from(trials());
            println!("{cases} cases: coverage {coverage}");
            assert!(coverage >= 0.9);
        }
    }

    #[test]
    fn a_flawless_run_is_not_certain_and_the_seed_fixes_its_interval() {
        let counts = [vec![10, 0], vec![0, 10]];
        let found = classification(&counts, 3).unwrap();
        let [low, high] = found.metrics.accuracy.ci95;
        assert!((low - 0.025_f64.powf(1.0 / 20.0)).abs() < 0.02 && high == 1.0, "{found:?}");
        assert_eq!(classification(&counts, 3), Ok(found));
    }

    #[test]
    fn a_table_that_is_empty_or_ragged_is_refused() {
        assert_eq!(classification(&[vec![0]], 0), Err(StatsError::Empty));
        assert!(classification(&[vec![1], vec![1, 1]], 0).is_err());
        assert!(paired_classification(2, &BTreeMap::from([([2, 0, 0], 1)]), 0).is_err());
    }
}
