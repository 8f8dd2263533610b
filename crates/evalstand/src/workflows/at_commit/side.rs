//! [`Checkout`]: a commit whose evals have been listed, and [`Side`]: one of its runs, which makes outputs.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, fs, thread};

use evalstand_core::event::{Event, OutsideCalls, Payer, Problem, RunInfo, Stop};
use evalstand_core::{Case, CaseResult, Unit, Usage, value};
use evalstand_engine::host::PACKED;
use evalstand_engine::plan::{Elsewhere, RunPlan};
use evalstand_engine::process_tree::ProcessTree;
use evalstand_engine::runner::Runner;
use evalstand_engine::scope::STARTED_A_PROGRAM;
use evalstand_history::baseline::GIT;
use evalstand_project::language::Language;
use evalstand_project::settings::Settings;
use evalstand_project::{Commit, hash_of};

use super::environment::{self, Variables};
use super::errand::{Errand, Wanted};
use super::leaks::Leaks;
use super::python_reads::PythonReads;

const POLL: Duration = Duration::from_millis(25);

pub(super) struct Checkout {
    pub commit: Commit,
    files: Vec<PathBuf>,
    leaks: Leaks,
    /// The variables once the present evals were loaded, and those set between then and the first output.
    loaded_with: Variables,
    added: OnceLock<Variables>,
    runs: Vec<RunInfo>,
    /// Why its evals are not all known, and why none may run.
    problem: Option<String>,
    fault: Option<String>,
}

impl Checkout {
    /// Lists the evals that the commit `id` has in `eval_files`, or in files that have since changed or moved.
    pub fn load(runner: &Runner, id: &str, eval_files: &[String]) -> Result<Self, String> {
        let commit = Commit::check_out(&runner.settings().root, id)?;
        let mut checkout = Self {
            files: commit.files()?,
            leaks: Leaks::of(&commit)?,
            commit,
            loaded_with: env::vars_os().collect(),
            added: OnceLock::new(),
            runs: Vec::new(),
            problem: None,
            fault: None,
        };
        super::node_modules::link(&checkout.commit, &checkout.files)
            .map_err(|error| format!("cannot link node_modules into its checkout: {error}"))?;
        let is_eval_file = |file: &&PathBuf| {
            let name = file.to_string_lossy();
            Language::of(file).is_some_and(|it| it.suffixes.iter().any(|suffix| name.ends_with(suffix)))
        };
        let changed = checkout.leaks.changed.iter().filter(is_eval_file).cloned();
        let files: BTreeSet<PathBuf> = eval_files.iter().map(Into::into).chain(changed).collect();
        let files =
            Vec::from_iter(files.into_iter().filter(|file| checkout.commit.root.join(file).is_file()));
        let (mut runs, mut problem) = (Vec::new(), None);
        let hear = |event| match event {
            Event::Listed(run, _) => runs.push(*run),
            Event::Outside(calls) => {
                runner.emit(Event::Outside(Box::new(OutsideCalls { payer: Payer::Any, ..*calls })))
            }
            Event::Problem(it) => _ = problem.get_or_insert(describe(&it)),
            _ => {}
        };
        if !files.is_empty() {
            let settings = runner.settings().moved_to(&checkout.commit, Vec::new())?;
            checkout.fault = checkout.send(runner, settings, &files, Wanted::List, &|| false, hear).err();
        }
        Ok(Self { runs, problem, ..checkout })
    }

    /// Its run of the eval and variant of `run`. An eval with one task stands for every variant.
    pub fn find(&self, run: &RunInfo) -> Result<Option<&RunInfo>, String> {
        let of_eval = Vec::from_iter(self.runs.iter().filter(|it| it.eval == run.eval));
        // An eval that failed to load must not pass for one that is new.
        if let Some(reason) = self.fault.as_ref().or(self.problem.as_ref().filter(|_| of_eval.is_empty())) {
            return Err(reason.clone());
        }
        let only = of_eval.first().filter(|_| of_eval.len() == 1);
        Ok(of_eval.iter().find(|it| it.variant == run.variant).or(only).copied())
    }

