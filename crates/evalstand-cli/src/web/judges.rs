//! The API of judges: their calibrations, and how far each can be trusted today.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::{fs, mem, slice};

use evalstand::internal::report::{Tone, calibration_remarks, cost};
use evalstand::{Object, Run, Value};
use evalstand_core::standing::{JudgeSummary, Trust};
use evalstand_history::labels::{Calibration, standing};
use jiff::Timestamp;
use serde_json::json;

use super::error::Result;
use super::figures::{self, badge, each, fixed, show, signed};
use super::request::ApiRequest;
use super::review::show_item;

/// A judge of the latest run of an eval or a variant.
struct InUse<'a> {
    run: &'a Run,
    scorer: &'a str,
    judge: &'a JudgeSummary,
}

pub fn calibrations(request: &ApiRequest) -> Result<Value> {
    request.paging()?.of("calibrations", &request.store.calibrations()?, |it| Ok(json!(it)))
}

/// The standing of each judge in use, and each criterion's calibrated judges as `calibrate` ranks them.
pub fn standings(request: &ApiRequest) -> Result<Value> {
    let (records, all, now) = (request.records()?, request.store.calibrations()?, Timestamp::now());
    let used = in_use(&records);
    let mut criteria = BTreeMap::<&str, Vec<&Calibration>>::new();
    for it in &all {
        let latest = criteria.entry(&it.criterion).or_default();
        let is_used = used.iter().any(|used| used.judge.fingerprint == it.fingerprint);
        let replaces =
            |newer: &&Calibration| newer.fingerprint == it.fingerprint || newer.model == it.model && !is_used;
        if !latest.iter().any(replaces) {
            latest.push(it);
        }
    }
    let ranked = criteria.into_iter().map(|(name, mut latest)| {
        latest.sort_by(|a, b| a.rank(b));
        (name.to_owned(), latest.into_iter().map(|it| calibration(it, &all, &used, now)).collect::<Value>())
    });
    let listed = used.iter().map(|InUse { run, scorer, judge }| {
        let standing = standing(judge, &all, now);
        json!({
            "run": run.id, "eval": run.info.eval, "scorer": scorer, "model": judge.model,
            "shown": badge(&standing.text, standing.status), "standing": standing,
        })
    });
    Ok(json!({ "in_use": listed.collect::<Vec<_>>(), "criteria": ranked.collect::<Object>() }))
}

/// Each distinct judge of each eval. Only a run can tell what its rubric and its model now are.
fn in_use(records: &[Arc<Run>]) -> Vec<InUse<'_>> {
    let (mut evals, mut judges, mut used) = (HashSet::new(), HashSet::new(), Vec::new());
    for run in records.iter().filter(|run| run.is_complete() && evals.insert(&run.info.eval)) {
        for (scorer, summary) in &run.summary.overall.scorers {
            let judge = summary.judge.as_ref().filter(|it| judges.insert((scorer, &it.fingerprint)));
            used.extend(judge.map(|judge| InUse { run, scorer, judge }));
        }
    }
    used
}

fn calibration(it: &Calibration, all: &[Calibration], used: &[InUse], now: Timestamp) -> Value {
    let of_criterion = || used.iter().filter(|used| used.judge.criterion.as_ref() == Some(&it.criterion));
    let is_used = of_criterion().any(|used| used.judge.fingerprint == it.fingerprint);
    // A run since then has the judge that took its place.
    let since = || of_criterion().filter(|used| !is_used && used.run.started_at > it.calibrated_at);
    let successor = since().find(|used| used.judge.model == it.model);
    let (trust, text) = match successor {
        Some(used) => {
            let standing = standing(used.judge, slice::from_ref(it), now);
            (standing.status, standing.text)
        }
        None => it.verdict(now),
    };
    let mut shown = figures_of(it);
    let faults = it.fault().map(|text| badge(&text, Tone::Bad));
    let notes = it.note_on_few_labels().map(|text| badge(&text, Tone::Warning));
    let remarks = calibration_remarks(it).into_iter().map(|(label, text)| json!([label, text]));
    let history = all.iter().rev().filter(|old| old.criterion == it.criterion && old.model == it.model);
    let point = |old: &Calibration| {
        let Calibration { calibrated_at, items, mae, max_drift, .. } = old;
        json!({ "calibrated_at": calibrated_at, "items": items, "mae": mae, "max_drift": max_drift, "shown": { "mae": fixed(*mae) } })
    };
    // Green would vouch for runs that another judge scored.
    let is_beside_the_point = trust == Trust::Calibrated && !is_used && of_criterion().next().is_some();
    shown["shown"]["verdict"] =
        badge(trust.as_str(), if is_beside_the_point { Tone::Dim } else { trust.into() });
    shown["shown"]["standing"] = text.into();
    shown["shown"]["warnings"] = faults.into_iter().chain(notes).collect();
    shown["shown"]["remarks"] = remarks.collect();
    shown["in_use"] = is_used.into();
    shown["history"] = history.map(point).collect();
    shown
}

fn figures_of(it: &Calibration) -> Value {
    let mut shown = json!(it);
    show(&mut shown, &["mae", "max_drift", "spearman", "kappa_quadratic"], fixed);
    show(&mut shown, &["bias"], |bias| signed(bias, 2));
    each(&mut shown, "misses").into_iter().for_each(show_item);
    shown["shown"]["cost"] = cost(&it.usage).into();
    shown
}

/// Each judge's standing and human-corrected mean, by scorer. Correcting reads the whole run, so it is kept.
pub fn of_run(request: &ApiRequest) -> Result<Value> {
    let (run, settings) = (request.run()?, &request.history.settings);
    let labels = fs::metadata(&settings.labels).ok().map(|file| (file.len(), file.modified().ok()));
    let standing = request.store.calibrations()?.len();
    let today = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 86_400;
    let key = format!(
        "judges {:?}",
        (&run.id, run.duration_ms, run.summary.overall.total, labels, standing, today)
    );
    request.history.remembered(key, || {
        let mut runs = [Run::clone(&run)];
        Run::appraise_judges(&mut runs, &request.store, settings)?;
        let scorers = mem::take(&mut runs[0].summary.overall.scorers).into_iter();
        Ok(json!({ "judges": scorers.filter_map(|(name, it)| Some((name, figures::judge(&it.judge?)))).collect::<Object>() }))
    })
}
