//! Notices changes to the files of the project that git does not ignore.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{fs, iter, path, thread};

use evalstand_project as project;
use evalstand_project::settings::Settings;
use evalstand_project::{DATA_FOLDER, discover};
use notify::{Config, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Message, Options};
use crate::output::{Error, Result};

/// One save is several events. They are over after this much quiet, or at the latest after the second time.
const SETTLING: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(150)];
/// Editors' scratch files, and what programs write beside their real work at any time.
const NOISE: &[&str] =
    &["~", ".swp", ".swo", ".swx", ".tmp", "#", ".DS_Store", ".pyc", ".log", "-journal", "-wal", "-shm"];

/// A file that was written, made or removed.
pub struct Change {
    pub path: PathBuf,
    /// Whether there was never such a file while it was watched.
    pub is_new: bool,
}

/// Starts the name of a file that is made when a pass has ended, and that ends in its number. The news of it
/// queues behind that of all the pass's writes, however late they are noticed.
const END_MARK: &str = "evalstand-end-of-pass-";

/// Has [`Message::CaughtUp`] sent after every change that `pass` made.
pub(super) fn mark_end(folder: &Path, pass: u32, sender: &Sender<Message>) {
    if fs::write(folder.join(format!("{END_MARK}{pass}")), "").is_err() {
        let _ = sender.send(Message::CaughtUp(pass));
    }
}

fn pass_ended_by(file: &Path) -> Option<u32> {
    file.file_name()?.to_str()?.strip_prefix(END_MARK)?.parse().ok()
}

/// Sends [`Message::Changed`] from now on. `end_marks` is the folder for [`mark_end`].
pub(super) fn watch(
    settings: &Settings,
    options: &Options,
    end_marks: &Path,
    sender: Sender<Message>,
) -> Result<()> {
    let (reporter, events) = mpsc::channel();
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    let watcher = RecommendedWatcher::new(reporter, config)
        .and_then(|mut it| it.watch(end_marks, RecursiveMode::NonRecursive).map(|()| it))
        .map_err(|error| Error::not_measured(cannot_watch(error)))?;
    let named = options.paths.iter().filter_map(|path| discover::absolute(path).ok());
    let ours = options
        .report
        .files()
        .chain([&settings.db, &settings.labels])
        .filter_map(|path| path::absolute(path).ok());
    let mut tree = Tree {
        watcher,
        roots: iter::once(settings.root.clone()).chain(named).collect(),
        ours: ours.collect(),
        files: BTreeSet::new(),
        seen: HashSet::new(),
    };
    tree.update(tree.roots.iter().cloned().collect()).map_err(Error::not_measured)?;
    thread::spawn(move || {
        while let Some((touched, ended)) = tree.next_touched(&events) {
            let message = match tree.update(touched) {
                Ok(changes) => (!changes.is_empty()).then_some(Message::Changed(changes)),
                Err(reason) => Some(Message::Broken(reason)),
            };
            if message.into_iter().chain(ended.map(Message::CaughtUp)).any(|it| sender.send(it).is_err()) {
                break;
            }
        }
    });
    Ok(())
}

/// The files and folders under `root` that count, leaving out the folders for which `may_hold` is false.
pub fn walk(root: &Path, may_hold: impl Fn(&Path) -> bool + Send + Sync + 'static) -> ignore::Walk {
    let mut walk = discover::walker(root);
    walk.hidden(false).git_global(true).filter_entry(move |entry| {
        let name = entry.file_name();
        name != ".git" && name != DATA_FOLDER && may_hold(entry.path()) && !discover::is_installed_code(entry)
    });
    walk.build()
}

struct Tree {
    /// Watches each folder by itself, so that ignored ones cost nothing.
    watcher: RecommendedWatcher,
    /// The project's root, and the paths that the user named, which may be outside it or ignored.
    roots: Vec<PathBuf>,
    ours: Vec<PathBuf>,
    files: BTreeSet<PathBuf>,
    /// With those that are gone, since some editors save by removing a file and making it again.
    seen: HashSet<PathBuf>,
}

