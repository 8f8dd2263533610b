//! [`Series`]: one measure over one group of cases, tested and then judged.

use super::noise::{MOST_REPEATS, Noise, Spread};
use super::options::{ALPHA, MARGIN};
use super::pairing::{Measure, Pair};
use super::{Difference, Needed, Options, Verdict};
use crate::stats::{DUST, PairedTest, Power, Test, Z_95, paired_test_on_scale};
use crate::tally::Moments;

/// A drop of this many standard errors of noise is real, however often it is looked at.
const CERTAIN: f64 = 3.3;
/// A normal value is above its mean less this many standard errors four times in five.
const FOUR_IN_FIVE: f64 = 0.84;
/// A category of at least this many cases has collapsed if it loses this much of the scale.
pub(crate) const COLLAPSE: (u64, f64) = (3, 0.5);

/// How often noise may pass for a drop at the last look, all scorers together.
const FALSE_ALARMS: f64 = 0.018;

/// What one difference must reach, among all the others.
#[derive(Clone, Copy)]
pub(super) struct Levels {
    power: Power,
    /// The standard errors of noise at which a drop counts, once both runs are steady.
    last_look: f64,
}

impl Levels {
    pub fn of(tests: usize, scorers: usize) -> Self {
        let shared =
            |alpha: f64, among: usize| Power { alpha: alpha / among.max(1) as f64, ..Power::default() };
        Self { power: shared(ALPHA, tests), last_look: shared(2.0 * FALSE_ALARMS, scorers).critical_value() }
    }
}

/// One measure over one group of cases, before the correction for testing many.
pub(super) struct Series {
    pub test: PairedTest,
    /// Equal for series in which the same cases moved by the same amounts.
    moves_hash: u64,
    is_rate: bool,
    /// The typical size of a case's move; 1 when none moved.
    step: f64,
    spreads: [Spread; 2],
    /// The width of its scale. Everything here is in shares of that, as the tolerance is.
    width: f64,
}

impl Series {
    /// `None` when no case has a value in both runs.
    pub fn of(pairs: &[Pair], measure: Measure) -> Option<Self> {
        let (mut before, mut after) = (Vec::with_capacity(pairs.len()), Vec::with_capacity(pairs.len()));
        let (mut moves_hash, mut is_rate, mut spreads) = (0, true, [Spread::default(); 2]);
        let (mut sizes, mut squared_sizes) = (0.0, 0.0);
        for pair in pairs {
            let Some((was, is)) = pair.means(measure) else { continue };
            before.push(was);
            after.push(is);
            let (earlier, later) = pair.values(measure);
            is_rate &= is_zeros_and_ones(earlier) && is_zeros_and_ones(later);
            spreads[0].add(earlier);
            spreads[1].add(later);
            let size = (is - was).abs();
            if size > DUST {
                sizes += size;
                squared_sizes += size * size;
                let rounded = ((is - was) * 1e9).round().to_le_bytes();
                let seed = moves_hash ^ pair.after_position as u64;
                moves_hash = xxhash_rust::xxh3::xxh3_64_with_seed(&rounded, seed);
            }
        }
        let test = paired_test_on_scale(&before, &after, Some(1.0))?;
        let step = if sizes > 0.0 { squared_sizes / sizes } else { 1.0 };
        Some(Self { test, moves_hash, is_rate, step, spreads, width: 1.0 })
    }

    /// A metric, whose `test` is on a scale of this `width`.
    pub fn of_metric(test: PairedTest, width: f64, spreads: [Spread; 2]) -> Self {
        let test = PairedTest { diff: test.diff / width, variance: test.variance / (width * width), ..test };
        Self { moves_hash: test.diff.to_bits(), test, is_rate: false, step: 1.0, spreads, width }
    }

    /// Equal for series that are one test under two names, such as the pass rate and the only scorer.
    pub fn identity(&self) -> (u64, u32) {
        (self.moves_hash, (self.test.p as f32).to_bits())
    }

