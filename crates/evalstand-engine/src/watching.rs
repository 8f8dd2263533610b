//! What a pass of `evalstand watch` does beyond what `run` does.

use evalstand_core::suggest;
use evalstand_project::settings::Watching;

use crate::plan::{Declared, RunPlan};
use crate::runner::Runner;

/// Leaves the evals that were asked for.
pub(crate) fn choose(watching: &Watching, evals: &mut Vec<Declared>, runner: &Runner) -> Result<(), String> {
    let names = || evals.iter().map(|eval| eval.declaration.name.as_str());
    // After a problem, the file that it hid may be the one that declares the name.
    let unknown = watching.evals.iter().find(|name| names().all(|known| known != *name));
    if let Some(name) = unknown.filter(|_| !runner.had_problem()) {
        return Err(format!("--eval: no eval is named `{name}`; {}", suggest::hint(name, names())));
    }
    evals.retain(|eval| watching.evals.is_empty() || watching.evals.contains(&eval.declaration.name));
    Ok(())
}

/// Puts the cases that failed first.
pub(crate) fn arrange(watching: &Watching, run: &mut RunPlan) {
    if let Some(failed) = watching.failed.get(&run.key) {
        run.units.sort_by_cached_key(|unit| !failed.contains(run.eval.cases.id(unit.position)));
    }
}
