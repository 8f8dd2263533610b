//! [`LockedFile`]: a file that one writer at a time replaces in one step.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

pub(super) struct LockedFile {
    path: PathBuf,
    folder: PathBuf,
    _lock: File,
}

impl LockedFile {
    /// Waits for other writers. The file need not exist.
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = follow_links(std::path::absolute(path)?)?;
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        Ok(Self { _lock: lock(&folder)?, path, folder })
    }

    /// The content; empty for a missing file.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            content => content,
        }
    }

    pub fn replace(self, content: &[u8]) -> io::Result<()> {
        // Unlike tempfile's default, `create_new` gives a new dataset the usual permissions.
        let mut new = tempfile::Builder::new().make_in(&self.folder, |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&self.path) {
            if old.permissions().readonly() {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
            }
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(content)?;
        new.as_file().sync_all()?;
        new.persist(&self.path).map(drop).map_err(|failure| failure.error)
    }
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(mut path: PathBuf) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Locks the folder, because a lock on the file would go with the file it replaces. Where folders
/// cannot be locked, as on Windows, a file among the temporary ones stands in.
fn lock(folder: &Path) -> io::Result<File> {
    let locked = |file: File| file.lock().map(|()| file);
    File::open(folder).and_then(locked).or_else(|_| {
        let name = format!("evalstand-{:016x}.lock", xxh3_64(folder.as_os_str().as_encoded_bytes()));
        File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(std::env::temp_dir().join(name))
            .and_then(locked)
    })
}
