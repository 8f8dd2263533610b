//! Goes on with a command that was cut short, from what history holds of it.

mod choose;
mod gone;

use std::sync::Arc;

use evalstand_core::event::{Event, Problem, RunInfo};
use evalstand_core::origin::{Invocation, PlannedRun, Resumed};
use evalstand_core::{Status, Unit};
use evalstand_engine::execute::{execute, select};
use evalstand_engine::plan::{Declared, RunPlan};
use evalstand_engine::recovery::Done;
use evalstand_engine::runner::Runner;
use evalstand_history::store::{Run, Store, Which};
use evalstand_project as project;
use evalstand_project::settings::{DEFAULT_MODEL, Settings};

pub use self::choose::Resumption;
use self::gone::account_for_gone;
use super::gates::{Remarks, prepare_gates};
use super::run::{origin_of, planned_run};
use super::shard::enter_shard;

/// Makes the missing and the errored results of `resumptions`, whose evals are among `evals`.
pub fn resume(runner: &Runner, evals: Vec<Declared>, resumptions: &[Resumption]) {
    match plan_resumptions(runner, evals, resumptions) {
        Ok((runs, gone)) => {
            // These have nothing to run, but the verdict is on the whole command.
            let finished = runs.iter().filter(|run| run.units.is_empty()).map(|run| run.info.clone());
            finished.chain(gone).for_each(|info| runner.emit(Event::RunStarted(Box::new(info))));
            execute(runner, &runs.into_iter().map(Arc::new).collect::<Vec<_>>());
        }
        Err(reason) => runner.emit(Event::Refused(reason)),
    }
}

/// The runs to go on with, and the finished ones whose evals are gone.
fn plan_resumptions(
    runner: &Runner,
    mut evals: Vec<Declared>,
    all: &[Resumption],
) -> Result<(Vec<RunPlan>, Vec<RunInfo>), String> {
    check_resumed_shard(runner, all)?;
    let declared: Vec<String> = evals.iter().map(|eval| eval.declaration.name.clone()).collect();
    let mut unfinished = all.iter().flat_map(|it| it.resumable(&runner.settings().root));
    if let Some(gone) = unfinished.find(|name| !declared.contains(name))
        && !(runner.had_problem() || runner.is_stopped() || runner.settings().keyword.is_some())
    {
        return Err(format!(
            "cannot resume `{gone}`: its file no longer declares it; undo that, or run it afresh"
        ));
    }
    evals.retain(|eval| {
        let (name, file) = (&eval.declaration.name, &eval.declaration.file);
        let file = project::relative(file, &runner.settings().root);
        all.iter().any(|it| it.has_missed(name, &file) || it.launch.runs.iter().any(|it| it.eval == *name))
    });
    let (selected, store) = (select(runner, evals)?, Store::read(&runner.settings().db)?);
    let (mut runs, mut gone) = (Vec::new(), Vec::new());
    for resumption in &with_missed_evals(runner, all, &selected)? {
        runs.extend(plan_resumption(runner, resumption, &selected, &store)?);
        gone.extend(account_for_gone(runner, resumption, &declared, &store)?);
    }
    Ok((runs, gone))
}

/// Adds the evals that a launch could not load and that load now, since its verdict is on them too.
fn with_missed_evals(
    runner: &Runner,
    all: &[Resumption],
    selected: &[RunPlan],
) -> Result<Vec<Resumption>, String> {
    let mut all = all.to_vec();
    for run in selected {
        let planned = planned_run(run);
        let is_planned = all.iter().any(|it| it.launch.runs.contains(&planned));
        let missed_by = all.iter_mut().find(|it| it.has_missed(&planned.eval, &planned.file));
        let Some(of) = missed_by.filter(|_| !is_planned) else { continue };
        let settings = settings_of(&of.launch, runner.settings())?;
        if RunPlan::new(run.eval.clone(), run.task, &settings).units.is_empty() {
            continue;
        }
        if of.launch.split.is_some() {
            let reason = format!("`{}` did not load when this shard began; run it afresh", planned.eval);
            runner.report(Problem::new(run.eval.declaration.place(), reason));
        } else {
            of.unfinished.push(planned.eval.clone());
            of.launch.runs.push(planned);
        }
    }
    Ok(all)
}

