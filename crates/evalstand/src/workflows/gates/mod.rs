//! Checks the gates of the selected runs, and pins their baselines, before any money is spent.

mod early;
mod lost;
mod varied;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::baseline::choose;
use evalstand_core::event::{Event, Problem, RunInfo};
use evalstand_core::metrics::{FIGURES, labels_of};
use evalstand_core::origin::Selection;
use evalstand_core::suggest;
use evalstand_core::wording::some_of;
use evalstand_engine::judges::Judge;
use evalstand_engine::llm::CacheMode;
use evalstand_engine::plan::RunPlan;
use evalstand_engine::runner::Runner;
use evalstand_engine::scoring::ScorerPlan;
use evalstand_history::baseline;
use evalstand_history::baseline::{Baselines, GIT, Reference};
use evalstand_project as project;
use evalstand_project::settings::Settings;

pub use self::lost::is_selected;
use super::at_commit::Commits;

/// What the user must hear about the baselines of a command.
#[derive(Default)]
pub(crate) struct Remarks {
    pub notes: Vec<String>,
    /// The evals that a baseline holds, and that no longer run.
    pub lost: Vec<String>,
    /// Why the selected cases cannot show what a gate asks for.
    pub gaps: Vec<Problem>,
}

impl Remarks {
    pub fn events(&self) -> impl Iterator<Item = Event> {
        let lost = self.lost.iter().map(|message| Event::Problem(Problem::new("baseline", message)));
        self.notes
            .iter()
            .cloned()
            .map(Event::Note)
            .chain(lost)
            .chain(self.gaps.iter().cloned().map(Event::Problem))
    }
}

/// A run, with what its eval declares.
pub(crate) struct Placed<'a> {
    pub file: PathBuf,
    pub own_baseline: Option<String>,
    pub run: &'a mut RunInfo,
}

/// Which evals the settings ask for.
pub fn selection(runner: &Runner) -> Selection {
    selection_of(runner.settings(), runner.had_problem())
}

/// The same, of a command that had a problem or had none.
pub fn selection_of(settings: &Settings, had_problem: bool) -> Selection {
    let Settings { searched, root, keyword, watching, .. } = settings;
    // After a problem or under a watcher's own choice, an eval that does not run may still be there.
    let searched = searched.iter().filter(|_| watching.is_none() && !had_problem);
    let paths = searched.map(|path| project::relative(path, root)).collect();
    Selection { paths, keyword: keyword.clone(), picks: settings.picks.clone(), ..Selection::default() }
}

/// Checks the gates of `runs` and pins their baselines, or says why nothing should run. Also returns the
/// messages, which it has reported, on the evals of `selection` that only their baselines have.
pub fn prepare(
    runner: &Runner,
    mut runs: Vec<RunPlan>,
    selection: &Selection,
) -> Result<(Vec<Arc<RunPlan>>, Vec<String>), String> {
    let mut remarks = Remarks::default();
    if runs.iter().any(|run| run.info.shard.is_none()) {
        remarks = prepare_gates(runner, &mut runs, selection, runner.settings())?;
    }
    remarks.events().for_each(|event| runner.emit(event));
    Ok((runs.into_iter().map(Arc::new).collect(), remarks.lost))
}

/// Adds the runs of the commits that are baselines. Returns what to tell the user, or why nothing should run.
pub(crate) fn prepare_gates(
    runner: &Runner,
    runs: &mut Vec<RunPlan>,
    selection: &Selection,
    settings: &Settings,
) -> Result<Remarks, String> {
    check_named_scorers(runs, settings)?;
    let (mut baselines, mut commits) = (Baselines::new(settings), Commits::new(runner, runs));
    let placed = runs.iter_mut().map(|run| Placed {
        file: run.eval.declaration.file.clone(),
        own_baseline: run.eval.gate.baseline.clone(),
        run: &mut run.info,
    });
    let mut placed = Vec::from_iter(placed);
    let mut remarks = pin_baselines(&mut placed, selection, &mut baselines, Some(&mut commits), settings)?;
    remarks.gaps.extend(runs.iter().filter_map(|run| unselected_labels(run, settings)));
    // A watcher wants its answer now, and a debugger has the input on which more would be asked for.
    let can_repeat = settings.cache != CacheMode::Only && settings.watching.is_none() && !settings.pdb;
    let cases: u64 = runs.iter().map(|run| run.info.planned / u64::from(run.info.repeat)).sum();
    let room = u32::try_from(RunPlan::MOST_RESULTS / cases.max(1)).unwrap_or(u32::MAX);
    let mut held = Vec::new();
    for RunPlan { key, info, .. } in runs.iter().filter(|_| settings.race) {
        let variant = baselines.of(info)?.map(|it| &it.variant).or(commits.variant_before(info));
        held.extend((variant == Some(&info.variant)).then_some(*key));
    }
    early::start_races(runs, &held, settings)?;
    let mut of_commits = Vec::new();
    for run in &mut *runs {
        let may_need_repeats =
            run.info.for_baseline || run.info.has_varied || run.info.gate.baseline.is_some();
        run.info.most_repeats =
            Some(room.min(settings.settle)).filter(|most| can_repeat && may_need_repeats && *most > 1);
        if let Some(mut baseline) = commits.baseline_of(run) {
            remarks.notes.extend(early::await_baseline(run, &mut baseline, settings));
            of_commits.push(baseline);
        }
        let Some(baseline) = baselines.of(&run.info)? else { continue };
        if run.info.partial {
            run.info.removed_cases = lost::removed_cases(baseline, run, selection);
        }
        remarks.notes.extend(early::watch(run, &baseline.tally, settings));
    }
    runs.splice(..0, of_commits);
    Ok(remarks)
}

