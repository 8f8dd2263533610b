//! [`Cache`]: providers' raw replies in an SQLite file that processes share and anyone may delete.

pub(crate) mod kept;
pub(crate) mod key;
pub(crate) mod prune;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params};

use crate::runtime::PerProcess;

const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const SET_UP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS replies_v1 (
        key BLOB PRIMARY KEY,
        content_type TEXT NOT NULL,
        body BLOB NOT NULL,
        latency_ms REAL NOT NULL,
        first_token_ms REAL,
        cost_usd REAL,
        created_at INTEGER NOT NULL DEFAULT (unixepoch())
    );";

/// A reply as it came over the wire, with what it took and cost.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Entry {
    pub content_type: String,
    #[serde(skip)]
    pub body: Vec<u8>,
    pub latency_ms: f64,
    pub first_token_ms: Option<f64>,
    pub cost_usd: Option<f64>,
}

pub(crate) struct Cache {
    path: Option<PathBuf>,
    writes: bool,
    connection: PerProcess<Result<Mutex<Connection>, String>>,
    first_problem: OnceLock<String>,
}

impl Cache {
    pub fn new(path: Option<PathBuf>, writes: bool) -> Self {
        Self { path, writes, connection: PerProcess::new(), first_problem: OnceLock::new() }
    }

    /// Opens the file ahead of its first use, which then reports any trouble.
    pub fn open(&self, waits: &crate::limits::Waits) {
        if let Some(path) = &self.path {
            waits.start_up(self.connection.get(), || self.connection_to(path));
        }
    }

    fn connection_to(&self, path: &Path) -> &Result<Mutex<Connection>, String> {
        self.connection.get_or_init(|| open(path, self.writes).map(Mutex::new))
    }

    pub fn first_problem(&self) -> Option<&str> {
        self.first_problem.get().map(String::as_str)
    }

    pub fn get(&self, key: u128) -> Result<Option<Entry>, String> {
        self.with_connection(|connection| {
            let query = "SELECT content_type, body, latency_ms, first_token_ms, cost_usd
                         FROM replies_v1 WHERE key = ?";
            let entry = connection.prepare_cached(query)?.query_row([key.to_le_bytes()], |row| {
                Ok(Entry {
                    content_type: row.get(0)?,
                    body: row.get(1)?,
                    latency_ms: row.get(2)?,
                    first_token_ms: row.get(3)?,
                    cost_usd: row.get(4)?,
                })
            });
            entry.optional()
        })
    }

    /// Says whether the entry was stored. A failure is kept for `first_problem`.
    pub fn put(&self, key: u128, entry: &Entry) -> bool {
        let Entry { content_type, body, latency_ms, first_token_ms, cost_usd } = entry;
        let stored = self.with_connection(|connection| {
            let insert =
                "REPLACE INTO replies_v1 (key, content_type, body, latency_ms, first_token_ms, cost_usd)
                          VALUES (?, ?, ?, ?, ?, ?)";
            let row = params![key.to_le_bytes(), content_type, body, latency_ms, first_token_ms, cost_usd];
            connection.prepare_cached(insert)?.execute(row)
        });
        stored.is_ok()
    }

    pub fn remove(&self, key: u128) {
        if self.writes {
            let delete = "DELETE FROM replies_v1 WHERE key = ?";
            self.with_connection(|connection| connection.execute(delete, [key.to_le_bytes()])).ok();
        }
    }

    pub fn with_connection<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        let path = self.path.as_deref().ok_or("no cache file is set")?;
        let outcome = match self.connection_to(path) {
            Ok(connection) => {
                let connection = connection.lock();
                let outcome = work(&connection);
                if outcome.as_ref().is_err_and(is_busy) {
                    // Whoever holds the lock this long may go on holding it; do not stall every call.
                    connection.busy_timeout(Duration::from_millis(5)).ok();
                }
                outcome.map_err(|error| error.to_string())
            }
            Err(cause) => Err(cause.clone()),
        };
        outcome.map_err(|cause| {
            let problem = format!("the cache {} cannot be used ({cause})", path.display());
            self.first_problem.get_or_init(|| format!("{problem}. It is safe to delete."));
            problem
        })
    }
}

fn open(path: &Path, writes: bool) -> Result<Connection, String> {
    if !writes && !path.exists() {
        return Err("it does not exist".into());
    }
    if let Some(folder) = path.parent().filter(|_| writes) {
        std::fs::create_dir_all(folder).map_err(|error| error.to_string())?;
    }
    open_for_writing(path)
        .or_else(|error| open_for_reading(path, "mode=ro").or(Err(error)))
        // In a read-only folder SQLite cannot make the side files that reading a WAL database needs.
        .or_else(|error| open_for_reading(path, "immutable=1").or(Err(error)))
        .map_err(|error| error.to_string())
}

fn open_for_writing(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let started = Instant::now();
    loop {
        // The switch to WAL ignores the busy timeout when processes race to create the file.
        match connection.execute_batch(SET_UP) {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => {
                std::thread::sleep(Duration::from_millis(fastrand::u64(1..10)));
            }
            outcome => return outcome.map(|()| connection),
        }
    }
}

fn open_for_reading(path: &Path, setting: &str) -> rusqlite::Result<Connection> {
    let escaped = path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{escaped}?{setting}"), flags)?;
    connection.prepare("SELECT key FROM replies_v1")?.exists([])?;
    Ok(connection)
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}
