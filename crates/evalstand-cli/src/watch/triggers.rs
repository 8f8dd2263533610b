//! [`Triggers`]: which changes start a pass.
//!
//! Between passes, any change does. During a pass, a change restarts it unless the file is the evals' output:
//! one that their Python code writes, that is new and no eval file, or that changes after [`MOST_RESTARTS`].

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Read};
use std::path::PathBuf;

use evalstand_project::discover::is_named_as_eval;
use tempfile::NamedTempFile;

use super::changes::Change;

/// Nothing says what another program writes, so only a limit on restarts in a row rules out a loop.
const MOST_RESTARTS: u32 = 5;

pub struct Triggers {
    /// The files that changed in this pass, and were taken for output without Python's word for it.
    pub passed_over: BTreeSet<PathBuf>,
    /// The same, of every pass.
    presumed_output: HashSet<PathBuf>,
    /// The files and folders in `write_log`.
    written: HashSet<PathBuf>,
    write_log: NamedTempFile,
    /// The start of a path whose end is not in the log yet.
    unread: Vec<u8>,
    restarts: u32,
    is_restarting: bool,
}

impl Triggers {
    pub fn new() -> io::Result<Self> {
        let (passed_over, presumed_output, written, unread, restarts, is_restarting) = Default::default();
        let write_log = NamedTempFile::new()?;
        Ok(Self { passed_over, presumed_output, written, write_log, unread, restarts, is_restarting })
    }

    /// The variable that tells Python where to list what it writes.
    pub fn variable(&self) -> (String, String) {
        ("EVALSTAND_WRITE_LOG".into(), self.write_log.path().to_string_lossy().into())
    }

    pub fn begin_pass(&mut self) {
        self.passed_over.clear();
        self.restarts += u32::from(std::mem::take(&mut self.is_restarting));
    }

    /// The next pass is one that the user asked for.
    pub fn reset_restarts(&mut self) {
        (self.restarts, self.is_restarting) = (0, false);
    }

    /// The files among `changes` that start a pass.
    pub fn edits_in(&mut self, mut changes: Vec<Change>, is_during_pass: bool) -> BTreeSet<PathBuf> {
        self.read_write_log();
        if is_during_pass {
            changes.retain(|change| !self.is_output(change));
            self.is_restarting |= !changes.is_empty();
        } else {
            self.reset_restarts();
            for saved in changes.iter().filter(|change| change.path.exists()) {
                self.presumed_output.remove(&saved.path);
                self.written.remove(&saved.path);
            }
        }
        changes.into_iter().map(|change| change.path).collect()
    }

    fn is_output(&mut self, Change { path, is_new }: &Change) -> bool {
        let real = path.canonicalize().ok();
        if path.ancestors().chain(real.as_deref()).any(|it| self.written.contains(it)) {
            return true;
        }
        if (*is_new && !is_named_as_eval(path)) || self.restarts >= MOST_RESTARTS {
            self.presumed_output.insert(path.clone());
        }
        self.passed_over.extend(self.presumed_output.get(path).cloned());
        self.presumed_output.contains(path)
    }

    fn read_write_log(&mut self) {
        // Without the log, Python's files are treated as other programs' are.
        let _ = self.write_log.read_to_end(&mut self.unread);
        let end = self.unread.iter().rposition(|byte| *byte == 0).map_or(0, |last| last + 1);
        let paths: Vec<u8> = self.unread.drain(..end).collect();
        self.written.extend(String::from_utf8_lossy(&paths).split_terminator('\0').map(PathBuf::from));
    }
}
