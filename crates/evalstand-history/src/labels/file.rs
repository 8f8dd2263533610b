//! Writes to the labels file. No byte of another label is ever moved, so no kill can lose one.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use evalstand_dataset::Format;
use evalstand_project as project;

use super::Label;

/// Adds `labels` to the file at `path`, and returns once they are on the disk.
pub fn append(path: &Path, labels: &[Label]) -> Result<(), String> {
    edit(path, |file| {
        let mut text = Vec::new();
        for label in labels {
            serde_json::to_writer(&mut text, label)?;
            text.push(b'\n');
        }
        add_lines(file, &text)
    })?;
    merge_by_union(path).map_err(|error| {
        format!(
            "cannot write the .gitattributes beside {}: {error}; check its permissions",
            project::shown(path)
        )
    })
}

/// Takes `label`, which [`append`] wrote, out of the file again. False if no line is as it was written.
pub fn retract(path: &Path, label: &Label) -> Result<bool, String> {
    let mut is_found = false;
    let edited = edit(path, |file| {
        let (wanted, mut text) = (serde_json::to_vec(label)?, Vec::new());
        file.read_to_end(&mut text)?;
        let mut start = 0;
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            if line.trim_ascii() == wanted {
                is_found = true;
                if start + line.len() == text.len() {
                    return file.set_len(start as u64);
                }
                // Someone has written since. The line becomes the indent of theirs.
                file.seek(SeekFrom::Start(start as u64))?;
                return file.write_all(&vec![b' '; line.len()]);
            }
            start += line.len();
        }
        Ok(())
    });
    edited.map(|()| is_found)
}

/// Says why labels could not be appended to `path`.
pub(super) fn check_format(path: &Path) -> Result<(), String> {
    let mut start = [0];
    // The byte-order mark of UTF-16, which PowerShell's `>` writes. Lines of UTF-8 after it could not be read.
    if File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start >= [0xfe] {
        return Err(format!("labels are written as UTF-8; save {} as that first", project::shown(path)));
    }
    if Format::of(path) == Some(Format::JsonLines) {
        return Ok(());
    }
    Err(format!(
        "labels are written as JSON Lines, which {} is not; name a .jsonl file",
        project::shown(path)
    ))
}

fn edit(path: &Path, change: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), String> {
    check_format(path)?;
    let edited = project::create_folder_of(path).and_then(|()| open_alone(path));
    let edited = edited.and_then(|mut file| change(&mut file).and_then(|()| file.sync_data()));
    edited.map_err(|error| {
        format!("cannot write {}: {error}; check its permissions and the free space", project::shown(path))
    })
}

fn open_alone(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock().map(|()| file)
}

/// Starts on a fresh line, so that a torn last line spoils nothing more.
fn add_lines(file: &mut File, lines: &[u8]) -> io::Result<()> {
    let mut last = *b"\n";
    if file.seek(SeekFrom::End(0))? > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    file.write_all(&[if last == *b"\n" { &[][..] } else { b"\n" }, lines].concat())
}

/// Has git keep both sides' lines when it merges two copies of the file.
fn merge_by_union(path: &Path) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    if !project::root_of(&path).join(".git").exists() {
        return Ok(());
    }
    // In a pattern, `?` stands for any byte that would need quoting.
    let plain = |byte: &u8| {
        if byte.is_ascii_alphanumeric() || b"._-".contains(byte) { char::from(*byte) } else { '?' }
    };
    let name: String = path.file_name().unwrap_or_default().as_encoded_bytes().iter().map(plain).collect();
    let (rule, mut text) = (format!("/{name} merge=union"), Vec::new());
    let mut attributes = open_alone(&path.with_file_name(".gitattributes"))?;
    attributes.read_to_end(&mut text)?;
    if String::from_utf8_lossy(&text).lines().any(|line| line.trim() == rule) {
        return Ok(());
    }
    add_lines(&mut attributes, format!("{rule}\n").as_bytes())
}
