//! [`Passage`]: the parts of a folder's documents that each get a question.

use std::path::Path;

use evalstand_project as project;
use xxhash_rust::xxh3::xxh3_64;

const EXTENSIONS: [&str; 5] = ["md", "markdown", "mdx", "txt", "rst"];
/// In bytes: enough to hold a fact with its conditions, and small enough for any model.
const LONGEST: usize = 1500;
/// A heading starts a new passage once this many bytes stand before it.
const SECTION: usize = 200;

pub(super) struct Passage {
    /// The document's path from the folder.
    pub source: String,
    pub text: String,
}

/// The passages of `docs`, a folder or one file: one of each document, then a second of each, and so on.
/// Both are in a fixed random order, so that a few cases do not all come from the first pages.
pub(super) fn read(docs: &Path) -> Result<Vec<Passage>, String> {
    let name = project::shown(docs);
    if !docs.exists() {
        return Err(format!("there is nothing at {name}; name a folder of text or Markdown files"));
    }
    let (mut walk, mut ranked) = (project::discover::walker(docs), Vec::new());
    walk.filter_entry(|entry| !project::discover::is_installed_code(entry));
    for entry in walk.build() {
        let path = entry.map_err(|error| format!("cannot read {name}: {error}"))?.into_path();
        let extension = path.extension().unwrap_or_default();
        if !path.is_file() || !EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            continue;
        }
        let inside = path.strip_prefix(docs).ok().filter(|it| it.file_name().is_some());
        let source = inside.map_or(path.file_name().unwrap_or_default(), Path::as_os_str);
        let source = source.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let mut texts = split(&evalstand_dataset::read_lines(&path).map_err(|error| error.to_string())?);
        texts.sort_by_cached_key(|text| xxh3_64(text.as_bytes()));
        let turn = xxh3_64(source.as_bytes());
        let placed = |(rank, text)| ((rank, turn), Passage { source: source.clone(), text });
        ranked.extend(texts.into_iter().enumerate().map(placed));
    }
    if ranked.is_empty() {
        return Err(format!(
            "{name} has no text in a .{} file; convert the documents",
            EXTENSIONS.join(", .")
        ));
    }
    ranked.sort_by_key(|(order, _)| *order);
    Ok(ranked.into_iter().map(|(_, passage)| passage).collect())
}

/// Parts of `text`, as they stand in it, that end at a heading, or else at the widest gap near their limit.
fn split(mut text: &str) -> Vec<String> {
    let mut parts = Vec::new();
    while !text.is_empty() {
        let most = &text[..text.floor_char_boundary(LONGEST)];
        let heading = most.match_indices("\n\n#").map(|(at, _)| at).find(|at| *at >= SECTION);
        let gap = |gap: &str| most.rfind(gap).filter(|at| *at >= SECTION).map(|at| at + gap.len());
        let widest = || ["\n\n", "\n", ". ", "。", " "].into_iter().find_map(gap).filter(|_| most != text);
        let (part, rest) = text.split_at(heading.or_else(widest).unwrap_or(most.len()));
        let is_prose = |line: &str| !line.starts_with('#') && line.chars().any(char::is_alphabetic);
        parts.extend(part.lines().any(is_prose).then(|| part.trim().to_owned()));
        text = rest;
    }
    parts
}
