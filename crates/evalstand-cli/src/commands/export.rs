//! `evalstand export`.

use clap::{Args, ValueEnum};
use evalstand::Exit;
use evalstand::internal::report::{export_csv, export_jsonl};

use super::flags::HistoryFlags;
use crate::output::{self, Result};

/// Print every result of a stored run, in case order
#[derive(Args)]
#[command(after_help = "Example:\n  evalstand export last --format csv > results.csv")]
pub struct Export {
    /// A run's id, the start of one, `last`, or `variant:NAME` for that variant's last
    #[arg(default_value = "last")]
    run: String,
    /// One JSON object a line, or a table
    #[arg(long, value_enum, default_value = "jsonl")]
    format: Format,
    #[command(flatten)]
    history: HistoryFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Jsonl,
    Csv,
}

impl Export {
    pub fn execute(self) -> Result {
        let store = self.history.open()?;
        let run = store.find(&self.run)?;
        if !run.is_complete() {
            let (status, total, planned) = (run.status.as_str(), run.summary.overall.total, run.info.planned);
            output::say(&format!("Run {} is {status}: it has {total} of {planned} results.", run.id));
        }
        output::print(|out| match self.format {
            Format::Jsonl => export_jsonl(&store, &run, out),
            Format::Csv => export_csv(&store, &run, out),
        })?;
        Ok(Exit::Passed)
    }
}
