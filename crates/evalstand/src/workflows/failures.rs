//! [`failures`]: the causes of what went wrong in stored runs.

use std::cmp::Reverse;
use std::thread;

use evalstand_core::causes::{Group, MetadataIndex};
use evalstand_history::causes::Before;
use evalstand_history::store::{Run, Store, StoreError};
use evalstand_project::settings::Settings;

use crate::report::{FailingRun, FailureGroup, Failures, results_at, went_wrong};

const EXAMPLES: usize = 2;
/// Each further search makes all of them less sensitive.
const MOST_SEARCHED: usize = 5;

/// The failures of `runs`, each of which is set against its baseline, if it has one.
pub fn failures(
    store: &Store,
    runs: Vec<(Run, Option<Before>)>,
    settings: &Settings,
) -> Result<Failures, StoreError> {
    let mut found = Failures::default();
    for (run, before) in runs {
        let (groups, index) = thread::scope(|threads| {
            let index = threads.spawn(|| metadata_of(&run, settings));
            let groups = store.groups(&run, before.as_ref(), settings);
            (groups, index.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (groups, index) = (groups?, index?);
        // An only group gathers where the run's failures do.
        let searched = if groups.len() > 1 { groups.len().min(MOST_SEARCHED) } else { 0 };
        let search = |groups: &[Group]| {
            index.gatherings(groups.iter().flat_map(|it| &it.units).map(|unit| unit.position), searched + 1)
        };
        let gatherings = search(&groups);
        for (rank, group) in groups.into_iter().enumerate() {
            let examples = results_at(store, &run, group.first_units().take(EXAMPLES))?;
            found.groups.push(FailureGroup {
                run: run.id.clone(),
                examples: examples.iter().map(Into::into).collect(),
                gatherings: (rank < searched).then(|| search(std::slice::from_ref(&group))),
                explanation: None,
                group,
            });
        }
        let whole = if run.info.picked { store.whole_before(&run)? } else { None };
        let red_whole_run = whole.filter(|it| went_wrong(it) > 0).map(|it| it.id);
        found.runs.push(FailingRun {
            run,
            baseline: before.map(|it| it.id().into()),
            gatherings,
            red_whole_run,
        });
    }
    found.groups.sort_by_key(|it| Reverse(it.group.count));
    Ok(found)
}

fn metadata_of(run: &Run, settings: &Settings) -> Result<MetadataIndex, StoreError> {
    let mut index = MetadataIndex::default();
    if went_wrong(run) > 0 {
        Store::read(&settings.db)?.each_case(run, |position, _, metadata| index.add(position, metadata))?;
    }
    Ok(index)
}
