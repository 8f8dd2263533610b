//! [`RunPlan`]: the results that one run will make, after `-k`, `--sample` and `--repeat`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use evalstand_core::conversation::Conversation;
use evalstand_core::event::{Repeating, RunInfo, RunKey};
use evalstand_core::keyword::Keyword;
use evalstand_core::score_names::ScoreNames;
use evalstand_core::{CaseResult, Unit, result_name};
use evalstand_project as project;
use evalstand_project::settings::Settings;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Declaration, Elsewhere, EvalPlan, Sequential};
use crate::host::{Lane, Output};
use crate::scoring::ScorerPlan;

/// The results that one run will make.
#[derive(Clone)]
pub struct RunPlan {
    /// The eval.
    pub eval: Arc<EvalPlan>,
    /// Which of the eval's tasks runs.
    pub task: usize,
    /// The results to make, in the order they start.
    pub units: Vec<Unit>,
    /// The positions of the selected cases, unless that is all of them.
    pub selected: Option<Arc<BTreeSet<usize>>>,
    /// What is announced when the run starts.
    pub info: RunInfo,
    /// The key of the run's events.
    pub key: RunKey,
    /// Units that already have their output. The engine takes each out, and scores it without calling the task.
    pub given: Arc<Mutex<HashMap<Unit, CaseResult>>>,
    /// The host's own objects of given outputs, where it has them.
    pub objects: Arc<Mutex<HashMap<Unit, Output>>>,
    /// What makes the outputs, if the task does not.
    pub elsewhere: Option<Arc<dyn Elsewhere>>,
    /// The model calls of attempts that are being replaced.
    pub earlier: Arc<HashMap<Unit, Vec<evalstand_core::Span>>>,
    pub judge_model: String,
    /// The scorers other than judges, checks first.
    pub scoring_order: Vec<usize>,
    pub score_names: Arc<ScoreNames>,
    pub sequential: Option<Sequential>,
    /// The time limit where the settings have none.
    pub timeout: Option<Duration>,
}

/// The lower-case names by which `-k` finds a whole eval: its own, its file's and its folders'.
pub fn eval_keywords(declaration: &Declaration, settings: &Settings) -> Vec<String> {
    let file = project::relative(&declaration.file, &settings.root);
    file.split('/').chain([declaration.name.as_str()]).map(str::to_lowercase).collect()
}

impl RunPlan {
    /// The most results of one command, whose plan is held in memory.
    pub const MOST_RESULTS: u64 = 20_000_000;

    /// How many results `eval` has before any are selected, unless that is too many beside `others`.
    pub fn count(eval: &EvalPlan, settings: &Settings, others: u64) -> Result<u64, String> {
        let (cases, repeat, variants) = (
            eval.cases.len(),
            settings.repeat.unwrap_or(eval.repeat),
            eval.tasks.len() * (1 + settings.vary.len()),
        );
        let results = (cases as u64).saturating_mul(repeat.into()).saturating_mul(variants as u64);
        if results.saturating_add(others) <= Self::MOST_RESULTS {
            return Ok(results);
        }
        let variants = if variants > 1 { format!(" × {variants} variants") } else { String::new() };
        let beside = if others > 0 { format!(", beside {others} of other evals") } else { String::new() };
        Err(format!(
            "the eval `{}` has {cases} cases × {repeat} repeats{variants}, which is {results} results{beside}. \
             One command plans at most 20,000,000, counted before any are selected; use fewer repeats or cases",
            eval.declaration.name
        ))
    }

    /// One run for each variant of `eval`, and the varied ones. A run may have no units.
    pub fn all(eval: EvalPlan, settings: &Settings) -> Vec<Self> {
        let eval = Arc::new(eval);
        (0..eval.tasks.len())
            .flat_map(|task| Self::new(eval.clone(), task, settings).with_varied(settings))
            .collect()
    }

