//! Goes on with a command that was cut short, from what history holds of it.

mod choose;
mod gone;

use std::sync::Arc;

use evalstand_core::event::{Event, Problem, RunInfo};
use evalstand_core::origin::{Invocation, PlannedRun, Resumed, Selection};
use evalstand_core::{Status, Unit};
use evalstand_engine::execute::{execute, select};
use evalstand_engine::plan::{Declared, RunPlan};
use evalstand_engine::recovery::Done;
use evalstand_engine::runner::Runner;
use evalstand_history::store::{Run, Store, Which};
use evalstand_project as project;
use evalstand_project::settings::Settings;

pub use self::choose::Resumption;
use self::gone::account_for_gone;
use super::fingerprint::add_fingerprints;
use super::gates::{Remarks, prepare_gates};
use super::run::planned_run;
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
        all.iter()
            .any(|it| it.has_missed(name, &file) || it.invocation.runs.iter().any(|it| it.eval == *name))
    });
    let (selected, store) = (select(runner, evals)?, Store::read(&runner.settings().db)?);
    let (mut runs, mut gone) = (Vec::new(), Vec::new());
    for resumption in &with_missed_evals(runner, all, &selected)? {
        runs.extend(plan_resumption(runner, resumption, &selected, &store)?);
        gone.extend(account_for_gone(runner, resumption, &declared, &store)?);
    }
    Ok((runs, gone))
}

/// Adds the evals that an invocation could not load and that load now, since its verdict is on them too.
fn with_missed_evals(
    runner: &Runner,
    all: &[Resumption],
    selected: &[RunPlan],
) -> Result<Vec<Resumption>, String> {
    let mut all = all.to_vec();
    for run in selected.iter().filter(|run| run.info.varied.is_none()) {
        let planned = planned_run(run);
        let is_planned = all.iter().any(|it| it.invocation.runs.contains(&planned));
        let missed_by = all.iter_mut().find(|it| it.has_missed(&planned.eval, &planned.file));
        let Some(of) = missed_by.filter(|_| !is_planned) else { continue };
        let settings = settings_of(&of.invocation, runner.settings())?;
        let runs = RunPlan::new(run.eval.clone(), run.task, &settings).with_varied(&settings);
        if runs[0].units.is_empty() {
            continue;
        }
        if of.invocation.split.is_some() {
            let reason = format!("`{}` did not load when this shard began; run it afresh", planned.eval);
            runner.report(Problem::new(run.eval.declaration.place(), reason));
        } else {
            of.unfinished.push(planned.eval.clone());
            of.invocation.runs.extend(runs.iter().map(planned_run));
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
    let (settings, stored) =
        (settings_of(&of.invocation, runner.settings())?, store.runs_of(&of.invocation)?);
    let mut runs = Vec::new();
    for PlannedRun { eval: name, variant, .. } in &of.invocation.runs {
        let Some(eval) = selected.iter().map(|run| &run.eval).find(|it| it.declaration.name == *name) else {
            continue;
        };
        let plans = |task| RunPlan::new(eval.clone(), task, &settings).with_varied(&settings);
        let Some(mut run) = (0..eval.tasks.len()).flat_map(plans).find(|it| it.info.variant == *variant)
        else {
            return Err(format!("cannot resume `{name}`: its variants have changed; run it afresh"));
        };
        let old = stored.iter().find(|old| old.info.key() == run.key);
        run.info.for_baseline = old.is_some_and(|old| old.info.for_baseline);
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
    }
    add_fingerprints(runner, &mut runs, &of.invocation.id, &settings);
    if let Some(split) = &of.invocation.split {
        enter_shard(runner, split, &mut runs)?;
    } else if !runs.is_empty() {
        let remarks = prepare_gates(
            runner,
            &mut runs,
            &Selection {
                keyword: settings.keyword.clone(),
                picks: settings.picks.clone(),
                ..Selection::default()
            },
            &settings,
        )?;
        Remarks { lost: of.invocation.lost.clone(), ..remarks }.events().for_each(|event| runner.emit(event));
    }
    for run in &mut runs {
        let old = stored.iter().find(|old| old.info.key() == run.key);
        old.map_or(Ok(()), |old| take_up_run(runner, run, old, store))?;
    }
    if !runs.is_empty() {
        runner.emit(Event::Invoked(Box::new(of.invocation.clone())));
    }
    Ok(runs)
}

/// Leaves `run` what `old` lacks or, if anything that it was made from has changed, everything.
fn take_up_run(runner: &Runner, run: &mut RunPlan, old: &Run, store: &Store) -> Result<(), String> {
    let mut now = run.info.fingerprint.take().unwrap_or_default();
    let change = store.change_since(old, &now, &runner.settings().root)?;
    if let Some(change) = &change {
        runner.emit(Event::Note(format!(
            "{}: {change}, so every result is made again. No request that was answered is sent again.",
            old.info.title()
        )));
    } else {
        run.repeat_up_to(old.info.repeat);
        now.commands.splice(..0, store.fingerprint(old)?.into_iter().flat_map(|then| then.commands));
        run.info.metadata.clone_from(&old.info.metadata);
    }
    let (mut done, mut kept, is_same) = (Done::default(), 0, change.is_none());
    store.each(old, Which::All, |result| {
        if runner.recovery().is_some_and(|it| it.has_made(run.key, Unit::of(&result))) {
            // This command made it before a crash, and its recovery accounts for it.
        } else if is_same && result.status() != Status::Error {
            done.add(Unit::of(&result));
            kept += 1;
            run.recall(&result);
        } else {
            run.take_up(result, is_same);
        }
    })?;
    store.held(old)?.into_iter().for_each(|result| run.take_up(result, is_same));
    run.units.retain(|unit| !done.has(*unit));
    now.resumes = Some(Resumed { id: old.id.clone(), kept: is_same.then_some(kept) });
    run.info.fingerprint = Some(now);
    Ok(())
}

/// What is measured, and against which bar, is the invocation's. How it is run is for `now` to say.
fn settings_of(invocation: &Invocation, now: &Settings) -> Result<Settings, String> {
    let Invocation { keyword, sample, seed, repeat, stop_early, gate, baseline_folder, judge_model, .. } =
        invocation.clone();
    if now.sample.or(sample) != sample || now.repeat.or(repeat) != repeat {
        return Err(
            "a resumed run keeps its selection; leave out --sample and --repeat, or run afresh".into()
        );
    }
    if !now.picks.is_empty() {
        return Err(format!(
            "a resumed run keeps its selection; leave out {}, or run afresh",
            now.picks.flags()
        ));
    }
    if !now.vary.is_empty() && now.vary != invocation.vary {
        return Err("a resumed run varies what it began with; say --vary none, or run afresh".into());
    }
    Ok(Settings {
        vary: invocation.vary.clone(),
        picks: invocation.picks.clone(),
        baseline_folder: if gate.baseline.is_some() { baseline_folder } else { now.baseline_folder.clone() },
        judge_model: if now.has_own_judge_model { now.judge_model.clone() } else { judge_model },
        gate: now.gate.under(&gate),
        keyword,
        sample,
        seed,
        repeat,
        stop_early,
        quick: invocation.quick,
        race: invocation.race && invocation.runs.iter().any(|run| run.variant.is_some()),
        ..now.clone()
    })
}

/// Refuses to resume what could not end in the file of the one shard that was asked for.
fn check_resumed_shard(runner: &Runner, resumptions: &[Resumption]) -> Result<(), String> {
    let shard_of = |it: &Resumption| it.invocation.split.as_ref().map(|split| split.manifest.shard);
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
