//! [`Sample`]: the mean, variance and skew of some numbers, summed without losing digits.

/// On a scale of 0 to 1, a difference no larger than this comes from rounding and is no difference.
/// It is twice 1e-12 because adding 1e-12 to a number is itself rounded.
pub const DUST: f64 = 2e-12;

/// Neumaier's compensated sum, whose error does not grow with the number of terms.
pub fn accurate_sum(values: impl Iterator<Item = f64>) -> f64 {
    let (mut sum, mut lost) = (0.0_f64, 0.0);
    for value in values {
        let next = sum + value;
        lost += if sum.abs() >= value.abs() { (sum - next) + value } else { (value - next) + sum };
        sum = next;
    }
    sum + lost
}

/// The smallest of the finite `values` that at least `share` of them do not exceed (nearest rank).
pub fn percentile(values: &[f32], share: f64) -> Option<f32> {
    let mut values: Vec<f32> = values.iter().copied().filter(|value| value.is_finite()).collect();
    let last = values.len().checked_sub(1)?;
    let rank = (share * values.len() as f64 - 1e-9).ceil() as usize;
    Some(*values.select_nth_unstable_by(rank.saturating_sub(1).min(last), f32::total_cmp).1)
}

/// What intervals and tests need to know of at least one number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub n: f64,
    pub mean: f64,
    /// With n − 1 in the denominator; 0 for a single number.
    pub variance: f64,
    /// 0 when the numbers are all equal.
    pub skew: f64,
    pub min: f64,
    pub max: f64,
}

impl Sample {
    pub fn of(values: &[f64]) -> Option<Self> {
        let first = *values.first()?;
        let n = values.len() as f64;
        let (min, max) = values.iter().fold((first, first), |(min, max), &x| (min.min(x), max.max(x)));
        let mean = (accurate_sum(values.iter().copied()) / n).max(min).min(max);
        let (mut squares, mut cubes) = (0.0, 0.0);
        for value in values {
            let deviation = value - mean;
            squares += deviation * deviation;
            cubes += deviation * deviation * deviation;
        }
        let skew = cubes / n / (squares / n).powf(1.5);
        let skew = if skew.is_finite() { skew } else { 0.0 };
        Some(Self { n, mean, variance: squares / (n - 1.0).max(1.0), skew, min, max })
    }

    /// The variance with n in the denominator.
    pub fn spread(&self) -> f64 {
        self.variance * (self.n - 1.0) / self.n
    }

    pub fn standard_error(&self) -> f64 {
        (self.variance / self.n).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_tenths_add_up_exactly() {
        assert_eq!(accurate_sum(std::iter::repeat_n(0.1, 1_000_000)), 100_000.0);
    }

    #[test]
    fn a_percentile_is_a_value_that_was_seen() {
        let values: Vec<f32> = (1..=20_u8).rev().map(f32::from).chain([f32::NAN]).collect();
        let found = [0.0, 0.5, 0.95, 1.0].map(|share| percentile(&values, share));
        assert_eq!(found, [Some(1.0), Some(10.0), Some(19.0), Some(20.0)]);
        assert_eq!(percentile(&[], 0.5), None);
    }

    #[test]
    fn equal_numbers_have_their_own_value_as_mean_and_no_spread() {
        let sample = Sample::of(&[0.7; 3]).unwrap();
        assert_eq!((sample.mean, sample.variance, sample.skew), (0.7, 0.0, 0.0));
    }
}
