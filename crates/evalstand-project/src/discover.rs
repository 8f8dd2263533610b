//! Finds eval files.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, path};

use evalstand_core::Skipped;
use evalstand_core::event::Problem;
use ignore::{DirEntry, WalkBuilder};

pub use crate::language::is_python;
use crate::language::{Interpreter, LANGUAGES, Language};
use crate::paths;

/// How many entries of an ignored folder are searched for evals to list, since it may hold millions.
const MOST_IGNORED_ENTRIES: usize = 2_000;

/// What a search for eval files found. Paths are absolute, and in the order they run.
#[derive(Debug, Default)]
pub struct Discovery {
    /// The eval files.
    pub files: Vec<PathBuf>,
    /// Evals that git ignores, and strays: programs, such as a `run_eval.py`, that never mention evalstand.
    pub skipped: Vec<PathBuf>,
    /// Folders that could not be searched.
    pub problems: Vec<Problem>,
}

/// Finds the eval files in `paths`. A file that is named outright is always taken.
pub fn discover(paths: &[PathBuf]) -> Result<Discovery, String> {
    let mut found = Discovery::default();
    for given in paths {
        let shown = given.display();
        let path =
            absolute(given).map_err(|error| format!("cannot read {shown}: {error}; check the path"))?;
        if path.is_dir() {
            walk(&path, &mut found);
        } else if Language::of(&path).is_some() {
            found.files.push(path);
        } else {
            return Err(format!(
                "{shown} is not an eval file; name a {} file, or a folder",
                Language::patterns()
            ));
        }
    }
    let mut seen = HashSet::new();
    found.files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    found.skipped.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(found)
}

/// An existing path without `..`. Links are kept, so that imports start beside the link.
pub fn absolute(given: &Path) -> std::io::Result<PathBuf> {
    fs::metadata(given)?;
    let has_parent_step = given.components().any(|part| part == path::Component::ParentDir);
    // Windows resolves `..` by name, and its canonical paths have a prefix that the working folder's lacks.
    if has_parent_step && !cfg!(windows) {
        given.canonicalize()
    } else {
        path::absolute(given).map(|path| path.components().collect())
    }
}

/// A walk of `folder` that leaves out what the project tells git to ignore.
pub fn walker(folder: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(folder);
    // Inside a checkout only its own ignore files count, not those of the folders around it.
    let in_checkout = paths::root_of(folder).join(".git").exists();
    walk.require_git(in_checkout).parents(in_checkout).git_global(false).ignore(false);
    walk
}

fn walk(folder: &Path, found: &mut Discovery) {
    let mut walk = walker(folder);
    walk.follow_links(true).filter_entry(|entry| !is_installed_code(entry));
    let (mut searched, mut named) = (Vec::new(), Vec::new());
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {
                searched.push(entry.into_path())
            }
            Ok(entry) if is_named_as_eval(entry.path()) => named.push(entry.into_path()),
            // A link that leads nowhere hides no eval.
            Err(error) if error.io_error().is_some_and(|it| it.kind() != std::io::ErrorKind::NotFound) => {
                let message =
                    format!("cannot search for evals: {error}; ignore it in git, or name the folders to run");
                found.problems.push(Problem::new(paths::shown(folder), message));
            }
            _ => {}
        }
    }
    // A walk that sorts would read all of each ignored folder before it passed over it.
    named.sort();
    for file in named {
        let list = if is_stray(&file) { &mut found.skipped } else { &mut found.files };
        list.push(file);
    }
    let met: HashSet<&PathBuf> = searched.iter().chain(&found.files).collect();
    let passed_over =
        searched.iter().flat_map(|folder| visible_in(folder)).filter(|(path, _)| !met.contains(path));
    let mut ignored: Vec<PathBuf> = passed_over.flat_map(evals_near).collect();
    ignored.sort();
    found.skipped.extend(ignored);
}

/// What `folder` holds that is not hidden, and whether each is a folder. Links are not followed.
fn visible_in(folder: &Path) -> impl Iterator<Item = (PathBuf, bool)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    visible.map(|entry| (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
}

/// The evals at or under an entry of [`visible_in`], searched from the top down.
fn evals_near(top: (PathBuf, bool)) -> Vec<PathBuf> {
    let (mut pending, mut left, mut evals) = (VecDeque::from([top]), MOST_IGNORED_ENTRIES, Vec::new());
    while let Some((path, is_folder)) = pending.pop_front() {
        if is_folder && left > 0 && !holds_installed_code(&path) {
            let before = pending.len();
            pending.extend(visible_in(&path).take(left));
            left -= pending.len() - before;
        } else if is_named_as_eval(&path) && path.is_file() && !is_stray(&path) {
            evals.push(path);
        }
    }
    evals
}

/// Why a search skipped `file`.
pub fn why_skipped(file: &Path) -> Skipped {
    let shown = paths::shown(file);
    if is_stray(file) { Skipped::Stray(shown) } else { Skipped::Ignored { ignored: shown } }
}

/// Whether `file` has the name of an eval file.
pub fn is_named_as_eval(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    LANGUAGES.iter().flat_map(|language| language.suffixes).any(|suffix| name.ends_with(suffix))
}

/// Whether `entry` is a folder of packages or of a build's products.
pub fn is_installed_code(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir()) && holds_installed_code(entry.path())
}

/// Virtual environments are told by their contents, since they can have any name.
pub fn holds_installed_code(folder: &Path) -> bool {
    ["node_modules", "site-packages", "__pycache__"].iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"].iter().any(|marker| folder.join(marker).exists())
}

/// A file that cannot be read is no stray: importing it reports the cause.
fn is_stray(file: &Path) -> bool {
    Interpreter::of(file).is_some()
        && evalstand_dataset::read_text(file).is_ok_and(|text| !text.contains("evalstand"))
}