    /// Gives the verdict.
    pub fn judge(&self, p_adjusted: f64, levels: Levels, is_category: bool, options: &Options) -> Difference {
        let PairedTest { pairs, before, after, diff, ci95, p, test, .. } = self.test;
        let Levels { power, last_look } = levels;
        let noise = Noise::between(&self.spreads[0], &self.spreads[1]);
        // A few cases can agree by chance more closely than their own repeats do.
        let is_significant = p_adjusted <= ALPHA && !noise.could_explain(diff, power.critical_value());
        let is_drop = options.is_beyond_tolerance(diff);
        // Any change flips a few cases of a category for good, so short of a collapse the cases must agree.
        let counts_alone = is_drop && (!is_category || pairs >= COLLAPSE.0 && -diff >= COLLAPSE.1 - MARGIN);
        let bar = if noise.is_settled() { last_look } else { CERTAIN };
        let is_real =
            is_significant || counts_alone && noise.is_measured() && !noise.could_explain(diff, bar);
        let verdict = match is_drop {
            true if is_real => Verdict::Regression,
            true if !(counts_alone && noise.is_settled()) => Verdict::Inconclusive,
            false if is_significant && diff > 0.0 => Verdict::Improvement,
            _ => Verdict::Pass,
        };
        let in_doubt = match verdict {
            Verdict::Regression => noise.could_explain(diff, CERTAIN),
            _ => counts_alone || !is_category && may_hide_a_large_drop(diff, &noise, options),
        };
        let by_repeats = self.drop_found_by_repeats(&noise, last_look, options).filter(|_| !is_category);
        let detectable = self
            .detectable_drop(power)
            .into_iter()
            .chain(by_repeats)
            .reduce(f64::min)
            .filter(|&drop| drop <= 1.0);
        Difference {
            verdict,
            pairs,
            before,
            after,
            diff: diff * self.width,
            ci95,
            p,
            p_adjusted,
            test,
            is_rate: self.is_rate,
            noise: Noise { standard_error: noise.standard_error.map(|it| it * self.width), ..noise },
            in_doubt,
            smallest_detectable_drop: detectable.map(|drop| drop.max(options.tolerance) * self.width),
            needed: if verdict == Verdict::Inconclusive { self.needed(power) } else { None },
        }
    }

    /// Against a steady baseline, a drop must show in the first pass and then outlast the repeats.
    fn drop_found_by_repeats(&self, noise: &Noise, last_look: f64, options: &Options) -> Option<f64> {
        let [earlier, later] = &self.spreads;
        let [before, after] = Spread::variances(earlier, later).filter(|_| noise.is_steady[0])?;
        let results = self.test.pairs as f64 * f64::from(MOST_REPEATS.max(later.repeats));
        let at_last = (earlier.of_mean(before) + after / results).sqrt();
        let shows = FOUR_IN_FIVE * noise.standard_error?;
        // A case that passed cannot lose less than all.
        let one_case = if self.is_rate { 1.0 / self.test.pairs as f64 } else { 0.0 };
        Some(shows.max(one_case).max(FOUR_IN_FIVE * at_last + options.tolerance.max(last_look * at_last)))
    }

    fn detectable_drop(&self, power: Power) -> Option<f64> {
        let PairedTest { pairs, variance, .. } = self.test;
        if self.test.test == Test::Mcnemar {
            return power.smallest_detectable_drop(pairs, variance, 1.0);
        }
        // However quiet the scores are, a drop shows only once enough cases have moved.
        let enough_moves = power.smallest_detectable_drop(pairs, 0.0, self.step)?;
        Some(power.smallest_detectable_drop(pairs, variance, 0.0)?.max(enough_moves))
    }

    fn needed(&self, power: Power) -> Option<Needed> {
        let PairedTest { pairs, diff, variance, test, .. } = self.test;
        let cases = match test {
            Test::PairedT => {
                power.cases_needed(diff, variance)? + power.cases_spent_on_variance().ceil() as u64
            }
            // The exact tests weigh the moves about zero, not about their mean.
            Test::Mcnemar | Test::Sign | Test::Permutation => {
                power.cases_needed(diff, variance + diff * diff)?
            }
        };
        let cases = cases.max(pairs + 1);
        Some(Needed { cases, more_cases: cases - pairs, repeats: self.repeats_needed(power) })
    }

    fn repeats_needed(&self, power: Power) -> Option<u64> {
        let PairedTest { pairs, diff, variance, .. } = self.test;
        let [earlier, later] = &self.spreads;
        let [before, after] = Spread::variances(earlier, later)?;
        if before + after <= DUST {
            return None;
        }
        let from_noise = (earlier.of_mean(before) + later.of_mean(after)) * pairs as f64;
        let repeats = power.repeats_needed(diff, pairs, (variance - from_noise).max(0.0), before + after)?;
        Some(repeats.max(u64::from(earlier.repeats.min(later.repeats)) + 1))
    }
}

/// Whether a drop inside the tolerance could be a lucky pass of a run that has lost three times as much.
fn may_hide_a_large_drop(diff: f64, noise: &Noise, options: &Options) -> bool {
    let bar = if noise.is_measured() { Z_95 } else { CERTAIN };
    diff < 0.0 && noise.is_steady[0] && noise.could_explain(3.0 * options.tolerance + diff, bar)
}

/// On the scale of 0 to 1, only those two are their own squares.
pub(crate) fn is_zeros_and_ones(values: Moments) -> bool {
    (values.sum - values.sum_of_squares).abs() <= DUST
}
