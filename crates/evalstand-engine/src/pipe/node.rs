//! [`Package`]: the copy of our npm package that an eval file imports, and how Node starts it.

use std::path::{Path, PathBuf};
use std::process::Command;

use evalstand_core::value::Value;
use evalstand_llm::{CacheMode, Env, keys_to_stand_in_for};
use evalstand_project::settings::Settings;
use evalstand_project::shown;

use crate::gateway::STAND_IN_KEY;

const RELEASE: &str = env!("CARGO_PKG_VERSION");
pub(super) const REMEDY: &str = "TypeScript evals need Node 20 or later; install it, or set EVALSTAND_NODE";

pub(super) struct Package {
    /// With links resolved, as Node resolves them.
    folder: PathBuf,
    /// Where compiled TypeScript is kept.
    cache: PathBuf,
}

impl PartialEq for Package {
    fn eq(&self, other: &Self) -> bool {
        self.folder == other.folder
    }
}

impl Package {
    pub fn of(file: &Path) -> Result<Self, String> {
        let install = format!("run `npm install --save-dev --save-exact evalstand@{RELEASE}`");
        let (modules, manifest) = real(file)
            .ancestors()
            .map(|it| it.join("node_modules"))
            .find_map(|it| Some((it.clone(), std::fs::read(it.join("evalstand/package.json")).ok()?)))
            .ok_or_else(|| {
                format!("{} needs the npm package evalstand, which is not installed; {install}", shown(file))
            })?;
        let (folder, manifest) =
            (modules.join("evalstand"), serde_json::from_slice::<Value>(&manifest).unwrap_or_default());
        match manifest["version"].as_str().unwrap_or("unknown") {
            RELEASE => Ok(Self { folder: real(&folder), cache: modules.join(".cache/evalstand") }),
            other => Err(format!(
                "{} is of release {other}, and this command is of {RELEASE}; use `npx evalstand`, or {install}",
                shown(&folder)
            )),
        }
    }

    pub fn command(&self, settings: &Settings) -> Command {
        let mut command = Command::new(settings.variable("EVALSTAND_NODE").unwrap_or_else(|| "node".into()));
        command
            .arg(self.folder.join("dist/host/main.js"))
            .arg(&self.cache)
            .arg(settings.trace_sdks.to_string());
        if settings.trace_sdks && settings.cache == CacheMode::Only {
            // An SDK wants a key even if nothing is ever sent.
            command.envs(keys_to_stand_in_for(&Env::default()).into_iter().map(|name| (name, STAND_IN_KEY)));
        }
        command
    }
}

/// Node cannot load a file by the prefixed path that Windows calls canonical.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().ok().filter(|_| !cfg!(windows)).unwrap_or_else(|| path.into())
}
