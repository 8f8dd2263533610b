use std::sync::Arc;

use evalstand_core::event::{Event, RunInfo, RunKey};
use evalstand_core::origin::{Resumed, RunFingerprint};
use evalstand_core::{Case, CaseResult, Failure, Score};
use evalstand_history::session::{Outcome, Session};
use evalstand_history::store::{Run, Store, Which};
use evalstand_project::settings::Settings;
use tempfile::TempDir;

pub struct Project {
    pub settings: Settings,
    _folder: TempDir,
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (root, db) = (folder.path().into(), folder.path().join("history.sqlite"));
        Self {
            settings: Settings { root, db, command: "first".into(), ..Settings::default() },
            _folder: folder,
        }
    }

    /// Stores the events of one command.
    pub fn record(&self, events: impl IntoIterator<Item = Event>) -> Outcome {
        let session = Session::start(&self.settings, |_| {}).unwrap();
        for event in events {
            session.sink().send(event);
        }
        session.finish()
    }

    pub fn store(&self) -> Store {
        Store::read(&self.settings.db).unwrap()
    }

    pub fn outputs(&self, run: &Run) -> Vec<String> {
        let results = self.store().results(run, Which::All, usize::MAX).unwrap();
        results.iter().map(|result| result.output.as_str().unwrap_or("none").into()).collect()
    }
}

pub fn fingerprint() -> RunFingerprint {
    RunFingerprint {
        invocation: "i".into(),
        parts: [("its task".into(), 1)].into(),
        commands: vec!["first".into()],
        ..RunFingerprint::default()
    }
}

/// The start of a run of three cases.
pub fn started(resumes: Option<Resumed>) -> Event {
    Event::RunStarted(Box::new(RunInfo {
        eval: "a".into(),
        scorer_names: vec!["s".into()],
        repeat: 1,
        planned: 3,
        fingerprint: Some(RunFingerprint { resumes, ..fingerprint() }),
        ..RunInfo::default()
    }))
}

pub fn key() -> RunKey {
    RunKey::of("a", None)
}

pub fn unscored(position: usize, output: &str) -> CaseResult {
    let case = Arc::new(Case { id: format!("c{position}"), ..Case::default() });
    CaseResult { position, repeat: 1, case, output: output.into(), ..CaseResult::default() }
}

pub fn passed(position: usize, output: &str) -> Event {
    Event::Result(key(), CaseResult { scores: vec![Score::verdict("s", true)], ..unscored(position, output) })
}

pub fn erred(position: usize) -> Event {
    let error = Some(Failure::new("broke"));
    Event::Result(key(), CaseResult { error, output: Default::default(), ..unscored(position, "") })
}
