//! [`Authors`]: tells the user's edits from what a pass writes itself, which must not start another.
//!
//! Between passes, every change is the user's. During one, Python reports each file that it is about to
//! write. Other programs report nothing, but give themselves away by writing the same file in every pass.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::changes::Change;

/// How late a change can be noticed.
pub const LAG: Duration = Duration::from_millis(500);
const SOURCES: &[&str] = &["py", "yaml", "yml", "toml"];
const PROMPTS: &[&str] = &["md", "j2", "jinja", "jinja2", "prompt"];
const DATABASES: &[&str] = &["db", "sqlite", "sqlite3", "duckdb"];
/// What a change adds to the suspicion of its file, if it comes as long into its pass as the last one did.
const ON_CUE: u32 = 3;
/// The suspicion at which a file is taken for output: most files, then code, prompts and known edits.
const CONVINCING: [u32; 2] = [1 + 2 * ON_CUE, 1 + 5 * ON_CUE];

/// Who changed a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    Pass,
    /// The pass, by all appearances. The screen says so, in case they deceive.
    LikelyPass,
}

/// A time within a pass.
#[derive(Clone, Copy)]
pub struct Moment {
    pub pass: u32,
    pub elapsed: Duration,
}

pub struct Authors {
    ledger: NamedTempFile,
    /// The start of a path whose end is not in the ledger yet.
    unread: Vec<u8>,
    /// The files and folders that Python wrote, each with the last pass in which it did.
    reported: HashMap<PathBuf, u32>,
    suspects: HashMap<PathBuf, (Moment, u32)>,
    edited: HashSet<PathBuf>,
}

impl Authors {
    pub fn new() -> io::Result<Self> {
        let (unread, reported, suspects, edited) = Default::default();
        Ok(Self { ledger: NamedTempFile::new()?, unread, reported, suspects, edited })
    }

    /// The variable that tells Python where to report.
    pub fn variable(&self) -> (String, String) {
        ("EVALSTAND_WRITES_LEDGER".into(), self.ledger.path().to_string_lossy().into())
    }

    /// Reads what Python has reported in `pass`.
    pub fn catch_up(&mut self, pass: u32) {
        // Without the ledger, Python's files are found out as other programs' are.
        let _ = self.ledger.read_to_end(&mut self.unread);
        let end = self.unread.iter().rposition(|byte| *byte == 0).map_or(0, |last| last + 1);
        let paths: Vec<u8> = self.unread.drain(..end).collect();
        self.reported
            .extend(String::from_utf8_lossy(&paths).split_terminator('\0').map(|it| (it.into(), pass)));
    }

    /// Leaves `pass` behind. If it ran everything to the end, it clears the files that it left alone.
    pub fn leave(&mut self, pass: u32, was_whole: bool) {
        self.catch_up(pass);
        self.reported.retain(|_, last| *last == pass);
        self.suspects.retain(|_, (last, _)| !was_whole || last.pass == pass);
    }

    /// Who made `change`, which came at `moment` or else between passes.
    pub fn of(&mut self, change: &Change, moment: Option<Moment>) -> Author {
        let path = &change.path;
        let Some(moment) = moment else {
            self.suspects.remove(path);
            self.edited.insert(path.clone());
            return Author::User;
        };
        let real = path.canonicalize().ok();
        let is_recent = |pass: &u32| *pass == moment.pass || moment.elapsed < LAG;
        let mut places = path.ancestors().chain(real.as_deref());
        if places.any(|it| self.reported.get(it).is_some_and(is_recent)) || has_extension(path, DATABASES) {
            return Author::Pass;
        }
        let is_code = has_extension(path, SOURCES) || path.ends_with(".env");
        let is_prompt = has_extension(path, PROMPTS) || evalstand_project::shown(path).contains("prompt");
        let is_source = is_code || (is_prompt && !change.is_new) || self.edited.contains(path);
        let convincing = CONVINCING[usize::from(is_source)];
        if change.is_new && !is_source {
            self.suspects.insert(path.clone(), (moment, convincing));
            return Author::LikelyPass;
        }
        // Code that is generated may have a new name each time.
        let key = if change.is_new { path.with_file_name("*") } else { path.clone() };
        let (last, suspicion) = self.suspects.entry(key).or_insert((moment, 1));
        if last.pass != moment.pass {
            let slack = Duration::from_millis(100) + last.elapsed / 8;
            *suspicion = match last.elapsed.abs_diff(moment.elapsed) < slack {
                true => *suspicion + ON_CUE,
                false if is_source && *suspicion < convincing => 1,
                false => *suspicion + 1,
            };
            *last = moment;
        }
        if *suspicion >= convincing { Author::LikelyPass } else { Author::User }
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own == *it))
}
