//! [`Review`]: one person's blind pass over a sample of results. It knows nothing of screens.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::event::RunInfo;
use evalstand_core::scorers::{Rule, Sample, basic_checks};
use evalstand_core::value::Value;
use evalstand_core::{Case, CaseResult};
use evalstand_project::{self as project, Rubric};
use serde::{Deserialize, Serialize};

use super::calibration::rating_of;
use super::label::time_after;
use super::queue::{Entry, Queue};
use super::{DEFAULT_CRITERION, Item, Label, Labels, Origin, Pick, Tickets, file};
use crate::store::{Run, RunStatus, Store, Which};

/// Who reviews, and which items.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewOptions {
    /// The person's name.
    pub annotator: String,
    /// The rubric's name. By default helpfulness, unless the run's judges rate only other criteria.
    pub criterion: Option<String>,
    /// How many items.
    pub sample: usize,
    /// The same seed gives every annotator the same items.
    pub seed: u64,
    /// How the items are chosen.
    pub pick: Pick,
}

impl Default for ReviewOptions {
    fn default() -> Self {
        Self { annotator: String::new(), criterion: None, sample: 30, seed: 0, pick: Pick::Random }
    }
}

/// How far a review has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Progress {
    /// Items that the person has labelled, now or before.
    pub labelled: usize,
    /// Items that they passed over, which the next review offers again.
    pub skipped: usize,
    /// Items in the sample.
    pub total: usize,
}

/// What was hidden until the item was scored.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reveal {
    /// The person's own rating.
    pub score: i32,
    /// The judge's rating, if it gave one.
    pub judge: Option<f64>,
    /// The judge's reasoning.
    pub reasoning: Option<String>,
    /// The other people's names and ratings.
    pub others: Vec<(String, i32)>,
}

/// One person's pass over a sample. It begins at the first item that they have not labelled.
pub struct Review {
    /// What the person scores by.
    pub rubric: Rubric,
    /// Who reviews, and which items.
    pub options: ReviewOptions,
    /// The labels file.
    pub file: PathBuf,
    /// The labels that the file held when the review began.
    pub earlier: Labels,
    origin: Origin,
    entries: Vec<Entry>,
    /// The entries in their turn: those that an earlier sitting of this review labelled, and then those with no label.
    open: Vec<usize>,
    /// What became of each of `open` so far: a label, or a skip.
    steps: Vec<Option<Label>>,
    /// By item, the person's label that was undone after other ratings had been shown.
    undone: HashMap<u64, Label>,
}

/// The rubric called `name`: one that `runs` declare, or else a built-in one.
pub fn find_rubric<'a>(name: &str, runs: impl IntoIterator<Item = &'a RunInfo>) -> Result<Rubric, String> {
    let runs: Vec<&RunInfo> = runs.into_iter().collect();
    let own = runs.iter().flat_map(|run| &run.rubrics).filter_map(|it| Rubric::from_value(it.clone()).ok());
    let known: Vec<Rubric> = own.chain(Rubric::built_in().iter().cloned()).collect();
    known.iter().find(|rubric| rubric.name.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
        let criteria = known.iter().map(|rubric| rubric.name.as_str());
        let criteria = criteria.collect::<Vec<_>>().join(", ");
        format!("`{name}` is not the criterion of a rubric, so it cannot be reviewed or calibrated; give a judge one with `rubric`, or take one of these: {criteria}")
    })
}

/// Which of the criteria that were `rated` a review asks about, unless it is told.
fn usual_criterion<'a>(rated: &[&'a str]) -> Option<&'a str> {
    rated.iter().find(|it| **it == DEFAULT_CRITERION).or(rated.first()).copied()
}

/// False for a row of an exported run whose judge of `criterion` found nothing to rate.
fn applies_to(row: &Case, criterion: &str) -> bool {
    let mut scores = row.metadata.get("scores").and_then(Value::as_array).into_iter().flatten();
    !scores.any(|score| score["name"] == criterion && score["applies"] == false)
}

impl Review {
    /// The criterion that a row of a labels file or of an exported run was rated on. Labels pair up only
    /// under one criterion, so a teammate who reviews the file is asked about the same.
    pub fn criterion_of(row: &Case) -> Option<String> {
        let scores = row.metadata.get("scores").and_then(Value::as_array).into_iter().flatten();
        let judged = scores.filter_map(|score| score.get("metadata")?.get("criterion"));
        let rated: Vec<&str> =
            row.metadata.get("criterion").into_iter().chain(judged).filter_map(Value::as_str).collect();
        usual_criterion(&rated).map(Into::into)
    }

    /// A review of a stored run, whose labels go to `file`.
    pub fn of_run(store: &Store, run: &Run, options: ReviewOptions, file: &Path) -> Result<Self, String> {
        Self::of_results(store, run, &[Which::All], options, file)
    }

    /// The same review, for which the run's `tickets` spare reading most results.
    pub fn of_indexed_run(
        store: &Store,
        run: &Run,
        tickets: &Tickets,
        options: ReviewOptions,
        file: &Path,
    ) -> Result<Self, String> {
        let which = match tickets.shortlist(&options) {
            Some(places) => {
                places.into_iter().map(|(position, repeat)| Which::One(position, repeat)).collect()
            }
            None => vec![Which::All],
        };
        Self::of_results(store, run, &which, options, file)
    }