/// Replaces each run's baseline by one that means the same when the run ends, or says why it cannot be used.
pub(crate) fn pin_baselines(
    runs: &mut [Placed],
    selection: &Selection,
    baselines: &mut Baselines,
    mut commits: Option<&mut Commits>,
    settings: &Settings,
) -> Result<Remarks, String> {
    let runs = varied::pin(runs, settings)?;
    let lacks_own = |run: &RunInfo| run.gate.require_improvement && run.gate.baseline.is_none();
    if let Some(it) = runs.iter().find(|it| lacks_own(it.run) && !settings.gate.require_improvement) {
        let eval = &it.run.eval;
        return Err(format!(
            "the gate of `{eval}` requires an improvement; give it a baseline, or add --baseline"
        ));
    }
    let (has_flag, mut reasons) = (settings.gate.baseline.is_some(), Vec::new());
    for index in 0..runs.len() {
        let Placed { file, own_baseline, run } = &runs[index];
        let Some(text) = &run.gate.baseline else { continue };
        let mut pin =
            |text, folder| pin(text, folder, run, runs, baselines, commits.as_deref_mut(), settings);
        let flagged = has_flag.then(|| pin(text, &settings.baseline_folder)).transpose()?;
        let own = if has_flag { own_baseline.as_ref() } else { Some(text) };
        let pinned = match (flagged, own) {
            (Some(Pinned::To(pinned)), _) => Ok(pinned),
            // A flag's baseline may be meant for only one of the evals, unlike an eval's own.
            (_, Some(own)) => match pin(own, file.parent().unwrap_or(&settings.root))? {
                Pinned::To(pinned) => Ok(pinned),
                Pinned::Lacking(reason) => Err(reason),
                Pinned::Unusable(reason) => return Err(reason),
            },
            (Some(Pinned::Lacking(reason) | Pinned::Unusable(reason)), None) => Err(reason),
            (None, None) => continue,
        };
        runs[index].run.gate.baseline = pinned.map_err(|reason| reasons.push(reason)).ok();
    }
    let lost = lost::find(baselines, runs, selection, settings);
    // The first eval of a project is new to every commit, and its pull request must be able to pass.
    let is_of_commit = settings.gate.baseline.as_ref().is_some_and(|it| it.starts_with(GIT));
    let may_lack = is_of_commit && !runs.iter().any(|it| it.run.gate.require_improvement);
    if !may_lack && lost.is_empty() && runs.iter().all(|it| it.run.gate.baseline.is_none()) {
        if let Some(reason) = reasons.first().filter(|_| has_flag) {
            return Err(reason.clone());
        }
        let improvement =
            runs.iter().any(|it| it.run.gate.require_improvement).then_some("--require-improvement");
        if let Some(flag) = settings.early_flag().or(improvement) {
            return Err(format!("{flag} needs something to compare with; add --baseline"));
        }
    }
    let notes = reasons.into_iter().map(|reason| format!("Not compared: {reason}")).collect();
    Ok(Remarks { notes, lost, gaps: Vec::new() })
}

/// Metrics over some of the labels are other figures than those that a gate names.
fn unselected_labels(run: &RunPlan, settings: &Settings) -> Option<Problem> {
    let RunInfo { gate, partial, metric_names, .. } = &run.info;
    let is_flagged = FIGURES.iter().any(|(name, _)| settings.gate.scorers.contains_key(*name));
    let is_gated = is_flagged || !gate.metrics.is_empty() || gate.baseline.is_some();
    if !(*partial && is_gated) || metric_names.is_empty() {
        return None;
    }
    let selected = labels_of(run.units.iter().map(|unit| run.eval.cases.get(unit.position)));
    let missing = Vec::from_iter(&labels_of(run.eval.cases.iter()) - &selected);
    (!missing.is_empty()).then(|| {
        let (title, labels) = (run.info.title(), some_of(&missing));
        let message = format!("the metrics of `{title}` cannot be judged: no selected case has the label {labels}; select more cases");
        Problem::new(run.eval.declaration.place(), message)
    })
}

