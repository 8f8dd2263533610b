//! Goes on with work that was cut short: by `--resume` from history, and after a crash from a [`Ledger`].

mod choose;
mod gone;
mod ledger;
mod remainder;
mod reuse;
mod spending;

use std::ffi::OsString;
use std::sync::Arc;

use evalstand_core::Status;
use evalstand_core::event::{Event, Problem, RunInfo};
use evalstand_core::origin::{Launch, Origin, PlannedRun, Resumed, Sources};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::choose::Resumption;
pub use self::ledger::{Ending, Ledger, Recovery, Restart};
use self::remainder::Done;
use crate::judges::DEFAULT_MODEL;
use crate::plan::{self, Remarks, RunPlan, Unit};
use crate::project;
use crate::runner::{Declared, Runner};
use crate::settings::Settings;
use crate::store::{Run, Store, Which};

impl Runner {
    /// Runs `evals` as the launch `id`, which history can resume.
    pub fn launch(&self, evals: Vec<Declared>, id: &str) {
        let planned = self.select(evals).and_then(|mut runs| {
            runs.iter_mut().for_each(|run| run.info.origin = Some(origin_of(run, id)));
            let selection = self.selection();
            let split = self.split(&mut runs, &selection)?;
            runs.retain(|run| !run.units.is_empty());
            Ok((self.prepare(runs, &selection)?, split))
        });
        match planned {
            Ok(((runs, lost), split)) => {
                let launch = Launch { split, lost, ..launch_of(id, &runs, self.settings()) };
                self.emit(Event::Launched(Box::new(launch)));
                self.execute(&runs.into_iter().map(|run| self.reuse_last(run)).collect::<Vec<_>>());
            }
            Err(reason) => self.emit(Event::Refused(reason)),
        }
    }

    /// Makes the missing and the errored results of `resumptions`, whose evals are among `evals`.
    pub fn resume(&self, evals: Vec<Declared>, resumptions: &[Resumption]) {
        match self.plan_resumptions(evals, resumptions) {
            Ok((runs, gone)) => {
                // These have nothing to run, but the verdict is on the whole command.
                let finished = runs.iter().filter(|run| run.units.is_empty()).map(|run| run.info.clone());
                finished.chain(gone).for_each(|info| self.emit(Event::RunStarted(Box::new(info))));
                self.execute(&runs.into_iter().map(Arc::new).collect::<Vec<_>>());
            }
            Err(reason) => self.emit(Event::Refused(reason)),
        }
    }

    /// The runs to go on with, and the finished ones whose evals are gone.
    fn plan_resumptions(
        &self,
        mut evals: Vec<Declared>,
        all: &[Resumption],
    ) -> Result<(Vec<RunPlan>, Vec<RunInfo>), String> {
        self.check_resumed_shard(all)?;
        let declared: Vec<String> = evals.iter().map(|eval| eval.declaration.name.clone()).collect();
        let mut unfinished = all.iter().flat_map(|it| it.resumable(&self.settings().root));
        if let Some(gone) = unfinished.find(|name| !declared.contains(name))
            && !(self.had_problem() || self.is_stopped() || self.settings().keyword.is_some())
        {
            return Err(format!(
                "cannot resume `{gone}`: its file no longer declares it; undo that, or run it afresh"
            ));
        }
        evals.retain(|eval| {
            let (name, file) = (&eval.declaration.name, &eval.declaration.file);
            let file = project::relative(file, &self.settings().root);
            all.iter()
                .any(|it| it.has_missed(name, &file) || it.launch.runs.iter().any(|it| it.eval == *name))
        });
        let (selected, store) = (self.select(evals)?, Store::read(&self.settings().db)?);
        let (mut runs, mut gone) = (Vec::new(), Vec::new());
        for resumption in &self.with_missed_evals(all, &selected)? {
            runs.extend(self.plan_resumption(resumption, &selected, &store)?);
            gone.extend(self.account_for_gone(resumption, &declared, &store)?);
        }
        Ok((runs, gone))
    }