impl Tree {
    /// The paths of one save, or those up to the end of a pass, with its number.
    fn next_touched(
        &self,
        events: &Receiver<notify::Result<notify::Event>>,
    ) -> Option<(HashSet<PathBuf>, Option<u32>)> {
        let (first, began) = (events.recv().ok()?, Instant::now());
        let later = || (began.elapsed() < SETTLING[1]).then(|| events.recv_timeout(SETTLING[0]).ok())?;
        let (mut touched, mut ended) = (HashSet::new(), None);
        for event in iter::once(first).chain(iter::from_fn(later)) {
            ended = event.as_ref().ok().and_then(|it| pass_ended_by(it.paths.first()?));
            match event {
                _ if ended.is_some() => break,
                Ok(event) if !event.need_rescan() => touched.extend(event.paths),
                // Events were lost, so anything may have changed.
                _ => touched.extend(self.roots.iter().chain(&self.files).cloned()),
            }
        }
        let rules = touched.iter().filter(|path| path.ends_with(".gitignore"));
        let ruled: Vec<PathBuf> = rules.filter_map(|path| Some(path.parent()?.into())).collect();
        touched.extend(ruled);
        Some((touched, ended))
    }

    /// Looks again at the `touched` files and folders.
    fn update(&mut self, touched: HashSet<PathBuf>) -> std::result::Result<Vec<Change>, String> {
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        let touched = Arc::new(touched);
        let (mut files, folders) = self.scan(&touched);
        let known = under(&self.files, &touched);
        // A folder that was replaced needs a new watch under its old name, so each is added again.
        let mut additions: Vec<PathOp> = folders.iter().map(PathOp::watch_non_recursive).collect();
        while let Err(error) = self.watcher.update_paths(additions) {
            match error.source.kind {
                notify::ErrorKind::MaxFilesWatch => return Err(cannot_watch(error.source)),
                // It has gone again, or may not be read.
                _ => additions = error.remaining,
            }
        }
        if !folders.is_empty() {
            // Files may have come between the scan and the watch.
            files = self.scan(&touched).0;
        }
        let changed = files
            .union(&known)
            .filter(|file| touched.contains(*file) || files.contains(*file) != known.contains(*file));
        let changes = changed
            .map(|path| Change { path: path.clone(), is_new: self.seen.insert(path.clone()) })
            .collect();
        for file in &known {
            self.files.remove(file);
        }
        self.files.extend(files);
        Ok(changes)
    }

    /// The files and the folders that count, at or under the `touched` paths.
    fn scan(&self, touched: &Arc<HashSet<PathBuf>>) -> (BTreeSet<PathBuf>, BTreeSet<PathBuf>) {
        let (mut files, mut folders) = (BTreeSet::new(), BTreeSet::new());
        let is_touched =
            |touched: &HashSet<PathBuf>, path: &Path| path.ancestors().any(|it| touched.contains(it));
        let above: HashSet<PathBuf> =
            touched.iter().flat_map(|path| path.ancestors()).map(Into::into).collect();
        let above = Arc::new(above);
        for root in &self.roots {
            if folders.contains(root) {
                continue;
            }
            let (targets, above) = (touched.clone(), above.clone());
            let entries =
                walk(root, move |path| above.contains(path) || is_touched(&targets, path)).flatten();
            for entry in entries.filter(|entry| is_touched(touched, entry.path())) {
                if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                    folders.insert(entry.into_path());
                } else {
                    // A file that was named outright may be in a folder that nothing else watches.
                    folders.extend(root.parent().filter(|_| entry.depth() == 0).map(PathBuf::from));
                    files.insert(entry.into_path());
                }
            }
        }
        // Git is nearly always told to ignore these.
        let dotenvs = folders.iter().map(|folder| folder.join(".env")).chain(touched.iter().cloned());
        files.extend(dotenvs.filter(|it| it.ends_with(".env") && is_touched(touched, it) && it.is_file()));
        files.retain(|file| !self.is_noise(file));
        (files, folders)
    }

    fn is_noise(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_ours = |ours: &PathBuf| file == ours || file.starts_with(ours.with_added_extension("locks"));
        name.starts_with(".#") || NOISE.iter().any(|end| name.ends_with(end)) || self.ours.iter().any(is_ours)
    }
}

/// The paths of `all` that are at or under one of `touched`.
fn under(all: &BTreeSet<PathBuf>, touched: &HashSet<PathBuf>) -> BTreeSet<PathBuf> {
    let below = |top: &PathBuf| -> Vec<PathBuf> {
        all.range(top.clone()..).take_while(|path| path.starts_with(top)).cloned().collect()
    };
    touched.iter().flat_map(below).collect()
}

fn cannot_watch(error: notify::Error) -> String {
    let place = error.paths.first().map_or("the project".into(), |path| project::shown(path));
    format!(
        "cannot watch {place}: {error}; ignore large folders in git, or raise the system's limit on watches \
         (fs.inotify.max_user_watches and max_user_instances on Linux)"
    )
}
