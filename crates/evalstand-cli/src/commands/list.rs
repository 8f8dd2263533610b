//! `evalstand list`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use evalstand::Report;
use evalstand::internal::report::{Cell, Screen, Table, Tone};
use evalstand_core::event::{Event, RunInfo, Stop};
use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;
use evalstand_history::store::Store;
use serde_json::json;

use super::flags::{self, SelectionFlags};
use crate::output::{self, PlainFormat, Result};
use crate::supervisor::Work;

/// List the evals that would run; this loads their cases but calls no task
#[derive(Args)]
#[command(after_help = "Example:\n  evalstand list --cases -k refunds")]
pub struct List {
    /// Eval files, or folders to search [default: the working folder]
    paths: Vec<PathBuf>,
    /// Also name every case
    #[arg(long)]
    cases: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    output: PlainFormat,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl List {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        let events = Work::list(&self.paths, flags::settings(&self.selection)?, python)?;
        let (mut report, mut listed, mut findings) = (Report::new(Store::empty()), Vec::new(), Vec::new());
        for event in events {
            match event {
                Event::Listed(info, names) => listed.push((*info, names)),
                Event::Skipped(file) => report.skipped.push(file),
                Event::Problem(problem) => report.problems.push(problem),
                Event::Refused(message) => findings.push(Finding { exit_code: Exit::Refused, message }),
                Event::Stopped(Stop::Halted(reason)) => findings.push(Finding::not_measured(reason)),
                Event::Stopped(_) => return Ok(Exit::Interrupted),
                _ => {}
            }
        }
        findings.extend(
            (!report.problems.is_empty()).then(|| Finding::not_measured("some evals could not be listed")),
        );
        if !findings.is_empty() {
            report.decide(findings);
        }
        match self.output {
            PlainFormat::Terminal => {
                output::draw(|screen| self.draw(screen, &listed).and_then(|()| report.draw_ending(screen)))?
            }
            PlainFormat::Json => {
                let evals = listed.iter().map(|(info, names)| {
                    json!({
                        "name": info.eval, "variant": info.variant, "file": info.file, "repeat": info.repeat,
                        "cases": case_count(info), "scorers": info.scorer_names, "metadata": info.metadata, "results": names,
                    })
                });
                let Report { problems, skipped, findings, .. } = &report;
                let evals: Vec<_> = evals.collect();
                let skipped: Vec<_> = skipped.iter().map(|it| it.file()).collect();
                output::print_json(
                    &json!({ "evals": evals, "problems": problems, "skipped": skipped, "findings": findings }),
                )?;
            }
        }
        Ok(report.exit())
    }

    fn draw(&self, screen: &mut Screen, listed: &[(RunInfo, Vec<String>)]) -> io::Result<()> {
        let mut table = Table::new(["eval", "cases", "repeat", "scorers", "file"]);
        table.rows.extend(listed.iter().map(|(info, _)| {
            vec![
                Cell::toned(info.title(), Tone::Strong),
                case_count(info).to_string().into(),
                info.repeat.to_string().into(),
                Cell::prose(info.scorer_names.join(", ")),
                info.file.clone().into(),
            ]
        }));
        if !listed.is_empty() {
            table.draw(screen, 0)?;
        }
        for (info, names) in listed.iter().filter(|_| self.cases) {
            screen.gap()?;
            screen.line(&[(Tone::Strong, &info.title())])?;
            names.iter().try_for_each(|name| screen.line(&[(Tone::Plain, "  "), (Tone::Plain, name)]))?;
        }
        Ok(())
    }
}

fn case_count(info: &RunInfo) -> u64 {
    info.planned.div_ceil(info.repeat.max(1).into())
}
