//! [`Session`]: runs evals inside this process, for pytest and for `Eval.run`.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use evalstand::internal::report::{explain, inert};
use evalstand::internal::workflows;
use evalstand_core::event::{Event, Payer, Problem, Repeating, RunKey, Sink, Stop};
use evalstand_core::origin::Selection;
use evalstand_core::{CaseResult, Status, Unit, value};
use evalstand_engine::execute::{make_planned, make_repeats};
use evalstand_engine::llm::{Client, Serving};
use evalstand_engine::plan;
use evalstand_engine::runner::Runner;
use evalstand_history::session;
use evalstand_project::discover::discover;
use evalstand_project::language::is_typescript;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::convert::{Text, value_error};
use crate::job::FailureParts;
use crate::plan::{Place, RunPlan, Settings, declared};
use crate::report::Report;
use crate::{HistoryError, Refusal};

/// What a pytest item reports: the status, why if it is not good, the latency in seconds, and what was printed.
type Outcome = (&'static str, String, Option<f64>, String);

/// Passes events on, and keeps what pytest needs of them.
struct Relay {
    /// `None` in an xdist worker, which keeps its events for the controller.
    store: Option<Arc<dyn Sink>>,
    unsent: Mutex<String>,
    outcomes: Mutex<Option<HashMap<(RunKey, Unit), Outcome>>>,
    stop: Mutex<Option<Stop>>,
    client: OnceLock<Client>,
    has_explained_halt: AtomicBool,
}

impl Relay {
    /// Of the results that met one refused key, only the first explains it.
    fn reason(&self, result: &CaseResult) -> String {
        let halt = self.client.get().and_then(Client::halt).filter(|halt| result.errs_with(&halt.message));
        if halt.is_some() && self.has_explained_halt.swap(true, Ordering::Relaxed) {
            return "the run was stopped, and its summary says why".into();
        }
        explain(result)
    }
}

impl Sink for Relay {
    fn send(&self, event: Event) -> bool {
        match (&event, &mut *self.outcomes.lock()) {
            (Event::Result(key, result), Some(outcomes)) => {
                let (status, unit) =
                    (result.status(), Unit { position: result.position, repeat: result.repeat });
                let reason = match status {
                    Status::Error | Status::Failed => self.reason(result),
                    Status::Skipped => {
                        result.scores.iter().filter_map(|it| it.reason()).collect::<Vec<_>>().join("; ")
                    }
                    _ => String::new(),
                };
                outcomes.insert(
                    (*key, unit),
                    (status.as_str(), reason, result.latency_ms.map(|ms| ms / 1e3), result.printed.clone()),
                );
            }
            (Event::Stopped(stop), _) => *self.stop.lock() = Some(stop.clone()),
            _ => {}
        }
        match &self.store {
            Some(store) => store.send(event),
            None => {
                serde_json::to_string(&event).map(|line| self.unsent.lock().extend([&line, "\n"])).is_ok()
            }
        }
    }

    fn ask_for_repeats(&self) -> Vec<Repeating> {
        self.store.as_ref().map(|store| store.ask_for_repeats()).unwrap_or_default()
    }
}

/// Runs evals in this process.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Session {
    runner: Runner,
    relay: Arc<Relay>,
    recording: Mutex<Option<session::Session>>,
    /// The selected runs, each with all the units that pytest has items for.
    prepared: Mutex<Vec<(Arc<plan::RunPlan>, Vec<Unit>)>>,
    /// The outcomes of the rivals in a race, all of which run in the first one's turn.
    raced: Mutex<HashMap<RunKey, HashMap<Unit, Outcome>>>,
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python, settings: &Settings, stores: bool) -> PyResult<Self> {
        let recording =
            py.detach(|| stores.then(|| session::Session::start(&settings.0, |_| {})).transpose());
        let recording = recording.map_err(|error| HistoryError::new_err(error.to_string()))?;
        let store = recording.as_ref().map(session::Session::sink);
        let relay = Arc::new(Relay {
            store,
            unsent: Mutex::default(),
            outcomes: Mutex::default(),
            stop: Mutex::default(),
            client: OnceLock::new(),
            has_explained_halt: AtomicBool::new(false),
        });
        let runner = Runner::new(settings.0.clone(), relay.clone());
        relay.client.get_or_init(|| runner.client().clone());
        Ok(Self {
            runner,
            relay,
            recording: Mutex::new(recording),
            prepared: Mutex::default(),
            raced: Mutex::default(),
        })
    }

    /// Takes the calls of importing `file`, or of loading the cases of its `eval`.
    fn serve(&self, file: PathBuf, eval: Option<String>) -> crate::llm::Serving {
        let of_file = || Payer::File(evalstand_project::relative(&file, &self.runner.settings().root));
        self.runner.set_payer(eval.map_or_else(of_file, Payer::Eval));
        crate::llm::Serving { _guard: Serving::new(self.runner.clone()) }
    }

    /// Loads, selects and runs evals.
    fn run(&self, py: Python, evals: Vec<(Place, Py<PyAny>)>) {
        let evals = evals.into_iter().map(declared).collect();
        let _serving = Serving::new(self.runner.clone());
        py.detach(|| workflows::run(&self.runner, evals));
    }

    /// Takes every run that pytest collected from `paths` but for the `ignored` files, each with the indices of its selected units.
    fn prepare(
        &self,
        py: Python,
        collected: Vec<(PyRef<RunPlan>, Vec<usize>)>,
        paths: Vec<PathBuf>,
        ignored: Vec<PathBuf>,
        keyword: Option<String>,
    ) -> PyResult<()> {
        let (selected, left_out): (Vec<_>, Vec<_>) =
            collected.into_iter().partition(|(_, units)| !units.is_empty());
        let from_root = |paths: Vec<PathBuf>| {
            paths.iter().map(|path| evalstand_project::relative(path, &self.runner.settings().root)).collect()
        };
        // pytest runs no TypeScript, so a baseline's evals in it have not gone missing.
        let folders = Vec::from_iter(paths.iter().filter(|path| path.is_dir()).cloned());
        let found = discover(&folders).map(|found| found.files).unwrap_or_default();
        let ignored =
            ignored.into_iter().chain(found.into_iter().filter(|file| is_typescript(file))).collect();
        let selection = Selection {
            paths: from_root(paths),
            ignored: from_root(ignored),
            keyword,
            picks: self.runner.settings().picks.clone(),
            left_out: left_out.iter().map(|(run, _)| run.0.key).collect(),
        };
        let narrow = |(run, indices): &(PyRef<RunPlan>, Vec<usize>)| {
            let mut narrowed = run.0.clone();
            narrowed.select(indices.iter().map(|index| run.0.units[*index]).collect());
            (narrowed, run.0.units.clone())
        };
        let (mut runs, units): (Vec<_>, Vec<_>) = selected.iter().map(narrow).unzip();
        workflows::shard::split(&self.runner, &mut runs, &selection).map_err(Refusal::new_err)?;
        let keys = Vec::from_iter(runs.iter().map(|run| run.key));
        let (runs, _) = py
            .detach(|| workflows::gates::prepare(&self.runner, runs, &selection))
            .map_err(Refusal::new_err)?;
        let in_order = keys.iter().filter_map(|key| runs.iter().find(|run| run.key == *key).cloned());
        let of_commits =
            runs.iter().filter(|run| run.info.of_commit.is_some()).map(|run| (run.clone(), Vec::new()));
        *self.prepared.lock() = in_order.zip(units).chain(of_commits).collect();
        Ok(())
    }

    /// Stops the session if the prepared run at `position`, is set against a commit, which would lack `what`.
    fn note_only_in_pytest(&self, position: usize, what: &str) {
        let baseline = self.prepared.lock()[position].0.info.gate.baseline.clone();
        if let Some(commit) = baseline.filter(|it| it.starts_with("git:")) {
            self.runner.stop(Stop::Halted(format!(
                "{commit:.11}: {what} would act only on the present code; use \
                 `evalstand run`, which does without it, or compare with a file from `evalstand baseline save`"
            )));
        }
    }

    /// Runs some units of the prepared run at `position`. A unit that was never started has no outcome.
    fn execute(
        &self,
        py: Python,
        position: usize,
        indices: Vec<usize>,
        timeout: Option<f64>,
    ) -> Vec<Option<Outcome>> {
        let (run, wanted) = {
            let (run, units) = &self.prepared.lock()[position];
            (run.clone(), indices.iter().map(|index| units[*index]).collect::<Vec<_>>())
        };
        let is_wanted: HashSet<&Unit> = wanted.iter().collect();
        let timeout = timeout.and_then(|it| Duration::try_from_secs_f64(it).ok());
        let part = run.part(|unit| is_wanted.contains(unit), timeout);
        // A variant is repeated along with the one that is its baseline.
        let variants: Vec<_> = (self.prepared.lock().iter())
            .filter(|(it, _)| it.info.eval == run.info.eval && it.info.most_repeats.is_some())
            .map(|(it, _)| Arc::new(it.part(|_| false, timeout)))
            .collect();
        let mut parts = vec![Arc::new(part)];
        if self.relay.store.is_some() {
            let prepared = self.prepared.lock();
            let rivals = prepared.iter().filter(|(it, _)| it.key != run.key && it.races(&run));
            parts.extend(rivals.map(|(it, _)| Arc::new(it.part(|_| true, timeout))));
        }
        let _serving = Serving::new(self.runner.clone());
        let is_its_baseline = |it: &plan::RunPlan| {
            let of = it.info.of_commit.as_ref().filter(|_| it.info.eval == run.info.eval);
            of.is_some_and(|of| parts.iter().any(|part| part.info.variant == of.baseline_of))
        };
        let of_commits: Vec<_> = (self.prepared.lock().iter())
            .filter(|(it, _)| is_its_baseline(it))
            .map(|(it, _)| Arc::new(it.part(|unit| is_wanted.contains(unit), timeout)))
            .collect();
        parts.extend(of_commits);
        if !self.raced.lock().contains_key(&run.key) {
            *self.relay.outcomes.lock() = Some(HashMap::new());
            py.detach(|| make_planned(&self.runner, &parts));
            let mut raced = self.raced.lock();
            raced.extend(parts.iter().map(|part| (part.key, HashMap::new())));
            for ((key, unit), outcome) in self.relay.outcomes.lock().take().unwrap_or_default() {
                raced.entry(key).or_default().insert(unit, outcome);
            }
        }
        let mut outcomes = self.raced.lock().remove(&run.key).unwrap_or_default();
        py.detach(|| make_repeats(&self.runner, &variants));
        let elsewhere = |unit: &Unit| {
            let shard = run.info.shard.filter(|shard| !shard.has(run.eval.cases.id(unit.position)))?;
            Some(("skipped", format!("not in shard {shard}"), None, String::new()))
        };
        wanted.iter().map(|unit| outcomes.remove(unit).or_else(|| elsewhere(unit))).collect()
    }

    /// Why no more work starts, if that is so.
    #[getter]
    fn stop_reason(&self) -> Option<String> {
        self.runner.is_stopped().then(|| match &*self.relay.stop.lock() {
            Some(Stop::Halted(reason)) => reason.clone(),
            Some(Stop::FirstFailure) => "stopped after a failure".into(),
            Some(Stop::Interrupted) => "interrupted".into(),
            None => "the results could not be stored".into(),
        })
    }

    #[getter]
    fn is_interrupted(&self) -> bool {
        self.runner.is_interrupted()
    }

    fn interrupt(&self) {
        self.runner.stop(Stop::Interrupted);
    }

    fn report_problem(&self, place: String, failure: FailureParts) {
        self.runner.report(Problem { place, failure: failure.into() });
    }

    fn report_skipped(&self, file: String) {
        self.runner.emit(Event::Skipped(evalstand_project::discover::why_skipped(file.as_ref())));
    }

    /// Lets go of the prepared runs, and so of any temporary checkout.
    fn release(&self) {
        drop(std::mem::take(&mut *self.prepared.lock()));
    }

    /// The events that an xdist worker has not yet sent to the controller.
    fn take_events(&self) -> String {
        std::mem::take(&mut self.relay.unsent.lock())
    }

    fn receive_events(&self, lines: &str) -> PyResult<()> {
        lines
            .lines()
            .try_for_each(|line| value::from_own_json(line).map(|event| self.runner.emit(event)))
            .map_err(value_error)
    }

    fn finish(&self, py: Python) -> PyResult<Report> {
        let recording = self.recording.lock().take().ok_or_else(|| value_error("the session has ended"))?;
        Ok(Report(py.detach(|| workflows::conclude(recording, self.runner.settings()))))
    }
}

/// `text` without keys, and inert but for its lines and tabs. A session also knows the keys of its requests.
#[pyfunction]
pub fn fit_to_show(text: Text, session: Option<&Session>) -> String {
    let mut text = text.0.replace("\r\n", "\n");
    let client = match session {
        Some(session) => session.runner.client(),
        None => Client::shared(),
    };
    client.redactor().scrub_diagnostic(&mut text);
    let line = |line: &str| line.split('\t').map(inert).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}
