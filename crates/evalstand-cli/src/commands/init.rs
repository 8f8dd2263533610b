//! `evalstand init`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use clap::Args;
use evalstand::Exit;

use crate::output::{self, Result};

const EXAMPLE: &str = include_str!("../../templates/example_eval.py");

/// Write an example eval that needs no key
#[derive(Args)]
#[command(after_help = "Example:\n  evalstand init evals")]
pub struct Init {
    /// Where to write it [default: the working folder]
    folder: Option<PathBuf>,
}

impl Init {
    pub fn execute(self) -> Result {
        let folder = self.folder.unwrap_or_default();
        let path = folder.join("example_eval.py");
        let shown = path.display();
        fs::create_dir_all(&folder)
            .map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
        File::create_new(&path).and_then(|mut file| file.write_all(EXAMPLE.as_bytes())).map_err(|error| {
            match error.kind() {
                ErrorKind::AlreadyExists => {
                    format!("{shown} is already there, and was left alone; run it with `evalstand run`")
                }
                _ => format!("cannot write {shown}: {error}"),
            }
        })?;
        output::print(|out| writeln!(out, "Wrote {shown}. Run it with `evalstand run`."))?;
        Ok(Exit::Passed)
    }
}
