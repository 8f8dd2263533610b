//! Keeps calibrations, so that drift shows over time.

use evalstand_core::value;
use rusqlite::types::FromSqlError;

use super::write::json;
use super::{Result, Store};
use crate::labels::Calibration;

impl Store {
    /// Adds `calibration` to the history.
    pub fn add_calibration(&self, calibration: &Calibration) -> Result<()> {
        self.with(|it| it.execute("INSERT INTO calibrations (record) VALUES (?)", [json(calibration)?]))
            .map(drop)
    }

    /// Every calibration, newest first.
    pub fn calibrations(&self) -> Result<Vec<Calibration>> {
        self.with(|connection| {
            let mut query = connection.prepare("SELECT record FROM calibrations ORDER BY key DESC")?;
            let rows = query.query_map([], |row| {
                Ok(value::from_own_json(row.get_ref(0)?.as_str()?).map_err(FromSqlError::other)?)
            });
            rows?.collect()
        })
    }
}
