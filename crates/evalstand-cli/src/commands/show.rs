//! `evalstand show`.

use clap::Args;
use evalstand::Report;
use evalstand::internal::report::Detail;
use evalstand_history::compared::Compared;

use super::flags::{self, HistoryFlags};
use crate::output::{ReportFlags, Result};

/// Show a stored run: its figures, its results and their traces
#[derive(Args)]
#[command(after_help = "Example:\n  evalstand show last --full")]
pub struct Show {
    /// A run's id, the start of one, `last`, or `variant:NAME` for that variant's last
    #[arg(default_value = "last")]
    run: String,
    /// Show every result uncut, with the messages of each model call
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Show {
    pub fn execute(self) -> Result {
        let settings = flags::settings(&self.history)?;
        let mut report = Report::new(self.history.open_with(&settings)?);
        let run = report.store.find(&self.run)?;
        report.comparisons.extend(Compared::stored(&run, &report.store));
        report.runs.push(run);
        report.appraise_judges(&settings);
        self.report.deliver(&report, if self.full { Detail::Full } else { Detail::Show })
    }
}
