//! A comparison as the API and the offline report give it.

use std::collections::HashSet;

use evalstand::internal::report::laid_out;
use evalstand::{Object, Run, Value};
use evalstand_history::compared::{Compared, FlipOutputs};
use evalstand_history::store::Store;
use serde_json::json;

use super::images::images_in;
use super::texts::{Drawn, preview};
use super::{conclusion, figures};

/// How many ids of each list are sent. A run of a sample against a whole one differs by thousands.
const LISTED: usize = 100;

/// What `compare --output json` prints, with long lists cut and the flips' outputs set against each other.
/// `runs` are those of its two sides that are known.
pub fn shown(compared: &Compared, runs: &[&Run]) -> Value {
    let after = runs.iter().copied().find(|run| run.id == compared.after_run);
    let mut shown = figures::comparison(compared, after);
    shown["shown"]["verdict"] = conclusion::word_of(compared, after);
    shown["shown"]["conclusion"] = conclusion::of_comparison(compared, runs);
    let mut counts = Object::new();
    for list in ["edited", "added", "removed", "now_errors", "errored_before", "unvouched_failures"] {
        if let Some(ids) = shown[list].as_array_mut() {
            counts.insert(list.into(), ids.len().into());
            ids.truncate(LISTED);
        }
    }
    shown["counts"] = counts.into();
    let values = compared.flip_outputs.iter().flat_map(|it| [&it.before, &it.after, &it.expected]);
    shown["images"] = images_in(values.flatten()).into();
    shown["flip_outputs"] = compared.flip_outputs.iter().map(flip_texts).collect();
    shown
}

fn flip_texts(flip: &FlipOutputs) -> Value {
    let [input, before, after] = [&flip.input, &flip.before, &flip.after].map(|it| it.as_ref().map(laid_out));
    let [mut old, mut new, expected] =
        [&flip.before, &flip.after, &flip.expected].map(|it| it.as_ref().map(Drawn::of));
    let diff = old.as_mut().zip(new.as_mut()).and_then(|(old, new)| old.set_against(new));
    json!({
        "shown": { "input": flip.input.as_ref().map(|it| preview(it, "user")), "before": old, "after": new, "expected": expected },
        "case_id": flip.case_id, "input": input, "before": before, "after": after, "diff": diff,
        "expected": flip.expected.as_ref().map(laid_out), "reason": flip.reason,
        "before_repeat": flip.before_repeat, "after_repeat": flip.after_repeat,
    })
}

/// The id of the `evalstand run` that made `run`. Other ways of making one leave none.
pub fn command_of(store: &Store, run: &Run) -> Option<String> {
    Some(store.fingerprint(run).ok()??.invocation)
}

/// The runs of `trend`, newest first, that are most worth comparing, with the baseline first: the variants of the
/// last command, or else the last run and its commit's run or the one before it.
pub fn usual<'a>(store: &Store, trend: &[&'a Run]) -> Vec<&'a Run> {
    let Some((&last, earlier)) = trend.split_first() else { return Vec::new() };
    let mut seen = HashSet::new();
    let command = command_of(store, last);
    let belongs = |run: &&Run| seen.insert(run.info.variant.clone()) && command_of(store, run) == command;
    let mut runs: Vec<&Run> = trend.iter().copied().take_while(belongs).collect();
    let baseline = |run: &&'a Run| Some(&run.verdict.as_ref()?.baseline.as_ref()?.before_run);
    if runs.len() == 1 {
        let commit =
            earlier.iter().find(|run| run.info.of_commit.is_some() && baseline(&last) == Some(&run.id));
        let namesake = earlier.iter().find(|run| run.info.variant == last.info.variant);
        runs.extend(commit.or(namesake).or(earlier.first()));
    }
    runs.reverse();
    let baselines: HashSet<&String> = runs.iter().filter_map(baseline).collect();
    runs.sort_by_key(|run| !baselines.contains(&run.id));
    runs
}
