//! Turns what a session recorded into a [`Report`], with its findings and its exit code.

use std::collections::BTreeSet;

use evalstand_core::event::RunInfo;
use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;
use evalstand_core::spelling;
use evalstand_history::session::{Outcome, Session, finding_of_stop};
use evalstand_history::store::{Run, Store, Which};
use evalstand_project as project;
use evalstand_project::settings::Settings;

use super::shard;
use crate::report::{Report, cost, count, note_on_saving};

/// Ends `session`. A shard's file is written now.
pub fn conclude(session: Session, settings: &Settings) -> Report {
    let Outcome {
        store,
        checkout,
        runs,
        comparisons,
        races,
        problems,
        skipped,
        notes,
        stops,
        refusal,
        split,
        unmatched_thresholds,
    } = session.finish();
    let mut report = Report { runs, comparisons, races, problems, skipped, notes, ..Report::new(store) };
    if let Some(split) = split.as_ref().filter(|_| refusal.is_none()) {
        let saved = shard::save(split, &report, checkout, &settings.root, &stops);
        report.shard_file = saved.is_ok().then(|| project::shown(&split.file));
        report.notes.extend(report.shard_file.iter().map(|file| {
            format!(
                "Shard {} is in {file}. `evalstand merge` joins the shards and applies the gate.",
                split.manifest.shard
            )
        }));
        report.problems.extend(saved.err());
    }
    let of_stops: Vec<Finding> = stops.iter().map(finding_of_stop).collect();
    let mut findings = of_stops.clone();
    findings.extend(refusal.map(|message| Finding { exit_code: Exit::Refused, message }));
    if !report.problems.is_empty() {
        findings
            .push(Finding::not_measured(format!("{}, shown above", count(report.problems.len(), "problem"))));
    }
    if findings.is_empty() && split.is_none() {
        findings.extend(unmatched_thresholds);
    }
    for run in &report.runs {
        let titled =
            |it: &Finding| Finding { message: format!("{}: {}", run.info.title(), it.message), ..*it };
        let own = run.verdict.iter().flat_map(|verdict| &verdict.findings);
        findings.extend(own.filter(|it| !of_stops.contains(it)).map(titled));
        report.notes.extend(note_on_repeats(&run.info).filter(|_| run.is_complete()));
        report.notes.extend(note_on_saving(run));
    }
    report.baseline_runs = report.runs.extract_if(.., |run| run.info.of_commit.is_some()).collect();
    report.notes.extend(report.baseline_runs.iter().map(|run| note_on_commit(run, &report.store)));
    if report.runs.is_empty() && findings.is_empty() && split.is_none() {
        findings.push(Finding::not_measured("no result was made"));
    }
    let categories: BTreeSet<_> = report.runs.iter().flat_map(|run| run.summary.categories.keys()).collect();
    report.notes.extend(spelling::counted_apart(categories));
    // A change to a file that they share would have all the runs made again, so each waits for the others.
    if stops.is_empty() && report.problems.is_empty() && report.runs.iter().all(|run| run.is_finished()) {
        report.runs.iter().for_each(|run| _ = report.store.drop_replies(run));
    }
    report.appraise_judges(settings);
    report.group_failures(settings);
    report.decide(findings);
    report
}

fn note_on_commit(run: &Run, store: &Store) -> String {
    let (overall, usage) = (&run.summary.overall, &run.summary.usage);
    let cost = usage.cost_usd.map(|_| format!(" for {}", cost(usage))).unwrap_or_default();
    let worst = store.results(run, Which::Worst, 1).unwrap_or_default().pop();
    let error =
        worst.and_then(|it| it.error.map(|it| it.message).or(it.scores.into_iter().find_map(|it| it.error)));
    let error = error.map(|cause| format!(" The first error there: {cause}")).unwrap_or_default();
    format!("The baseline, {}, made {}{cost}.{error}", run.info.title(), count(overall.total, "result"))
}

fn note_on_repeats(run: &RunInfo) -> Option<String> {
    let (title, repeat, planned) = (run.title(), run.repeat, run.planned_repeats());
    (repeat > planned && !run.for_baseline && run.of_commit.is_none()).then(|| {
        format!("{title}: to settle a drop that noise could explain, each case got {repeat} repeats, not {planned}.")
    })
}
