//! `evalstand run`.

use std::path::PathBuf;

use clap::Args;
use evalstand::Report;
use serde::Serialize;

use super::flags::{self, EarlyFlags, MeasuringFlags, ProgressFlags, ScaleFlags, SelectionFlags};
use crate::output::{self, ReportFlags, Result};
use crate::supervisor::Work;

/// Run evals, store their results and apply the gate
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    args_override_self = true,
    after_help = "\
Examples:
  evalstand run evals -k refunds --threshold 0.8
  evalstand run --resume
  evalstand run --baseline baseline.json --output markdown"
)]
pub struct Run {
    /// Eval files, or folders to search [default: the working folder]
    #[serde(skip)]
    pub(super) paths: Vec<PathBuf>,
    #[command(flatten)]
    #[serde(skip)]
    pub(super) progress: ProgressFlags,
    /// The same as `evalstand watch`
    #[arg(long, conflicts_with = "resume")]
    #[serde(skip)]
    watch: bool,
    /// Open Python's debugger where a task or a scorer raises; cases then run one by one, untimed
    #[arg(long)]
    pdb: bool,
    /// Make only the missing and the errored results of RUN [default: the latest unfinished run of each eval]
    #[arg(long, value_name = "RUN")]
    #[serde(skip)]
    pub(super) resume: Option<Option<String>>,
    #[command(flatten)]
    #[serde(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    #[serde(flatten)]
    measuring: MeasuringFlags,
    #[command(flatten)]
    #[serde(flatten)]
    early: EarlyFlags,
    #[command(flatten)]
    #[serde(flatten)]
    scale: ScaleFlags,
    #[command(flatten)]
    #[serde(skip)]
    pub(super) report: ReportFlags,
    /// Flags of the Python evalstand that name what is done anyway
    #[arg(long = "fail-on-error", alias = "allow-dirty", hide = true, action = clap::ArgAction::Count)]
    #[serde(skip)]
    _always_on: u8,
}

impl Run {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        if self.watch {
            return super::watch::Watch::of(self).execute(python);
        }
        let _room = crate::progress::make_room(!self.progress.quiet && !self.pdb);
        let detail = output::detail(self.progress.quiet);
        match self.run(python) {
            // The child is dropped last, since it may be slow to exit.
            Ok((_work, report)) => self.report.deliver(&report, detail),
            Err(error) => self.report.deliver(&error.into(), detail),
        }
    }

    fn run(&self, python: Option<PathBuf>) -> Result<(Work, Report)> {
        let settings = flags::settings(self)?;
        let mut work = match &self.resume {
            Some(run) => super::resume::work(run.as_deref(), &self.paths, settings, python)?,
            None => Work::find(&self.paths, settings, python)?,
        };
        let mut report = work.record(!self.progress.quiet)?;
        super::resume::add_hint(&mut report, self);
        Ok((work, report))
    }
}
