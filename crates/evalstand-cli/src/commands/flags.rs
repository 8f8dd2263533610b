//! Flags that several commands share. Their values stay text: the settings check them, so that a flag,
//! a variable and a file all get the same rules and messages.

use clap::Args;
use evalstand_core::value::{Object, Value};
use evalstand_history::store::Store;
use evalstand_project::settings::{Override, Settings};
use serde::Serialize;

use crate::output::Result;

/// The settings of the project, under `flags`, whose fields are named as the settings are.
pub fn settings(flags: &impl Serialize) -> Result<Settings> {
    Ok(Settings::load(&overrides(flags)?)?)
}

/// The settings that `flags` give.
pub fn overrides(flags: &impl Serialize) -> Result<Vec<Override>> {
    let fields: Object =
        serde_json::to_value(flags).and_then(serde_json::from_value).map_err(|error| error.to_string())?;
    let given = fields.into_iter().filter(|(_, value)| !matches!(value, Value::Null | Value::Bool(false)));
    let overrides = given.map(|(key, value)| {
        let origin = if key == "keyword" { "-k".into() } else { format!("--{}", key.replace('_', "-")) };
        Override { key, value, origin }
    });
    Ok(overrides.collect())
}

#[derive(Args, Debug, Default, Serialize)]
pub struct HistoryFlags {
    /// Use this history instead of the project's
    #[arg(long, value_name = "PATH")]
    pub db: Option<String>,
}

impl HistoryFlags {
    pub fn open(&self) -> Result<Store> {
        self.open_with(&settings(self)?)
    }

    pub fn open_with(&self, settings: &Settings) -> Result<Store> {
        match &self.db {
            Some(path) if !settings.db.is_file() => {
                Err(format!("--db: there is no file at {path}; check the path").into())
            }
            _ => Ok(Store::read(&settings.db)?),
        }
    }
}

#[derive(Args, Debug, Default, Serialize)]
#[command(next_help_heading = "Selection")]
pub struct SelectionFlags {
    /// Only cases whose id, eval, variant or file matches, as in pytest: "refund and not slow"
    #[arg(short = 'k', value_name = "EXPR")]
    pub keyword: Option<String>,
    /// Only N random cases of each eval, the same ones each time
    #[arg(long, value_name = "N")]
    pub sample: Option<String>,
    /// Draw another sample, or another order for --stop-early [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<String>,
    /// Run each case N times, whatever its eval says
    #[arg(long, value_name = "N")]
    pub repeat: Option<String>,
}

#[derive(Args, Debug, Default)]
pub struct ProgressFlags {
    /// Show no progress, and a shorter summary
    #[arg(short, long)]
    pub quiet: bool,
}

// What `run`, `rescore` and `score` share. A doc comment here would replace their own in `--help`.
#[derive(Args, Debug, Default, Serialize)]
pub struct MeasuringFlags {
    #[command(flatten)]
    #[serde(flatten)]
    pub execution: ExecutionFlags,
    #[command(flatten)]
    #[serde(flatten)]
    pub gate: GateFlags,
    #[command(flatten)]
    #[serde(flatten)]
    pub models: ModelFlags,
}

#[derive(Args, Debug, Default, Serialize)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionFlags {
    /// How many cases run at once [default: 8]
    #[arg(long, value_name = "N")]
    pub concurrency: Option<String>,
    /// Give up on a task or a scorer after S seconds
    #[arg(long, value_name = "S")]
    pub timeout: Option<String>,
    /// Start no more cases after the first failure or error
    #[arg(short = 'x', long = "exitfirst", num_args = 0, default_missing_value = "1", action = clap::ArgAction::Set)]
    pub max_failures: Option<String>,
    /// Keep the results out of history
    #[arg(long)]
    pub no_store: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub history: HistoryFlags,
}

#[derive(Args, Debug, Default, Serialize)]
#[command(next_help_heading = "Many machines")]
pub struct ScaleFlags {
    /// Run only part I of N of the cases, with no quality gate, and write a file for `evalstand merge`
    #[arg(long, value_name = "I/N")]
    pub shard: Option<String>,
    /// Where that file goes [default: evalstand-shard-I-of-N.jsonl]
    #[arg(long, value_name = "PATH")]
    pub shard_file: Option<String>,
    /// Run Python tasks and scorers on a Dask cluster, or in N processes of this machine
    #[arg(long, value_name = "ADDRESS | local:N", conflicts_with = "pdb")]
    pub dask: Option<String>,
}

#[derive(Args, Debug, Default, Serialize)]
#[command(next_help_heading = "Model calls")]
pub struct ModelFlags {
    /// Which calls use the cache: judges, all, none, or only (a miss is an error) [default: judges]
    #[arg(long, value_name = "MODE", default_value_if("no_cache", "true", "none"))]
    pub cache: Option<String>,
    /// The same as --cache none
    #[arg(long, conflicts_with = "cache")]
    #[serde(skip)]
    pub no_cache: bool,
    /// The model of judges that name none [default: gpt-6-luna]
    #[arg(long, value_name = "MODEL")]
    pub judge_model: Option<String>,
    /// Send no more model calls once this many dollars are spent
    #[arg(long, value_name = "USD")]
    pub budget: Option<String>,
    /// Send at most N requests a minute to each provider
    #[arg(long, value_name = "N")]
    pub rpm: Option<String>,
    /// Use at most N tokens a minute at each provider
    #[arg(long, value_name = "N")]
    pub tpm: Option<String>,
}

#[derive(Args, Debug, Default, Serialize)]
#[command(next_help_heading = "Gate")]
pub struct GateFlags {
    /// The lowest mean, from 0 to 1, of each scorer or of one; may be repeated
    #[arg(long, value_name = "X | SCORER=X")]
    pub threshold: Vec<String>,
    /// Compare with a baseline file, a run, `last` or `variant:NAME`
    #[arg(long, value_name = "REF")]
    pub baseline: Option<String>,
    /// End a run as soon as a regression is certain
    #[arg(long)]
    pub stop_early: bool,
    /// Repeat each case up to N times to settle a drop that could be noise; 1 turns that off [default: 10]
    #[arg(long, value_name = "N")]
    pub settle: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub verdict: VerdictFlags,
}

#[derive(Args, Debug, Default, Serialize)]
#[command(next_help_heading = "Gate")]
pub struct VerdictFlags {
    /// The largest drop, from 0 to 1, that is not a regression [default: 0.05]
    #[arg(long, value_name = "X")]
    pub tolerance: Option<String>,
    /// Exit with 1 unless there is a significant gain
    #[arg(long)]
    pub require_improvement: bool,
    /// Exit with 0, not 3, when a drop could be noise
    #[arg(long)]
    pub allow_inconclusive: bool,
    /// Tolerate errors in this share of the results [default: 0]
    #[arg(long, value_name = "X")]
    pub max_error_rate: Option<String>,
}
