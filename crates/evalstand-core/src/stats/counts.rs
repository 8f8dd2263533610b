//! [`Counts`] and [`Moments`]: the repeats of a case, reduced to what the statistics need.

use serde::{Deserialize, Serialize};

use crate::Status;

/// Results by status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counts {
    /// Results that passed.
    pub passed: u32,
    /// Results that failed.
    pub failed: u32,
    /// Results with values but no verdict.
    pub scored: u32,
    /// Results in which the task or a scorer raised.
    pub errors: u32,
    /// Results that no scorer applies to.
    #[serde(default)]
    pub skipped: u32,
}

/// A few values, reduced to what their mean and variance need.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// How many values.
    pub n: u32,
    /// How many of them their scorer failed.
    pub failed: u32,
    /// Their sum.
    pub sum: f64,
    /// The sum of their squares.
    pub sum_of_squares: f64,
}

impl Counts {
    /// Counts one result.
    pub fn add(&mut self, status: Status) {
        *self.of_mut(status) += 1;
    }

    /// The count of one status.
    pub fn of_mut(&mut self, status: Status) -> &mut u32 {
        match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Scored => &mut self.scored,
            Status::Error => &mut self.errors,
            Status::Skipped => &mut self.skipped,
        }
    }

    /// All results.
    pub fn total(&self) -> u32 {
        self.passed + self.failed + self.scored + self.errors + self.skipped
    }

    /// Whether there are results, and no scorer applies to any.
    pub fn are_all_skipped(&self) -> bool {
        self.skipped > 0 && self.skipped == self.total()
    }

    /// The verdicts as values: 1 for a pass and 0 for a failure. Other results have none.
    pub fn verdicts(&self) -> Moments {
        let passed = f64::from(self.passed);
        Moments { n: self.passed + self.failed, failed: self.failed, sum: passed, sum_of_squares: passed }
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.scored += other.scored;
        self.errors += other.errors;
        self.skipped += other.skipped;
    }
}

impl std::ops::AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.n += other.n;
        self.failed += other.failed;
        self.sum += other.sum;
        self.sum_of_squares += other.sum_of_squares;
    }
}

impl Moments {
    /// Counts one value.
    pub fn add(&mut self, value: f64) {
        self.n += 1;
        self.sum += value;
        self.sum_of_squares += value * value;
    }

    /// The mean, if there is any value.
    pub fn mean(&self) -> Option<f64> {
        (self.n > 0).then(|| self.sum / f64::from(self.n))
    }
}
