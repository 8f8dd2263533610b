//! [`merge`]: replays the files of all the shards into one session.

use std::path::{Path, PathBuf};

use evalstand_core::event::{Event, Problem, RunInfo};
use evalstand_core::exit::Exit;
use evalstand_core::gate::{Finding, Gate};
use evalstand_core::shard::Manifest;
use evalstand_history::baseline::Baselines;
use evalstand_history::session::{Provenance, Session};
use evalstand_history::store::{Store, StoreError};
use evalstand_project as project;
use evalstand_project::settings::Settings;
use evalstand_project::{Checkout, discover};

use super::conclude;
use super::gates::{Placed, Remarks, pin_baselines};
use super::shard::{NAME, ShardFile, fit};
use crate::report::Report;

/// Stores and gates the shards in `paths`, which are files or folders, as the runs that they are parts of.
/// If they are refused, nothing is stored.
pub fn merge(paths: &[PathBuf], mut settings: Settings) -> Result<Report, StoreError> {
    let commit = Checkout::of(&settings.root).commit;
    let checked = open_all(paths, &settings.root, commit.as_deref()).and_then(|files| {
        let gated = gated_runs(&files[0].header.manifest, &mut settings).map_err(|reason| vec![reason])?;
        Ok((files, gated))
    });
    let (files, opening) = match checked {
        Ok(checked) => checked,
        Err(faults) => return Ok(refusal(faults)),
    };
    let session = Session::replay(&settings, provenance(&files))?;
    let (sink, mut remarks) = (session.sink(), Vec::new());
    let mut send = |event: Event| {
        // Every shard imports every file, and so says the same of a broken one.
        let is_remark = !matches!(event, Event::Result(..) | Event::Outside(_));
        if !(is_remark && remarks.contains(&event)) {
            remarks.extend(is_remark.then(|| event.clone()));
            sink.send(event);
        }
    };
    if commit.is_some() && files[0].header.checkout.commit.is_none() {
        send(Event::Note(
            "The shards ran outside git, so they may not be of the commit that is checked out.".into(),
        ));
    }
    opening.into_iter().for_each(&mut send);
    for file in &files {
        file.header.problems.iter().cloned().map(Event::Problem).for_each(&mut send);
        file.header.stops.iter().cloned().map(Event::Stopped).for_each(&mut send);
        if let Err(reason) = file.replay(&mut send) {
            send(Event::Problem(Problem::new(file.name(), reason)));
        }
    }
    Ok(conclude(session, &settings))
}

fn refusal(faults: Vec<String>) -> Report {
    let mut report = Report::new(Store::empty());
    report.decide(faults.into_iter().map(|message| Finding { exit_code: Exit::Refused, message }).collect());
    report
}

/// At least one file, in the order of their shards.
fn open_all(paths: &[PathBuf], root: &Path, commit: Option<&str>) -> Result<Vec<ShardFile>, Vec<String>> {
    let (mut files, mut faults) = (Vec::new(), Vec::new());
    for path in paths {
        let found = if path.is_dir() { files_in(path) } else { vec![path.clone()] };
        if found.is_empty() {
            let folder = project::shown(path);
            faults
                .push(format!("{folder} holds no file named {}*{}; name the shards' files", NAME.0, NAME.1));
        }
        for file in found {
            ShardFile::open(file).map_or_else(|fault| faults.push(fault), |file| files.push(file));
        }
    }
    files.sort_by_key(|file| file.header.manifest.shard.index);
    if faults.is_empty() {
        faults = if files.is_empty() {
            vec!["name the shards' files".into()]
        } else {
            fit::faults(&files, root, commit)
        };
    }
    if faults.is_empty() { Ok(files) } else { Err(faults) }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut walk = discover::walker(folder);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp);
    let is_named = |name: &str| name.starts_with(NAME.0) && name.ends_with(NAME.1);
    let found = walk.build().flatten().filter(|entry| is_named(&entry.file_name().to_string_lossy()));
    found.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// The events that begin the whole runs. The merge's rules replace the shards', and those each eval's own.
fn gated_runs(manifest: &Manifest, settings: &mut Settings) -> Result<Vec<Event>, String> {
    if settings.gate.baseline.is_none() {
        settings.baseline_folder.clone_from(&settings.root);
    }
    let scorers = manifest.gate.scorers.clone().into_iter().chain(settings.gate.scorers.clone()).collect();
    settings.gate = Gate { scorers, ..manifest.gate.under(&settings.gate) };
    *settings = settings.clone().without_early_ends();
    let gated = |info: &RunInfo| RunInfo { gate: info.gate.under(&settings.gate), ..info.clone() };
    let mut infos: Vec<RunInfo> = manifest.runs.iter().map(|run| gated(&run.info)).collect();
    let placed = infos.iter_mut().zip(&manifest.runs).map(|(run, whole)| Placed {
        file: settings.root.join(&run.file),
        own_baseline: whole.info.gate.baseline.clone(),
        run,
    });
    let remarks = match &mut placed.collect::<Vec<_>>()[..] {
        [] => Remarks::default(),
        runs => {
            pin_baselines(runs, &manifest.evals_asked_for, &mut Baselines::new(settings), None, settings)?
        }
    };
    let starts = infos.into_iter().map(|info| Event::RunStarted(Box::new(info)));
    Ok(remarks.events().chain(starts).collect())
}

/// The shards ran side by side, so a run took as long as its slowest.
fn provenance(files: &[ShardFile]) -> Provenance {
    let headers = || files.iter().map(|file| &file.header);
    let dirty = headers().map(|it| it.checkout.dirty).max().flatten();
    let mut provenance = Provenance {
        checkout: Checkout { dirty, ..files[0].header.checkout.clone() },
        ..Provenance::default()
    };
    for (run, duration) in headers().flat_map(|it| it.manifest.runs.iter().zip(&it.durations_ms)) {
        let slowest = provenance.durations_ms.entry(run.info.key()).or_insert(Some(0));
        *slowest = slowest.zip(*duration).map(|(a, b)| a.max(b));
    }
    provenance
}
