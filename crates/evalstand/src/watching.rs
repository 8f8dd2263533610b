//! [`Watching`]: what `evalstand watch` asks of a pass beyond what `run` does.

use std::collections::{HashMap, HashSet};

use evalstand_core::event::RunKey;
use evalstand_core::suggest;
use serde::{Deserialize, Serialize};

use crate::plan::RunPlan;
use crate::runner::{Declared, Runner};

/// What `evalstand watch` asks of a pass.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Watching {
    /// The names of the evals to run; empty for all.
    pub evals: Vec<String>,
    /// The ids of the cases that failed last time, which go first.
    pub failed: HashMap<RunKey, HashSet<String>>,
    /// Whether someone sees streamed text as it arrives.
    pub shows_streams: bool,
}

impl Watching {
    /// Leaves the evals that were asked for.
    pub(crate) fn choose(&self, evals: &mut Vec<Declared>, runner: &Runner) -> Result<(), String> {
        let names = || evals.iter().map(|eval| eval.declaration.name.as_str());
        // After a problem, the file that it hid may be the one that declares the name.
        let unknown = self.evals.iter().find(|name| names().all(|known| known != *name));
        if let Some(name) = unknown.filter(|_| !runner.had_problem()) {
            return Err(format!("--eval: no eval is named `{name}`; {}", suggest::hint(name, names())));
        }
        evals.retain(|eval| self.evals.is_empty() || self.evals.contains(&eval.declaration.name));
        Ok(())
    }

    /// Puts the cases that failed first, and lets streamed text out.
    pub(crate) fn arrange(&self, run: &mut RunPlan, runner: &Runner) {
        if let Some(failed) = self.failed.get(&run.key) {
            run.units.sort_by_cached_key(|unit| !failed.contains(run.eval.cases.id(unit.position)));
        }
        run.viewer = self.shows_streams.then(|| runner.clone());
    }
}
