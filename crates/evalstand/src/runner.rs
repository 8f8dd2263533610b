//! [`Runner`]: takes declared evals to the engine, and sends everything that happens to a [`Sink`].

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use evalstand_core::Failure;
use evalstand_core::event::{Event, Problem, Repeating, Stop};
use evalstand_core::origin::Selection;

use evalstand_llm::Client;

use crate::engine::{Engine, Supervision};
use crate::plan::{self, Declaration, EvalPlan, Remarks, RunPlan};
use crate::project;
use crate::redact::redact;
use crate::resume::Recovery;
use crate::settings::Settings;

/// Where events go. It is called from many threads, and may block to hold a run back.
pub trait Sink: Send + Sync {
    /// Takes one event. False when it can take no more, which stops the run.
    fn send(&self, event: Event) -> bool;

    /// Waits until all that was sent has been counted, and returns the repeats that the gate then wants.
    fn ask_for_repeats(&self) -> Vec<Repeating> {
        Vec::new()
    }
}

/// An eval whose cases are not loaded yet.
pub struct Declared {
    /// Its name and place.
    pub declaration: Declaration,
    /// Loads its cases. Not called when `-k` rules the eval out.
    pub load: Box<dyn FnOnce() -> Result<EvalPlan, Failure> + Send>,
}

/// What the evals of one command share: settings, the sink, the model client and the order to stop. Clones share it too.
#[derive(Clone)]
pub struct Runner(Arc<Shared>);

struct Shared {
    settings: Settings,
    sink: Arc<dyn Sink>,
    client: Client,
    failures: AtomicU32,
    had_problem: AtomicBool,
    stopped: AtomicBool,
    interrupted: AtomicBool,
    impatient: AtomicBool,
    supervision: OnceLock<Supervision>,
}

impl Runner {
    /// A runner that reports to `sink`.
    pub fn new(settings: Settings, sink: Arc<dyn Sink>) -> Self {
        Self(Arc::new(Shared {
            client: Client::new(settings.client_options()),
            settings,
            sink,
            failures: AtomicU32::default(),
            had_problem: AtomicBool::default(),
            stopped: AtomicBool::default(),
            interrupted: AtomicBool::default(),
            impatient: AtomicBool::default(),
            supervision: OnceLock::new(),
        }))
    }

    /// Says that this process will be replaced if it dies or stalls, and what those before it have done.
    pub fn supervise(&self, recovery: Option<Recovery>) {
        // What killed an earlier process may have been all that there was to run.
        self.0.had_problem.fetch_or(recovery.is_some(), Ordering::Relaxed);
        recovery.iter().for_each(|recovery| self.client().charge(recovery.spent_usd));
        self.0.supervision.get_or_init(|| Supervision::new(recovery, self.settings().slots()));
    }

    pub(crate) fn supervision(&self) -> Option<&Supervision> {
        self.0.supervision.get()
    }

    /// Tells the command how much of the budget would be left for a process that replaces this one.
    pub(crate) fn report_spending(&self) {
        if self.settings().budget.is_some() && self.supervision().is_some() {
            self.emit(Event::Spent(self.client().spent_usd()));
        }
    }

    /// Takes a Ctrl-C. After a second one, work in flight is not waited for.
    pub fn interrupt(&self) {
        self.0.impatient.store(self.is_interrupted(), Ordering::Relaxed);
        self.stop(Stop::Interrupted);
    }

