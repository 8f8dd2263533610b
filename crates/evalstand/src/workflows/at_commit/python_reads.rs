//! [`PythonReads`]: what the Python programs read that a commit's task starts, however they are started.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

/// A folder with a module that every Python loads at its start, once the folder is in `PYTHONPATH`.
pub(super) struct PythonReads(TempDir);

impl PythonReads {
    /// Watches the files that have one of these `names`, from a folder `beside` the checkout.
    pub fn watch<'a>(beside: &Path, names: impl Iterator<Item = &'a OsStr>) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(beside.parent().unwrap_or(beside))?;
        fs::write(folder.path().join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
        fs::write(folder.path().join("names"), Vec::from_iter(names.map(OsStr::as_encoded_bytes)).join(&0))?;
        fs::write(folder.path().join("read"), "")?;
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// The watched files that have been read.
    pub fn files(&self) -> io::Result<Vec<String>> {
        let log = fs::read(self.folder().join("read"))?;
        Ok(String::from_utf8_lossy(&log).split_terminator('\0').map(Into::into).collect())
    }
}
