//! [`Budget`]: what has been spent, and whether another call may go out.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::error::{ErrorKind, Failure, Halt, HaltKind};

/// Keeps rounding in a sum of prices from deciding whether the budget was reached or passed.
const ROUNDING: f64 = 1e-9;

pub(crate) struct Budget {
    limit_usd: Option<f64>,
    spent_usd: Mutex<f64>,
    /// Holds the total of all the processes that share the budget.
    file: Option<PathBuf>,
    has_refused: AtomicBool,
    /// Why the total is no longer known.
    lost_count: OnceLock<String>,
}

impl Budget {
    pub fn new(limit_usd: Option<f64>, file: Option<PathBuf>) -> Self {
        let (spent_usd, has_refused, lost_count) = Default::default();
        Self { limit_usd, spent_usd, file: limit_usd.and(file), has_refused, lost_count }
    }

    /// Adds `cost_usd`, and returns the total.
    pub fn charge(&self, cost_usd: f64) -> f64 {
        let mut spent = self.spent_usd.lock();
        *spent += cost_usd;
        if let Some(file) = &self.file {
            match add_in(file, cost_usd) {
                Ok(total) => *spent = total,
                Err(error) => self.lose_count(format!(
                    "the budget cannot be held, since {} cannot be written ({error}). Check TMPDIR.",
                    file.display()
                )),
            }
        }
        *spent
    }

    pub fn spent_usd(&self) -> f64 {
        self.charge(0.0)
    }

    /// Lets no more calls go, for this reason.
    pub fn lose_count(&self, reason: String) {
        self.lost_count.get_or_init(|| reason);
    }

    /// Why no more calls may go, if that is so.
    pub fn halt(&self) -> Option<Halt> {
        let limit = self.limit_usd?;
        let is_spent = self.spent_usd() >= limit * (1.0 - ROUNDING) || limit.is_nan();
        match self.lost_count.get() {
            Some(reason) => Some(Halt { kind: HaltKind::Unpriced, message: reason.clone() }),
            None => is_spent.then(|| Halt {
                kind: HaltKind::BudgetSpent,
                message: format!("the budget of ${limit} {}", Halt::BUDGET_SPENT),
            }),
        }
    }

    /// Lets one call go, or refuses it.
    pub fn admit(&self) -> Result<(), Failure> {
        let Some(Halt { kind, message }) = self.halt() else { return Ok(()) };
        self.has_refused.store(true, Ordering::Relaxed);
        let kind = if kind == HaltKind::BudgetSpent { ErrorKind::BudgetSpent } else { ErrorKind::Unpriced };
        Err(Failure::new(kind, message))
    }

    /// What to tell the user, if a call was refused or the budget was passed.
    pub fn breach(&self) -> Option<String> {
        let limit = self.limit_usd?;
        if self.has_refused.load(Ordering::Relaxed) {
            return self.halt().map(|halt| halt.message);
        }
        (self.spent_usd() > limit * (1.0 + ROUNDING)).then(|| {
            format!("the budget of ${limit} was passed, by calls that had already been sent. Raise --budget.")
        })
    }
}

/// Adds to the total in `path`, and returns that.
fn add_in(path: &Path, cost_usd: f64) -> io::Result<f64> {
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let mut bytes = Vec::new();
    let total = file.read_to_end(&mut bytes).and_then(|_| {
        let total = bytes[..].try_into().map_or(0.0, f64::from_le_bytes) + cost_usd;
        if cost_usd != 0.0 {
            file.rewind()?;
            file.write_all(&total.to_le_bytes())?;
        }
        Ok(total)
    });
    // Closing is not enough, since a process that was forked meanwhile would keep the lock.
    file.unlock().and(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn budgets_that_share_a_file_lose_no_charge() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
        let charges: Vec<f64> = (0..400).map(|_| random.u8(..).into()).collect();
        let total: f64 = charges.iter().sum();
        let open = || Budget::new(Some(total), Some(folder.path().join("spent")));
        std::thread::scope(|threads| {
            for share in charges.chunks(100) {
                threads.spawn(|| share.iter().for_each(|usd| _ = open().charge(*usd)));
            }
        });
        let budget = open();
        assert_eq!((budget.spent_usd(), budget.breach()), (total, None));
        assert!(budget.admit().is_err() && budget.breach().is_some());
    }

    #[test]
    fn a_file_that_cannot_be_written_lets_no_call_go() {
        let folder = tempfile::tempdir().unwrap();
        let refusal = Budget::new(Some(1.0), Some(folder.path().into())).admit().unwrap_err();
        assert!(refusal.message.contains("cannot be held"), "{refusal:?}");
    }
}
