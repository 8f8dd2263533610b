//! `evalstand merge`.

use std::path::PathBuf;

use clap::Args;
use evalstand::Report;
use serde::Serialize;

use super::flags::{self, GateFlags, HistoryFlags};
use crate::output::{self, ReportFlags, Result};

/// Join the files of `run --shard` into whole runs, store those and apply the gate
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    mut_arg("stop_early", |flag| flag.hide(true)),
    mut_arg("settle", |flag| flag.hide(true)),
    after_help = "\
Examples:
  evalstand merge evalstand-shard-*.jsonl --threshold 0.8
  evalstand merge artifacts --baseline baseline.json --output markdown"
)]
pub struct Merge {
    /// The file of every shard, or folders to search for evalstand-shard-*.jsonl
    #[arg(required = true)]
    #[serde(skip)]
    files: Vec<PathBuf>,
    /// Show a shorter summary
    #[arg(short, long)]
    #[serde(skip)]
    quiet: bool,
    /// Keep the results out of history
    #[arg(long)]
    no_store: bool,
    #[command(flatten)]
    #[serde(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    #[serde(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    #[serde(skip)]
    report: ReportFlags,
}

impl Merge {
    pub fn execute(self) -> Result {
        let detail = output::detail(self.quiet);
        self.report.deliver(&self.merge().unwrap_or_else(Report::from), detail)
    }

    fn merge(&self) -> Result<Report> {
        Ok(evalstand::internal::workflows::merge(&self.files, flags::settings(self)?)?)
    }
}
