//! The client of calls that belong to no result: a run's, while it is served, and else the project's.

use evalstand_llm::{CacheMode, Client, Options, Purpose};
use evalstand_project::settings::Settings;
use parking_lot::Mutex;

use crate::runner::Runner;

static SERVED: Mutex<Vec<(u64, Runner, Purpose)>> = Mutex::new(Vec::new());

/// While this lives, calls outside any result, such as those of an import or a case loader, obey
/// the cache mode, limits and budget of a run, and count for it.
pub struct Serving(u64);

impl Serving {
    /// Serves the process with `runner`.
    pub fn new(runner: Runner) -> Self {
        let mut served = SERVED.lock();
        let number = served.last().map_or(0, |(last, ..)| last + 1);
        // One purpose for all, so that identical calls never replay one answer.
        served.push((number, runner, Purpose::default()));
        Self(number)
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        SERVED.lock().retain(|(number, ..)| *number != self.0);
    }
}

pub(super) fn served() -> Option<(Runner, Purpose)> {
    SERVED.lock().last().map(|(_, runner, purpose)| (runner.clone(), purpose.clone()))
}

/// The settings are read at each call, since a notebook outlives many edits of `.env`.
pub(super) fn standalone() -> Result<Client, String> {
    static LATEST: Mutex<Option<(String, Client)>> = Mutex::new(None);
    let settings = Settings::load(&[])?;
    let (fingerprint, mut latest) = (format!("{settings:?}"), LATEST.lock());
    let (_, client) = match &mut *latest {
        Some(same) if same.0 == fingerprint => same,
        stale => {
            let cache = if settings.cache == CacheMode::Only { CacheMode::Only } else { CacheMode::None };
            let options = Options { cache, budget_usd: None, ..settings.client_options() };
            stale.insert((fingerprint, Client::standalone(options)))
        }
    };
    Ok(client.clone())
}
