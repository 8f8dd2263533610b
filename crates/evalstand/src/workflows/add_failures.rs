//! [`add_failures`]: the cases that a stored run failed become cases of a dataset.

use std::collections::BTreeSet;

use evalstand_core::value::Object;
use evalstand_core::{Case, CaseResult, Status, vary};
use evalstand_dataset::{Dataset, Interface};
use evalstand_history::store::{Run, Store, Which};
use serde::Serialize;

/// What became of a run's failures.
#[derive(Debug, Serialize)]
pub struct AddedFailures {
    /// The ids that the added cases have in the file.
    pub added: Vec<String>,
    /// How many the file has already.
    pub skipped: usize,
    /// How many cases ended in an error and never failed. They were not measured, so they are not added.
    pub errors: usize,
}

/// Adds each case that failed in any repeat of `run`, with `metadata` over its own: all of them, or none.
pub fn add_failures(
    store: &Store,
    run: &Run,
    dataset: &Dataset,
    metadata: &Object,
) -> Result<AddedFailures, String> {
    let (mut cases, mut failed, mut erred) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    store.each(run, Which::All, |result| match result.status() {
        Status::Failed if failed.insert(result.position) => cases.push(case_to_add(&result)),
        Status::Error => drop(erred.insert(result.position)),
        _ => {}
    })?;
    cases.iter_mut().for_each(|case| case.metadata.extend(metadata.clone()));
    let ids = dataset.add_new(cases).map_err(|error| error.shown_in(Interface::CommandLine).to_string())?;
    let added: Vec<String> = ids.into_iter().flatten().collect();
    Ok(AddedFailures {
        skipped: failed.len() - added.len(),
        added,
        errors: erred.difference(&failed).count(),
    })
}

/// The case of `result`. A number is a place in the old set, and means nothing in a new one.
pub fn case_to_add(result: &CaseResult) -> Case {
    let mut case = Case::clone(&result.case);
    if case.id == Case::numbered_id(result.position) {
        case.id.clear();
    }
    vary::keep_checks(&mut case);
    case
}
