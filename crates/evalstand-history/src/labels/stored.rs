//! Keeps calibrations, so that drift shows over time.

use super::Calibration;
use crate::store::{Result, Store, json};

impl Store {
    /// Adds `calibration` to the history.
    pub fn add_calibration(&self, calibration: &Calibration) -> Result<()> {
        self.with(|it| it.execute("INSERT INTO calibrations (record) VALUES (?)", [json(calibration)?]))
            .map(drop)
    }

    /// Every calibration, newest first.
    pub fn calibrations(&self) -> Result<Vec<Calibration>> {
        self.records("SELECT record FROM calibrations ORDER BY key DESC", [])
    }
}
