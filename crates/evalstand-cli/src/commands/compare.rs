//! `evalstand compare`.

use std::path::Path;
use std::thread;

use clap::Args;
use evalstand::baseline::{Baseline, Reference, baseline_of};
use evalstand::report::{Compared, Detail, Side};
use evalstand::store::Store;
use evalstand::{Report, Run};
use evalstand_core::summary::Summary;
use serde::Serialize;

use super::flags::{self, HistoryFlags, VerdictFlags};
use crate::output::{Error, ReportFlags, Result};

/// Say whether one run is really better or worse than another
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Examples:
  evalstand compare
  evalstand compare baseline.json last --tolerance 0.02"
)]
pub struct Compare {
    /// A run, a baseline file or `variant:NAME` [default: the last but one complete run of the last eval]
    #[serde(skip)]
    before: Option<String>,
    /// The same kinds [default: the last complete run of that eval]
    #[serde(skip)]
    after: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    #[serde(flatten)]
    verdict: VerdictFlags,
    #[command(flatten)]
    #[serde(skip)]
    report: ReportFlags,
}

/// A stored run, or a file.
enum Source {
    Run(Box<Run>),
    File(Box<Baseline>),
}

impl Compare {
    pub fn execute(self) -> Result {
        let settings = flags::settings(&self)?;
        let mut report = Report::new(self.history.open_with(&settings)?);
        let [before, after] = self.sources(&report.store, &settings.db)?;
        let (earlier, later) = thread::scope(|threads| {
            let earlier = threads.spawn(|| before.numbers(&Store::read(&settings.db)?));
            let later = after.numbers(&report.store);
            (earlier.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), later)
        });
        let (earlier, later) = (earlier?, later?);
        let gate = &settings.gate;
        let sides = [&earlier, &later].map(|baseline| Side::of_baseline(baseline, Some(&report.store)));
        let compared = Compared::new(&sides[0], &sides[1], &gate.comparison_options());
        let mut findings = gate.judge_comparison(&compared.comparison);
        findings.extend(match &after {
            Source::Run(run) => gate.judge_errors(&run.summary.overall),
            Source::File(_) => gate.judge_errors(&Summary::of(&later.tally, &[]).overall),
        });
        report.comparisons.push(compared);
        report.runs.extend([before, after].into_iter().filter_map(Source::into_run));
        report.appraise_judges(&settings);
        report.decide(findings);
        self.report.deliver(&report, Detail::Comparisons)
    }

    fn sources(&self, store: &Store, db: &Path) -> Result<[Source; 2]> {
        let named = |text: &str| -> Result<Source> {
            Ok(match Reference::parse(text, Path::new("")) {
                file @ Reference::File(_) => Source::File(Box::new(file.load(db)?)),
                stored => Source::Run(Box::new(stored.find(store)?)),
            })
        };
        let latest_but = |eval: &str, id: &str| -> Result<Source> {
            let run = store.latest(Some(eval), |run| run.is_complete() && run.id != id)?;
            let run = run.ok_or_else(|| {
                format!("`{eval}` has no second complete run; make one with `evalstand run`")
            })?;
            Ok(Source::Run(Box::new(run)))
        };
        Ok(match (&self.before, &self.after) {
            (Some(before), Some(after)) => [named(before)?, named(after)?],
            (Some(before), None) if before != "last" => {
                let before = named(before)?;
                let after = match &before {
                    Source::Run(run) => latest_but(&run.info.eval, &run.id),
                    Source::File(baseline) => latest_but(&baseline.eval, &baseline.run_id),
                };
                [before, after?]
            }
            _ => {
                let after = Reference::Last.find(store)?;
                [latest_but(&after.info.eval, &after.id)?, Source::Run(Box::new(after))]
            }
        })
    }
}

impl Source {
    fn numbers(&self, store: &Store) -> Result<Baseline> {
        match self {
            Self::Run(run) => baseline_of(store, run).map_err(Error::not_measured),
            Self::File(baseline) => Ok((**baseline).clone()),
        }
    }

    fn into_run(self) -> Option<Run> {
        match self {
            Self::Run(run) => Some(*run),
            Self::File(_) => None,
        }
    }
}
