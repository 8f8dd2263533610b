//! Says what each run is made from, so that a later command can tell whether it has changed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

use evalstand_core::origin::RunFingerprint;
use evalstand_engine::llm::CacheMode;
use evalstand_engine::plan::RunPlan;
use evalstand_engine::runner::Runner;
use evalstand_history::store::{Run, Store};
use evalstand_llm::base_url_variables;
use evalstand_project::Checkout;
use evalstand_project::discover::{is_installed_code, walker};
use evalstand_project::settings::Settings;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::at_commit::variables_at_start;
use super::shard::changes;

const MOST_FILES: usize = 1000;
const MOST_BYTES: u64 = 1 << 20;
/// Where npm, pnpm and the two Yarns list what they have put in `node_modules`.
const NODE_LISTS: [&str; 4] = [".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml"];

/// Makes `runs` resumable, as a part of `invocation`.
pub(super) fn add_fingerprints(runner: &Runner, runs: &mut [RunPlan], invocation: &str, settings: &Settings) {
    let of_text = |text: &OsString, seed| xxh3_64_with_seed(text.as_encoded_bytes(), seed);
    let environment = std::env::vars_os()
        .map(|(name, value)| of_text(&value, of_text(&name, 0)))
        .fold(0, u64::wrapping_add);
    let root = &settings.root;
    let tracked =
        LazyCell::new(|| hash(&(Checkout::of(root).commit, changes::in_git(root).map(|it| it.tracked))));
    // A key can be replaced, as it makes no answer different.
    let is_secret = |value: &String| runner.client().redactor().scrub(value) != *value;
    let dotenv = Vec::from_iter(settings.dotenv.iter().filter(|(_, value)| !is_secret(value)));
    let variables = variables_at_start().into_iter().filter_map(|(name, value)| {
        let name = name.into_string().ok().filter(|it| !it.starts_with("EVALSTAND_"))?;
        (!is_secret(&value.to_string_lossy().into())).then(|| (name, of_text(&value, 0)))
    });
    let variables = BTreeMap::from_iter(variables);
    let (mut noted_folders, mut noted_files) = (HashSet::new(), HashSet::new());
    for run in runs {
        let sources = &run.eval.tasks[run.task].sources;
        let mut parts = sources.files.clone();
        parts.insert("its repeat or selection".into(), hash(&(run.info.repeat, run.info.planned)));
        if run.eval.uses_judge_model() {
            parts.insert("a judge's model or rubric".into(), hash(&(&run.judge_model, &run.info.rubrics)));
        }
        if sources.is_remote || sources.is_reported && settings.dask.is_some() {
            parts.insert("a file that git tracks".into(), *tracked);
        }
        if !dotenv.is_empty() {
            parts.insert(".env".into(), hash(&dotenv));
        }
        // SDKs read these, though no file of the project names them.
        parts.extend(base_url_variables().filter_map(|name| Some((name.into(), *variables.get(name)?))));
        let file = &run.eval.declaration.file;
        if file.extension().is_some_and(|it| it != "py") && noted_files.insert(file.clone()) {
            let folders = file.ancestors().map(|it| it.join("node_modules")).filter(|it| it.is_dir());
            folders.for_each(|it| NODE_LISTS.iter().for_each(|name| runner.note_file(&it.join(name), false)));
        }
        // Shards that share a folder would take one another's logs for other code.
        if let Some(folder) = run.eval.declaration.file.parent()
            && sources.is_remote
            && settings.shard.is_none()
            && noted_folders.insert(folder.to_owned())
        {
            note_files_in(folder, runner);
        }
        let commands = (sources.is_reported || sources.is_remote).then(|| settings.command.clone());
        let commands = commands.into_iter().collect();
        let (invocation, cases, variables) = (invocation.into(), run.cases_digest(), variables.clone());
        run.info.fingerprint = Some(RunFingerprint {
            invocation,
            cases,
            environment,
            variables,
            parts,
            commands,
            resumes: None,
        });
    }
}

/// Another program does not say what it reads, so the small files beside its eval count, tracked or not.
fn note_files_in(folder: &Path, runner: &Runner) {
    let mut walk = walker(folder);
    for entry in walk.filter_entry(|entry| !is_installed_code(entry)).build().flatten().take(MOST_FILES) {
        // An empty file may be where this command's output goes.
        if entry.metadata().is_ok_and(|it| it.is_file() && (1..=MOST_BYTES).contains(&it.len())) {
            runner.note_file(entry.path(), false);
        }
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
