//! [`Series`]: one measure over one group of cases, tested and then judged.

use super::options::ALPHA;
use super::pairing::{Measure, Pair};
use super::{Difference, Needed, Options, Verdict};
use crate::stats::{DUST, PairedTest, Power, Test, paired_test_on_scale};
use crate::tally::Moments;

/// One measure over one group of cases, before the correction for testing many.
pub(super) struct Series {
    pub test: PairedTest,
    /// Equal for series in which the same cases moved by the same amounts.
    moves_hash: u64,
    is_rate: bool,
    /// The typical size of a case's move; 1 when none moved.
    step: f64,
    noise: [Noise; 2],
}

/// How much one run's repeats of a case differ.
#[derive(Clone, Copy, Default)]
struct Noise {
    squares: f64,
    freedom: f64,
    inverse_repeats: f64,
    most_repeats: u32,
}

impl Noise {
    fn add(&mut self, values: Moments) {
        let n = f64::from(values.n);
        self.squares += (values.sum_of_squares - values.sum * values.sum / n).max(0.0);
        self.freedom += n - 1.0;
        self.inverse_repeats += 1.0 / n;
        self.most_repeats = self.most_repeats.max(values.n);
    }

    fn variance(&self) -> Option<f64> {
        (self.freedom > 0.0).then(|| self.squares / self.freedom)
    }
}

impl Series {
    /// `None` when no case has a value in both runs.
    pub fn of(pairs: &[Pair], measure: Measure) -> Option<Self> {
        let (mut before, mut after) = (Vec::with_capacity(pairs.len()), Vec::with_capacity(pairs.len()));
        let (mut moves_hash, mut is_rate, mut noise) = (0, true, [Noise::default(); 2]);
        let (mut sizes, mut squared_sizes) = (0.0, 0.0);
        for pair in pairs {
            let Some((was, is)) = pair.means(measure) else { continue };
            before.push(was);
            after.push(is);
            let (earlier, later) = pair.values(measure);
            is_rate &= is_zeros_and_ones(earlier) && is_zeros_and_ones(later);
            noise[0].add(earlier);
            noise[1].add(later);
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
        Some(Self { test, moves_hash, is_rate, step, noise })
    }

    /// Equal for series that are one test under two names, such as the pass rate and the only scorer.
    pub fn identity(&self) -> (u64, u32) {
        (self.moves_hash, (self.test.p as f32).to_bits())
    }

    /// Gives the verdict. `power` holds the level that one test among all the others must reach.
    pub fn judge(&self, p_adjusted: f64, power: Power, options: &Options) -> Difference {
        let PairedTest { pairs, before, after, diff, ci95, p, test, .. } = self.test;
        let verdict = match (options.is_beyond_tolerance(diff), p_adjusted <= ALPHA) {
            (true, true) => Verdict::Regression,
            (true, false) => Verdict::Inconclusive,
            (false, true) if diff > 0.0 => Verdict::Improvement,
            _ => Verdict::Pass,
        };
        let detectable = self.detectable_drop(power).filter(|&drop| drop <= 1.0);
        Difference {
            verdict,
            pairs,
            before,
            after,
            diff,
            ci95,
            p,
            p_adjusted,
            test,
            is_rate: self.is_rate,
            smallest_detectable_drop: detectable.map(|drop| drop.max(options.tolerance)),
            needed: if verdict == Verdict::Inconclusive { self.needed(power) } else { None },
        }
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
            Test::Mcnemar | Test::Sign => power.cases_needed(diff, variance + diff * diff)?,
        };
        let cases = cases.max(pairs + 1);
        Some(Needed { cases, more_cases: cases - pairs, repeats: self.repeats_needed(power) })
    }

    fn repeats_needed(&self, power: Power) -> Option<u64> {
        let PairedTest { pairs, diff, variance, .. } = self.test;
        let [earlier, later] = self.noise;
        // A run without repeats is taken to be as noisy as the other.
        let before = earlier.variance().or(later.variance())?;
        let after = later.variance().unwrap_or(before);
        if before + after <= DUST {
            return None;
        }
        let from_noise = (before * earlier.inverse_repeats + after * later.inverse_repeats) / pairs as f64;
        let repeats = power.repeats_needed(diff, pairs, (variance - from_noise).max(0.0), before + after)?;
        Some(repeats.max(u64::from(earlier.most_repeats.min(later.most_repeats)) + 1))
    }
}

/// On the scale of 0 to 1, only those two are their own squares.
pub(super) fn is_zeros_and_ones(values: Moments) -> bool {
    (values.sum - values.sum_of_squares).abs() <= DUST
}
