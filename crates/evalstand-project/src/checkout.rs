//! [`Checkout`]: the state of the project in git.

use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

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
pub fn git_status(root: &Path, flags: &[&str]) -> Option<String> {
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
