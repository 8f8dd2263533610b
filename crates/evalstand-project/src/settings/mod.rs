//! [`Settings`]: how evals are run, from flags, variables and files.

mod keys;
mod sources;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use evalstand_core::event::RunKey;
use evalstand_core::gate::Gate;
use evalstand_core::keyword::Keyword;
use evalstand_llm::{CacheMode, Env, Options, Price};
use serde::{Deserialize, Serialize};

pub use self::keys::{Flag, flag_groups, flags};
pub use self::sources::Override;
use crate::{Commit, DATA_FOLDER};

/// The judges' model where neither a judge nor the settings name one.
pub const DEFAULT_MODEL: &str = "gpt-6-luna";

/// What `evalstand watch` asks of a pass.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Watching {
    /// The names of the evals to run; empty for all.
    pub evals: Vec<String>,
    /// The ids of the cases that failed last time, which go first.
    pub failed: HashMap<RunKey, HashSet<String>>,
    /// Whether someone sees streamed text as it arrives.
    pub shows_streams: bool,
}

/// What the command in the checkout of an earlier commit knows of the present.
#[derive(Debug, Serialize, Deserialize)]
pub struct AtCommit {
    /// The root of the working tree.
    pub tree: PathBuf,
    /// The cases to run, in place of those that the commit has.
    pub cases: Vec<std::sync::Arc<evalstand_core::Case>>,
}

/// How evals are run. [`Settings::load`] reads them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The project's root.
    pub root: PathBuf,
    /// The working folder when the command began, which a task may leave.
    pub working_folder: PathBuf,
    /// The history file.
    pub db: PathBuf,
    /// The labels file.
    pub labels: PathBuf,
    /// Whether results are kept out of history.
    pub no_store: bool,
    /// How many results are in the making at once.
    pub concurrency: usize,
    /// Whether the user chose that number, which a cluster then does not raise.
    pub has_own_concurrency: bool,
    /// The Dask scheduler that runs Python code, or `local:N`.
    pub dask: Option<String>,
    /// How long a task or a scorer may take.
    pub timeout: Option<Duration>,
    /// Replaces each eval's own repeat.
    pub repeat: Option<u32>,
    /// How many cases of each eval to draw.
    pub sample: Option<usize>,
    /// Seeds the sample, the varied inputs and the order of a run that may end early.
    pub seed: u64,
    /// The ways in which to vary the inputs, each in a run of its own.
    pub vary: Vec<evalstand_core::vary::Kind>,
    /// The part of the cases to run.
    pub shard: Option<evalstand_core::shard::Shard>,
    /// Where that shard's results go, if not to the default name.
    pub shard_file: Option<PathBuf>,
    /// The `-k` expression.
    pub keyword: Option<String>,
    /// The cases that were asked for by id, by category or for having failed.
    pub picks: evalstand_core::picks::Picks,
    /// After this many failures or errors, no more work starts.
    pub max_failures: Option<u32>,
    /// Whether errors open a debugger, which makes the run serial and untimed.
    pub pdb: bool,
    /// Rules that replace those of each eval's own gate.
    pub gate: Gate,
    /// Where a relative `gate.baseline` starts from.
    pub baseline_folder: PathBuf,
    /// Whether a run ends once a regression is certain.
    pub stop_early: bool,
    /// Whether a certain pass ends it too.
    pub quick: bool,
    /// Whether variants that cannot be the best are dropped.
    pub race: bool,
    /// The most results a case with which to settle a drop, or to steady a baseline.
    pub settle: u32,
    /// Set by `baseline save`: runs are made steady, and held to no bar.
    pub for_baseline: bool,
    /// The id of the command, under which history can resume it.
    pub command: String,
    /// The files and folders that were searched for evals, if any were.
    pub searched: Vec<PathBuf>,
    /// Which model calls use the cache.
    pub cache: CacheMode,
    /// The dollars after which no more model calls are sent.
    pub budget: Option<f64>,
    /// The file through which the processes of one pytest run share that budget.
    pub budget_file: Option<PathBuf>,
    /// Requests a minute to each server.
    pub rpm: Option<u64>,
    /// Tokens a minute to each server.
    pub tpm: Option<u64>,
    /// How often a model call that failed for a passing reason is sent again.
    pub max_retries: Option<u32>,
    /// The model of judges that name none.
    pub judge_model: String,
    /// Whether the user named that model, which a resumed run then takes over its own.
    pub has_own_judge_model: bool,
    /// Dollars per million tokens, by model.
    pub prices: BTreeMap<String, Price>,
    /// Whether calls through the providers' Python SDKs are treated like our own.
    pub trace_sdks: bool,
    /// Set for the passes of `evalstand watch`.
    pub watching: Option<std::sync::Arc<Watching>>,
    /// Set for the command in the checkout of an earlier commit.
    pub at_commit: Option<std::sync::Arc<AtCommit>>,
    /// The variables of `.env` that the environment does not set.
    pub dotenv: Vec<(String, String)>,
}