/// Only the user's own scorers, and those of a case, have names that are not known yet; any other name is a typing error.
fn check_named_scorers(runs: &[RunPlan], settings: &Settings) -> Result<(), String> {
    let mut scorers = runs.iter().flat_map(|run| &run.eval.scorers);
    let is_open = |run: &RunPlan| run.eval.has_scorers_by_case();
    if settings.gate.scorers.is_empty() || scorers.any(ScorerPlan::is_hosted) || runs.iter().any(is_open) {
        return Ok(());
    }
    let judges = runs.iter().flat_map(|run| &run.eval.scorers).filter_map(ScorerPlan::as_judge);
    let criteria: Vec<&String> = judges.flat_map(Judge::rubrics).map(|rubric| &rubric.name).collect();
    let declared = || runs.iter().flat_map(|run| &run.info.scorer_names);
    let has_metrics = runs.iter().any(|run| !run.info.metric_names.is_empty());
    let metrics = || FIGURES.iter().filter(|_| has_metrics).map(|(name, _)| *name);
    let known = || declared().chain(criteria.iter().copied()).map(String::as_str).chain(metrics());
    // Two judges of one criterion give `accuracy` and `accuracy_2`.
    let is_namesake = |name: &str| {
        let (stem, number) = name.rsplit_once('_').unwrap_or_default();
        number.parse::<u32>().is_ok() && criteria.iter().any(|criterion| *criterion == stem)
    };
    match settings.gate.scorers.keys().find(|name| !is_namesake(name) && known().all(|known| known != *name))
    {
        Some(name) => {
            Err(format!("--threshold: no scorer is named `{name}`; {}", suggest::hint(name, known())))
        }
        None => Ok(()),
    }
}

/// What a baseline comes to for one run.
enum Pinned {
    To(String),
    /// It is sound, but holds nothing for this run.
    Lacking(String),
    Unusable(String),
}

fn pin(
    text: &str,
    folder: &Path,
    run: &RunInfo,
    all: &[Placed],
    baselines: &mut Baselines,
    commits: Option<&mut Commits>,
    settings: &Settings,
) -> Result<Pinned, String> {
    let reference = Reference::parse(text, folder);
    if let (Reference::Commit(name), Some(commits)) = (&reference, commits) {
        let lacking =
            || Pinned::Lacking(format!("{text} lacks `{}`, which is judged on its own", run.title()));
        return Ok(commits.pin(name, run)?.map_or_else(lacking, Pinned::To));
    }
    let reference = match reference {
        Reference::Variant(name) => return pin_variant(text, &name, &run.eval, all, settings),
        Reference::Last => match baseline::last_of(run, settings)? {
            Some(id) => Reference::Run(id),
            None => {
                return Ok(Pinned::Unusable(format!("`{}` has no complete run in history yet", run.title())));
            }
        },
        other => other,
    };
    let held = baselines.load(&reference)?;
    Ok(match (choose(held, &run.eval, run.variant.as_deref()), reference) {
        (Some(_), Reference::File(path)) => Pinned::To(path.display().to_string()),
        (Some(baseline), _) => Pinned::To(baseline.run_id.clone()),
        (None, Reference::File(_)) => Pinned::Lacking(format!("the baseline {text} lacks `{}`", run.title())),
        (None, _) => Pinned::Unusable(format!("the run {text} is not of the eval `{}`", run.eval)),
    })
}

fn pin_variant(
    text: &str,
    name: &str,
    eval: &str,
    all: &[Placed],
    settings: &Settings,
) -> Result<Pinned, String> {
    let variants = || all.iter().filter(|it| it.run.eval == eval).filter_map(|it| it.run.variant.as_deref());
    Ok(if variants().all(|variant| variant != name) {
        let hint = suggest::hint(name, variants());
        Pinned::Unusable(format!("no selected run of `{eval}` is of the variant `{name}`; {hint}"))
    } else if variants().count() == 1 {
        Pinned::Unusable(format!("`{eval}` runs no variant other than `{name}`"))
    } else if let Some(flag) = settings.early_flag() {
        return Err(format!(
            "{flag} needs a stored baseline, not a variant; --race sets variants against each other"
        ));
    } else {
        Pinned::To(text.into())
    })
}
