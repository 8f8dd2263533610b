//! `evalstand run --resume`: finds what is left to do, and tells how to ask for it.

use std::path::{Path, PathBuf};

use evalstand::internal::workflows::resume::Resumption;
use evalstand::{Exit, Report};
use evalstand_core::value::{self, Value};
use evalstand_core::wording::shell_word;
use evalstand_engine::llm::Halt;
use evalstand_history::store::Store;
use evalstand_project::settings::Settings;
use serde::Serialize;

use crate::output::Result;
use crate::supervisor::Work;

/// The flags that a resumed run does not inherit, since they may be why it stopped.
const REPEATED: [&str; 9] =
    ["db", "dask", "concurrency", "timeout", "cache", "budget", "rpm", "tpm", "settle"];

/// The work that is left of the run called `run`, or else of the evals in `paths`.
pub fn work(
    run: Option<&str>,
    paths: &[PathBuf],
    settings: Settings,
    python: Option<PathBuf>,
) -> Result<Work> {
    if settings.no_store {
        return Err(String::from("--resume adds to a stored run, so it cannot go with --no-store").into());
    }
    // In `--resume evals/`, the flag has taken a path for its value.
    let path = run.map(Path::new).filter(|path| path.exists());
    let (run, mut paths) = (run.filter(|_| path.is_none()), paths.to_vec());
    paths.extend(path.map(Into::into));
    if paths.is_empty() && run.is_none() {
        paths.push(".".into());
    }
    let real = |path: &PathBuf| path.canonicalize().map_err(|error| format!("{}: {error}", path.display()));
    let paths = paths.iter().map(real).collect::<std::result::Result<Vec<_>, _>>()?;
    let root = real(&settings.root)?;
    let is_wanted = |file: &str| {
        // A file that is gone still has its part in the verdict.
        let file = root.join(file).canonicalize().unwrap_or_else(|_| root.join(file));
        paths.is_empty() || paths.iter().any(|path| file.starts_with(path))
    };
    let store = Store::read(&settings.db)?;
    let resumptions = match run {
        Some(name) => vec![Resumption::of_run(&store, &root, name, is_wanted)?],
        None => Resumption::latest(&store, &root, is_wanted)?,
    };
    let planned = resumptions.iter().flat_map(|it| &it.invocation.runs).map(|planned| &planned.file);
    let unloaded = resumptions.iter().flat_map(|it| &it.invocation.unloaded);
    let files = planned.chain(unloaded).map(|file| settings.root.join(file));
    let files: Vec<PathBuf> = files.filter(|file| file.exists()).collect();
    let mut work = Work::find(&files, settings, python)?;
    work.resume(resumptions);
    Ok(work)
}

/// Adds the command that goes on from `report`, if that was cut short. `flags` are this command's.
pub fn add_hint(report: &mut Report, flags: &impl Serialize) {
    let is_spent = report.findings.iter().any(|finding| finding.message.ends_with(Halt::BUDGET_SPENT));
    let is_cut = is_spent
        || report.exit() == Exit::Interrupted
        || (report.exit() == Exit::NotMeasured && report.runs.iter().any(|run| !run.is_complete()));
    let run = report.runs.iter().find(|run| !run.is_complete()).or(report.runs.last());
    let Some(run) = run.filter(|_| is_cut && report.store.is_saved()) else { return };
    let (mut command, flags) =
        (format!("evalstand run --resume {}", run.id), serde_json::to_value(flags).unwrap_or(Value::Null));
    for name in REPEATED.into_iter().filter(|name| !(flags[name].is_null() || is_spent && *name == "budget"))
    {
        command += &format!(" --{name} {}", shell_word(&value::display(&flags[name])));
    }
    if is_spent {
        command += " --budget USD, where USD is what the rest may cost";
    }
    report.notes.push(format!("To go on: {command}"));
}
