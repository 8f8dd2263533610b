//! How closely two lists of ratings rise and fall together.

use super::agreement::replace_by_midranks;
use super::sample::{Sample, accurate_sum};

/// Spearman's rank correlation of paired ratings; `None` when either side never varies.
pub fn spearman(pairs: &[(f64, f64)]) -> Option<f64> {
    let (a, b) = pairs.iter().copied().unzip();
    let mut sides = [[a], [b]];
    sides.iter_mut().for_each(|side| replace_by_midranks(side));
    let [[a], [b]] = &sides;
    let spreads = Sample::of(a)?.spread() * Sample::of(b)?.spread();
    (spreads > 0.0).then(|| Some((covariance(a, b)? / spreads.sqrt()).clamp(-1.0, 1.0)))?
}

/// With n in the denominator.
pub(super) fn covariance(a: &[f64], b: &[f64]) -> Option<f64> {
    let (of_a, of_b) = (Sample::of(a)?, Sample::of(b)?);
    Some(accurate_sum(a.iter().zip(b).map(|(x, y)| (x - of_a.mean) * (y - of_b.mean))) / of_a.n)
}
