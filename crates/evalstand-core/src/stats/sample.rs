//! [`Sample`]: the mean, variance and skew of some numbers, summed without losing digits.

/// On a scale of 0 to 1, a difference no larger than this comes from rounding and is no difference.
pub const DUST: f64 = 1e-12;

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
    fn equal_numbers_have_their_own_value_as_mean_and_no_spread() {
        let sample = Sample::of(&[0.7; 3]).unwrap();
        assert_eq!((sample.mean, sample.variance, sample.skew), (0.7, 0.0, 0.0));
    }
}
