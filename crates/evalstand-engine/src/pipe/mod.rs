//! [`declare`]: TypeScript evals, whose code runs in Node and speaks the host messages over a pipe.
//!
//! It serves only in a supervised process, which the command replaces when Node dies or is blocked.

mod code;
mod host;
mod node;
mod plan;
mod process;
mod requests;
mod scopes;
mod scores;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::Failure;
use evalstand_core::event::{Event, Problem};
use evalstand_core::host_messages::ToHost;
use evalstand_project::shown;
use serde::Deserialize;

use self::host::PipeHost;
use crate::plan::{Declaration, Declared};
use crate::runner::Runner;

/// The processes that run the evals, which end when this is dropped.
#[must_use]
pub struct Running(Vec<Arc<PipeHost>>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.iter().for_each(|host| host.close());
    }
}

/// Adds the evals in `files` to `evals`, and reports each file that cannot be loaded. It fails if Node or
/// the package cannot be used.
pub fn declare(runner: &Runner, files: &[&PathBuf], evals: &mut Vec<Declared>) -> Result<Running, String> {
    let packages = files.iter().map(|file| node::Package::of(file)).collect::<Result<Vec<_>, _>>()?;
    let (mut running, mut started) = (Running(Vec::new()), Vec::new());
    for (file, package) in files.iter().zip(&packages).take_while(|_| !runner.is_stopped()) {
        // An eval registers with the copy of the package that its file imports, so each copy has a process.
        let at = started.iter().position(|it| *it == package).unwrap_or(started.len());
        if at == started.len() {
            running.0.push(PipeHost::start(runner, package.command(runner.settings()))?);
            started.push(package);
        }
        runner.emit(Event::Importing(Some(file.into())));
        match import(runner, &running.0[at], file) {
            Ok(found) if found.is_empty() => {
                runner.emit(Event::Note(format!("{} declares no eval; call evaluate() in it.", shown(file))));
            }
            Ok(found) => evals.extend(found),
            Err(failure) => runner.report(Problem { place: place_of(&failure, file), failure }),
        }
        runner.emit(Event::Importing(None));
    }
    Ok(running)
}

fn import(runner: &Runner, host: &Arc<PipeHost>, file: &Path) -> Result<Vec<Declared>, Failure> {
    #[derive(Deserialize)]
    struct Found {
        name: String,
        line: Option<u32>,
    }
    let declared = |Found { name, line }| {
        let declaration = Declaration { name, file: file.into(), line };
        let (host, copy) = (host.clone(), declaration.clone());
        let at_commit = runner.settings().at_commit.clone();
        let load = move || {
            let loaded = host.wait_for(|ticket| ToHost::Load { ticket, eval: copy.name.as_str().into() })?;
            plan::plan(host, copy, loaded, at_commit.as_deref()).map_err(Failure::new)
        };
        Declared { declaration, load: Box::new(load) }
    };
    let found = host.wait_for(|ticket| ToHost::Import { ticket, file: file.into() })?;
    let found: Vec<Found> = serde_json::from_value(found).map_err(|it| Failure::new(it.to_string()))?;
    Ok(found.into_iter().map(declared).collect())
}

/// `file`, with the line in it at which `failure` arose.
fn place_of(failure: &Failure, file: &Path) -> String {
    let file = shown(file);
    let mut lines = failure.frames.iter().filter_map(|it| it.strip_prefix(&file)?.split_whitespace().next());
    format!("{file}{}", lines.next_back().unwrap_or_default())
}
