//! [`FilesUsed`]: the files that some code has read or written, by which to tell whether it would do the same again.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A larger file counts by its size and the time of its last change.
const MOST_BYTES: u64 = 64 << 20;
/// A larger file is data, and names no variable.
const MOST_CODE_BYTES: u64 = 1 << 20;

/// By its path from the project's root, the hash that each file had when it was read. One that was written has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FilesUsed(pub BTreeMap<String, Option<u64>>);

impl FilesUsed {
    /// Takes note of one use, and says whether that is news. The first read counts, and any write outranks it.
    pub fn add(&mut self, path: &str, hash: Option<u64>) -> bool {
        let is_news = self.0.get(path).is_none_or(|known| known.is_some() && hash.is_none());
        if is_news {
            self.0.insert(path.into(), hash);
        }
        is_news
    }

    /// A file that was read and not written, and is not what it was.
    pub fn changed(&self, root: &Path) -> Option<&str> {
        let has_changed =
            |(path, hash): &(&String, &Option<u64>)| hash.is_some_and(|it| it != hash_of(&root.join(path)));
        self.0.iter().find(has_changed).map(|(path, _)| path.as_str())
    }

    /// One of `variables` that a file which was read names.
    pub fn first_named<'a>(&self, root: &Path, variables: &[&'a str]) -> Option<&'a str> {
        let read = self.0.iter().filter(|(_, hash)| hash.is_some() && !variables.is_empty());
        let is_code =
            |file: &Path| fs::metadata(file).is_ok_and(|it| it.is_file() && it.len() <= MOST_CODE_BYTES);
        read.map(|(path, _)| root.join(path)).filter(|it| is_code(it)).find_map(|file| {
            named_in(
                &fs::read_to_string(&file).ok()?,
                file.extension().is_some_and(|it| it == "py"),
                variables,
            )
        })
    }
}

/// Python may build `APP_MODEL` from `app_` and `model`. So where it has such a prefix, or another sign of
/// building names, a name's words count apart and in any case. Elsewhere every `path` would name `PATH`.
fn named_in<'a>(text: &str, is_python: bool, variables: &[&'a str]) -> Option<&'a str> {
    let names: HashSet<&str> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let words = |text: &str| -> HashSet<String> {
        text.split(|it: char| !it.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let known = if is_python { words(text) } else { HashSet::new() };
    let builds_names = ["Settings", ".upper(", "_prefix"].iter().any(|sign| text.contains(sign));
    let prefixes = Vec::from_iter(names.iter().filter(|it| it.ends_with('_')).map(|it| it.to_lowercase()));
    let is_built = |name: &str| {
        (builds_names || prefixes.iter().any(|it| name.to_lowercase().starts_with(it)))
            && words(name).is_subset(&known)
    };
    variables.iter().copied().find(|name| !words(name).is_empty() && (names.contains(name) || is_built(name)))
}

/// The hash of a whole file, or of the names in a folder. It is 0 for what is missing, empty or neither, such as a pipe.
pub fn hash_of(file: &Path) -> u64 {
    if let Ok(entries) = fs::read_dir(file) {
        let names = entries.flatten().map(|entry| entry.file_name().into_encoded_bytes());
        let shown = names.filter(|name| !name.starts_with(b".") && name != b"__pycache__");
        return shown.map(|name| xxh3_64_with_seed(&name, build_of(file, &name))).fold(0, u64::wrapping_add);
    }
    match fs::metadata(file).ok().filter(|it| it.is_file() && it.len() > 0) {
        Some(large) if large.len() > MOST_BYTES => {
            xxh3_64(format!("{:?}", (large.len(), large.modified().ok())).as_bytes())
        }
        Some(_) => fs::read(file).map_or(0, |bytes| xxh3_64(&bytes)),
        None => 0,
    }
}

/// The name of a Python package's `.dist-info` holds its version, which one from a folder or from git keeps as it changes.
fn build_of(folder: &Path, name: &[u8]) -> u64 {
    let facts = str::from_utf8(name).ok().filter(|it| it.ends_with(".dist-info")).map(|it| folder.join(it));
    facts.filter(|it| it.join("direct_url.json").exists()).map_or(0, |it| hash_of(&it.join("RECORD")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_was_read_and_never_written_can_have_changed() {
        let folder = tempfile::tempdir().unwrap();
        let (root, mut used) = (folder.path(), FilesUsed::default());
        for name in ["log", "missing", "prompt"] {
            fs::write(root.join(name), if name == "missing" { "" } else { "old" }).unwrap();
            used.add(name, Some(hash_of(&root.join(name))));
        }
        assert_eq!(
            [used.add("log", None), used.add("log", Some(1)), used.add("prompt", Some(1))],
            [true, false, false]
        );
        fs::write(root.join("log"), "new").unwrap();
        assert_eq!(used.changed(root), None);
        for name in ["prompt", "missing"] {
            fs::write(root.join(name), "new").unwrap();
            assert_eq!(used.changed(root), Some(name));
        }
    }
}
