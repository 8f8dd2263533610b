//! [`CalibrationJob`]: has the project's judges rate the labelled items afresh, and sets them against the people.

use std::collections::BTreeMap;
use std::sync::Arc;

use evalstand_core::event::{Event, Problem};
use evalstand_core::gate::{Finding, Gate};
use evalstand_core::{Case, CaseResult, Unit};
use evalstand_engine::execute::{execute, select};
use evalstand_engine::judges::{Judge, catalog};
use evalstand_engine::llm::CacheMode;
use evalstand_engine::plan::{Declaration, Declared, EvalPlan, RunPlan};
use evalstand_engine::runner::Runner;
use evalstand_engine::scoring::ScorerPlan;
use evalstand_history::labels::{Calibration, Labels, find_rubric};
use evalstand_history::store::{Store, StoreError};
use evalstand_project::Rubric;
use evalstand_project::settings::Settings;
use serde::{Deserialize, Serialize};

use crate::report::{Calibrated, Ranking, Report};

/// What to calibrate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CalibrationJob {
    /// The people's labels.
    pub labels: Labels,
    /// Models to try in place of the judges' own.
    pub models: Vec<String>,
    /// The largest mean absolute error that is not drift, in place of the usual one for the scale.
    pub max_drift: Option<f64>,
}

impl CalibrationJob {
    /// The settings under which judges rate every item once, afresh, and leave no run in history.
    pub fn settings(project: &Settings) -> Settings {
        let gate =
            Gate { threshold: Some(0.0), max_error_rate: project.gate.max_error_rate, ..Gate::default() };
        let (repeat, sample, keyword, max_failures) = Default::default();
        let (cache, no_store, pdb) = (CacheMode::None, true, false);
        Settings {
            gate,
            repeat,
            sample,
            keyword,
            picks: Default::default(),
            max_failures,
            cache,
            no_store,
            pdb,
            ..project.clone().without_early_ends()
        }
    }

    /// Reads the `report` of [`calibrate`], and keeps each sound calibration in `history`.
    pub fn conclude(&self, mut report: Report, history: &Store) -> Result<Calibrated, StoreError> {
        let mut findings = std::mem::take(&mut report.findings);
        findings.extend(self.labels.invalid.iter().map(Finding::not_measured));
        let mut notes = [&self.labels.torn[..], &report.notes].concat();
        let mut judges = BTreeMap::<String, Vec<Calibration>>::new();
        for run in report.runs.iter().filter(|run| run.is_complete()) {
            let name = &run.info.eval;
            let criterion = self.labels.blind(name, find_rubric(name, [&run.info]).ok().map(|it| it.scale()));
            findings.extend(criterion.off_scale.iter().map(Finding::not_measured));
            notes.extend(criterion.notes());
            let scores: Vec<_> = report.results(run)?.into_iter().map(|mut it| it.scores.pop()).collect();
            let error = scores.iter().flatten().find_map(|score| score.error.as_ref());
            notes.extend(error.map(|error| format!("{}: {error}", run.info.title())));
            if let Some(why) = scores.iter().flatten().find(|it| it.not_applicable).and_then(|it| it.reason())
            {
                notes.push(format!("{name}: some labels were left out, since {why}"));
            }
            if let Some(calibration) =
                Calibration::of(&criterion, &scores, run.summary.usage.clone(), self.max_drift)
            {
                if calibration.items < 2 {
                    findings.push(Finding::not_measured(format!(
                        "{name}: one labelled item cannot calibrate a judge; label more with `evalstand review`"
                    )));
                    continue;
                }
                notes.extend(calibration.note_on_few_labels());
                // The items that a judge fails on may be its hardest, so the rest do not vouch for it.
                if run.info.gate.judge_errors(&run.summary.overall).is_empty() {
                    history.add_calibration(&calibration)?;
                }
                judges.entry(name.clone()).or_default().push(calibration);
            }
        }
        let criteria: BTreeMap<_, _> =
            judges.into_iter().filter_map(|(name, it)| Some((name, self.rank(it)?))).collect();
        for Ranking { deciding, judges } in criteria.values() {
            let others = judges.iter().filter(|it| *it != deciding && it.no_better_than_chance);
            notes.extend(others.filter_map(Calibration::fault));
            findings.extend(deciding.fault().map(Finding::failed));
        }
        report.decide(distinct(findings));
        let (exit_code, Report { problems, findings, .. }) = (report.exit(), report);
        Ok(Calibrated { criteria, problems, notes: distinct(notes), findings, exit_code })
    }

    fn rank(&self, mut judges: Vec<Calibration>) -> Option<Ranking> {
        judges.sort_by(Calibration::rank);
        let deciding = if self.models.is_empty() { judges.last() } else { judges.first() };
        Some(Ranking { deciding: deciding?.clone(), judges })
    }
}

