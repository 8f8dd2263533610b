//! [`FileHook`]: an audit hook that tells the command which files Python's code reads and writes.
//!
//! Python calls it for every audited event, so one written in Python would slow every task.

use std::path::{self, PathBuf};
use std::process;

use evalstand_engine::runner::Runner;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// `O_WRONLY | O_RDWR`, on every system.
const WRITING: i64 = 0b11;

#[pyclass(frozen, module = "evalstand._native")]
pub struct FileHook {
    runner: Runner,
    /// The folders of Python itself and of installed packages.
    installed: Vec<PathBuf>,
    owner: u32,
}

impl FileHook {
    pub fn new(runner: Runner, installed: Vec<PathBuf>) -> Self {
        Self { runner, installed, owner: process::id() }
    }

    fn note(&self, event: &str, arguments: &Bound<PyTuple>) -> PyResult<()> {
        let (path, is_written) = match event {
            // What is opened with `r+` may only be read.
            "open" => {
                let is_read =
                    arguments.get_item(1)?.extract::<String>().is_ok_and(|mode| mode.starts_with('r'));
                (arguments.get_item(0)?, !is_read && arguments.get_item(2)?.extract::<i64>()? & WRITING != 0)
            }
            // An import may read only the compiled copy of its file.
            "exec" => (arguments.get_item(0)?.getattr("co_filename")?, false),
            "sqlite3.connect" | "os.scandir" => (arguments.get_item(0)?, false),
            "os.remove" | "os.rmdir" | "os.mkdir" => (arguments.get_item(0)?, true),
            "os.rename" => (arguments.get_item(1)?, true),
            _ => return Ok(()),
        };
        let file = path::absolute(path.extract::<PathBuf>()?)?;
        let packages = file.ancestors().find(|it| it.ends_with("site-packages"));
        let is_installed = packages.is_some() || self.installed.iter().any(|folder| file.starts_with(folder));
        // An earlier commit must not run an installed copy of the present code.
        let is_passed_over = is_installed && self.runner.settings().at_commit.is_none()
            || file.iter().any(|it| it == "__pycache__");
        // A forked process must not write into its parent's stream.
        if process::id() != self.owner {
            return Ok(());
        }
        match packages {
            _ if !is_passed_over => self.runner.note_file(&file, is_written),
            // The folder's list of packages stands for their thousands of files.
            Some(folder) => self.runner.note_file(folder, false),
            None => {}
        }
        Ok(())
    }
}

#[pymethods]
impl FileHook {
    fn __call__(&self, event: &str, arguments: &Bound<PyTuple>) {
        // A descriptor in place of a path is no file to note, and an error would fail the user's own call.
        let _ = self.note(event, arguments);
    }
}
