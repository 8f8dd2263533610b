//! Where the project is, and how its paths are shown.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use evalstand_core::event::RunKey;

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

/// Where the model replies of the run `key` of `invocation` are kept, beside the history at `db`.
pub fn replies_folder(db: &Path, invocation: &str, key: RunKey) -> PathBuf {
    db.with_added_extension("replies").join(format!("{invocation}-{key}"))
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

/// Replaces `path` only once all of its new content is written.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), String> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    // A device or a pipe, such as /dev/stdout, can be written but not replaced.
    let is_special = path.exists() && !path.is_file();
    let draft = if is_special {
        path.into()
    } else {
        target.with_added_extension(format!("{}.tmp", std::process::id()))
    };
    let written = create_folder_of(path).and_then(|()| {
        let mut file = BufWriter::new(File::create(&draft)?);
        write(&mut file).and_then(|()| file.flush())
    });
    let written = written.and_then(|()| if is_special { Ok(()) } else { fs::rename(&draft, &target) });
    written.map_err(|error| {
        if !is_special {
            let _ = fs::remove_file(&draft);
        }
        format!("cannot write {}: {error}; check the path", path.display())
    })
}
