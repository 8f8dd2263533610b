//! Finds the evals that a baseline file holds and that no longer run, though the user did not leave them out.

use std::collections::HashSet;
use std::path::Path;

use evalstand_core::Case;
use evalstand_core::baseline::{Baseline, choose};
use evalstand_core::compare::Options;
use evalstand_core::event::RunKey;
use evalstand_core::keyword::Keyword;
use evalstand_core::origin::Selection;
use evalstand_core::tally::CaseTally;
use evalstand_engine::plan::RunPlan;
use evalstand_history::baseline::Baselines;
use evalstand_project as project;
use evalstand_project::settings::Settings;

use super::Placed;

/// One message for each.
pub(super) fn find(
    baselines: &Baselines,
    runs: &[Placed],
    selection: &Selection,
    settings: &Settings,
) -> Vec<String> {
    let mut messages = Vec::new();
    for (path, held) in baselines.files() {
        let used: Vec<&Baseline> =
            runs.iter().filter_map(|it| choose(held, &it.run.eval, it.run.variant.as_deref())).collect();
        let is_lost =
            |it: &&Baseline| !used.iter().any(|used| std::ptr::eq(*used, *it)) && is_selected(it, selection);
        let file = project::relative(path, &settings.working_folder);
        let if_meant = Options { baseline_file: Some(file.clone()), ..Options::default() }.how_to_accept();
        let message =
            |it: &Baseline| format!("{file} holds `{}`, which no longer runs. {if_meant}", it.title());
        messages.extend(held.iter().filter(is_lost).map(message));
    }
    messages
}

/// Whether it would have run, had it been declared as it was.
pub fn is_selected(baseline: &Baseline, selection: &Selection) -> bool {
    let file = baseline.file.as_deref().unwrap_or_default();
    selection.paths.iter().any(|path| Path::new(file).starts_with(path))
        && !selection.ignored.iter().any(|ignored| ignored == file)
        && !selection.left_out.contains(&RunKey::of(&baseline.eval, baseline.variant.as_deref()))
        && matching(baseline, selection).next().is_some()
}

/// The ids of the cases of `baseline` that the eval of `run` no longer has, and that `-k` would have selected.
pub(super) fn removed_cases(baseline: &Baseline, run: &RunPlan, selection: &Selection) -> Vec<String> {
    let (cases, file) = (&run.eval.cases, Path::new(&run.info.file));
    // pytest was given the cases one by one.
    if !selection.paths.is_empty() && !selection.paths.iter().any(|path| file.starts_with(path)) {
        return Vec::new();
    }
    let present: HashSet<_> =
        (0..cases.len()).map(|position| Case::pairing_key(cases.id(position))).collect();
    matching(baseline, selection).filter(|id| !present.contains(&Case::pairing_key(id))).cloned().collect()
}

/// The ids of the cases of `baseline` that `-k` and the picks select.
fn matching<'a>(baseline: &'a Baseline, selection: &'a Selection) -> impl Iterator<Item = &'a String> {
    let (file, keyword) = (baseline.file.as_deref().unwrap_or_default(), selection.keyword.as_deref());
    let keyword = keyword.and_then(|it| Keyword::parse(it).ok());
    let shared: Vec<String> = file
        .split('/')
        .chain([&*baseline.eval])
        .chain(baseline.variant.as_deref())
        .map(str::to_lowercase)
        .collect();
    let is_picked = |case: &&CaseTally| {
        let category = || case.category.as_deref().map(Into::into);
        selection.picks.has(&baseline.eval, |variant| *variant == baseline.variant, &case.id, category)
    };
    baseline.tally.cases.values().filter(is_picked).map(|case| &case.id).filter(move |id| {
        keyword.as_ref().is_none_or(|it| it.matches(&[&shared[..], &[id.to_lowercase()]].concat()))
    })
}
