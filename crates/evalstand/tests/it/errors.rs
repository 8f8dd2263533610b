//! The errors that a user's Rust code can tell apart.

use std::collections::HashMap;

use evalstand::check::{Check, CheckError};
use evalstand::scorers::contains;
use evalstand::{Case, CaseError, Rubric, RubricError};

#[test]
fn a_case_says_which_conversion_failed() {
    let keyed_by_pairs = Case::<_>::new("grid", HashMap::from([((0, 0), 1)]));
    assert!(matches!(keyed_by_pairs.to_json(), Err(CaseError::NoJson { id, .. }) if id == "grid"));
    let text = Case::<_>::new("word", "seven").to_json().unwrap();
    assert!(matches!(Case::<u32>::try_from(&text), Err(CaseError::WrongType { part: "input", .. })));
}

#[test]
fn a_missing_file_of_rubrics_differs_from_an_unsound_one() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tone.yaml");
    assert!(matches!(Rubric::load(&file), Err(RubricError::Unreadable(_))));
    std::fs::write(&file, "{name: tone, description: Polite, levels: {1: Rude}}").unwrap();
    assert!(
        matches!(Rubric::load(&file), Err(RubricError::Invalid { problem, .. }) if problem.contains("two levels"))
    );
}

#[test]
fn a_check_names_the_scorer_that_lacks_an_expected_value() {
    let check = Check::new("Capital?", "Paris").scorers([contains().into()]);
    assert_eq!(check.validate(), Err(CheckError::NoExpected { scorer: "contains".into() }));
}
