//! [`Estimate`]: the mean of one run, with a 95% interval in which the case is the unit.

use serde::{Deserialize, Serialize};

use super::Moments;
use super::distribution::{Z_95, t_above};
use super::sample::{DUST, Sample};

/// A mean on the scale of 0 to 1, and how well the cases pin it down.
#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The mean of the cases' own means; `None` without any value.
    pub mean: Option<f64>,
    /// The 95% interval, within 0 to 1 and never of zero width.
    pub ci95: Option<[f64; 2]>,
    /// How many values, repeats included.
    pub n: u64,
    /// How many cases have a value.
    pub cases: u64,
}

/// Estimates a mean from each case's values. Cases without a finite mean are left out.
pub fn estimate(cases: impl Iterator<Item = Moments>) -> Estimate {
    let mut n = 0;
    let mut means = Vec::with_capacity(cases.size_hint().0);
    for case in cases {
        if let Some(mean) = case.mean().filter(|mean| mean.is_finite()) {
            n += u64::from(case.n);
            means.push(mean.clamp(0.0, 1.0));
        }
    }
    let Some(sample) = Sample::of(&means) else { return Estimate::default() };
    let ci95 = if means.iter().all(|&mean| is_zero_or_one(mean)) {
        wilson(sample.mean, sample.n, Z_95)
    } else {
        graded_interval(&sample)
    };
    Estimate { mean: Some(sample.mean), ci95: Some(ci95), n, cases: means.len() as u64 }
}

pub(crate) fn is_zero_or_one(value: f64) -> bool {
    value.abs() <= DUST || (value - 1.0).abs() <= DUST
}

/// Wilson's score interval for a `rate` seen in `n` trials.
pub(super) fn wilson(rate: f64, n: f64, z: f64) -> [f64; 2] {
    let weight = z * z / n;
    let centre = (rate + weight / 2.0) / (1.0 + weight);
    let half = (weight * rate * (1.0 - rate) + weight * weight / 4.0).sqrt() / (1.0 + weight);
    let low = if rate <= 0.0 { 0.0 } else { (centre - half).max(0.0) };
    let high = if rate >= 1.0 { 1.0 } else { (centre + half).min(1.0) };
    [low, high]
}

/// The largest share of cases that a sample of `n` misses altogether with the given `chance`.
pub(crate) fn unseen_share(n: f64, chance: f64) -> f64 {
    1.0 - chance.powf(1.0 / n)
}

/// The t interval, widened in the two situations in which it covers too little.
fn graded_interval(sample: &Sample) -> [f64; 2] {
    let Sample { n, mean, .. } = *sample;
    if n < 2.0 {
        return [0.0, 1.0];
    }
    let (t, error) = (t_above(0.025, n - 1.0), sample.standard_error());
    // A few cases that agree say nothing of rare ones at either end of the scale.
    let unseen = unseen_share(n, 0.05);
    let mut low = (mean - t * error).min(mean - unseen * mean);
    let mut high = (mean + t * error).max(mean + unseen * (1.0 - mean));
    // Too skewed for t by Cochran's rule: let the variance grow away from the end, as a rate's does.
    if n < 25.0 * sample.skew * sample.skew && error > DUST {
        let [skewed_low, skewed_high] = wilson(mean, mean * (1.0 - mean) / (error * error), t);
        low = low.min(skewed_low);
        high = high.max(skewed_high);
    }
    [low.max(0.0), high.min(1.0)]
}