impl Settings {
    fn defaults(root: PathBuf) -> Self {
        Self {
            db: Self::default_db(&root),
            labels: root.join("annotations.jsonl"),
            root,
            concurrency: 8,
            settle: evalstand_core::compare::MOST_REPEATS,
            cache: CacheMode::Judges,
            trace_sdks: true,
            ..Self::default()
        }
    }

    /// The history of the project at `root`, where no setting names another.
    pub fn default_db(root: &Path) -> PathBuf {
        root.join(DATA_FOLDER).join("history.sqlite")
    }

    /// The file of cached replies.
    pub fn cache_path(&self) -> PathBuf {
        self.at_commit.as_ref().map_or(&self.root, |it| &it.tree).join(DATA_FOLDER).join("cache.sqlite")
    }

    /// A variable of the environment or of `.env`.
    pub fn variable(&self, name: &str) -> Option<String> {
        variable(&self.dotenv, name)
    }

    pub fn client_options(&self) -> Options {
        let (defaults, dotenv) = (Options::default(), self.dotenv.clone());
        Options {
            cache: self.cache,
            cache_path: Some(self.cache_path()),
            rpm: self.rpm,
            tpm: self.tpm,
            budget_usd: self.budget,
            budget_file: self.budget_file.clone(),
            prices: self.prices.clone(),
            max_retries: self.max_retries.unwrap_or(defaults.max_retries),
            env: Env::from_fn(move |name| variable(&dotenv, name)),
            ..defaults
        }
    }

    pub fn keyword(&self) -> Option<Keyword> {
        Keyword::parse(self.keyword.as_deref()?).ok()
    }

    /// The flag by which a run may end once its verdict against a baseline is certain.
    pub fn early_flag(&self) -> Option<&'static str> {
        if self.quick { Some("--quick") } else { self.stop_early.then_some("--stop-early") }
    }

    /// The settings by which `commit` makes outputs for `cases`: how tasks run, and nothing of what is selected
    /// or judged.
    pub fn moved_to(
        &self,
        commit: &Commit,
        cases: Vec<std::sync::Arc<evalstand_core::Case>>,
    ) -> Result<Self, String> {
        let folder = self.working_folder.strip_prefix(&self.root).unwrap_or(Path::new(""));
        let mut moved = Self {
            working_folder: commit.root.join(folder),
            at_commit: Some(AtCommit { tree: commit.tree.clone(), cases }.into()),
            no_store: true,
            concurrency: self.concurrency,
            timeout: self.timeout,
            cache: self.cache,
            budget: self.budget,
            rpm: self.rpm,
            tpm: self.tpm,
            max_retries: self.max_retries,
            judge_model: self.judge_model.clone(),
            prices: self.prices.clone(),
            trace_sdks: self.trace_sdks,
            ..Self::defaults(commit.root.clone())
        };
        // A `.env` that is committed is a part of the code.
        for file in folder.ancestors().map(|it| commit.root.join(it).join(".env")).filter(|it| it.is_file()) {
            let is_set =
                |name: &str| std::env::var_os(name).is_some() && self.dotenv.iter().all(|(it, _)| it != name);
            moved
                .dotenv
                .extend(sources::dotenv_in(&file)?.into_iter().rev().filter(|(name, _)| !is_set(name)));
        }
        moved.dotenv.extend(self.dotenv.iter().cloned());
        let mut names = HashSet::new();
        moved.dotenv.retain(|(name, _)| names.insert(name.clone()));
        Ok(moved)
    }

    /// The same settings, for a command whose runs are all whole.
    #[must_use]
    pub fn without_early_ends(self) -> Self {
        Self { stop_early: false, quick: false, race: false, ..self }
    }

    pub fn slots(&self) -> usize {
        if self.pdb { 1 } else { self.concurrency.max(1) }
    }

    pub fn time_limit(&self) -> Option<Duration> {
        self.timeout.filter(|_| !self.pdb)
    }
}

fn variable(dotenv: &[(String, String)], name: &str) -> Option<String> {
    let in_file = || dotenv.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone());
    std::env::var(name).ok().or_else(in_file)
}
