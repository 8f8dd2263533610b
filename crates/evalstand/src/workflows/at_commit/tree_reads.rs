//! Which files of the working tree any process reads. Only Linux tells, and it does not say who read them.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

/// Watches `files` in `tree`. The function returned names one that has been read since.
#[cfg(target_os = "linux")]
pub(super) fn watch<'a>(
    tree: &Path,
    files: &'a HashSet<PathBuf>,
) -> io::Result<impl FnOnce() -> Option<&'a PathBuf>> {
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    let mut watched = std::collections::HashMap::new();
    for file in files.iter().filter(|it| tree.join(it).is_file()) {
        let flags = WatchFlags::ACCESS | WatchFlags::ONESHOT;
        watched.insert(inotify::add_watch(&queue, tree.join(file), flags)?, file);
    }
    Ok(move || {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 1024];
        let mut events = inotify::Reader::new(queue, &mut buffer);
        loop {
            let event = events.next().ok()?;
            if event.events().contains(ReadFlags::ACCESS) {
                return watched.get(&event.wd()).copied();
            }
        }
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn watch<'a>(
    _: &Path,
    _: &'a HashSet<PathBuf>,
) -> io::Result<impl FnOnce() -> Option<&'a PathBuf>> {
    Ok(|| None)
}
