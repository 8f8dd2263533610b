//! `evalstand init`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use evalstand::Exit;

use crate::output::{self, Result};

const EXAMPLE: &str = include_str!("../../templates/example_eval.py");
const TYPESCRIPT_EXAMPLE: &str = include_str!("../../templates/example.eval.ts");
const YAML_EXAMPLE: &str = include_str!("../../templates/example_eval.yaml");
const SKILL: &str = include_str!("../../templates/SKILL.md");

/// Write an example eval that needs no key
#[derive(Args)]
#[command(
    after_help = "Examples:\n  evalstand init evals\n  evalstand init --typescript\n  evalstand init --yaml\n  evalstand init --skill"
)]
pub struct Init {
    /// Where to write it [default: the working folder]
    folder: Option<PathBuf>,
    /// Write it in YAML, which needs no Python, with the JSON Schema for your editor
    #[arg(long)]
    yaml: bool,
    /// Write it in TypeScript, which needs Node and the npm package evalstand
    #[arg(long, conflicts_with_all = ["yaml", "skill"])]
    typescript: bool,
    /// Write a skill for coding agents instead, to .agents/skills, and to .claude/skills if there is a .claude
    #[arg(long, conflicts_with = "yaml")]
    skill: bool,
}

impl Init {
    pub fn execute(self) -> Result {
        let folder = self.folder.unwrap_or_default();
        if self.skill {
            return write_skill(&folder);
        }
        let (name, example) = match (self.yaml, self.typescript) {
            (true, _) => ("example_eval.yaml", YAML_EXAMPLE),
            (_, true) => ("example.eval.ts", TYPESCRIPT_EXAMPLE),
            _ => ("example_eval.py", EXAMPLE),
        };
        let run = if self.typescript { "npx evalstand run" } else { "evalstand run" };
        let path = folder.join(name);
        let shown = path.display();
        if !write_new(&path, example)? {
            return Err(format!("{shown} is already there, and was left alone; run it with `{run}`").into());
        }
        if self.yaml {
            let schema = evalstand::internal::yaml::schema();
            output::write_file(&folder.join("evalstand.schema.json"), |out| writeln!(out, "{schema:#}"))?;
        }
        output::print(|out| writeln!(out, "Wrote {shown}. Run it with `{run}`."))?;
        Ok(Exit::Passed)
    }
}

fn write_skill(folder: &Path) -> Result {
    // Claude Code looks only in its own folder.
    let homes = [Some(folder.join(".agents")), Some(folder.join(".claude")).filter(|home| home.is_dir())];
    for path in homes.iter().flatten().map(|home| home.join("skills/evalstand/SKILL.md")) {
        let line = match write_new(&path, SKILL)? {
            true => format!("Wrote {}.", path.display()),
            false => {
                format!("{} is already there, and was left alone; delete it for a new one.", path.display())
            }
        };
        output::print(|out| writeln!(out, "{line}"))?;
    }
    Ok(Exit::Passed)
}

/// False if there is a file at `path` already.
fn write_new(path: &Path, text: &str) -> Result<bool> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(format!("cannot write {}: {error}", path.display()).into()),
    }
}
