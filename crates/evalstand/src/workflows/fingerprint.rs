//! Says what each run is made from, so that a later command can tell whether it has changed.

use std::cell::LazyCell;
use std::ffi::OsString;

use evalstand_core::origin::RunFingerprint;
use evalstand_engine::llm::CacheMode;
use evalstand_engine::plan::RunPlan;
use evalstand_history::store::{Run, Store};
use evalstand_project::Checkout;
use evalstand_project::settings::Settings;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::shard::changes;

/// Makes `runs` resumable, as a part of `invocation`.
pub(super) fn add_fingerprints(runs: &mut [RunPlan], invocation: &str, settings: &Settings) {
    let of_text = |text: &OsString, seed| xxh3_64_with_seed(text.as_encoded_bytes(), seed);
    let environment = std::env::vars_os()
        .map(|(name, value)| of_text(&value, of_text(&name, 0)))
        .fold(0, u64::wrapping_add);
    let root = &settings.root;
    let tracked =
        LazyCell::new(|| hash(&(Checkout::of(root).commit, changes::of(root).map(|it| it.tracked))));
    for run in runs {
        let sources = &run.eval.tasks[run.task].sources;
        let mut parts = sources.files.clone();
        parts.insert("its repeat or selection".into(), hash(&(run.info.repeat, run.info.planned)));
        if run.eval.has_judges() {
            parts.insert("a judge's model or rubric".into(), hash(&(&run.judge_model, &run.info.rubrics)));
        }
        if sources.is_remote || sources.is_reported && settings.dask.is_some() {
            parts.insert("a file that git tracks".into(), *tracked);
        }
        let commands = sources.is_reported.then(|| settings.command.clone()).into_iter().collect();
        let (invocation, cases) = (invocation.into(), run.cases_digest());
        run.info.fingerprint =
            Some(RunFingerprint { invocation, cases, environment, parts, commands, resumes: None });
    }
}

fn hash(value: &impl serde::Serialize) -> u64 {
    xxh3_64(serde_json::json!(value).to_string().as_bytes())
}

/// Lets the last run count towards the baseline that `run` is for, if that is whole and nothing has changed.
pub(super) fn find_reusable(run: &mut RunPlan, settings: &Settings) {
    let find = || {
        let (store, now) = (Store::read(&settings.db).ok()?, run.info.fingerprint.as_ref()?);
        let last = store.latest(Some(&run.info.eval), |it| it.info.variant == run.info.variant).ok()??;
        let is_same = store.change_since(&last, now, &settings.root).ok()?.is_none()
            && store.fingerprint(&last).ok()??.environment == now.environment;
        Some(last).filter(|last: &Run| is_same && last.is_finished() && !last.info.partial)
    };
    if settings.cache != CacheMode::None {
        run.info.reuses = find().map(|last| last.id);
    }
    if run.info.reuses.is_some() && settings.settle > 1 && settings.cache != CacheMode::Only {
        // One pass shows whether the last run still holds, and more are added as they are needed.
        let first = run.units.iter().copied().filter(|unit| unit.repeat == 1).collect();
        run.info.repeat = 1;
        run.select(first);
    }
}