    /// Adds the evals that a launch could not load and that load now, since its verdict is on them too.
    fn with_missed_evals(&self, all: &[Resumption], selected: &[RunPlan]) -> Result<Vec<Resumption>, String> {
        let mut all = all.to_vec();
        for run in selected {
            let planned = planned_run(run);
            let is_planned = all.iter().any(|it| it.launch.runs.contains(&planned));
            let missed_by = all.iter_mut().find(|it| it.has_missed(&planned.eval, &planned.file));
            let Some(of) = missed_by.filter(|_| !is_planned) else { continue };
            let settings = settings_of(&of.launch, self.settings())?;
            if RunPlan::new(run.eval.clone(), run.task, &settings).units.is_empty() {
                continue;
            }
            if of.launch.split.is_some() {
                let reason = format!("`{}` did not load when this shard began; run it afresh", planned.eval);
                self.report(Problem::new(run.eval.declaration.place(), reason));
            } else {
                of.unfinished.push(planned.eval.clone());
                of.launch.runs.push(planned);
            }
        }
        Ok(all)
    }

    fn plan_resumption(
        &self,
        of: &Resumption,
        selected: &[RunPlan],
        store: &Store,
    ) -> Result<Vec<RunPlan>, String> {
        let (settings, stored) = (settings_of(&of.launch, self.settings())?, store.runs_of(&of.launch)?);
        let (mut runs, mut earlier) = (Vec::new(), Vec::new());
        for PlannedRun { eval: name, variant, .. } in &of.launch.runs {
            let Some(eval) = selected.iter().map(|run| &run.eval).find(|it| it.declaration.name == *name)
            else {
                continue;
            };
            let Some(task) = eval.tasks.iter().position(|task| task.variant == *variant) else {
                return Err(format!("cannot resume `{name}`: its variants have changed; run it afresh"));
            };
            let mut run = RunPlan::new(eval.clone(), task, &settings);
            run.info.origin = Some(origin_of(&run, &of.launch.id));
            let old = stored.iter().find(|old| old.info.key() == run.key);
            if let Some(kept) = old.map(|old| &old.info.gate) {
                let asked = &self.settings().gate;
                run.info.gate = kept.under(&asked.under(kept));
                let bar =
                    |gate: &evalstand_core::gate::Gate| (gate.threshold, gate.tolerance, gate.max_error_rate);
                if bar(&kept.under(asked)) != bar(&run.info.gate) {
                    self.emit(Event::Note("A resumed run keeps the gate that it began with.".into()));
                }
            }
            runs.push(run);
            earlier.push(old);
        }
        if let Some(split) = &of.launch.split {
            self.enter_shard(split, &mut runs)?;
        } else if !runs.is_empty() {
            let remarks = plan::prepare_gates(&mut runs, &Default::default(), &settings)?;
            Remarks { lost: of.launch.lost.clone(), ..remarks }.events().for_each(|event| self.emit(event));
        }
        for (run, old) in runs.iter_mut().zip(earlier) {
            let Some(old) = old else { continue };
            if of.unfinished.contains(&old.info.eval) {
                self.take_up_run(run, old, store)?;
            } else {
                (run.info, run.units) = (gone::as_it_was(old, store)?, Vec::new());
            }
        }
        if !runs.is_empty() {
            self.emit(Event::Launched(Box::new(of.launch.clone())));
        }
        Ok(runs)
    }

