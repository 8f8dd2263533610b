//! [`Noise`]: how far a mean moves from one run to the next with no change, as repeats show.

use serde::{Deserialize, Serialize};

use crate::tally::Moments;

/// A mean with a standard error under this is steady.
const STEADY: f64 = 0.015;
/// A mean of this many results a case is as steady as it is asked to be.
pub const MOST_REPEATS: u32 = 10;
/// With fewer results a case, too many noisy cases look quiet.
pub(super) const FEWEST_REPEATS: u32 = 3;

/// The noise in a difference of two means. Each pair is of the earlier run and the later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// The standard error of the difference. Unknown when neither run has repeats.
    pub standard_error: Option<f64>,
    /// The results a case.
    pub repeats: [u32; 2],
    /// Whether the mean has all the repeats that it needs.
    pub is_steady: [bool; 2],
}

impl Noise {
    pub(super) fn between(before: &Spread, after: &Spread) -> Self {
        let standard_error = Spread::variances(before, after)
            .map(|[earlier, later]| (before.of_mean(earlier) + after.of_mean(later)).sqrt());
        Self {
            standard_error,
            repeats: [before.repeats, after.repeats],
            is_steady: [before.is_steady(), after.is_steady()],
        }
    }

    /// Whether `diff` is known to be within this many standard errors.
    pub(super) fn could_explain(&self, diff: f64, standard_errors: f64) -> bool {
        self.standard_error.is_some_and(|error| diff.abs() < standard_errors * error)
    }

    /// Whether the later run has the repeats by which a drop can be judged on noise alone.
    pub(super) fn is_measured(&self) -> bool {
        self.repeats[1] >= FEWEST_REPEATS
    }

    /// Whether more repeats are asked of neither run.
    pub(super) fn is_settled(&self) -> bool {
        self.is_measured() && self.is_steady == [true; 2]
    }
}

/// How much one run's repeats of a case differ, pooled over its cases.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    cases: f64,
    squares: f64,
    freedom: f64,
    inverse_repeats: f64,
    pub repeats: u32,
}

impl Spread {
    /// Counts one case, if it has values.
    pub fn add(&mut self, values: Moments) {
        self.add_alike(values, 1.0);
    }

    /// Counts this many `cases` with the same values.
    pub fn add_alike(&mut self, values: Moments, cases: f64) {
        if values.n > 0 {
            let n = f64::from(values.n);
            self.cases += cases;
            self.squares += cases * (values.sum_of_squares - values.sum * values.sum / n).max(0.0);
            self.freedom += cases * (n - 1.0);
            self.inverse_repeats += cases / n;
            self.repeats = self.repeats.max(values.n);
        }
    }

    /// Adds the noise of one result that differs by `size` from the other repeats of its case.
    pub fn imagine_slip(&mut self, size: f64) {
        self.squares += size * size * (1.0 - 1.0 / f64::from(self.repeats));
    }

    /// The variance within a case in each run. A run without repeats is taken to be as noisy as the other,
    /// and the later one is never taken to be quieter, which a few lucky repeats would suggest.
    pub fn variances(before: &Self, after: &Self) -> Option<[f64; 2]> {
        let earlier = before.variance().or(after.variance())?;
        Some([earlier, after.variance().unwrap_or(earlier).max(earlier)])
    }

    /// The variance of the run's mean, given that within a case.
    pub fn of_mean(&self, variance: f64) -> f64 {
        variance * self.inverse_repeats / (self.cases * self.cases)
    }

    pub fn is_steady(&self) -> bool {
        self.repeats >= MOST_REPEATS || self.variance().is_some_and(|it| self.of_mean(it).sqrt() < STEADY)
    }

    fn variance(&self) -> Option<f64> {
        (self.freedom > 0.0).then(|| self.squares / self.freedom)
    }
}
