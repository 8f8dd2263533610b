//! [`Leaks`]: the files by which a commit's code would not do what it did at that commit.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use evalstand_project::{Commit, DATA_FOLDER, hash_of, real};

const INSTEAD: &str = "or compare with a file from `evalstand baseline save`";

pub(super) struct Leaks {
    /// The files that the commit has, and that the working tree has changed or removed.
    pub changed: HashSet<PathBuf>,
    /// Those and the new ones, by their names and their present hashes, which an installed copy has too.
    present: HashMap<(OsString, u64), PathBuf>,
}

impl Leaks {
    pub fn of(commit: &Commit) -> Result<Self, String> {
        let mut leaks = Self { changed: HashSet::new(), present: HashMap::new() };
        for file in commit.changed_files()? {
            let (then, now) = (commit.root.join(&file), hash_of(&commit.tree.join(&file)));
            if hash_of(&then) != now {
                leaks.changed.extend(then.exists().then(|| file.clone()));
                leaks
                    .present
                    .extend(file.file_name().filter(|_| now != 0).map(|it| ((it.into(), now), file.clone())));
            }
        }
        Ok(leaks)
    }

    /// The names of the files that differ.
    pub fn names(&self) -> impl Iterator<Item = &OsStr> {
        self.changed.iter().chain(self.present.values()).filter_map(|file| file.file_name())
    }

    /// Says why the commit's code must not have read `path`, which had this `hash`, if that is so.
    pub fn check(&self, commit: &Commit, path: &str, hash: u64) -> Result<(), String> {
        let file = real(&commit.root.join(path));
        if let Ok(own) = file.strip_prefix(&commit.root) {
            // Code that misses its data may go on without it, and so make any change look like a gain.
            let is_left_behind = hash == 0
                && !self.changed.contains(own)
                && hash_of(&commit.tree.join(own)) != 0
                && !is_ours(own);
            let is_submodule = |it: &Path| it != Path::new("") && commit.tree.join(it).join(".git").exists();
            return match is_left_behind && (own.ancestors().any(is_submodule) || commit.is_ignored(own)) {
                true => Err(format!(
                    "its code looks for {}, which git ignores or keeps in another repository; commit that, or name it by \
                     an absolute path, {INSTEAD}",
                    own.display()
                )),
                false => Ok(()),
            };
        }
        let in_tree = file.strip_prefix(&commit.tree).ok().filter(|it| self.changed.contains(*it));
        let by_content = || self.present.get(&(file.file_name()?.into(), hash)).map(PathBuf::as_path);
        in_tree.or_else(by_content).map_or(Ok(()), |changed| {
            Err(format!(
                "its code read {}, which is the present {}, so it would run the present code. Look for an \
                 install of the project or an absolute path, {INSTEAD}",
                file.display(),
                changed.display()
            ))
        })
    }
}

/// Whether the command in the checkout is given what this file holds.
fn is_ours(file: &Path) -> bool {
    file.ends_with(".env") || file.starts_with(DATA_FOLDER)
}
