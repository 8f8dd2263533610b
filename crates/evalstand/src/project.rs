//! Where the project is, and the state of its git checkout.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

/// The folder at the project's root that holds history and cache.
pub const DATA_FOLDER: &str = ".evalstand";

/// The git root above `folder`, else `folder` itself.
pub fn root_of(folder: &Path) -> PathBuf {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists()).unwrap_or(folder).into()
}

/// `path` from `base`, with forward slashes, if it is inside it.
pub fn relative(path: &Path, base: &Path) -> String {
    let text = path.strip_prefix(base).unwrap_or(path).to_string_lossy();
    text.replace(std::path::MAIN_SEPARATOR, "/")
}

/// `path` as a user would type it in the working folder.
pub fn shown(path: &Path) -> String {
    let shown = relative(path, &env::current_dir().unwrap_or_default());
    if shown.is_empty() { ".".into() } else { shown }
}

/// Creates the folder of `file`. Our own folder gets a `.gitignore`, as it holds every prompt.
pub fn create_folder_of(file: &Path) -> io::Result<()> {
    let Some(folder) = file.parent() else { return Ok(()) };
    fs::create_dir_all(folder)?;
    let ignore = folder.join(".gitignore");
    if folder.ends_with(DATA_FOLDER) && !ignore.exists() {
        fs::write(ignore, "*\n")?;
    }
    Ok(())
}

/// The checkout that a run was made from. Outside git, all is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    /// The commit at `HEAD`.
    pub commit: Option<String>,
    /// The branch.
    pub branch: Option<String>,
    /// Whether any file that git does not ignore differed from the commit.
    pub dirty: Option<bool>,
}

impl Checkout {
    /// Asks git about the checkout at `root`.
    pub fn of(root: &Path) -> Self {
        let Some(text) = git_status(root, &["--porcelain=v2", "--branch", "--no-ahead-behind"]) else {
            return Self::default();
        };
        // git writes "(initial)" and "(detached)" where there is no commit or branch.
        let header =
            |key| text.lines().find_map(|line| line.strip_prefix(key)).filter(|it| !it.starts_with('('));
        Self {
            commit: header("# branch.oid ").map(Into::into),
            branch: header("# branch.head ").map(Into::into),
            dirty: Some(text.lines().any(|line| !line.starts_with('#'))),
        }
    }
}

/// What `git status` prints with `flags`, if `root` is a checkout.
pub(crate) fn git_status(root: &Path, flags: &[&str]) -> Option<String> {
    root.join(".git").exists().then_some(())?;
    let status = Command::new("git")
        .args(["--no-optional-locks", "status"])
        .args(flags)
        // Running an eval writes these itself.
        .args(["--", ".", ":(exclude,glob)**/__pycache__/**", ":(exclude).evalstand"])
        .arg(":(exclude,glob)**/evalstand-shard-*.jsonl")
        .current_dir(root)
        .stdin(Stdio::null())
        .output();
    status.ok().filter(|it| it.status.success()).map(|it| String::from_utf8_lossy(&it.stdout).into())
}