    pub fn new(eval: Arc<EvalPlan>, task: usize, settings: &Settings) -> Self {
        let repeat = settings.repeat.unwrap_or(eval.repeat);
        let score_names =
            ScoreNames::new(&eval.scorers.iter().map(|scorer| &*scorer.name).collect::<Vec<_>>());
        let gate = eval.gate.under(&settings.gate);
        let info = RunInfo {
            eval: eval.declaration.name.clone(),
            variant: eval.tasks[task].variant.clone(),
            file: project::relative(&eval.declaration.file, &settings.root),
            metadata: eval.metadata.clone(),
            scorer_names: score_names.declared(),
            scorer_definitions: eval.scorers.iter().map(ScorerPlan::definition).collect(),
            metric_names: eval.metrics.clone(),
            rubrics: eval.own_rubrics(),
            repeat,
            seed: settings.sample.map(|_| settings.seed),
            for_baseline: settings.for_baseline,
            gate: if settings.for_baseline { gate.without_quality() } else { gate },
            ..RunInfo::default()
        };
        let scoring_order = crate::scoring::order(&eval.scorers);
        let repeats = |position| (1..=repeat).map(move |repeat| Unit { position, repeat });
        let mut run = Self {
            units: (0..eval.cases.len()).flat_map(repeats).collect(),
            selected: None,
            key: info.key(),
            score_names: Arc::new(score_names),
            sequential: None,
            timeout: None,
            given: Arc::default(),
            objects: Arc::default(),
            elsewhere: None,
            earlier: Arc::default(),
            judge_model: settings.judge_model.clone(),
            eval,
            task,
            info,
            scoring_order,
        };
        if !settings.picks.is_empty() {
            run.keep_picked(&settings.picks);
        }
        if let Some(keyword) = settings.keyword() {
            run.units = run.matching(&keyword, settings);
        }
        if let Some(size) = settings.sample {
            run.keep_sample(size, settings.seed);
        }
        let units = std::mem::take(&mut run.units);
        run.select(units);
        run
    }

    /// Makes `units` the whole of the run.
    pub fn select(&mut self, units: Vec<Unit>) {
        self.info.planned = units.len() as u64;
        self.info.partial = units.len() < self.eval.cases.len() * self.info.repeat as usize;
        self.selected = self.info.partial.then(|| Arc::new(units.iter().map(|it| it.position).collect()));
        self.units = units;
    }

    /// Adds units until each selected case has `repeat` of them.
    pub fn repeat_up_to(&mut self, repeat: u32) {
        let before = self.units.len();
        for repeat in self.info.repeat + 1..=repeat {
            let is_selected =
                |position: &usize| self.selected.as_ref().is_none_or(|it| it.contains(position));
            let positions = (0..self.eval.cases.len()).filter(is_selected);
            self.units.extend(positions.map(|position| Unit { position, repeat }));
            // It watches only the planned results.
            self.sequential = None;
        }
        self.info.add_repeats(repeat.max(self.info.repeat), (self.units.len() - before) as u64);
    }

    /// Only the results that `repeating` adds.
    pub(crate) fn only(&self, repeating: &Repeating) -> Self {
        let mut run = Self { units: Vec::new(), ..self.clone() };
        run.repeat_up_to(repeating.repeat);
        run.units.drain(..run.units.len().saturating_sub(repeating.results as usize));
        run
    }

    /// Gives `unit` its output, so that it is scored without a call to the task. Its result starts as
    /// `result`, which has no scores yet. The host's scorers find no live output.
    pub fn give(&mut self, unit: Unit, result: CaseResult) {
        self.given.lock().insert(unit, result);
    }

    /// The share of the run that one process makes, with `timeout` unless the settings have one.
    #[must_use]
    pub fn part(&self, is_in_it: impl Fn(&Unit) -> bool, timeout: Option<Duration>) -> Self {
        let mut part = Self { timeout, ..self.clone() };
        part.units.retain(is_in_it);
        // The sequential test would wait for ever for the results of other processes.
        part.sequential.take_if(|_| part.units.len() < self.units.len());
        part
    }

    /// The name of one of the run's results.
    pub fn name_of(&self, unit: Unit) -> String {
        result_name(self.eval.cases.id(unit.position), unit.repeat, self.info.repeat)
    }

    pub(crate) fn conversation(&self) -> Option<&Conversation> {
        self.eval.tasks[self.task].conversation.as_ref()
    }

    pub(crate) fn lane(&self) -> Lane {
        self.eval.tasks[self.task].lane
    }

    /// Puts the cases in a random order that depends only on `seed` and their ids, so that two runs,
    /// or a run and its baseline, draw the same sample.
    fn shuffle(&mut self, seed: u64) {
        let cases = &self.eval.cases;
        self.units.sort_by_cached_key(|unit| xxh3_64_with_seed(cases.id(unit.position).as_bytes(), seed));
    }

    fn matching(&self, keyword: &Keyword, settings: &Settings) -> Vec<Unit> {
        let mut names = eval_keywords(&self.eval.declaration, settings);
        names.extend(self.info.variant.as_deref().map(str::to_lowercase));
        let shared = names.len();
        let is_selected = |unit: &Unit| {
            names.truncate(shared);
            names.push(self.name_of(*unit).to_lowercase());
            keyword.matches(&names)
        };
        self.units.iter().copied().filter(is_selected).collect()
    }

    fn keep_sample(&mut self, cases: usize, seed: u64) {
        self.shuffle(seed);
        let kept = self.units.chunk_by(|a, b| a.position == b.position).take(cases).map(<[Unit]>::len).sum();
        self.units.truncate(kept);
        self.units.sort_by_key(|unit| (unit.position, unit.repeat));
    }
}
