use std::fs;

use evalstand_core::event::Event;
use evalstand_core::origin::{Resumed, RunFingerprint};
use evalstand_history::store::Run;
use evalstand_project::hash_of;

use crate::support::*;

/// A run with one result, one error and one output that awaits its scores.
fn cut_short(project: &Project) -> Run {
    let events = [started(None), passed(0, "old"), erred(1), Event::Output(key(), unscored(2, "held"))];
    project.record(events).runs.remove(0)
}

fn resumed(run: &Run, kept: Option<u64>) -> Event {
    started(Some(Resumed { id: run.id.clone(), kept }))
}

#[test]
fn a_resumed_run_keeps_its_id_and_its_results_and_loses_its_errors() {
    let project = Project::new();
    let run = cut_short(&project);
    assert_eq!(project.store().held(&run).unwrap()[0].output, "held");
    let now = project.record([resumed(&run, Some(1)), passed(1, "new"), passed(2, "held")]).runs.remove(0);
    assert_eq!((&now.id, now.is_finished(), now.summary.overall.total), (&run.id, true, 3));
    assert_eq!(project.outputs(&now), ["old", "new", "held"]);
    assert_eq!(project.store().held(&now).unwrap(), []);
}

#[test]
fn after_a_change_no_result_or_output_of_the_old_code_can_be_used() {
    let project = Project::new();
    let run = project.record([resumed(&cut_short(&project), None), passed(1, "new")]).runs.remove(0);
    assert_eq!(project.outputs(&run), ["new"]);
    let held = project.store().held(&run).unwrap();
    assert_eq!(held.iter().map(|it| it.error.is_some()).collect::<Vec<_>>(), [true, true]);
}

#[test]
fn a_run_that_another_command_has_added_to_meanwhile_is_left_alone() {
    let project = Project::new();
    let run = cut_short(&project);
    project.record([resumed(&run, Some(1)), passed(1, "first")]);
    let late = project.record([resumed(&run, Some(1)), passed(1, "second"), passed(2, "second")]);
    assert_eq!((late.runs.len(), project.outputs(&run)), (0, vec!["old".into(), "first".into()]));
}

#[test]
fn a_run_has_changed_with_its_cases_its_parts_or_a_file_that_it_only_read() {
    let project = Project::new();
    let root = &project.settings.root;
    let read = |name: &str| {
        fs::write(root.join(name), "old").unwrap();
        Event::FileUsed(name.into(), Some(hash_of(&root.join(name))))
    };
    let events = [read("prompt"), started(None), read("log"), Event::FileUsed("log".into(), None)];
    let run = project.record(events).runs.remove(0);
    let change = |now| project.store().change_since(&run, &now, root).unwrap().unwrap_or_default();
    fs::write(root.join("log"), "new").unwrap();
    assert_eq!(change(fingerprint()), "");
    assert_eq!(change(RunFingerprint { cases: 1, ..fingerprint() }), "its cases have changed");
    assert_eq!(change(RunFingerprint { parts: Default::default(), ..fingerprint() }), "its task has changed");
    fs::write(root.join("prompt"), "new").unwrap();
    assert_eq!(change(fingerprint()), "prompt has changed");
}
