//! `evalstand rescore`.

use std::path::PathBuf;

use clap::Args;
use evalstand::Report;
use evalstand_project::language::Language;
use serde::Serialize;

use super::flags::{self, MeasuringFlags, ProgressFlags};
use crate::output::{self, ReportFlags, Result};
use crate::supervisor::Work;

/// Apply an eval's present scorers to the outputs of a stored run, without calling the task
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    mut_arg("settle", |flag| flag.hide(true)),
    after_help = "\
Examples:
  evalstand rescore last
  evalstand rescore k3f9a2 --judge-model anthropic/claude-haiku-4-5"
)]
pub struct Rescore {
    /// An id, the start of one, `last`, or `variant:NAME` for that variant's last
    #[serde(skip)]
    run: String,
    /// Where the eval is declared now [default: where it was then]
    #[serde(skip)]
    path: Option<PathBuf>,
    /// Only cases whose id matches, as in pytest: "refund and not slow"
    #[arg(short = 'k', value_name = "EXPR")]
    keyword: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    progress: ProgressFlags,
    #[command(flatten)]
    #[serde(flatten)]
    measuring: MeasuringFlags,
    #[command(flatten)]
    #[serde(skip)]
    report: ReportFlags,
}

impl Rescore {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        let _room = crate::progress::make_room(!self.progress.quiet);
        let detail = output::detail(self.progress.quiet);
        match self.rescore(python) {
            Ok((report, _work)) => self.report.deliver(&report, detail),
            Err(error) => self.report.deliver(&error.into(), detail),
        }
    }

    fn rescore(&self, python: Option<PathBuf>) -> Result<(Report, Work)> {
        let mut settings = flags::settings(self)?;
        let stored = self.measuring.open_with(&settings)?.find(&self.run)?;
        // The stored run has made these choices.
        (settings.repeat, settings.sample) = (Some(stored.info.repeat), None);
        let declared_in = settings.root.join(&stored.info.file);
        let is_eval_file = Language::of(stored.info.file.as_ref()).is_some();
        if self.path.is_none() && !(is_eval_file && declared_in.is_file()) {
            return Err(format!(
                "run {} came from {}, which is not a Python or YAML eval file here; \
                 name the eval's file, or for a log use `evalstand score`",
                stored.id, stored.info.file
            )
            .into());
        }
        let mut work = Work::find(&[self.path.clone().unwrap_or(declared_in)], settings, python)?;
        work.rescore(stored.id);
        Ok((work.record(!self.progress.quiet)?, work))
    }
}
