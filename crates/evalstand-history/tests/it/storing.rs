use evalstand_history::store::{Store, StoreError, Which};
use jiff::Timestamp;

use crate::support::*;

#[test]
fn results_are_read_in_the_order_of_their_cases_and_only_all_of_them_make_a_run_complete() {
    let project = Project::new();
    project.record([started(None), passed(2, "z"), passed(0, "x"), passed(1, "y")]);
    project.record([started(None), passed(1, "y")]);
    let runs = project.store().runs(None, 9).unwrap();
    assert_eq!(runs.iter().map(|run| run.is_complete()).collect::<Vec<_>>(), [false, true]);
    assert_eq!(project.outputs(&runs[1]), ["x", "y", "z"]);
}

#[test]
fn results_that_are_stored_together_keep_their_own_cases_whether_those_are_new_or_known() {
    let project = Project::new();
    for step in [3, 2, 1] {
        let positions = Vec::from_iter((0..3000).step_by(step));
        let results = positions.iter().map(|position| passed(*position, &format!("c{position}")));
        let outcome = project.record([started(None)].into_iter().chain(results));
        let stored = project.store().results(&outcome.runs[0], Which::All, usize::MAX).unwrap();
        assert_eq!(Vec::from_iter(stored.iter().map(|it| it.position)), positions);
        assert!(stored.iter().all(|it| it.output == it.case.id));
    }
}

#[test]
fn pruning_leaves_the_cases_that_a_kept_run_shares() {
    let project = Project::new();
    for output in ["old", "new"] {
        project.record([started(None), passed(0, output)]);
    }
    let store = Store::create(&project.settings.db).unwrap();
    assert_eq!(store.prune(&store.prunable(Timestamp::MAX, 1).unwrap()).unwrap(), 1);
    let runs = store.runs(None, 9).unwrap();
    assert_eq!((runs.len(), project.outputs(&runs[0])), (1, vec!["new".into()]));
}

#[test]
fn the_file_of_another_program_or_a_newer_release_is_refused_and_left_alone() {
    let project = Project::new();
    let db = &project.settings.db;
    let refusal_after = |statement: &str| {
        rusqlite::Connection::open(db).unwrap().execute_batch(statement).unwrap();
        let before = std::fs::read(db).unwrap();
        let error = Store::create(db).err();
        assert!(std::fs::read(db).unwrap() == before);
        error
    };
    project.record([started(None)]);
    assert!(matches!(refusal_after("PRAGMA user_version = 99"), Some(StoreError::Newer(_))));
    assert!(matches!(refusal_after("PRAGMA application_id = 1"), Some(StoreError::Foreign(_))));
}
