//! `evalstand init`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use clap::Args;
use evalstand::Exit;

use crate::output::{self, Result};

const EXAMPLE: &str = include_str!("../../templates/example_eval.py");
const YAML_EXAMPLE: &str = include_str!("../../templates/example_eval.yaml");

/// Write an example eval that needs no key
#[derive(Args)]
#[command(after_help = "Examples:\n  evalstand init evals\n  evalstand init --yaml")]
pub struct Init {
    /// Where to write it [default: the working folder]
    folder: Option<PathBuf>,
    /// Write it in YAML, which needs no Python, with the JSON Schema for your editor
    #[arg(long)]
    yaml: bool,
}

impl Init {
    pub fn execute(self) -> Result {
        let folder = self.folder.unwrap_or_default();
        let (name, example) =
            if self.yaml { ("example_eval.yaml", YAML_EXAMPLE) } else { ("example_eval.py", EXAMPLE) };
        let path = folder.join(name);
        let shown = path.display();
        fs::create_dir_all(&folder)
            .map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
        File::create_new(&path).and_then(|mut file| file.write_all(example.as_bytes())).map_err(|error| {
            match error.kind() {
                ErrorKind::AlreadyExists => {
                    format!("{shown} is already there, and was left alone; run it with `evalstand run`")
                }
                _ => format!("cannot write {shown}: {error}"),
            }
        })?;
        if self.yaml {
            let schema = evalstand::internal::yaml::schema();
            output::write_file(&folder.join("evalstand.schema.json"), |out| writeln!(out, "{schema:#}"))?;
        }
        output::print(|out| writeln!(out, "Wrote {shown}. Run it with `evalstand run`."))?;
        Ok(Exit::Passed)
    }
}
