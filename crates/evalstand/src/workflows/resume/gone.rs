//! Keeps the verdict of a resumed invocation on all of it, when part of it has been deleted since.

use evalstand_core::event::{Problem, RunInfo};
use evalstand_core::origin::{PlannedRun, Resumed, RunFingerprint};
use evalstand_engine::plan::{Declaration, eval_keywords};
use evalstand_engine::runner::Runner;
use evalstand_history::store::{Run, Store};
use evalstand_project as project;

use super::Resumption;

const WAY_OUT: &str = "to leave it out, name the paths to resume";

/// The finished runs of `of` whose evals are not among those `declared` now. Whatever else is gone
/// is reported, since it may have fallen short.
pub(super) fn account_for_gone(
    runner: &Runner,
    of: &Resumption,
    declared: &[String],
    store: &Store,
) -> Result<Vec<RunInfo>, String> {
    let (root, stored) = (&runner.settings().root, store.runs_of(&of.invocation)?);
    let report = |file: &str, what: String| {
        runner.report(Problem::new(project::shown(&root.join(file)), format!("{what}; {WAY_OUT}")));
    };
    let is_chosen = |run: &&PlannedRun| {
        let eval = Declaration { name: run.eval.clone(), file: root.join(&run.file), line: None };
        runner.settings().keyword().is_none_or(|it| it.matches(&eval_keywords(&eval, runner.settings())))
    };
    let (mut finished, had_problem) = (Vec::new(), runner.had_problem());
    for run in of.invocation.runs.iter().filter(|it| !declared.contains(&it.eval)).filter(is_chosen) {
        match stored.iter().find(|old| old.is_of(run) && old.is_finished()) {
            Some(old) => finished.push(as_it_was(old, store)?),
            // A file that did not load has been reported.
            None if runner.is_stopped() || had_problem && root.join(&run.file).exists() => {}
            None => report(&run.file, format!("`{}` was not finished, and is gone", run.eval)),
        }
    }
    for run in of.invocation.pruned.iter().filter(is_chosen) {
        report(&run.file, format!("the run of `{}` was pruned, so its verdict is unknown", run.eval));
    }
    for file in of.invocation.unloaded.iter().filter(|file| !root.join(file).exists()) {
        report(file, "it did not load when the command began, and is gone".into());
    }
    Ok(finished)
}

/// What to announce so that a finished run counts in the verdict, with nothing run.
fn as_it_was(old: &Run, store: &Store) -> Result<RunInfo, String> {
    let resumes = Some(Resumed { id: old.id.clone(), kept: Some(old.info.planned) });
    let fingerprint = store.fingerprint(old)?.map(|fingerprint| RunFingerprint { resumes, ..fingerprint });
    Ok(RunInfo { fingerprint, most_repeats: None, ..old.info.clone() })
}
