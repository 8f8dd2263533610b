//! Agreement between raters beyond chance: Cohen's kappa and Krippendorff's alpha.

use std::str::FromStr;

use super::error::{StatsError, check_number, check_pairs};
use super::sample::accurate_sum;

/// How Cohen's kappa counts a disagreement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weights {
    /// All disagreements count the same.
    #[default]
    Plain,
    /// By the distance between the ratings.
    Linear,
    /// By the square of that distance.
    Quadratic,
}

/// What ratings mean to Krippendorff's alpha.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// Labels with no order.
    Nominal,
    /// Ranks.
    #[default]
    Ordinal,
    /// Numbers whose differences matter.
    Interval,
    /// Numbers from zero up whose ratios matter.
    Ratio,
}

impl Weights {
    pub(super) fn distance(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Plain => f64::from(x != y),
            Self::Linear => (x - y).abs(),
            Self::Quadratic => (x - y).powi(2),
        }
    }
}

impl FromStr for Weights {
    type Err = StatsError;

    fn from_str(name: &str) -> Result<Self, StatsError> {
        match name {
            "plain" => Ok(Self::Plain),
            "linear" => Ok(Self::Linear),
            "quadratic" => Ok(Self::Quadratic),
            _ => Err(StatsError::UnknownName { expected: "plain, linear or quadratic", given: name.into() }),
        }
    }
}

impl FromStr for Level {
    type Err = StatsError;

    fn from_str(name: &str) -> Result<Self, StatsError> {
        let expected = "nominal, ordinal, interval or ratio";
        match name {
            "nominal" => Ok(Self::Nominal),
            "ordinal" => Ok(Self::Ordinal),
            "interval" => Ok(Self::Interval),
            "ratio" => Ok(Self::Ratio),
            _ => Err(StatsError::UnknownName { expected, given: name.into() }),
        }
    }
}

/// Cohen's kappa of two raters; `None` without items, or when every rating is the same.
///
/// `scale` is the lowest and highest rating, or every level in rising order, each one step from the
/// next. Without it the distance between ratings is their difference, so unused levels still count.
pub fn cohen_kappa(
    a: &[f64],
    b: &[f64],
    weights: Weights,
    scale: Option<&[f64]>,
) -> Result<Option<f64>, StatsError> {
    check_pairs(a, b)?;
    let (a, b) = (places_on_scale(a, scale)?, places_on_scale(b, scale)?);
    let distance = |x, y| weights.distance(x, y);
    let observed = accurate_sum(a.iter().zip(&b).map(|(&x, &y)| distance(x, y)));
    let expected = total_distance(&frequencies(&a), &frequencies(&b), distance) / a.len() as f64;
    Ok(beyond_chance(observed, expected))
}

/// Krippendorff's alpha, from one list of ratings per rater, in which `None` or NaN is a missing rating.
/// `None` when no item has two ratings, or when all such ratings are the same.
pub fn krippendorff_alpha(
    ratings_by_rater: &[Vec<Option<f64>>],
    level: Level,
) -> Result<Option<f64>, StatsError> {
    let mut items = items_rated_twice(ratings_by_rater, level)?;
    if level == Level::Ordinal {
        replace_by_midranks(&mut items);
    }
    let distance = |x: f64, y: f64| match level {
        _ if x == y => 0.0,
        Level::Nominal => 1.0,
        Level::Ordinal | Level::Interval => (x - y).powi(2),
        Level::Ratio => ((x - y) / (x + y)).powi(2),
    };
    let disagreement = |ratings: &[f64]| {
        let counts = frequencies(ratings);
        total_distance(&counts, &counts, distance) / (ratings.len() as f64 - 1.0)
    };
    let observed = accurate_sum(items.iter().map(|ratings| disagreement(ratings)));
    Ok(beyond_chance(observed, disagreement(&items.concat())))
}

fn beyond_chance(observed: f64, expected: f64) -> Option<f64> {
    (expected > 0.0).then(|| 1.0 - observed / expected)
}

fn places_on_scale(ratings: &[f64], scale: Option<&[f64]>) -> Result<Vec<f64>, StatsError> {
    let Some(scale) = scale else { return Ok(ratings.to_vec()) };
    if scale.len() < 2 || !scale.is_sorted_by(|low, high| low < high) {
        return Err(StatsError::BadScale(scale.to_vec()));
    }
    let place = |rating: f64| match *scale {
        [lowest, highest] => (lowest..=highest).contains(&rating).then_some(rating),
        _ => scale.iter().position(|&level| level == rating).map(|index| index as f64),
    };
    let off_scale = |rating| StatsError::OffScale { rating, scale: scale.to_vec() };
    ratings.iter().map(|&rating| place(rating).ok_or_else(|| off_scale(rating))).collect()
}

fn items_rated_twice(raters: &[Vec<Option<f64>>], level: Level) -> Result<Vec<Vec<f64>>, StatsError> {
    let mut items = vec![Vec::new(); raters.first().map_or(0, Vec::len)];
    for ratings in raters {
        if ratings.len() != items.len() {
            return Err(StatsError::UnequalLengths(items.len(), ratings.len()));
        }
        for (item, rating) in items.iter_mut().zip(ratings) {
            let Some(rating) = rating.filter(|rating| !rating.is_nan()) else { continue };
            if level == Level::Ratio && rating < 0.0 {
                return Err(StatsError::NegativeRatio(rating));
            }
            item.push(check_number(rating)?);
        }
    }
    items.retain(|ratings| ratings.len() >= 2);
    Ok(items)
}

/// The ordinal distance between two ratings is the interval distance between their midranks.
pub(super) fn replace_by_midranks(items: &mut [Vec<f64>]) {
    let mut sorted = items.concat();
    sorted.sort_by(f64::total_cmp);
    for rating in items.iter_mut().flatten() {
        let below = sorted.partition_point(|other| other < rating);
        let through = sorted.partition_point(|other| other <= rating);
        *rating = (below + through) as f64 / 2.0;
    }
}

/// Each distinct rating, with how often it was given.
pub(super) fn frequencies(ratings: &[f64]) -> Vec<(f64, f64)> {
    let mut sorted = ratings.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.chunk_by(|x, y| x == y).map(|same| (same[0], same.len() as f64)).collect()
}

/// The distance from every rating of `a` to every rating of `b`, added up.
fn total_distance(a: &[(f64, f64)], b: &[(f64, f64)], distance: impl Fn(f64, f64) -> f64) -> f64 {
    let from = |x: f64| b.iter().map(|&(y, count)| count * distance(x, y)).sum::<f64>();
    accurate_sum(a.iter().map(|&(x, count)| count * from(x)))
}