    /// Has a command in the checkout do what is `wanted`, and passes its events to `hear`.
    fn send(
        &self,
        runner: &Runner,
        mut settings: Settings,
        files: &[PathBuf],
        wanted: Wanted,
        is_interrupted: &dyn Fn() -> bool,
        mut hear: impl FnMut(Event),
    ) -> Result<(), String> {
        settings.budget = settings.budget.map(|budget| (budget - runner.client().spent_usd()).max(0.0));
        let failed = |error| format!("cannot start evalstand in its checkout: {error}");
        fs::create_dir_all(&settings.working_folder).map_err(failed)?;
        let added = self.added.get().cloned().unwrap_or_default();
        let reads = PythonReads::watch(&self.commit.root, self.leaks.names()).map_err(failed)?;
        let mut command = environment::command(&self.commit, &self.files, runner.settings(), &added, &reads)?;
        command.current_dir(&settings.working_folder).env("PWD", &settings.working_folder);
        ProcessTree::prepare(command.arg("at-commit").stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (in_tree, mut has_programs) =
            (super::tree_reads::watch(&self.commit.tree, &self.leaks.changed), false);
        let mut child = command.spawn().map_err(failed)?;
        let tree = ProcessTree::of(child.id());
        let files = files.iter().map(|file| self.commit.root.join(file)).collect();
        let errand = serde_json::to_vec(&Errand { settings, files, wanted }).unwrap_or_default();
        let ((sender, events), input, output) = (mpsc::channel(), child.stdin.take(), child.stdout.take());
        thread::spawn(move || {
            // A command that has died sends no last event, which is what counts.
            let _ = input.map(|mut input| input.write_all(&errand));
            let lines =
                output.into_iter().flat_map(|it| BufReader::new(it).split(b'\n').map_while(Result::ok));
            let mut events = lines.filter_map(|line| value::from_own_json(str::from_utf8(&line).ok()?).ok());
            events.all(|event: Event| sender.send(event).is_ok())
        });
        let mut halt = None;
        let ending = loop {
            if is_interrupted() {
                runner.stop(Stop::Interrupted);
            }
            match events.recv_timeout(POLL) {
                _ if runner.is_stopped() => break Err("it was stopped".into()),
                Ok(Event::Finished) => break halt.map_or(Ok(()), Err),
                Ok(Event::Stopped(Stop::Halted(reason)) | Event::Refused(reason)) => {
                    _ = halt.get_or_insert(reason)
                }
                Ok(Event::FileUsed(path, Some(hash))) => match self.leaks.check(&self.commit, &path, hash) {
                    Ok(()) => {}
                    leak => break leak,
                },
                Ok(Event::Note(note)) if note == STARTED_A_PROGRAM => has_programs = true,
                Ok(Event::Outside(calls)) => {
                    runner.client().charge(calls.usage.cost_usd.unwrap_or(0.0));
                    hear(Event::Outside(calls));
                }
                Ok(event) => hear(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break Err("the command in its checkout died".into()),
            }
        };
        drop(tree);
        let _ = child.wait();
        ending?;
        let check = |file: &String| self.leaks.check(&self.commit, file, hash_of(Path::new(file)));
        reads.files().map_err(failed)?.iter().try_for_each(check)?;
        if !has_programs {
            return Ok(());
        }
        let unwatched = |error| format!("cannot watch the working tree: {error}; raise fs.inotify's limits");
        in_tree.map_err(unwatched)?().map_or(Ok(()), |file| {
            Err(format!(
                "the present {} was read while its task ran a program, which may thus have run the present code. \
                 If you or your editor read it, run again; otherwise look for an absolute path, or compare with a \
                 file from `evalstand baseline save`",
                file.display()
            ))
        })
    }
}

fn describe(problem: &Problem) -> String {
    format!("{} failed there: {}", problem.place, problem.failure.message)
}

/// One run of a commit.
pub(super) struct Side {
    pub checkout: Arc<Checkout>,
    /// The run as the commit declares it.
    pub declared: RunInfo,
}

impl Elsewhere for Side {
    fn give_outputs(&self, runner: &Runner, run: &mut RunPlan) {
        let mut results = Vec::new();
        let outcome = self.make(runner, run, &mut results);
        let mut usage = Usage::default();
        results.iter().flat_map(|result| &result.traces).for_each(|span| usage.add(span));
        runner.client().charge(usage.cost_usd.unwrap_or(0.0));
        match outcome {
            Ok(()) => results.into_iter().for_each(|result| run.give_packed(result)),
            Err(reason) => {
                // Nothing is scored, but what was paid for is on record.
                runner.emit(Event::RunStarted(Box::new(run.info.clone())));
                for result in results {
                    runner.emit(Event::Output(run.key, result));
                }
                runner.stop(Stop::Halted(format!("{GIT}{:.7}: {reason}", self.checkout.commit.id)));
            }
        }
    }
}

impl Side {
    fn make(&self, runner: &Runner, run: &RunPlan, results: &mut Vec<CaseResult>) -> Result<(), String> {
        let (checkout, eval) = (&self.checkout, &run.eval);
        let has_own_scorer = |position| {
            let scorers = eval.scorers_of(position, &eval.cases.get(position));
            scorers.is_ok_and(|all| all.iter().any(|it| it.is_hosted()))
        };
        // Such a scorer would find nothing of what the task did, and so make any change look like a gain.
        if eval.fixture.is_some() && (0..eval.cases.len()).any(has_own_scorer) {
            return Err(
                "its fixture is gone before your own scorers could look at it; return what they need \
                        and use built-in scorers, or compare with a file from `evalstand baseline save`"
                    .into(),
            );
        }
        checkout.added.get_or_init(|| environment::set_since(&checkout.loaded_with));
        let is_missing = |unit: &&Unit| !run.given.lock().contains_key(unit);
        let units = Vec::from_iter(run.units.iter().filter(is_missing).map(|it| (it.position, it.repeat)));
        let wanted: BTreeSet<usize> = units.iter().map(|(position, _)| *position).collect();
        let case = |position| {
            let mut case = Case { scorers: Vec::new(), ..Case::clone(&eval.cases.get(position)) };
            case.metadata.remove(PACKED);
            if wanted.contains(&position) {
                let unsent = |cause| format!("the input of `{}` cannot be sent there: {cause}", case.id);
                match eval.host.pack_input(&eval.live, position).map_err(unsent)? {
                    Some(packed) => _ = case.metadata.insert(PACKED.into(), packed.into()),
                    None if value::find_opaque(&case.input).is_some() => {
                        return Err(unsent("it is not JSON".into()));
                    }
                    None => {}
                }
            }
            Ok(Arc::new(case))
        };
        let cases = (0..eval.cases.len()).map(case).collect::<Result<_, String>>()?;
        let info = RunInfo { repeat: run.info.repeat, gate: run.info.gate.clone(), ..self.declared.clone() };
        let (files, mut problem) = ([Path::new(&info.file).into()], None);
        let hear = |event| match event {
            Event::Result(_, result) => results.push(result),
            Event::Problem(it) => _ = problem.get_or_insert(describe(&it)),
            Event::Outside(calls) => {
                runner.emit(Event::Outside(Box::new(OutsideCalls { payer: Payer::Run(run.key), ..*calls })))
            }
            _ => {}
        };
        let wanted = Wanted::Outputs(Box::new(info), units);
        let mut settings = runner.settings().moved_to(&checkout.commit, cases)?;
        settings.timeout = settings.timeout.or(run.timeout);
        checkout.send(runner, settings, &files, wanted, &|| eval.host.interrupted(), hear)?;
        problem.map_or(Ok(()), Err)
    }
}
