//! Applies each run's gate, and compares it with its baseline.

use std::collections::BTreeMap;

use evalstand_core::compare::Options;
use evalstand_core::event::{OfCommit, Reason, RunInfo, Stop};
use evalstand_core::exit::Exit;
use evalstand_core::gate::{Decision, Finding};
use evalstand_core::suggest;
use evalstand_project as project;
use evalstand_project::settings::Settings;

use super::recorder::{Recorded, Recorder};
use crate::baseline::{GIT, Reference};
use crate::compared::{Compared, Side};
use crate::store::{Run, Store, VARIANT};

/// Gives each run its verdict. Returns a finding for each `--threshold SCORER=X` that no run has the scorer of.
pub(super) fn decide_all(recorder: &mut Recorder) -> Vec<Finding> {
    let named = recorder.settings.gate.scorers.clone().into_iter().chain(recorder.named_thresholds.clone());
    let unmatched = share_named_thresholds(&mut recorder.runs, &named.collect());
    share_tools(&mut recorder.runs);
    for index in 0..recorder.runs.len() {
        recorder.runs[index].run.verdict = Some(Box::new(decide(recorder, index)));
    }
    unmatched
}

fn decide(recorder: &mut Recorder, index: usize) -> Decision {
    let recorded @ Recorded { run, .. } = &recorder.runs[index];
    let (gate, overall) = (run.info.gate.clone(), &run.summary.overall);
    let is_held_to_no_bar = run.info.shard.is_some()
        || run.info.for_baseline
        || run.info.is_dropped()
        || run.info.of_commit.is_some();
    let planned_share = f64::from(run.info.planned_repeats()) / f64::from(run.info.repeat.max(1));
    let mut findings = match run.is_complete() {
        // Other shards may have the cases that the scorers apply to.
        true if run.info.shard.is_some() && overall.counts.are_all_skipped() => Vec::new(),
        true if is_held_to_no_bar => {
            [gate.judge_errors(overall), gate.judge_outside(&run.summary.usage)].concat()
        }
        true => gate.judge(&run.summary, run.info.partial, planned_share),
        false => judge_incomplete(recorded, &recorder.outcome.stops),
    };
    let has_bar = !is_held_to_no_bar && (gate.sets_a_bar() || overall.pass_rate.is_some());
    let options = options_of(recorded, &recorder.settings);
    let baseline = match compare_with_baseline(recorder, index) {
        Ok(compared) => compared.map(|it| it.against.clone()),
        Err(reason) => {
            findings.push(Finding::not_measured(reason));
            None
        }
    };
    findings.extend(baseline.iter().flat_map(|it| gate.judge_comparison(&it.comparison, &options)));
    let exit_code = findings.iter().map(|finding| finding.exit_code).max().unwrap_or_default();
    Decision { exit_code, findings, has_bar, baseline }
}

/// Adds each `--threshold SCORER=X` to the runs that have that scorer, or else that metric, and reports those that none has.
fn share_named_thresholds(runs: &mut [Recorded], named: &BTreeMap<String, f64>) -> Vec<Finding> {
    let mut unmatched = Vec::new();
    for (name, minimum) in named {
        let mut is_matched = false;
        for Run { info: RunInfo { gate, .. }, summary, .. } in runs.iter_mut().map(|it| &mut it.run) {
            let minimums = match summary.overall.scorers.contains_key(name) {
                true => &mut gate.scorers,
                false if summary.whole.metrics.contains_key(name) => &mut gate.metrics,
                false => continue,
            };
            minimums.insert(name.clone(), *minimum);
            is_matched = true;
        }
        if !is_matched {
            let summaries = runs.iter().map(|it| &it.run.summary);
            let known = summaries
                .flat_map(|it| it.overall.scorers.keys().chain(it.whole.metrics.keys()))
                .map(String::as_str);
            let hint = suggest::hint(name, known);
            unmatched
                .push(Finding::not_measured(format!("--threshold: no scorer is named `{name}`; {hint}")));
        }
    }
    unmatched
}

