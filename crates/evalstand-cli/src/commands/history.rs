//! `evalstand history`.

use clap::Args;
use evalstand::internal::report::{Table, Tone};
use evalstand::{Exit, Report};
use evalstand_core::suggest;

use super::flags::{self, HistoryFlags};
use crate::output::{self, PlainFormat, Result};

/// List stored runs, the newest first
#[derive(Args)]
#[command(after_help = "Example:\n  evalstand history refunds -n 5")]
pub struct History {
    /// Only the runs of this eval
    name: Option<String>,
    /// How many runs
    #[arg(short = 'n', long, default_value_t = 20, value_name = "N")]
    limit: usize,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    output: PlainFormat,
    #[command(flatten)]
    history: HistoryFlags,
}

impl History {
    pub fn execute(self) -> Result {
        let settings = flags::settings(&self.history)?;
        let mut report = Report::new(self.history.open_with(&settings)?);
        report.runs = report.store.runs(self.name.as_deref(), self.limit)?;
        report.appraise_judges(&settings);
        if report.runs.is_empty() {
            let evals = report.store.evals()?;
            report.notes.push(match self.name.filter(|_| !evals.is_empty()) {
                Some(name) => {
                    format!("No runs of `{name}`; {}", suggest::hint(&name, evals.iter().map(String::as_str)))
                }
                None => "No runs yet; make one with `evalstand run`.".into(),
            });
        }
        match self.output {
            PlainFormat::Json => output::print_json(&report)?,
            PlainFormat::Terminal => {
                output::draw(|screen| match report.notes.first().filter(|_| report.runs.is_empty()) {
                    Some(note) => screen.line(&[(Tone::Plain, note)]),
                    None => Table::of_runs(&report.runs).draw(screen, 0),
                })?
            }
        }
        Ok(Exit::Passed)
    }
}