fn plan_resumption(
    runner: &Runner,
    of: &Resumption,
    selected: &[RunPlan],
    store: &Store,
) -> Result<Vec<RunPlan>, String> {
    let (settings, stored) = (settings_of(&of.launch, runner.settings())?, store.runs_of(&of.launch)?);
    let (mut runs, mut earlier) = (Vec::new(), Vec::new());
    for PlannedRun { eval: name, variant, .. } in &of.launch.runs {
        let Some(eval) = selected.iter().map(|run| &run.eval).find(|it| it.declaration.name == *name) else {
            continue;
        };
        let Some(task) = eval.tasks.iter().position(|task| task.variant == *variant) else {
            return Err(format!("cannot resume `{name}`: its variants have changed; run it afresh"));
        };
        let mut run = RunPlan::new(eval.clone(), task, &settings);
        run.info.origin = Some(origin_of(&run, &of.launch.id));
        let old = stored.iter().find(|old| old.info.key() == run.key);
        if let Some(kept) = old.map(|old| &old.info.gate) {
            let asked = &runner.settings().gate;
            run.info.gate = kept.under(&asked.under(kept));
            let bar =
                |gate: &evalstand_core::gate::Gate| (gate.threshold, gate.tolerance, gate.max_error_rate);
            if bar(&kept.under(asked)) != bar(&run.info.gate) {
                runner.emit(Event::Note("A resumed run keeps the gate that it began with.".into()));
            }
        }
        runs.push(run);
        earlier.push(old);
    }
    if let Some(split) = &of.launch.split {
        enter_shard(runner, split, &mut runs)?;
    } else if !runs.is_empty() {
        let remarks = prepare_gates(&mut runs, &Default::default(), &settings)?;
        Remarks { lost: of.launch.lost.clone(), ..remarks }.events().for_each(|event| runner.emit(event));
    }
    for (run, old) in runs.iter_mut().zip(earlier) {
        let Some(old) = old else { continue };
        if of.unfinished.contains(&old.info.eval) {
            take_up_run(runner, run, old, store)?;
        } else {
            (run.info, run.units) = (gone::as_it_was(old, store)?, Vec::new());
        }
    }
    if !runs.is_empty() {
        runner.emit(Event::Invoked(Box::new(of.launch.clone())));
    }
    Ok(runs)
}

fn take_up_run(runner: &Runner, run: &mut RunPlan, old: &Run, store: &Store) -> Result<(), String> {
    let (mut now, then) =
        (run.info.origin.take().unwrap_or_default(), store.origin(old)?.unwrap_or_default());
    let repeat = (run.info.repeat != old.info.planned_repeats()).then(|| "its repeat has changed".into());
    run.repeat_up_to(old.info.repeat);
    let selection = || (run.info.planned != old.info.planned).then(|| "other cases are selected".into());
    if let Some(change) = now.change_since(&then).or(repeat).or_else(selection) {
        let (id, title) = (&old.id, old.info.title());
        return Err(format!("cannot resume run {id} of `{title}`: {change}; undo that, or run it afresh"));
    }
    let rescores = now.sources.scorers != then.sources.scorers;
    if rescores {
        let note =
            format!("The scorers of `{}` have changed, so every output is scored again.", old.info.eval);
        runner.emit(Event::Note(note));
    }
    let (mut done, mut kept) = (Done::default(), 0);
    let recovery = runner.recovery();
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

/// What is measured, and against which bar, is the launch's. How it is run is for `now` to say.
fn settings_of(launch: &Invocation, now: &Settings) -> Result<Settings, String> {
    let Invocation { keyword, sample, seed, repeat, stop_early, gate, baseline_folder, judge_model, .. } =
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

/// Refuses to resume what could not end in the file of the one shard that was asked for.
fn check_resumed_shard(runner: &Runner, resumptions: &[Resumption]) -> Result<(), String> {
    let shard_of = |it: &Resumption| it.launch.split.as_ref().map(|split| split.manifest.shard);
    let asked = runner.settings().shard;
    if resumptions.len() > 1 && resumptions.iter().any(|it| shard_of(it).is_some()) {
        return Err("a shard is resumed by itself; name its run, as in --resume RUN".into());
    }
    match asked.filter(|_| resumptions.iter().any(|it| shard_of(it) != asked)) {
        Some(shard) => {
            Err(format!("the run to resume is not of shard {shard}; name one, as in --resume RUN"))
        }
        None => Ok(()),
    }
}