    fn take_up_run(&self, run: &mut RunPlan, old: &Run, store: &Store) -> Result<(), String> {
        let (mut now, then) =
            (run.info.origin.take().unwrap_or_default(), store.origin(old)?.unwrap_or_default());
        let repeat = (run.info.repeat != old.info.planned_repeats()).then(|| "its repeat has changed".into());
        run.repeat_up_to(old.info.repeat);
        let selection = || (run.info.planned != old.info.planned).then(|| "other cases are selected".into());
        if let Some(change) = now.change_since(&then).or(repeat).or_else(selection) {
            let (id, title) = (&old.id, old.info.title());
            return Err(format!(
                "cannot resume run {id} of `{title}`: {change}; undo that, or run it afresh"
            ));
        }
        let rescores = now.sources.scorers != then.sources.scorers;
        if rescores {
            let note =
                format!("The scorers of `{}` have changed, so every output is scored again.", old.info.eval);
            self.emit(Event::Note(note));
        }
        let (mut done, mut kept) = (Done::default(), 0);
        let recovery = self.supervision().and_then(|it| it.recovery.as_ref());
        store.each(old, Which::All, |result| {
            if recovery.is_some_and(|it| it.has_made(run.key, Unit::of(&result))) {
                // This command made it before a crash, and its recovery accounts for it.
            } else if rescores || result.status() == Status::Error {
                run.take_up(result);
            } else {
                done.add(Unit::of(&result));
                kept += 1;
                // Whoever resumes a run that had stopped early wants all of it.
                run.sequential.take_if(|test| test.observe(&result).is_some());
            }
        })?;
        store.held(old)?.into_iter().for_each(|result| run.take_up(result));
        run.units.retain(|unit| !done.has(*unit));
        now.resumes = Some(Resumed { id: old.id.clone(), kept });
        (run.info.origin, run.info.metadata) = (Some(now), old.info.metadata.clone());
        Ok(())
    }
}

fn origin_of(run: &RunPlan, launch: &str) -> Origin {
    let mut sources = run.eval.tasks[run.task].sources.clone();
    if run.eval.has_judges() {
        // A rubric may be in a file that only we read, which the hashes of the code then miss.
        let rubrics = serde_json::json!(run.info.rubrics).to_string();
        sources
            .scorers
            .extend(Sources::hash([("judge_model".into(), &run.judge_model), ("rubrics".into(), &rubrics)]));
    }
    Origin {
        launch: launch.into(),
        cases: run.eval.cases.digest(),
        environment: hash_of_environment(),
        sources,
        resumes: None,
    }
}

fn hash_of_environment() -> u64 {
    let hash = |text: &OsString, seed| xxh3_64_with_seed(text.as_encoded_bytes(), seed);
    std::env::vars_os().map(|(name, value)| hash(&value, hash(&name, 0))).fold(0, u64::wrapping_add)
}

fn planned_run(run: &RunPlan) -> PlannedRun {
    PlannedRun { eval: run.info.eval.clone(), variant: run.info.variant.clone(), file: run.info.file.clone() }
}

fn launch_of(id: &str, runs: &[Arc<RunPlan>], settings: &Settings) -> Launch {
    let Settings { keyword, sample, seed, repeat, stop_early, gate, baseline_folder, judge_model, .. } =
        settings.clone();
    let (id, runs) = (id.into(), runs.iter().map(|run| planned_run(run)).collect());
    Launch {
        id,
        runs,
        unloaded: Vec::new(),
        pruned: Vec::new(),
        lost: Vec::new(),
        keyword,
        sample,
        seed,
        repeat,
        stop_early,
        gate,
        baseline_folder,
        judge_model,
        split: None,
    }
}

/// What is measured, and against which bar, is the launch's. How it is run is for `now` to say.
fn settings_of(launch: &Launch, now: &Settings) -> Result<Settings, String> {
    let Launch { keyword, sample, seed, repeat, stop_early, gate, baseline_folder, judge_model, .. } =
        launch.clone();
    if now.sample.or(sample) != sample || now.repeat.or(repeat) != repeat {
        return Err(
            "a resumed run keeps its selection; leave out --sample and --repeat, or run afresh".into()
        );
    }
    Ok(Settings {
        baseline_folder: if gate.baseline.is_some() { baseline_folder } else { now.baseline_folder.clone() },
        judge_model: if now.judge_model == DEFAULT_MODEL { judge_model } else { now.judge_model.clone() },
        gate: now.gate.under(&gate),
        keyword,
        sample,
        seed,
        repeat,
        stop_early,
        ..now.clone()
    })
}
