//! [`Power`]: how much data a paired test needs, and what it can find with the data it has.

use super::distribution::z_above;

/// A two-sided level, and the chance with which a true difference should be found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Power {
    /// The level of the test, after any correction.
    pub alpha: f64,
    /// The chance of finding the difference.
    pub power: f64,
}

impl Default for Power {
    fn default() -> Self {
        Self { alpha: 0.05, power: 0.8 }
    }
}

impl Power {
    /// The cases needed to find `difference`, when the cases' differences have this `variance`.
    /// `None` when no number would do.
    pub fn cases_needed(self, difference: f64, variance: f64) -> Option<u64> {
        whole(self.squared_distance()? * variance / (difference * difference))
    }

    /// The repeats in each run with which `cases` would find `difference`. `between` is the variance of
    /// the cases' true differences, and `within` the sum of both runs' variances within a case.
    /// `None` when only more cases would do.
    pub fn repeats_needed(self, difference: f64, cases: u64, between: f64, within: f64) -> Option<u64> {
        let room = self.usable(cases)? * difference * difference / self.squared_distance()? - between;
        (room > 0.0).then(|| whole(within / room))?
    }

    /// The smallest drop that `cases` would find. `variance` is the noise of their differences. A drop
    /// made of some cases falling by `step` adds noise of its own; an even shift has a `step` of 0.
    pub fn smallest_detectable_drop(self, cases: u64, variance: f64, step: f64) -> Option<f64> {
        // Solves drop² = reach · (variance + step · drop).
        let reach = self.squared_distance()? / self.usable(cases)?;
        let half = reach * step / 2.0;
        Some(half + (half * half + reach * variance).sqrt()).filter(|drop| drop.is_finite())
    }

    /// The cases that a t-test spends on estimating the variance (Guenther's correction).
    pub(crate) fn cases_spent_on_variance(self) -> f64 {
        self.critical_value().powi(2) / 2.0
    }

    /// The standard errors at which a normal test is significant.
    pub(crate) fn critical_value(self) -> f64 {
        z_above(self.alpha / 2.0)
    }

    fn usable(self, cases: u64) -> Option<f64> {
        self.squared_distance()?;
        Some(cases as f64 - self.cases_spent_on_variance()).filter(|&usable| usable > 0.0)
    }

    /// (z for the level + z for the power)², in standard errors.
    fn squared_distance(self) -> Option<f64> {
        let valid = [self.alpha, self.power].iter().all(|&chance| chance > 0.0 && chance < 1.0);
        valid.then(|| (z_above(self.alpha / 2.0) + z_above(1.0 - self.power)).powi(2))
    }
}

fn whole(amount: f64) -> Option<u64> {
    (0.0..1e15).contains(&amount).then(|| (amount.ceil() as u64).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_points_with_a_variance_of_a_ninth_need_969_cases() {
        assert_eq!(Power::default().cases_needed(0.03, 1.0 / 9.0), Some(969));
    }

    #[test]
    fn the_smallest_drop_inverts_the_cases_needed() {
        let drop = Power::default().smallest_detectable_drop(971, 1.0 / 9.0, 0.0).unwrap();
        assert!((drop - 0.03).abs() < 1e-5, "{drop}");
    }

    #[test]
    fn repeats_help_only_against_noise_within_cases() {
        assert_eq!(Power::default().repeats_needed(0.1, 50, 0.01, 0.4), Some(8));
        assert_eq!(Power::default().repeats_needed(0.1, 50, 0.1, 0.4), None);
    }

    #[test]
    fn impossible_questions_have_no_answer() {
        assert_eq!(Power::default().cases_needed(0.0, 0.1), None);
        assert_eq!(Power::default().cases_needed(0.1, f64::NAN), None);
        assert_eq!(Power::default().smallest_detectable_drop(1, 0.1, 0.0), None);
        assert_eq!(Power { alpha: f64::NAN, power: 0.8 }.repeats_needed(0.1, 50, 0.0, 0.1), None);
    }
}
