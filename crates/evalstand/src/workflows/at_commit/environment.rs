//! The command that runs a commit's evals, and its variables.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use evalstand_project::settings::Settings;
use evalstand_project::{Commit, real};

use super::python_reads::PythonReads;

pub(super) type Variables = BTreeMap<OsString, OsString>;

static START: OnceLock<(Vec<OsString>, Variables)> = OnceLock::new();

/// Keeps the words that start the `evalstand` command, and the variables as they are before a user's code is
/// loaded. What the present code puts there, such as the name of a model, must not reach the earlier code.
pub fn note_start(command: Vec<OsString>) {
    START.get_or_init(|| (command, env::vars_os().collect()));
}

/// The variables as they were before a user's code could set any.
pub(in crate::workflows) fn variables_at_start() -> Variables {
    START.get().map_or_else(|| env::vars_os().collect(), |(_, variables)| variables.clone())
}

/// The variables that have been set since they were `before`, as by pytest's fixtures.
pub(super) fn set_since(before: &Variables) -> Variables {
    env::vars_os().filter(|(name, value)| before.get(name) != Some(value)).collect()
}

/// The command, in the checkout of `commit`, which holds `files`.
pub(super) fn command(
    commit: &Commit,
    files: &[PathBuf],
    settings: &Settings,
    added: &Variables,
    reads: &PythonReads,
) -> Result<Command, String> {
    let (words, variables) =
        START.get().ok_or("evals in Rust are compiled in, so no other commit's can run")?;
    let mut variables = variables.clone();
    settings.dotenv.iter().for_each(|(name, _)| _ = variables.remove(&OsString::from(name)));
    variables.extend(added.clone());
    for (_, value) in variables.iter_mut().filter(|(name, _)| name.as_encoded_bytes().ends_with(b"PATH")) {
        let moved = env::split_paths(value).map(|folder| in_checkout(commit, &folder).unwrap_or(folder));
        *value = env::join_paths(moved).unwrap_or(value.clone());
    }
    // The commit's own packages go before any that were installed from the working tree.
    let own = variables.get(&OsString::from("PYTHONPATH")).cloned();
    let path = own.iter().flat_map(env::split_paths).chain(python_projects(commit, files));
    let path = [reads.folder().into()].into_iter().chain(path);
    variables.extend(env::join_paths(path).ok().map(|path| ("PYTHONPATH".into(), path)));
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env_clear().envs(variables);
    Ok(command)
}

fn in_checkout(commit: &Commit, folder: &Path) -> Option<PathBuf> {
    let folder = Some(folder).filter(|it| it.is_absolute()).map(real)?;
    Some(commit.root.join(folder.strip_prefix(&commit.tree).ok()?)).filter(|it| it.is_dir())
}

fn python_projects(commit: &Commit, files: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let is_manifest =
        |file: &&PathBuf| ["pyproject.toml", "setup.py"].iter().any(|name| file.ends_with(name));
    let folders = files.iter().filter(is_manifest).filter_map(|file| Some(commit.root.join(file.parent()?)));
    folders.map(|folder| Some(folder.join("src")).filter(|it| it.is_dir()).unwrap_or(folder))
}
