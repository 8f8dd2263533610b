//! [`Store`]: the history of runs, in one SQLite file that several processes may share.

mod error;
mod failures;
mod images;
mod namesakes;
mod packed;
mod parts;
mod prune;
mod read;
mod resume;
mod run;
mod write;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use evalstand_project as project;
use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

pub use self::error::StoreError;
pub use self::read::{VARIANT, Which};
pub(crate) use self::read::{WHOLE, read_run, read_whole};
pub use self::run::{Run, RunStatus, local_time, new_id};
pub(crate) use self::write::json;

/// Every format there has been, oldest first. A released one is never edited.
const MIGRATIONS: &[M] = &[M::up(include_str!("1.sql")), M::up(include_str!("2.sql"))];
const APPLICATION_ID: i64 = 1_163_285_332;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// The history of runs.
pub struct Store {
    connection: Mutex<Connection>,
    /// `None` for a history that lasts only as long as this value.
    path: Option<PathBuf>,
}

impl Store {
    /// Opens the history at `path` for writing, and creates or migrates it.
    pub fn create(path: &Path) -> Result<Self> {
        project::create_folder_of(path).map_err(|error| StoreError::io(path, &error))?;
        let store = Self::connect(path, OpenFlags::default())?;
        // SQLite opens a file that it may not write for reading, and says nothing until the first write.
        store.with(|it| it.execute("DELETE FROM held WHERE false", []))?;
        Ok(store)
    }

    /// Opens the history at `path`. Where there is none, it is empty, and nothing is created.
    pub fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::empty());
        }
        Self::connect(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)
    }

    /// An empty history that is never saved, so that reports read unstored runs as they do stored ones.
    pub fn empty() -> Self {
        // SQLite keeps an unnamed database in memory until it grows, so only a lack of memory fails here.
        let connection = Connection::open("").expect("out of memory");
        let store = Self { connection: Mutex::new(connection), path: None };
        store.migrate().expect("out of memory");
        store
    }

    /// Whether the history outlives this value.
    pub fn is_saved(&self) -> bool {
        self.path.is_some()
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(path, flags - OpenFlags::SQLITE_OPEN_URI);
        let connection = connection.map_err(|error| StoreError::sqlite(Some(path), &error))?;
        let store = Self { connection: Mutex::new(connection), path: Some(path.into()) };
        store.with(|connection| connection.busy_timeout(BUSY_TIMEOUT))?;
        if store.version(path)? < MIGRATIONS.len() as i64 {
            // SQLite does not wait for others when it switches to WAL, so one process does it alone.
            let _alone = store.lock("migration")?;
            // A new file holds nothing to lose, and each wait for the disk is a tenth of a small run.
            let durability = if store.version(path)? == 0 { "OFF" } else { "FULL" };
            store.with(|it| {
                it.execute_batch(&format!(
                    "PRAGMA page_size = 8192; PRAGMA synchronous = {durability}; PRAGMA journal_mode = WAL"
                ))
            })?;
            store.migrate()?;
        }
        store.with(|connection| {
            connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000")
        })?;
        Ok(store)
    }

    fn version(&self, path: &Path) -> Result<i64> {
        let facts = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
                     FROM pragma_user_version, pragma_application_id";
        let (version, application, tables): (i64, i64, i64) =
            self.with(|connection| connection.query_row(facts, [], |row| row.try_into()))?;
        if tables > 0 && application != APPLICATION_ID {
            Err(StoreError::Foreign(project::shown(path)))
        } else if version > MIGRATIONS.len() as i64 {
            Err(StoreError::Newer(project::shown(path)))
        } else {
            Ok(version)
        }
    }

    fn migrate(&self) -> Result<()> {
        let migrated = Migrations::from_slice(MIGRATIONS).to_latest(&mut self.connection.lock());
        migrated.map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => {
                StoreError::sqlite(self.path.as_deref(), &err)
            }
            other => StoreError::damaged(self.path.as_deref(), &other),
        })
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut self.connection.lock()).map_err(|error| StoreError::sqlite(self.path.as_deref(), &error))
    }

    fn lock_path(&self, name: &str) -> Option<PathBuf> {
        Some(self.path.as_ref()?.with_added_extension("locks").join(name))
    }

    /// Takes a lock beside the history, which the system releases however the process ends.
    fn lock(&self, name: &str) -> Result<Option<File>> {
        let Some(path) = self.lock_path(name) else { return Ok(None) };
        let locked = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&path));
        let locked = locked.and_then(|file| file.lock().map(|()| file));
        locked.map(Some).map_err(|error| StoreError::io(&path, &error))
    }
}
