//! Gives a referee to the runs that `--stop-early`, `--quick` or `--race` may end early.

use std::sync::Arc;

use evalstand_core::event::RunKey;
use evalstand_core::sequential::{Draws, Entrant, Referee, Terms, why_no_early_pass};
use evalstand_core::tally::Tally;
use evalstand_engine::plan::RunPlan;
use evalstand_history::store::VARIANT;
use evalstand_project::settings::Settings;
use parking_lot::Mutex;

/// Has `run` watched against `baseline`, if the settings ask for that. Returns what the user should know.
pub(super) fn watch(run: &mut RunPlan, baseline: &Tally, settings: &Settings) -> Option<String> {
    let terms = terms_of(run, Some(baseline), settings)?;
    let results = run.arrange(&terms.draws);
    run.sequential = Some(Arc::new(Mutex::new(Referee::against(baseline, terms, results))));
    note_on(run, settings)
}

/// The same, against a `baseline` that the command has yet to run.
pub(super) fn await_baseline(
    run: &mut RunPlan,
    baseline: &mut RunPlan,
    settings: &Settings,
) -> Option<String> {
    let terms = terms_of(run, None, settings)?;
    let results = run.arrange(&terms.draws);
    run.sequential = Some(Arc::new(Mutex::new(Referee::awaiting(baseline.key, terms, results))));
    baseline.sequential.clone_from(&run.sequential);
    note_on(run, settings)
}

fn terms_of(run: &mut RunPlan, baseline: Option<&Tally>, settings: &Settings) -> Option<Terms> {
    settings.early_flag()?;
    run.info.seed = run.info.seed.or(Some(settings.seed));
    let (cases, mut info) = (run.blank_tally(), run.info.clone());
    // As in the verdict, `--threshold SCORER=X` holds for the runs that have the scorer.
    let named = settings.gate.scorers.clone().into_iter();
    let has = |name: &str| {
        baseline.is_none_or(|it| it.scorers.iter().any(|scorer| scorer.name == name))
            || info.scorer_names.iter().any(|it| it == name)
    };
    let named = Vec::from_iter(named.filter(|(name, _)| has(name)));
    info.gate.scorers.extend(named);
    let draws = match settings.quick {
        true => Draws::across_categories(&cases, baseline, info.partial, settings.seed),
        false => Draws::shuffled(&cases, settings.seed),
    };
    Some(Terms { run: info, cases, draws, may_pass: settings.quick })
}

fn note_on(run: &RunPlan, settings: &Settings) -> Option<String> {
    let reason = why_no_early_pass(&run.info).filter(|_| settings.quick)?;
    Some(format!("{}: {reason}, so --quick can end it only for a regression.", run.info.title()))
}

/// Makes the variants of each eval rivals, if the settings ask for that. The baselines of the runs `held` are
/// of their own variants.
pub(super) fn start_races(runs: &mut [RunPlan], held: &[RunKey], settings: &Settings) -> Result<(), String> {
    if !settings.race {
        return Ok(());
    }
    if let Some(flag) = settings.early_flag() {
        return Err(format!("--race and {flag} would each decide when a run ends; use one of them"));
    }
    let mut has_race = false;
    for runs in runs.chunk_by_mut(|a, b| a.info.eval == b.info.eval) {
        has_race |= start_race(runs, held, settings)?;
    }
    has_race.then_some(()).ok_or_else(|| "--race needs an eval with two variants or more; select them".into())
}

fn start_race(runs: &mut [RunPlan], held: &[RunKey], settings: &Settings) -> Result<bool, String> {
    let count = runs.iter().filter(|run| run.info.varied.is_none()).count();
    if count < 2 {
        return Ok(false);
    }
    runs.sort_by_key(|run| run.info.varied.is_some());
    let (rivals, varied) = runs.split_at_mut(count);
    let selection = |run: &RunPlan| (run.selected.clone(), run.units.len());
    if rivals.iter().any(|run| selection(run) != selection(&rivals[0])) {
        let eval = &rivals[0].info.eval;
        return Err(format!(
            "--race: the variants of `{eval}` have different cases selected; select the same"
        ));
    }
    // The others are compared with the whole of a variant that is their baseline.
    let is_baseline = |run: &RunPlan| {
        let named = rivals.iter().filter_map(|it| it.info.gate.baseline.as_ref()?.strip_prefix(VARIANT));
        named.into_iter().any(|name| Some(name) == run.info.variant.as_deref())
    };
    let entrant = |run: &RunPlan| match is_baseline(run) {
        true => Entrant::Baseline,
        false if held.contains(&run.key) => Entrant::Held,
        false => Entrant::Candidate,
    };
    let keys = Vec::from_iter(rivals.iter().map(|run| (run.key, entrant(run))));
    let draws = Draws::shuffled(&rivals[0].blank_tally(), settings.seed);
    let referee = Arc::new(Mutex::new(Referee::race(&keys, &draws, rivals[0].arrange(&draws))));
    for run in rivals {
        let _ = run.arrange(&draws);
        (run.info.is_rival, run.info.seed) = (true, run.info.seed.or(Some(settings.seed)));
        run.sequential = Some(referee.clone());
    }
    // It tells them whether their plain run was dropped.
    varied.iter_mut().for_each(|run| run.sequential = Some(referee.clone()));
    Ok(true)
}