/// Makes a run for each criterion of the labels and each judge of `evals` that rates it.
pub fn calibrate(runner: &Runner, evals: Vec<Declared>, trial: &CalibrationJob) {
    let project = if evals.is_empty() { Ok(Vec::new()) } else { select(runner, evals) };
    let project = match project {
        // An eval that did not load may hold the very rubric or model in question.
        Ok(_) if runner.had_problem() || runner.is_stopped() => return,
        Ok(runs) => runs,
        Err(reason) => return runner.emit(Event::Refused(reason)),
    };
    let mut runs = Vec::new();
    for name in trial.labels.criteria() {
        let judges = judges_of(runner, name, &project, &trial.models);
        if let Err(problem) = judges.and_then(|judges| plan_trials(runner, &judges, trial, &mut runs)) {
            runner.report(Problem::new(name, problem));
        }
    }
    execute(runner, &runs);
}

/// Each distinct judge of the criterion `name`, narrowed to its one rubric and model.
fn judges_of(
    runner: &Runner,
    name: &str,
    project: &[RunPlan],
    models: &[String],
) -> Result<Vec<Judge>, String> {
    let is_named = |rubric: &&Rubric| rubric.name.eq_ignore_ascii_case(name);
    let all = || {
        project.iter().flat_map(|run| {
            run.eval
                .scorers
                .iter()
                .filter_map(move |it| Some((run, it.as_judge().filter(|_| it.turns.is_none())?)))
        })
    };
    let applied = |(run, judge)| Some((judge, applied_rubric(run, judge, name)?));
    let mut found: Vec<(&Judge, &Rubric)> = all().filter_map(applied).collect();
    if found.is_empty() {
        found.extend(
            all().filter_map(|(_, judge)| Some((judge, judge.rubrics().into_iter().find(is_named)?))),
        );
    }
    let (plain, built_in);
    if found.is_empty() {
        built_in = find_rubric(name, project.iter().map(|run| &run.info))?;
        plain = catalog::judge();
        found.push((&plain, &built_in));
        runner.emit(Event::Note(format!("No eval here judges {name}, so the built-in rubric was used.")));
    }
    let mut judges: Vec<(String, Judge)> = Vec::new();
    for (judge, rubric) in found {
        let own = [judge.model_or(&runner.settings().judge_model).to_owned()];
        for model in if models.is_empty() { &own } else { models } {
            let fingerprint = judge.fingerprint(rubric, model);
            if judges.iter().all(|(known, _)| *known != fingerprint) {
                judges.push((fingerprint, judge.narrowed(rubric, &own[0], model)));
            }
        }
    }
    Ok(judges.into_iter().map(|(_, judge)| judge).collect())
}

fn plan_trials(
    runner: &Runner,
    judges: &[Judge],
    trial: &CalibrationJob,
    runs: &mut Vec<Arc<RunPlan>>,
) -> Result<(), String> {
    for (at, judge) in judges.iter().enumerate() {
        judge.validate()?;
        let rubric = judge.rubrics()[0];
        let criterion = trial.labels.blind(&rubric.name, Some(rubric.scale()));
        if criterion.items.is_empty() {
            let [low, high] = criterion.scale;
            return Err(format!(
                "no label is on the rubric's scale of {low} to {high}; make some with `evalstand review`"
            ));
        }
        let cases = criterion.items.iter().enumerate();
        let cases = cases.map(|(position, rated)| Arc::new(rated.item.case(Case::numbered_id(position))));
        let cases: Vec<Arc<Case>> = cases.collect();
        let declaration = Declaration { name: rubric.name.clone(), ..Declaration::default() };
        let mut eval =
            EvalPlan::without_task(declaration, vec![ScorerPlan::judge(judge.clone())], cases.clone());
        let model = judge.model_or("");
        let namesakes = judges[..at].iter().filter(|earlier| earlier.model_or("") == model).count();
        eval.tasks[0].variant =
            Some(if namesakes == 0 { model.into() } else { format!("{model}, rubric {}", namesakes + 1) });
        let mut run = RunPlan::new(eval.into(), 0, runner.settings());
        for (position, (case, rated)) in cases.into_iter().zip(&criterion.items).enumerate() {
            let output = rated.item.response.clone();
            run.give(
                Unit { position, repeat: 1 },
                CaseResult { position, repeat: 1, case, output, ..CaseResult::default() },
            );
        }
        runs.push(Arc::new(run));
    }
    Ok(())
}

/// The rubric called `name`, if `judge` applies it to any case of `run`.
fn applied_rubric<'a>(run: &RunPlan, judge: &'a Judge, name: &str) -> Option<&'a Rubric> {
    let rubric = judge.rubrics().into_iter().find(|rubric| rubric.name.eq_ignore_ascii_case(name))?;
    let applies =
        |case: Arc<Case>| judge.score_names(&case).is_ok_and(|names| names.contains(&&*rubric.name));
    (judge.rubrics().len() == 1 || run.eval.cases.iter().any(applies)).then_some(rubric)
}

fn distinct<T: PartialEq>(items: Vec<T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}
