//! [`Kappa`]: Cohen's kappa with its interval and its usual wording.

use super::agreement::{Weights, cohen_kappa};
use super::distribution::Z_95;
use super::error::StatsError;
use super::estimate::unseen_share;
use super::sample::{DUST, Sample};

/// Below this kappa, a rubric needs sharper levels.
const SOUND: f64 = 0.6;

/// Cohen's kappa of two raters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kappa {
    /// 1 is full agreement, and 0 is what chance gives.
    pub value: f64,
    /// The 95% interval; `None` when a rater never varied, which makes kappa 0 whatever the other does.
    pub ci95: Option<[f64; 2]>,
}

impl Kappa {
    /// `None` for fewer than two items, or when every rating is the same.
    pub fn of(a: &[f64], b: &[f64], weights: Weights, scale: [f64; 2]) -> Result<Option<Self>, StatsError> {
        let Some(value) = cohen_kappa(a, b, weights, Some(&scale))?.filter(|_| a.len() > 1) else {
            return Ok(None);
        };
        let varies = |ratings: &[f64]| ratings.iter().any(|rating| *rating != ratings[0]);
        let ci95 = (varies(a) && varies(b)).then(|| interval(a, b, weights, scale, value)).flatten();
        Ok(Some(Self { value, ci95 }))
    }

    /// The usual words for a kappa of this size.
    pub fn wording(&self) -> &'static str {
        let words = [(0.8, "almost perfect"), (SOUND, "substantial"), (0.4, "moderate"), (0.2, "fair")];
        words.into_iter().find(|(floor, _)| self.value > floor + DUST).map_or("poor", |(_, word)| word)
    }

    /// Whether it is under 0.6.
    pub fn is_low(&self) -> bool {
        self.value < SOUND - DUST
    }
}

/// The large-sample interval of Fleiss, Cohen and Everitt, from each item's influence on kappa.
fn interval(a: &[f64], b: &[f64], weights: Weights, [low, high]: [f64; 2], kappa: f64) -> Option<[f64; 2]> {
    let n = a.len() as f64;
    let (of_a, of_b) = (super::agreement::frequencies(a), super::agreement::frequencies(b));
    let by_chance = |rating: f64, others: &[(f64, f64)]| {
        others.iter().map(|&(other, count)| count * weights.distance(rating, other)).sum::<f64>() / n
    };
    let expected = a.iter().map(|&x| by_chance(x, &of_b)).sum::<f64>() / n;
    let influence = |(&x, &y): (&f64, &f64)| {
        (weights.distance(x, y) - (1.0 - kappa) * (by_chance(x, &of_b) + by_chance(y, &of_a))) / expected
    };
    let error = (Sample::of(&a.iter().zip(b).map(influence).collect::<Vec<_>>())?.spread() / n).sqrt();
    // Items that all agree say nothing of rare ones that do not.
    let margin = if error > 1e-7 {
        Z_95 * error
    } else {
        unseen_share(n, 0.05) * weights.distance(low, high) / expected
    };
    Some([(kappa - margin).max(-1.0), (kappa + margin).min(1.0)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kappa_on_a_boundary_takes_the_lower_word() {
        let words =
            [0.81, 0.8, 0.1 + 0.2 + 0.3, 0.4, 0.2, -1.0].map(|value| Kappa { value, ci95: None }.wording());
        assert_eq!(words, ["almost perfect", "substantial", "moderate", "fair", "poor", "poor"]);
    }

    #[test]
    fn full_agreement_on_a_few_items_is_not_certain() {
        let ratings = [1.0, 2.0, 3.0, 4.0, 5.0, 5.0];
        let kappa = Kappa::of(&ratings, &ratings, Weights::Plain, [1.0, 5.0]).unwrap().unwrap();
        assert!(kappa.ci95.is_some_and(|[low, high]| low < 0.6 && high == 1.0), "{kappa:?}");
    }
}