    fn of_results(
        store: &Store,
        run: &Run,
        which: &[Which],
        options: ReviewOptions,
        file: &Path,
    ) -> Result<Self, String> {
        if run.status == RunStatus::Running {
            let id = &run.id;
            return Err(format!(
                "run {id} is still going, so its sample would change; review it once it has ended"
            ));
        }
        let scorers = run.summary.overall.scorers.values();
        let judged: Vec<&str> = scorers.filter_map(|it| it.judge.as_ref()?.criterion.as_deref()).collect();
        let usual = usual_criterion(&judged).unwrap_or(DEFAULT_CRITERION);
        let rubric = find_rubric(options.criterion.as_deref().unwrap_or(usual), [&run.info])?;
        let origin =
            Origin { run: Some(run.id.clone()), source: Some(run.info.title()), ..Origin::default() };
        Self::new(rubric, options, file, origin, |queue| {
            Ok(which.iter().try_for_each(|which| store.each(run, *which, |result| queue.offer(&result)))?)
        })
    }

    /// A review of responses that no run holds, such as a log's. Their failures are those of `basic_checks`.
    pub fn of_responses(
        source: &str,
        responses: impl IntoIterator<Item = (Case, Value)>,
        rubric: Rubric,
        options: ReviewOptions,
        file: &Path,
    ) -> Result<Self, String> {
        let (checks, criterion) = ((options.pick == Pick::Failures).then(basic_checks), rubric.name.clone());
        Self::new(
            rubric,
            options,
            file,
            Origin { source: Some(source.into()), ..Origin::default() },
            |queue| {
                for (case, response) in responses.into_iter().filter(|(row, _)| applies_to(row, &criterion)) {
                    let Item { question, response, expected, goal } = Item::new(&case, response).redacted();
                    // An exported run then has the same sample as the run itself.
                    let repeat =
                        case.metadata.get("repeat").and_then(|it| it.as_u64()?.try_into().ok()).unwrap_or(1);
                    let mut case = Case { input: question, expected, ..case };
                    case.metadata.entry("goal").and_modify(|it| *it = goal);
                    let case = Arc::new(case);
                    let scores = checks.iter().map(|it| it.score(&Sample::new(&response, &case))).collect();
                    queue.offer(&CaseResult {
                        repeat,
                        case,
                        output: response,
                        scores,
                        ..CaseResult::default()
                    });
                }
                Ok(())
            },
        )
    }

    fn new(
        rubric: Rubric,
        mut options: ReviewOptions,
        file: &Path,
        origin: Origin,
        fill: impl FnOnce(&mut Queue) -> Result<(), String>,
    ) -> Result<Self, String> {
        options.annotator = options.annotator.trim().into();
        if options.annotator.is_empty() {
            return Err("the annotator's name is blank; give one".into());
        }
        file::check_format(file)?;
        let earlier = Labels::read_or_none(file)?;
        options.annotator = earlier.name_of(&options.annotator).into();
        let mut queue = Queue::new(&options, &rubric, &earlier);
        fill(&mut queue)?;
        let entries = queue.finish();
        // A disagreement deserves a second look, even from someone who was party to it.
        let settles =
            |label: &Label| options.pick != Pick::Disagreements || label.origin.pick == Some(options.pick);
        let rated = earlier.criterion(&rubric.name, Some(rubric.scale())).items;
        let own =
            rated.iter().filter_map(|it| it.labels.get(&*options.annotator)).filter(|label| settles(label));
        let done: HashMap<u64, &Label> = own.map(|label| (label.item.key(), *label)).collect();
        let origin = Origin {
            pick: Some(options.pick),
            seed: Some(options.seed),
            sample: Some(entries.len()),
            ..origin
        };
        let is_of_this = |label: &&Label| Origin { case_id: None, ..label.origin.clone() } == origin;
        let label_at = |at: usize| done.get(&entries[at].key).copied();
        let mut given: Vec<(usize, &Label)> =
            (0..entries.len()).filter_map(|at| Some((at, label_at(at).filter(is_of_this)?))).collect();
        given.sort_by_key(|(_, label)| label.labelled_at);
        let (mut open, steps): (Vec<_>, Vec<_>) =
            given.into_iter().map(|(at, it)| (at, Some(it.clone()))).unzip();
        open.extend((0..entries.len()).filter(|at| label_at(*at).is_none()));
        let undone = HashMap::new();
        Ok(Self { rubric, options, file: file.into(), earlier, origin, entries, open, steps, undone })
    }

    /// Takes over what `other`, if it is the same person's review of the same criterion, has shown them.
    pub fn follow(&mut self, other: &Self) {
        if (&other.options.annotator, &other.rubric.name) == (&self.options.annotator, &self.rubric.name) {
            self.undone.extend(other.undone.clone());
        }
    }

    /// Whether every rating is one digit, so that a key can give it with no Enter.
    pub fn is_one_key(&self) -> bool {
        self.rubric.scale().iter().all(|end| (0..=9).contains(end))
    }

