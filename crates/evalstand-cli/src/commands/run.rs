//! `evalstand run`.

use std::path::PathBuf;

use clap::Args;
use evalstand::Report;
use evalstand::report::Detail;
use evalstand::session::Session;
use evalstand_core::gate::Finding;
use serde::Serialize;

use super::flags::{self, ExecutionFlags, GateFlags, ModelFlags, SelectionFlags};
use crate::output::{Error, ReportFlags, Result};
use crate::supervisor::Work;
use crate::{interrupt, progress};

/// Run evals, store their results and apply the gate
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    args_override_self = true,
    after_help = "\
Examples:
  evalstand run evals -k refunds --threshold 0.8
  evalstand run --baseline baseline.json --output markdown"
)]
pub struct Run {
    /// Eval files, or folders to search [default: the working folder]
    #[serde(skip)]
    paths: Vec<PathBuf>,
    /// Show no progress, and a shorter summary
    #[arg(short, long)]
    #[serde(skip)]
    quiet: bool,
    /// Open Python's debugger where a task or a scorer raises; cases then run one by one, untimed
    #[arg(long)]
    pdb: bool,
    #[command(flatten)]
    #[serde(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    #[serde(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    #[serde(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    #[serde(skip)]
    report: ReportFlags,
    /// Flags of the Python evalstand that name what is done anyway
    #[arg(long = "fail-on-error", alias = "allow-dirty", hide = true, action = clap::ArgAction::Count)]
    #[serde(skip)]
    _always_on: u8,
}

impl Run {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        let detail = if self.quiet { Detail::Quiet } else { Detail::Normal };
        match self.run(python) {
            // The child is dropped after the report is out, since it may be slow to exit.
            Ok((report, _work)) => self.report.deliver(&report, detail),
            Err(Error { exit, message }) => {
                self.report.deliver(&Report::of_finding(Finding { exit_code: exit, message }), detail)
            }
        }
    }

    fn run(&self, python: Option<PathBuf>) -> Result<(Report, Work)> {
        let settings = flags::settings(self)?;
        let mut work = Work::find(&self.paths, settings.clone(), false, python)?;
        let session = Session::start(&settings, progress::observer(!self.quiet && !settings.pdb))?;
        work.perform(session.sink());
        // What has been paid for is stored, however impatient the user is.
        let _signals = interrupt::handle(|| {});
        Ok((session.finish(), work))
    }
}
