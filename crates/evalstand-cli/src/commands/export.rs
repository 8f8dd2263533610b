//! `evalstand export`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use evalstand::internal::report::{export_csv, export_jsonl};
use evalstand::internal::workflows::bundle;
use evalstand::{Exit, Status};
use evalstand_history::store::RunStatus;

use super::flags::HistoryFlags;
use crate::output::{self, Result};

/// Print every result of a stored run, in case order
#[derive(Args)]
#[command(after_help = "\
Examples:
  evalstand export last --format csv > results.csv
  evalstand export last --status failed,error
  evalstand export last --format bundle > run.bundle")]
pub struct Export {
    /// A run's id, the start of one, `last`, or `variant:NAME` for that variant's last
    #[arg(default_value = "last")]
    run: String,
    /// One JSON object a line, a table, or the whole run for `evalstand import`
    #[arg(long, value_enum, default_value = "jsonl")]
    format: Format,
    /// Only the results that ended so; several are joined by commas
    #[arg(long, value_delimiter = ',', value_parser = status())]
    status: Vec<Status>,
    #[command(flatten)]
    history: HistoryFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Jsonl,
    Csv,
    Bundle,
}

fn status() -> impl TypedValueParser<Value = Status> {
    let all = [Status::Error, Status::Failed, Status::Scored, Status::Passed, Status::Skipped];
    PossibleValuesParser::new(all.map(Status::as_str))
        .try_map(|word| serde_json::from_value::<Status>(word.into()))
}

impl Export {
    pub fn execute(self) -> Result {
        let store = self.history.open()?;
        let run = store.find(&self.run)?;
        if self.format == Format::Bundle && !self.status.is_empty() {
            return Err("a bundle holds a whole run; leave out --status".to_string().into());
        }
        if self.format == Format::Bundle && run.status == RunStatus::Running {
            return Err(format!("run {} is still running; bundle it when it has ended", run.id).into());
        }
        if !run.is_complete() {
            let (status, total, planned) = (run.status.as_str(), run.summary.overall.total, run.info.planned);
            output::say(&format!("Run {} is {status}: it has {total} of {planned} results.", run.id));
        }
        output::print(|out| match self.format {
            Format::Jsonl => export_jsonl(&store, &run, &self.status, out),
            Format::Csv => export_csv(&store, &run, &self.status, out),
            Format::Bundle => bundle::write(&store, &run, out),
        })?;
        Ok(Exit::Passed)
    }
}
