//! Finds the evals that a baseline file holds and that no longer run, though the user did not leave them out.

use std::path::Path;

use evalstand_core::baseline::{Baseline, choose};
use evalstand_core::compare::Options;
use evalstand_core::event::RunKey;
use evalstand_core::keyword::Keyword;
use evalstand_core::origin::Selection;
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
        messages.extend(held.iter().filter(is_lost).map(|Baseline { eval, variant, .. }| {
            let variant = variant.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
            format!("{file} holds `{eval}{variant}`, which no longer runs. {if_meant}")
        }));
    }
    messages
}

/// Whether it would have run, had it been declared as it was.
fn is_selected(baseline: &Baseline, selection: &Selection) -> bool {
    let (file, variant) = (baseline.file.as_deref().unwrap_or_default(), baseline.variant.as_deref());
    let shared: Vec<String> =
        file.split('/').chain([&*baseline.eval]).chain(variant).map(str::to_lowercase).collect();
    let has_match = |keyword: Keyword| {
        baseline
            .tally
            .cases
            .values()
            .any(|case| keyword.matches(&[&shared[..], &[case.id.to_lowercase()]].concat()))
    };
    selection.paths.iter().any(|path| Path::new(file).starts_with(path))
        && !selection.ignored.iter().any(|ignored| ignored == file)
        && !selection.left_out.contains(&RunKey::of(&baseline.eval, variant))
        && selection.keyword.as_deref().and_then(|it| Keyword::parse(it).ok()).is_none_or(has_match)
}
