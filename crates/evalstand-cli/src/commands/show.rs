//! `evalstand show`.

use std::io;

use clap::Args;
use evalstand::internal::report::{Breakdown, Detail, OneCase, Screen};
use evalstand::{Exit, Report, Value};
use evalstand_history::compared::Compared;

use super::flags::{self, HistoryFlags};
use crate::output::{self, Format, ReportFlags, Result};

/// Show a stored run, or one case of it: the figures, the results and their traces
#[derive(Args)]
#[command(after_help = "\
Examples:
  evalstand show last --full
  evalstand show last:france
  evalstand show last --by language")]
pub struct Show {
    /// A run's id, the start of one, `last`, or `variant:NAME` for that variant's last; add `:CASE` for one case
    #[arg(default_value = "last")]
    run: String,
    /// Show every result uncut, with the messages of each model call
    #[arg(long)]
    full: bool,
    /// Show the figures for each value of this key of the cases' metadata
    #[arg(long, value_name = "KEY", conflicts_with = "full")]
    by: Option<String>,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Show {
    pub fn execute(self) -> Result {
        let settings = flags::settings(&self.history)?;
        let mut report = Report::new(self.history.open_with(&settings)?);
        let (run, case) = report.store.find_with_case(&self.run)?;
        match (case, &self.by) {
            (Some(_), Some(_)) => Err("--by divides a whole run; leave out the case".to_string().into()),
            (Some(id), None) => {
                // Which of a command's evals ran last is chance, so `last` stands for them all.
                let runs =
                    if self.run.starts_with("last:") { report.store.latest_runs()? } else { Vec::new() };
                let read = |run| report.store.repeats_of(run, id).map(|repeats| OneCase { run, repeats });
                let case = read(&run)
                    .or_else(|error| runs.iter().rev().find_map(|it| read(it).ok()).ok_or(error))?;
                self.print_part(|| case.json(), |screen| case.draw(screen, self.full))
            }
            (None, Some(key)) => {
                let breakdown = Breakdown { run: &run, key, groups: report.store.figures_by(&run, key)? };
                self.print_part(|| breakdown.json(), |screen| breakdown.draw(screen))
            }
            (None, None) => {
                report.comparisons.extend(Compared::stored(&run, &report.store));
                report.runs.push(run);
                report.appraise_judges(&settings);
                report.group_failures(&settings);
                self.report.deliver(&report, if self.full { Detail::Full } else { Detail::Show })
            }
        }
    }

    fn print_part(
        &self,
        json: impl FnOnce() -> Value,
        draw: impl FnOnce(&mut Screen) -> io::Result<()>,
    ) -> Result {
        match (self.report.output, self.report.files().next()) {
            (Format::Terminal, None) => output::draw(draw)?,
            (Format::Json, None) => output::print_json(&json())?,
            _ => {
                return Err("markdown, --junit and --html are of a whole run; use --output json"
                    .to_string()
                    .into());
            }
        }
        Ok(Exit::Passed)
    }
}
