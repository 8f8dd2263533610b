//! Turns what was recorded into a [`Report`]: comparisons, findings and the exit code.

use std::collections::{BTreeMap, BTreeSet};

use evalstand_core::event::Stop;
use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;
use evalstand_core::{spelling, suggest};

use super::recorder::{Recorded, Recorder};
use crate::baseline::Reference;
use crate::report::{Compared, Report, Side, count};
use crate::settings::Settings;
use crate::store::Store;

pub(super) fn conclude(mut recorder: Recorder, settings: &Settings) -> Report {
    recorder.close();
    let Recorder { mut report, mut runs, stops, refusal, named_thresholds, split, provenance, .. } = recorder;
    if let Some(split) = split.as_ref().filter(|_| refusal.is_none()) {
        report.runs = runs.iter().map(|recorded| recorded.run.clone()).collect();
        let saved = crate::shard::save(split, &report, provenance.checkout, &settings.root, &stops);
        report.shard_file = saved.is_ok().then(|| crate::project::shown(&split.file));
        report.notes.extend(report.shard_file.iter().map(|file| {
            format!(
                "Shard {} is in {file}. `evalstand merge` joins the shards and applies the gate.",
                split.manifest.shard
            )
        }));
        report.problems.extend(saved.err());
    }
    let mut findings: Vec<Finding> = stops.iter().map(finding_of_stop).collect();
    findings.extend(refusal.map(|message| Finding { exit_code: Exit::Refused, message }));
    if !report.problems.is_empty() {
        findings
            .push(Finding::not_measured(format!("{}, shown above", count(report.problems.len(), "problem"))));
    }
    let unmatched = share_named_thresholds(
        &mut runs,
        &settings.gate.scorers.clone().into_iter().chain(named_thresholds).collect(),
    );
    if findings.is_empty() && split.is_none() {
        findings.extend(unmatched);
    }
    for recorded in &runs {
        let (gate, run) = (&recorded.run.info.gate, &recorded.run);
        let mut own = match run.is_complete() {
            true if split.is_some() => gate.judge_errors(&run.summary.overall),
            true => gate.judge(&run.summary, run.info.partial),
            false => judge_incomplete(recorded, !stops.is_empty()),
        };
        if run.is_complete() || recorded.stopped_early.is_some() {
            match compare_with_baseline(recorded, &runs, &report.store, settings) {
                Ok(None) => {}
                Ok(Some(compared)) => {
                    own.extend(gate.judge_comparison(&compared.comparison));
                    report.comparisons.push(compared);
                }
                Err(reason) => own.push(Finding::not_measured(reason)),
            }
        }
        let titled = |it: Finding| Finding { message: format!("{}: {}", run.info.title(), it.message), ..it };
        findings.extend(own.into_iter().map(titled));
    }
    if runs.is_empty() && findings.is_empty() && split.is_none() {
        findings.push(Finding::not_measured("no result was made"));
    }
    report.runs = runs.into_iter().map(|recorded| recorded.run).collect();
    let categories: BTreeSet<_> = report.runs.iter().flat_map(|run| run.summary.categories.keys()).collect();
    report.notes.extend(spelling::counted_apart(categories));
    report.appraise_judges(settings);
    report.decide(findings);
    report
}

fn finding_of_stop(stop: &Stop) -> Finding {
    match stop {
        Stop::FirstFailure => Finding::failed("stopped by -x, after a failure"),
        Stop::Interrupted => {
            Finding { exit_code: Exit::Interrupted, message: "what had finished is kept".into() }
        }
        Stop::Halted(reason) => Finding::not_measured(reason),
    }
}

/// Adds each `--threshold SCORER=X` to the runs that have that scorer, and reports those that none has.
fn share_named_thresholds(runs: &mut [Recorded], named: &BTreeMap<String, f64>) -> Vec<Finding> {
    let mut unmatched = Vec::new();
    for (name, minimum) in named {
        let having = runs
            .iter_mut()
            .map(|it| &mut it.run)
            .filter(|run| run.summary.overall.scorers.contains_key(name));
        if having.map(|run| run.info.gate.scorers.insert(name.clone(), *minimum)).count() == 0 {
            let known = runs.iter().flat_map(|it| it.run.summary.overall.scorers.keys()).map(String::as_str);
            let hint = suggest::hint(name, known);
            unmatched
                .push(Finding::not_measured(format!("--threshold: no scorer is named `{name}`; {hint}")));
        }
    }
    unmatched
}

/// Means over an unknown part of the cases decide nothing, but errors still count.
fn judge_incomplete(recorded: &Recorded, was_stopped: bool) -> Vec<Finding> {
    let (run, overall) = (&recorded.run, &recorded.run.summary.overall);
    let mut findings =
        if overall.counts.errors > 0 { run.info.gate.judge_errors(overall) } else { Vec::new() };
    if !was_stopped && recorded.stopped_early.is_none() {
        findings.push(Finding::not_measured(format!(
            "only {} of {} results came in",
            overall.total, run.info.planned
        )));
    }
    findings
}

fn compare_with_baseline(
    after: &Recorded,
    runs: &[Recorded],
    store: &Store,
    settings: &Settings,
) -> Result<Option<Compared>, String> {
    let info = &after.run.info;
    let Some(text) = &info.gate.baseline else { return Ok(None) };
    let mut options = info.gate.comparison_options();
    options.stopped_early.clone_from(&after.stopped_early);
    let later = Side::of_run(&after.run, &after.tally, store);
    match Reference::parse(text, &settings.root) {
        Reference::Variant(name) if info.variant.as_ref() == Some(&name) => Ok(None),
        Reference::Variant(name) => {
            let is_named =
                |it: &&Recorded| it.run.info.eval == info.eval && it.run.info.variant.as_ref() == Some(&name);
            let before = runs.iter().find(is_named).filter(|before| before.run.is_complete());
            let before = before.ok_or_else(|| format!("the variant `{name}` did not complete"))?;
            Ok(Some(Compared::new(&Side::of_run(&before.run, &before.tally, store), &later, &options)))
        }
        stored => {
            let baseline = stored.load(&settings.db)?;
            let history = Store::read(&settings.db).ok();
            Ok(Some(Compared::new(&Side::of_baseline(&baseline, history.as_ref()), &later, &options)))
        }
    }
}
