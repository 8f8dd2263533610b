//! A bundle: one run in a file, as a header, a line for each result, and a checksum.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use evalstand_core::tally::Counts;
use evalstand_core::{CaseResult, value};
use evalstand_history::store::{Run, RunStatus, Store, StoreError};
use evalstand_project as project;
use serde::{Deserialize, Serialize};

use super::summed_lines::{self, Writer};

/// How every bundle starts. Its format follows.
const OPENING: &str = r#"{"evalstand_bundle":""#;
/// Every format there has been, the present one last.
const FORMATS: [&str; 1] = ["1"];
const REMEDY: &str = "export its run again";

#[derive(Serialize, Deserialize)]
struct Header {
    evalstand_bundle: String,
    /// The release that wrote it.
    release: String,
    run: Run,
}

/// Writes `run`, which must not be running, with all its results.
pub fn write(store: &Store, run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let (mut lines, format) = (Writer::new(out), FORMATS[FORMATS.len() - 1].into());
    lines.put(&Header {
        evalstand_bundle: format,
        release: env!("CARGO_PKG_VERSION").into(),
        run: run.clone(),
    })?;
    store.write_each(run, |result| lines.put(&result))?;
    lines.finish()
}

/// A bundle that has been found whole.
pub struct Bundle {
    path: PathBuf,
    /// Its run.
    pub run: Run,
}

impl Bundle {
    /// Reads all of the file at `path`, and says what is wrong with it if anything is.
    pub fn open(path: &Path) -> Result<Self, String> {
        check_format(path)?;
        let (mut counts, mut last, mut is_in_order) = (Counts::default(), None, true);
        let run = read(path, |result| {
            let place = Some((result.position, result.repeat));
            is_in_order &= std::mem::replace(&mut last, place) < place;
            counts.add(result.status());
        })?;
        // The id becomes part of paths and of commands.
        let is_sound = |run: &Run| {
            let has_id = !run.id.is_empty() && run.id.chars().all(|letter| letter.is_ascii_alphanumeric());
            has_id && is_in_order && run.status != RunStatus::Running && run.summary.overall.counts == counts
        };
        let unsound =
            || format!("{} does not hold the run that it describes; {REMEDY}", project::shown(path));
        Ok(Self { path: path.into(), run: run.filter(is_sound).ok_or_else(unsound)? })
    }

    /// Says why it cannot stand beside `other`, if that is the same run before or after it was resumed.
    pub fn check_against(&self, other: &Run) -> Result<(), String> {
        let state = |run: &Run| (run.started_at, run.status, run.summary.overall.counts);
        if other.id != self.run.id || state(other) == state(&self.run) {
            return Ok(());
        }
        Err(format!(
            "{} holds run {}, which is here already with other results, as after --resume; \
             import it into another history with --db",
            project::shown(&self.path),
            other.id
        ))
    }

    /// Adds the run to `store`, whole or not at all. False if it is there already.
    pub fn add_to(&self, store: &Store) -> Result<Result<bool, String>, StoreError> {
        store.import(&self.run, |add| read(&self.path, |result| add(&result)).map(drop))
    }
}

fn check_format(path: &Path) -> Result<(), String> {
    let name = project::shown(path);
    let start = summed_lines::start_of(path, 100)
        .map_err(|error| format!("cannot read {name}: {error}; name the bundle's file"))?;
    if start
        .get(..2)
        .is_some_and(|first| first.contains(&0) || first == [0xff, 0xfe] || first == [0xfe, 0xff])
    {
        return Err(format!("{name} is in UTF-16 or UTF-32, and a bundle is in UTF-8; save it as that"));
    }
    let start = String::from_utf8_lossy(&start);
    match summed_lines::bare(&start).strip_prefix(OPENING).map(|rest| rest.split_once('"')) {
        None => Err(format!("{name} is not a bundle; `evalstand export RUN --format bundle` writes those")),
        Some(Some((format, _))) if !FORMATS.contains(&format) => {
            Err(format!("{name} was written by a newer evalstand; upgrade this one to import it"))
        }
        Some(_) => Ok(()),
    }
}

/// Gives each result to `take`, and returns their run.
fn read(path: &Path, mut take: impl FnMut(CaseResult)) -> Result<Option<Run>, String> {
    let mut run = None;
    summed_lines::read(path, REMEDY, |line| {
        match run {
            None => run = Some(value::from_own_json::<Header>(line)?.run),
            Some(_) => take(value::from_own_json(line)?),
        }
        Ok(())
    })?;
    Ok(run)
}
