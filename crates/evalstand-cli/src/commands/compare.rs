//! `evalstand compare`.

use std::path::Path;
use std::thread;

use clap::Args;
use evalstand::internal::report::Detail;
use evalstand::{Report, Run};
use evalstand_core::gate::Finding;
use evalstand_core::summary::Summary;
use evalstand_history::baseline::{Baseline, Reference, baseline_of, require_unpicked, require_whole};
use evalstand_history::compared::{Compared, Side};
use evalstand_history::store::Store;
use evalstand_project::settings::Settings;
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
        let (mut findings, pairs) = (Vec::new(), self.pairs(&report.store, &settings.db)?);
        let is_one = pairs.len() == 1;
        for sources in pairs {
            let found = compare(sources, &settings, &mut report)?;
            let title = report.comparisons.last().map(Compared::title).filter(|_| !is_one);
            let lead = title.map(|title| title + ": ").unwrap_or_default();
            findings
                .extend(found.into_iter().map(|it| Finding { message: lead.clone() + &it.message, ..it }));
        }
        if let Some(newest) = report.store.latest(None, |_| true)?.filter(|run| run.info.picked)
            && report.runs.iter().all(|run| run.id != newest.id)
        {
            let id = &newest.id;
            report
                .notes
                .push(format!("The newest run, {id}, is of picked cases only, and is not compared here."));
        }
        report.appraise_judges(&settings);
        report.decide(findings);
        self.report.deliver(&report, Detail::Comparisons)
    }

    /// Each earlier side with its later one. A file may hold many evals.
    fn pairs(&self, store: &Store, db: &Path) -> Result<Vec<[Source; 2]>> {
        let named = |text: &str| -> Result<Vec<Source>> {
            Ok(match Reference::parse(text, Path::new("")) {
                file @ Reference::File(_) => {
                    file.load(db)?.into_iter().map(|it| Source::File(it.into())).collect()
                }
                stored => vec![Source::Run(Box::new(stored.find(store)?))],
            })
        };
        let other_run = |source: &Source, is_alone: bool| -> Result<Source> {
            let (eval, variant, id) = source.names();
            let is_like = |run: &Run| is_alone && run.info.varied.is_none() || run.info.variant == *variant;
            let fits = |run: &Run| run.is_complete() && !run.info.picked && run.id != id && is_like(run);
            let none = || format!("`{eval}` has no second complete run; make one with `evalstand run`");
            Ok(Source::Run(Box::new(store.latest(Some(eval), fits)?.ok_or_else(none)?)))
        };
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => pair_up(named(before)?, named(after)?),
            (Some(before), None) if before != "last" => {
                let before = named(before)?;
                let is_alone = before.len() == 1;
                before.into_iter().map(|it| other_run(&it, is_alone).map(|after| [it, after])).collect()
            }
            _ => {
                let after = Source::Run(Box::new(Reference::Last.find(store)?));
                Ok(vec![[other_run(&after, true)?, after]])
            }
        }
    }
}

/// Two single sides are compared whatever they are of, and others by their eval and variant.
fn pair_up(mut before: Vec<Source>, after: Vec<Source>) -> Result<Vec<[Source; 2]>> {
    let are_single = before.len() == 1 && after.len() == 1;
    let pair = |later: Source| {
        let (eval, variant, _) = later.names();
        let fits =
            |it: &Source| are_single || matches!(it.names(), (of, name, _) if of == eval && name == variant);
        Some([before.swap_remove(before.iter().position(fits)?), later])
    };
    let pairs: Vec<_> = after.into_iter().filter_map(pair).collect();
    if pairs.is_empty() {
        Err(String::from("the two sides have no eval in common").into())
    } else {
        Ok(pairs)
    }
}

/// Adds the comparison to `report`, and returns what the gate finds in it.
fn compare([before, after]: [Source; 2], settings: &Settings, report: &mut Report) -> Result<Vec<Finding>> {
    if let Source::Run(run) = &before {
        require_unpicked(run)?;
        require_whole(run)?;
    }
    let (earlier, later) = thread::scope(|threads| {
        let earlier = threads.spawn(|| before.numbers(&Store::read(&settings.db)?));
        let later = after.numbers(&report.store);
        (earlier.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), later)
    });
    let (earlier, later) = (earlier?, later?);
    let (gate, overall) = match &after {
        Source::Run(run) => (run.info.gate.under(&settings.gate), run.summary.overall.clone()),
        Source::File(_) => (settings.gate.clone(), Summary::of(&later.tally, &[]).overall),
    };
    let sides = [&earlier, &later].map(|baseline| Side::of_baseline(baseline, Some(&report.store)));
    let compared = Compared::judged(&sides[0], &sides[1], &gate, &overall, &gate.comparison_options());
    let findings = compared.findings.clone().unwrap_or_default();
    report.comparisons.push(compared);
    report.runs.extend([before, after].into_iter().filter_map(Source::into_run));
    Ok(findings)
}

impl Source {
    /// Its eval, its variant and its run's id.
    fn names(&self) -> (&str, &Option<String>, &str) {
        match self {
            Self::Run(run) => (&run.info.eval, &run.info.variant, &run.id),
            Self::File(baseline) => (&baseline.eval, &baseline.variant, &baseline.run_id),
        }
    }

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
