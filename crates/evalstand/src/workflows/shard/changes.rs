//! Hashes the files that differ from the commit, which alone cannot vouch for a dirty tree.

use std::fs;
use std::path::Path;

use evalstand_core::shard::Changes;
use evalstand_project as project;
use evalstand_project::discover;
use xxhash_rust::xxh3::xxh3_64;

use super::file;

/// A larger file counts by its size.
const MOST_BYTES: u64 = 10_000_000;
/// How many files count in each folder that git does not track.
const MOST_FILES: usize = 2_000;

/// The changes in the project at `root`. Outside git, every file is untracked.
pub(super) fn of(root: &Path) -> Changes {
    in_git(root).unwrap_or_else(|| {
        let paths = files_in(root).into_iter().filter(|path| !file::is_shard(path));
        let untracked = paths.map(|path| (project::relative(&path, root), hash(&path))).collect();
        Changes { untracked, ..Changes::default() }
    })
}

/// The changes in the checkout at `root`, if that is one.
pub(crate) fn in_git(root: &Path) -> Option<Changes> {
    let mut changes = Changes::default();
    let status =
        project::git_status(root, &["--porcelain", "-z", "--no-renames", "--untracked-files=normal"])?;
    for (state, name) in status.split('\0').filter_map(|entry| entry.split_at_checked(3)) {
        let hashes = if state == "?? " { &mut changes.untracked } else { &mut changes.tracked };
        let mut paths = vec![root.join(name)];
        if paths[0].is_dir() {
            paths = files_in(&paths[0]);
        }
        for path in paths.iter().filter(|path| !file::is_shard(path)) {
            hashes.insert(project::relative(path, root), hash(path));
        }
    }
    Some(changes)
}

fn files_in(folder: &Path) -> Vec<std::path::PathBuf> {
    if discover::holds_installed_code(folder) {
        return Vec::new();
    }
    let mut walk = discover::walker(folder);
    walk.sort_by_file_name(Ord::cmp).filter_entry(|entry| !discover::is_installed_code(entry));
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| path.is_file()).take(MOST_FILES).collect()
}

/// `None` for a file that is gone or cannot be read.
pub(super) fn hash(file: &Path) -> Option<u64> {
    let size = fs::metadata(file).ok().filter(fs::Metadata::is_file)?.len();
    if size > MOST_BYTES { Some(size) } else { fs::read(file).ok().map(|bytes| xxh3_64(&bytes)) }
}

/// Leaves out the untracked files that were written during the run, such as logs.
pub(super) fn drop_outputs(changes: &mut Changes, root: &Path) {
    changes.untracked.retain(|name, before| hash(&root.join(name)) == *before);
}

/// A file that two shards saw differently. An untracked one that only one of them saw is taken for an output.
pub(super) fn difference<'a>(a: &'a Changes, b: &'a Changes) -> Option<&'a String> {
    let tracked =
        a.tracked.keys().chain(b.tracked.keys()).find(|it| a.tracked.get(*it) != b.tracked.get(*it));
    let differs = |name: &&String| b.untracked.get(*name).is_some_and(|hash| *hash != a.untracked[*name]);
    tracked.or_else(|| a.untracked.keys().find(differs))
}
