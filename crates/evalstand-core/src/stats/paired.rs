//! [`paired_test`]: whether the same cases scored differently a second time.

use serde::{Deserialize, Serialize};

use super::distribution::{Z_95, fair_coin_tail, t_above, t_two_sided};
use super::error::{StatsError, check_pairs};
use super::estimate::{is_zero_or_one, unseen_share};
use super::sample::{DUST, Sample};

/// The test that suited the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// Student's t on the differences.
    #[default]
    PairedT,
    /// McNemar's exact test, when every value is 0 or 1.
    Mcnemar,
    /// The exact sign test, when every pair moved by the same amount and t is undefined.
    Sign,
    /// Random swaps within pairs, for a figure of a whole run.
    Permutation,
}

impl Test {
    /// The word used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PairedT => "paired_t",
            Self::Mcnemar => "mcnemar",
            Self::Sign => "sign",
            Self::Permutation => "permutation",
        }
    }
}

/// The outcome of a two-sided paired test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PairedTest {
    /// How many pairs.
    pub pairs: u64,
    /// The mean before.
    pub before: f64,
    /// The mean after.
    pub after: f64,
    /// The mean of after minus before.
    pub diff: f64,
    /// The 95% interval of `diff`, never of zero width.
    pub ci95: [f64; 2],
    /// The two-sided p-value.
    pub p: f64,
    /// The test behind `p`.
    pub test: Test,
    /// The t statistic, where the t-test was used and the differences vary.
    pub t: Option<f64>,
    /// The sample variance of the differences.
    pub variance: f64,
    /// Pairs that fell.
    pub worse: u64,
    /// Pairs that rose.
    pub better: u64,
}

/// Tests `after` against `before`, pair by pair, on any scale.
pub fn paired_test(before: &[f64], after: &[f64]) -> Result<PairedTest, StatsError> {
    check_pairs(before, after)?;
    paired_test_on_scale(before, after, None).ok_or(StatsError::Empty)
}

/// [`paired_test`] for checked values. `span` is the width of their scale, if it is known.
pub(crate) fn paired_test_on_scale(before: &[f64], after: &[f64], span: Option<f64>) -> Option<PairedTest> {
    let (first, second) = (Sample::of(before)?, Sample::of(after)?);
    let (lowest, highest) = (first.min.min(second.min), first.max.max(second.max));
    let dust = DUST.max(16.0 * f64::EPSILON * lowest.abs().max(highest.abs()));
    let differences: Vec<f64> = before
        .iter()
        .zip(after)
        .map(|(before, after)| if (after - before).abs() > dust { after - before } else { 0.0 })
        .collect();
    let sample = Sample::of(&differences)?;
    let worse = differences.iter().filter(|&&difference| difference < 0.0).count() as u64;
    let better = differences.iter().filter(|&&difference| difference > 0.0).count() as u64;
    let moved = worse + better;
    let are_verdicts = before.iter().chain(after).all(|&value| is_zero_or_one(value));
    let mean = if are_verdicts { sample.mean.clamp(-1.0, 1.0) } else { sample.mean };
    let diff = if mean.abs() <= dust { 0.0 } else { mean };
    let around = |half: f64| [diff - half, diff + half];
    let t_half_width = || t_above(0.025, sample.n - 1.0) * sample.standard_error();
    let unseen = unseen_share(sample.n, 0.025);

    let (test, t, p, ci95) = if are_verdicts {
        let [low, high] = if worse.min(better) >= 10 {
            around(t_half_width())
        } else {
            bonett_price(worse as f64, better as f64, sample.n)
        };
        (Test::Mcnemar, None, sign_test(worse, better), [low.max(-1.0), high.min(1.0)])
    } else if moved == 0 {
        let seen = if highest - lowest > dust { highest - lowest } else { highest.abs().max(1.0) };
        (Test::PairedT, None, 1.0, around(unseen * span.unwrap_or(seen)))
    } else if sample.max - sample.min <= dust {
        // Unseen cases may move as far the other way. This holds 0 just when the sign test's p > 0.05.
        (Test::Sign, None, sign_test(worse, better), around(2.0 * unseen * diff.abs()))
    } else {
        let t = diff / sample.standard_error();
        // A handful of moves among many ties says too little about how often cases move.
        let sparse = moved <= 3 && 2.0 * (moved as f64) < sample.n;
        let floor = if sparse { unseen * sample.max.max(-sample.min) } else { 0.0 };
        (Test::PairedT, Some(t), t_two_sided(t, sample.n - 1.0), around(t_half_width().max(floor)))
    };
    Some(PairedTest {
        pairs: differences.len() as u64,
        before: first.mean,
        after: second.mean,
        diff,
        ci95: span.map_or(ci95, |span| ci95.map(|end| end.clamp(-span, span))),
        p,
        test,
        t,
        variance: sample.variance,
        worse,
        better,
    })
}

/// The interval for a difference of paired rates that adds one imagined flip each way.
fn bonett_price(worse: f64, better: f64, pairs: f64) -> [f64; 2] {
    let n = pairs + 2.0;
    let (down, up) = ((worse + 1.0) / n, (better + 1.0) / n);
    let half = Z_95 * ((down + up - (up - down).powi(2)) / n).sqrt();
    [up - down - half, up - down + half]
}

/// The two-sided p-value of the exact sign test, from the pairs that fell and those that rose.
/// On passes and failures it is McNemar's exact test.
pub fn sign_test(worse: u64, better: u64) -> f64 {
    if worse.abs_diff(better) <= 1 {
        return 1.0;
    }
    (2.0 * fair_coin_tail(worse.min(better), worse.saturating_add(better))).min(1.0)
}

/// Holm's adjusted p-values, in the order given. A NaN counts as 1.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut adjusted: Vec<f64> =
        p_values.iter().map(|p| if p.is_nan() { 1.0 } else { p.clamp(0.0, 1.0) }).collect();
    let mut order: Vec<usize> = (0..adjusted.len()).collect();
    order.sort_by(|&a, &b| adjusted[a].total_cmp(&adjusted[b]));
    let mut floor = 0.0_f64;
    for (rank, &index) in order.iter().enumerate() {
        floor = floor.max(adjusted[index] * (order.len() - rank) as f64).min(1.0);
        adjusted[index] = floor;
    }
    adjusted
}
