//! [`Commit`]: one commit of the project, with its files in a temporary folder.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use tempfile::TempDir;

const PREFIX: &str = "evalstand-git-";
const LOCK: &str = ".lock";

/// One commit of the project. Its files are removed when this is dropped.
pub struct Commit {
    /// Its full hash.
    pub id: String,
    /// Where its files are.
    pub root: PathBuf,
    /// The root of the working tree.
    pub tree: PathBuf,
    /// The folder and the commit of each submodule that it has.
    submodules: Vec<(PathBuf, String)>,
    /// Held for as long as the folder is in use.
    _lock: File,
    _folder: TempDir,
}

impl Commit {
    /// The hash of the commit that `name` stands for in the repository at `tree`.
    pub fn resolve(tree: &Path, name: &str) -> Result<String, String> {
        if name.is_empty() || name.starts_with('-') {
            return Err("expected a branch, a tag or a commit after `git:`, as in git:main".into());
        }
        run(git(tree).args(["rev-parse", "--git-dir"]))?;
        let find = |name: &str| {
            run(git(tree).args(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]))
        };
        // The checkout of a pull request has its base only as a remote's branch.
        if let Ok(id) = find(name).or_else(|_| find(&format!("origin/{name}"))) {
            return Ok(id.trim().into());
        }
        let is_shallow = run(git(tree).args(["rev-parse", "--is-shallow-repository"]))?.trim() == "true";
        Err(match is_shallow {
            true => format!(
                "this shallow clone lacks `{name}`; run `git fetch --unshallow origin \
                 '+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`"
            ),
            false => format!("git knows no commit `{name}`; check the name, or run `git fetch origin`"),
        })
    }

    /// Writes the files of the commit `id` to a temporary folder. An index of its own leaves the
    /// repository as it is, which a worktree would not.
    pub fn check_out(tree: &Path, id: &str) -> Result<Self, String> {
        let failed = |error: io::Error| format!("cannot make a temporary checkout: {error}; check TMPDIR");
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir().map_err(failed)?;
        remove_abandoned();
        let mut lock = File::create(folder.path().join(LOCK)).map_err(failed)?;
        lock.lock().and_then(|()| lock.write_all(b"held")).map_err(failed)?;
        let root = real(folder.path()).join(tree.file_name().unwrap_or("project".as_ref()));
        let submodules = write_files(tree, id, &root, &folder.path().join(".index"))?;
        Ok(Self { id: id.into(), root, tree: real(tree), submodules, _lock: lock, _folder: folder })
    }

    /// Its files and those of its submodules, by their paths from the root.
    pub fn files(&self) -> Result<Vec<PathBuf>, String> {
        self.list(|id| vec!["ls-tree", "-r", "-z", "--name-only", id])
    }

    /// The files that differ in the working tree, committed or not, but for those that git ignores.
    pub fn changed_files(&self) -> Result<Vec<PathBuf>, String> {
        // Unlike `git diff`, this never writes the index. It may name a file that was only touched.
        let mut files = self.list(|id| vec!["diff-index", "-z", "--name-only", "--no-renames", id, "--"])?;
        files.extend(self.list(|_| vec!["ls-files", "-z", "--others", "--exclude-standard"])?);
        Ok(files)
    }

    /// Whether git ignores `file` in the working tree.
    pub fn is_ignored(&self, file: &Path) -> bool {
        run(git(&self.tree).args(["check-ignore", "--quiet", "--"]).arg(file)).is_ok()
    }

    /// What git lists here and in each submodule, given the `arguments` for its commit.
    fn list(&self, arguments: impl Fn(&str) -> Vec<&str>) -> Result<Vec<PathBuf>, String> {
        let mut files = Vec::new();
        for (folder, id) in [&(PathBuf::new(), self.id.clone())].into_iter().chain(&self.submodules) {
            let listed = run(git(&self.tree.join(folder)).args(arguments(id)))?;
            files.extend(listed.split_terminator('\0').map(|it| folder.join(it)));
        }
        Ok(files)
    }
}

/// Writes the commit `id` of the repository at `tree` to `root`, and gives the submodules that it wrote too.
fn write_files(tree: &Path, id: &str, root: &Path, index: &Path) -> Result<Vec<(PathBuf, String)>, String> {
    // Code finds the project's root by this.
    fs::create_dir_all(root.join(".git")).map_err(|error| format!("cannot write its checkout: {error}"))?;
    let with_index = || {
        let mut git = git(tree);
        git.env("GIT_INDEX_FILE", index).arg("--work-tree").arg(root);
        let unwanted = ["core.splitIndex", "core.sparseCheckout", "core.fsmonitor", "submodule.recurse"];
        unwanted.iter().for_each(|name| _ = git.arg("-c").arg(format!("{name}=false")));
        git
    };
    run(with_index().args(["read-tree", id]))?;
    run(with_index().args(["checkout-index", "--all"]))?;
    let (entries, mut written) = (run(git(tree).args(["ls-tree", "-r", "-z", id]))?, Vec::new());
    let submodules = entries.split('\0').filter_map(|it| it.strip_prefix("160000 commit ")?.split_once('\t'));
    // One that was never set up is empty on both sides.
    for (id, folder) in submodules.filter(|(_, folder)| tree.join(folder).join(".git").exists()) {
        let inner = write_files(&tree.join(folder), id, &root.join(folder), index)
            .map_err(|error| format!("in the submodule {folder}, {error}; run `git -C {folder} fetch`"))?;
        written.push((folder.into(), id.into()));
        written.extend(inner.into_iter().map(|(inner, id)| (Path::new(folder).join(inner), id)));
    }
    Ok(written)
}

/// Removes the checkouts of processes that were killed. A lock file is empty until it has been locked.
fn remove_abandoned() {
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for entry in entries.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)) {
        let is_free = |lock: File| lock.metadata().is_ok_and(|it| it.len() > 0) && lock.try_lock().is_ok();
        if File::open(entry.path().join(LOCK)).is_ok_and(is_free) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// `path` without links, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    let resolved = |known: &Path| Some(dunce::canonicalize(known).ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolved).map_or(path.into(), |it| it.components().collect())
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("--no-optional-locks").current_dir(folder).stdin(Stdio::null());
    git
}

fn run(git: &mut Command) -> Result<String, String> {
    let done = git.output().map_err(|error| format!("cannot start git: {error}; install it"))?;
    match done.status.success() {
        true => Ok(String::from_utf8_lossy(&done.stdout).into()),
        false => Err(format!("git said: {}", String::from_utf8_lossy(&done.stderr).trim())),
    }
}