    /// What the person must know, if they have seen other ratings of the current item.
    pub fn caveat(&self) -> Option<String> {
        let first = self.undone.get(&self.entry()?.key)?;
        let unless =
            if first.blind { format!("any score but your {}", first.score) } else { "your score".into() };
        Some(format!(
            "You have seen another rating of this item, so {unless} is kept as not blind, and measures no judge."
        ))
    }

    /// Deals out again the items that were skipped.
    pub fn revisit(&mut self) {
        let rest = self.open.split_off(self.steps.len());
        let turns = self.open.drain(..).zip(self.steps.drain(..));
        let (labelled, skipped): (Vec<_>, Vec<_>) = turns.partition(|(_, step)| step.is_some());
        (self.open, self.steps) = labelled.into_iter().unzip();
        self.open.extend(skipped.into_iter().map(|(at, _)| at).chain(rest));
    }

    /// Whether there is a step to take back.
    pub fn can_undo(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Deals out the whole sample, though the person has labelled some of it before.
    pub fn relabel(&mut self) {
        (self.open, self.steps) = ((0..self.entries.len()).collect(), Vec::new());
    }

    /// For a response that comes by itself: it is always asked about, and is no part of a sample.
    pub fn stand_alone(&mut self) {
        self.origin = Origin { source: self.origin.source.take(), ..Origin::default() };
        self.relabel();
    }

    /// The item to score; `None` at the end.
    pub fn current(&self) -> Option<&Item> {
        self.entry().map(|entry| &entry.item)
    }

    /// How far the review has come.
    pub fn progress(&self) -> Progress {
        let (total, skipped) = (self.entries.len(), self.steps.iter().filter(|step| step.is_none()).count());
        Progress { labelled: total - self.open.len() + self.steps.len() - skipped, skipped, total }
    }

    /// Appends a label of the current item to the file, and moves on.
    pub fn score(&mut self, score: i32, notes: &str) -> Result<Reveal, String> {
        let entry = self.entry().ok_or("every item has had its turn")?;
        let scale @ [low, high] = self.rubric.scale();
        if !(low..=high).contains(&score) {
            return Err(format!("{score} is off the scale; give a whole number from {low} to {high}"));
        }
        let replaced = self.earlier_labels(entry).remove(&*self.options.annotator);
        let label = Label {
            item: entry.item.clone(),
            criterion: self.rubric.name.clone(),
            annotator: self.options.annotator.clone(),
            score,
            scale: Some(scale),
            notes: notes.trim().into(),
            blind: self.undone.get(&entry.key).is_none_or(|first| first.blind && first.score == score),
            labelled_at: Some(time_after(replaced)),
            origin: Origin {
                case_id: Some(entry.case_id.clone()).filter(|id| !id.is_empty()),
                ..self.origin.clone()
            },
        };
        file::append(&self.file, std::slice::from_ref(&label))?;
        let reveal = self.reveal(entry, score);
        self.steps.push(Some(label));
        Ok(reveal)
    }

    /// Moves on without a label.
    pub fn skip(&mut self) {
        if self.entry().is_some() {
            self.steps.push(None);
        }
    }

    /// Goes back one item, and takes its label out of the file. Returns that label's notes, or `None` when
    /// this review has nothing to undo.
    pub fn undo(&mut self) -> Result<Option<String>, String> {
        if let Some(Some(label)) = self.steps.last() {
            let entry = &self.entries[self.open[self.steps.len() - 1]];
            let is_held = |labels: Labels| labels.all().any(|held| held == label);
            if !file::retract(&self.file, label)? && Labels::read_or_none(&self.file).is_ok_and(is_held) {
                let file = project::shown(&self.file);
                return Err(format!("that label's line in {file} has been rewritten; take it out there"));
            }
            let Reveal { judge, others, .. } = self.reveal(entry, label.score);
            if judge.is_some() || !others.is_empty() {
                self.undone.entry(entry.key).or_insert_with(|| label.clone());
            }
        }
        Ok(self.steps.pop().map(|step| step.map(|label| label.notes).unwrap_or_default()))
    }

    fn earlier_labels(&self, entry: &Entry) -> BTreeMap<&str, &Label> {
        let rated = self.earlier.criterion(&self.rubric.name, Some(self.rubric.scale())).items;
        rated.into_iter().find(|it| it.item.key() == entry.key).map(|it| it.labels).unwrap_or_default()
    }

    fn reveal(&self, entry: &Entry, score: i32) -> Reveal {
        let (judge, mut others) = (entry.judge.as_ref(), self.earlier_labels(entry));
        others.remove(&*self.options.annotator);
        Reveal {
            score,
            judge: judge.filter(|score| !score.is_skipped()).and_then(rating_of),
            reasoning: judge.and_then(|score| score.reason()).map(Into::into),
            others: others.into_iter().map(|(name, label)| (name.into(), label.score)).collect(),
        }
    }

    fn entry(&self) -> Option<&Entry> {
        self.open.get(self.steps.len()).map(|at| &self.entries[*at])
    }
}
