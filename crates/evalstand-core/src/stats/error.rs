//! [`StatsError`]: input that a statistic cannot be computed from.

/// Beyond this size the powers of a number overflow.
const LARGEST: f64 = 1e100;

/// Input that a statistic cannot be computed from.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StatsError {
    /// Lists that should line up item by item do not.
    #[error("the lists must have one value for each item, but one has {0} values and another {1}")]
    UnequalLengths(usize, usize),
    /// There is nothing to test.
    #[error("the lists are empty: give at least one pair of values")]
    Empty,
    /// A value is NaN, infinite or too large to square.
    #[error("expected a finite number no larger than 1e100, got {0:?}")]
    BadNumber(f64),
    /// A rating is not on the scale that was given.
    #[error("the rating {rating} is not on the scale {scale:?}")]
    OffScale {
        /// The rating.
        rating: f64,
        /// The scale.
        scale: Vec<f64>,
    },
    /// A scale is too short or out of order.
    #[error("a scale is its lowest and highest rating, or all its levels in rising order; got {0:?}")]
    BadScale(Vec<f64>),
    /// A ratio scale has nothing below zero.
    #[error("the ratio level needs ratings of 0 or more, got {0}: use the interval level")]
    NegativeRatio(f64),
    /// A setting was given a word that it does not know.
    #[error("expected {expected}, got {given:?}")]
    UnknownName {
        /// The words it knows.
        expected: &'static str,
        /// The word it was given.
        given: String,
    },
}

pub(super) fn check_number(value: f64) -> Result<f64, StatsError> {
    if value.abs() <= LARGEST { Ok(value) } else { Err(StatsError::BadNumber(value)) }
}

pub(super) fn check_pairs(first: &[f64], second: &[f64]) -> Result<(), StatsError> {
    if first.len() != second.len() {
        return Err(StatsError::UnequalLengths(first.len(), second.len()));
    }
    first.iter().chain(second).try_for_each(|&value| check_number(value).map(drop))
}
