//! [`ShardFile`]: a header, then one event a line, then a checksum of those lines.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use evalstand_core::event::{Event, OutsideCalls, Payer, Problem, Stop};
use evalstand_core::shard::{Manifest, Split};
use evalstand_core::value;
use evalstand_project as project;
use evalstand_project::Checkout;
use serde::{Deserialize, Serialize};

use super::changes;
use crate::report::Report;
use crate::workflows::summed_lines::{self, Writer};

/// How every shard's file starts. Its format follows.
const OPENING: &str = r#"{"evalstand_shard":""#;
/// Every format there has been, the present one last. The first bears the name of its release.
const FORMATS: [&str; 2] = ["0.1.0", "2"];
const REMEDY: &str = "run its shard again";

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    evalstand_shard: String,
    /// The release that wrote it, since releases may score differently. The first format has none.
    pub release: Option<String>,
    pub manifest: Manifest,
    pub checkout: Checkout,
    /// How many results the file holds.
    pub results: u64,
    /// How long each of the manifest's runs took here, if that is known.
    pub durations_ms: Vec<Option<u64>>,
    pub stops: Vec<Stop>,
    pub problems: Vec<Problem>,
}

/// A file that has been found whole.
pub(crate) struct ShardFile {
    path: PathBuf,
    pub header: Header,
}

/// Empties `file` before any money is spent: it can be written, and no earlier shard is left in it.
pub(crate) fn claim(file: &Path) -> Result<(), String> {
    let shown = project::shown(file);
    let is_taken = opening_of(file).is_ok_and(|start| !OPENING.as_bytes().starts_with(&start));
    if is_taken {
        return Err(format!(
            "{shown} is not a shard's file, so it is not replaced; choose another --shard-file"
        ));
    }
    create(file).map(drop).map_err(|error| format!("cannot write {shown}: {error}; check --shard-file"))
}

pub(crate) fn is_shard(file: &Path) -> bool {
    file.is_file() && opening_of(file).is_ok_and(|start| start == OPENING.as_bytes())
}

fn opening_of(file: &Path) -> io::Result<Vec<u8>> {
    summed_lines::start_of(file, OPENING.len())
}

fn create(file: &Path) -> io::Result<File> {
    project::create_folder_of(file).and_then(|()| File::create(file))
}

/// Writes the shard's file from history, so that a resumed shard's holds its earlier results too.
pub(crate) fn save(
    split: &Split,
    report: &Report,
    checkout: Checkout,
    root: &Path,
    stops: &[Stop],
) -> Result<(), Problem> {
    let made = |key| report.runs.iter().find(|run| run.info.key() == key);
    let durations =
        split.manifest.runs.iter().map(|it| made(it.info.key()).map_or(Some(0), |run| run.duration_ms));
    let mut manifest = split.manifest.clone();
    manifest.changes.iter_mut().for_each(|it| changes::drop_outputs(it, root));
    let header = Header {
        evalstand_shard: FORMATS[FORMATS.len() - 1].into(),
        release: Some(env!("CARGO_PKG_VERSION").into()),
        manifest,
        checkout,
        results: report.runs.iter().map(|run| u64::from(run.summary.overall.total)).sum(),
        durations_ms: durations.collect(),
        stops: stops.to_vec(),
        problems: report.problems.clone(),
    };
    write(&split.file, &header, report).map_err(|error| {
        Problem::new(project::shown(&split.file), format!("the shard could not be written: {error}"))
    })
}

fn write(file: &Path, header: &Header, report: &Report) -> io::Result<()> {
    let mut lines = Writer::new(BufWriter::new(create(file)?));
    lines.put(header)?;
    let remarks = report.notes.iter().cloned().map(Event::Note);
    for event in remarks.chain(report.skipped.iter().cloned().map(Event::Skipped)) {
        lines.put(&event)?;
    }
    for run in &report.runs {
        let key = run.info.key();
        if let Some(usage) = run.outside_usage.clone() {
            let calls = OutsideCalls { payer: Payer::Run(key), usage, ..OutsideCalls::default() };
            lines.put(&Event::Outside(Box::new(calls)))?;
        }
        report.store.write_each(run, |result| lines.put(&Event::Result(key, result)))?;
    }
    lines.finish()
}

impl ShardFile {
    /// Reads all of the file at `path`, and says what is wrong with it if anything is.
    pub fn open(path: PathBuf) -> Result<Self, String> {
        let (name, mut first) = (project::shown(&path), None);
        let start =
            opening_of(&path).map_err(|error| format!("cannot read {name}: {error}; check the path"))?;
        if !OPENING.as_bytes().starts_with(&start) {
            return Err(format!("{name} is not a shard's file; `evalstand run --shard I/N` writes those"));
        }
        summed_lines::read(&path, REMEDY, |line| {
            first.get_or_insert_with(|| line.to_owned());
            Ok(())
        })?;
        let first = first.unwrap_or_default();
        let format = first.strip_prefix(OPENING).and_then(|rest| rest.split('"').next()).unwrap_or_default();
        if !FORMATS.contains(&format) {
            return Err(format!("{name} was written by a newer evalstand; upgrade this one to merge it"));
        }
        let header = value::from_own_json(&first).map_err(|error| format!("{name} is damaged: {error}"))?;
        Ok(Self { path, header })
    }

    /// The file, for messages.
    pub fn name(&self) -> String {
        project::shown(&self.path)
    }

    /// Gives each event to `take`.
    pub fn replay(&self, mut take: impl FnMut(Event)) -> Result<(), String> {
        summed_lines::read(&self.path, REMEDY, |line| {
            if !line.starts_with(OPENING) {
                take(value::from_own_json(line)?);
            }
            Ok(())
        })
    }
}