    pub(crate) fn is_impatient(&self) -> bool {
        self.0.impatient.load(Ordering::Relaxed)
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Makes the model calls of every result, under one budget and one set of limits.
    pub fn client(&self) -> &Client {
        &self.0.client
    }

    /// Loads, selects and runs `evals`.
    pub fn run(&self, evals: Vec<Declared>) {
        // Each call would replace the file of the one before, and the merge would never miss those evals.
        if self.settings().shard.is_some() {
            return self.emit(Event::Refused(
                "shard: only `evalstand run` and pytest make shards; unset it here".into(),
            ));
        }
        match self.select(evals).and_then(|runs| self.prepare(runs, &Selection::default())) {
            Ok((runs, _)) => self.execute(&runs),
            Err(reason) => self.emit(Event::Refused(reason)),
        }
    }

    /// Loads and selects `evals`, and reports what would run.
    pub fn list(&self, evals: Vec<Declared>) {
        match self.select(evals) {
            Ok(runs) => runs.into_iter().for_each(|run| {
                let names = run.units.iter().map(|unit| run.name_of(*unit)).collect();
                self.emit(Event::Listed(Box::new(run.info), names));
            }),
            Err(reason) => self.emit(Event::Refused(reason)),
        }
    }

    pub(crate) fn select(&self, mut evals: Vec<Declared>) -> Result<Vec<RunPlan>, String> {
        Declaration::check_unique(evals.iter().map(|eval| &eval.declaration))?;
        let (settings, declared) = (self.settings(), evals.len());
        settings.watching.iter().try_for_each(|watching| watching.choose(&mut evals, self))?;
        let keyword = settings.keyword();
        let mut runs = Vec::new();
        for Declared { declaration, load } in evals {
            let ruled_out = keyword
                .as_ref()
                .is_some_and(|it| !it.may_match(&plan::eval_keywords(&declaration, settings)));
            if ruled_out || self.is_stopped() {
                continue;
            }
            match load().and_then(|eval| eval.validate().map(|()| eval).map_err(Failure::new)) {
                Ok(eval) => {
                    runs.extend(RunPlan::all(eval, settings).into_iter().filter(|run| !run.units.is_empty()))
                }
                Err(failure) => self.report(Problem { place: declaration.place(), failure }),
            }
        }
        if let Some(watching) = &settings.watching {
            runs.iter_mut().for_each(|run| watching.arrange(run, self));
        }
        // After a problem, the evals that it hid may be the ones that were asked for.
        if !runs.is_empty() || self.is_stopped() || self.had_problem() {
            return Ok(runs);
        }
        Err(match &settings.keyword {
            Some(expression) if declared > 0 => {
                format!("-k \"{expression}\" selects no case; `evalstand list --cases` shows the names")
            }
            _ => "no evals were found; they are declared in files named *_eval.py or *_eval.yaml, \
                  and `evalstand init` writes an example"
                .into(),
        })
    }

    /// Which evals the settings ask for.
    pub fn selection(&self) -> Selection {
        let Settings { searched, root, keyword, watching, .. } = self.settings();
        // After a problem or under a watcher's own choice, an eval that does not run may still be there.
        let searched = searched.iter().filter(|_| watching.is_none() && !self.had_problem());
        let paths = searched.map(|path| project::relative(path, root)).collect();
        Selection { paths, keyword: keyword.clone(), ..Selection::default() }
    }

    /// Checks the gates of `runs` and pins their baselines, or says why nothing should run. Also returns the
    /// messages, which it has reported, on the evals of `selection` that only their baselines have.
    pub fn prepare(
        &self,
        mut runs: Vec<RunPlan>,
        selection: &Selection,
    ) -> Result<(Vec<Arc<RunPlan>>, Vec<String>), String> {
        let mut remarks = Remarks::default();
        if runs.iter().any(|run| run.info.shard.is_none()) {
            remarks = plan::prepare_gates(&mut runs, selection, self.settings())?;
        }
        remarks.events().for_each(|event| self.emit(event));
        Ok((runs.into_iter().map(Arc::new).collect(), remarks.lost))
    }

    /// Runs `runs`, and then the repeats that the gate wants of them.
    pub fn execute(&self, runs: &[Arc<RunPlan>]) {
        self.make_planned(runs);
        self.make_repeats(runs);
    }

    /// Repeats those of `runs` that have all their results, for as long as the gate wants that and the budget
    /// is likely to last.
    pub fn make_repeats(&self, runs: &[Arc<RunPlan>]) {
        while !self.is_stopped() && runs.iter().any(|run| run.info.most_repeats.is_some()) {
            let wanted = self.0.sink.ask_for_repeats();
            let cost: f64 = wanted.iter().filter_map(|it| it.cost_usd).sum();
            let is_too_dear = |budget: f64| self.client().spent_usd() + cost > budget;
            if !wanted.is_empty() && self.settings().budget.is_some_and(is_too_dear) {
                return self.emit(Event::Note(format!(
                    "No more repeats were run: the next would cost about ${cost:.4}, more than --budget leaves."
                )));
            }
            let plan = |repeating: Repeating| {
                let added = runs.iter().find(|run| run.key == repeating.key)?.only(&repeating);
                self.emit(Event::Repeating(repeating));
                Some(Arc::new(added))
            };
            match wanted.into_iter().filter_map(plan).collect::<Vec<_>>() {
                added if added.is_empty() => return,
                added => self.serve(&added),
            }
        }
    }

    /// Makes the planned results of `runs`.
    pub fn make_planned(&self, runs: &[Arc<RunPlan>]) {
        if self.settings().dask.is_some() && runs.iter().any(|run| run.eval.host.capacity() == 0) {
            self.emit(Event::Note(
                "Only the Python evals of `evalstand run` use Dask; the rest ran here.".into(),
            ));
        }
        let recovery = self.supervision().and_then(|it| it.recovery.as_ref());
        let rest = runs.iter().map(|run| recovery.map_or_else(|| Ok(run.clone()), |it| it.remainder(run)));
        let runs = match rest.collect::<Result<Vec<_>, _>>() {
            Ok(runs) => runs,
            Err(reason) => return self.stop(Stop::Halted(reason)),
        };
        self.report_spending();
        self.emit(Event::Planned(runs.iter().map(|run| run.units.len() as u64).sum()));
        self.serve(&runs);
    }

    /// Neighbours with one host overlap, under one concurrency limit.
    fn serve(&self, runs: &[Arc<RunPlan>]) {
        for group in runs.chunk_by(|a, b| Arc::ptr_eq(&a.eval.host, &b.eval.host)) {
            if !self.is_stopped() {
                Engine::new(self, group.to_vec()).serve(&*group[0].eval.host);
            }
        }
        self.note_cache_problem();
    }

    pub(crate) fn note_cache_problem(&self) {
        if let Some(problem) = self.0.client.cache_problem() {
            self.emit(Event::Note(format!("Calls went on without the cache: {problem}")));
        }
    }

    /// Reports something that could not be measured. The rest goes on.
    pub fn report(&self, problem: Problem) {
        self.0.had_problem.store(true, Ordering::Relaxed);
        self.emit(Event::Problem(problem));
    }

    /// Starts no more work. Work in flight may finish, though not for long after an interrupt.
    pub fn stop(&self, reason: Stop) {
        let first_interrupt =
            reason == Stop::Interrupted && !self.0.interrupted.swap(true, Ordering::Relaxed);
        if !self.0.stopped.swap(true, Ordering::Relaxed) || first_interrupt {
            self.emit(Event::Stopped(reason));
        }
    }

    /// Sends one event.
    pub fn emit(&self, mut event: Event) {
        redact(&mut event, self.0.client.redactor());
        // After the keys are out, so that none is cut in two and missed.
        if let Event::Result(_, result) | Event::Output(_, result) | Event::Alone(_, result) = &mut event {
            crate::cut::cut(result);
        }
        if !self.0.sink.send(event) {
            self.0.stopped.store(true, Ordering::Relaxed);
        }
    }

    /// Whether no more work may start.
    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Ordering::Relaxed)
    }

    /// Whether the user asked to stop.
    pub fn is_interrupted(&self) -> bool {
        self.0.interrupted.load(Ordering::Relaxed)
    }

    pub(crate) fn had_problem(&self) -> bool {
        self.0.had_problem.load(Ordering::Relaxed)
    }

    pub(crate) fn count_failure(&self) {
        let failures = self.0.failures.fetch_add(1, Ordering::Relaxed) + 1;
        if self.settings().max_failures.is_some_and(|most| failures >= most) {
            self.stop(Stop::FirstFailure);
        }
    }
}