/// A tool that one variant of an eval has is no misspelling in another. An old commit's tools do not count.
fn share_tools(runs: &mut [Recorded]) {
    for index in 0..runs.len() {
        let mut unseen = std::mem::take(&mut runs[index].run.summary.unseen_tools);
        let is_variant = |info: &RunInfo| info.eval == runs[index].run.info.eval && info.of_commit.is_none();
        unseen
            .retain(|tool| !runs.iter().any(|it| is_variant(&it.run.info) && it.tally.tools.has(&tool.name)));
        runs[index].run.summary.unseen_tools = unseen;
    }
}

/// What it comes to that a command started no more work.
pub fn finding_of_stop(stop: &Stop) -> Finding {
    match stop {
        Stop::FirstFailure => Finding::failed("stopped by -x, after a failure"),
        Stop::Interrupted => {
            Finding { exit_code: Exit::Interrupted, message: "what had finished is kept".into() }
        }
        Stop::Halted(reason) => Finding::not_measured(reason),
    }
}

/// Means over an unknown part of the cases decide nothing, but errors still count, and so does what stopped it.
fn judge_incomplete(recorded: &Recorded, stops: &[Stop]) -> Vec<Finding> {
    let (run, overall) = (&recorded.run, &recorded.run.summary.overall);
    let mut findings =
        if overall.counts.errors > 0 { run.info.gate.judge_errors(overall) } else { Vec::new() };
    findings.extend(stops.iter().map(finding_of_stop));
    if stops.is_empty() && recorded.stopped_early.is_none() {
        findings.push(Finding::not_measured(format!(
            "only {} of {} results came in",
            overall.total, run.info.planned
        )));
    }
    findings
}

/// The place in `runs` of the variant or commit that is the baseline of the run at `index`.
pub(super) fn variant_before(runs: &[Recorded], index: usize) -> Option<usize> {
    let info = &runs[index].run.info;
    if let Some(commit) = info.gate.baseline.as_ref()?.strip_prefix(GIT) {
        let wanted = Some(OfCommit { commit: commit.into(), baseline_of: info.variant.clone() });
        return runs.iter().position(|it| it.run.info.eval == info.eval && it.run.info.of_commit == wanted);
    }
    let name = info.gate.baseline.as_ref()?.strip_prefix(VARIANT)?;
    let name = info.varied.as_ref().map_or(Some(name), |varied| varied.of.as_deref());
    runs.iter().position(|it| it.run.info.eval == info.eval && it.run.info.variant.as_deref() == name)
}

fn options_of(recorded: &Recorded, settings: &Settings) -> Options {
    let gate = &recorded.run.info.gate;
    let baseline_file =
        gate.baseline.as_ref().and_then(|text| match Reference::parse(text, &settings.root) {
            Reference::File(path) => Some(project::relative(&path, &settings.working_folder)),
            _ => None,
        });
    Options {
        stopped_early: recorded.stopped_early.clone(),
        passed_early: recorded.run.info.ended_early.as_ref().is_some_and(|it| it.reason == Reason::Passed),
        baseline_file,
        removed: recorded.run.info.removed_cases.clone(),
        ..gate.comparison_options()
    }
}

/// The comparison of the run at `index`, if it has a baseline and has ended as it should.
pub(super) fn compare_with_baseline(
    recorder: &mut Recorder,
    index: usize,
) -> Result<Option<&Compared>, String> {
    let Recorder { runs, baselines, outcome, settings, .. } = recorder;
    let (after, variant) = (&runs[index], variant_before(runs, index));
    let Some(text) = &after.run.info.gate.baseline else { return Ok(None) };
    let has_ended = after.run.is_complete() && !after.run.info.is_dropped() || after.stopped_early.is_some();
    if after.compared.is_none() && has_ended && variant != Some(index) {
        let history = Store::read(&settings.db).ok();
        let earlier = match (baselines.of(&after.run.info)?, variant.map(|it| &runs[it])) {
            (Some(baseline), _) => Side::of_baseline(baseline, history.as_ref()),
            (_, Some(before)) if before.run.is_complete() => {
                Side::of_run(&before.run, &before.tally, &outcome.store)
            }
            _ => return Err(format!("its baseline, {text}, did not complete")),
        };
        let later = Side::of_run(&after.run, &after.tally, &outcome.store);
        runs[index].compared = Some(Compared::new(&earlier, &later, &options_of(after, settings)));
    }
    Ok(runs[index].compared.as_ref())
}
