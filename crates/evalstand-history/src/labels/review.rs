//! [`Review`]: one person's blind pass over a sample of results. It knows nothing of screens.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::event::RunInfo;
use evalstand_core::scorers::{Rule, Sample, basic_checks};
use evalstand_core::value::Value;
use evalstand_core::{Case, CaseResult};
use evalstand_project::Rubric;
use serde::{Deserialize, Serialize};

use super::calibration::rating_of;
use super::label::time_after;
use super::queue::{Entry, Queue};
use super::{DEFAULT_CRITERION, Item, Label, Labels, Origin, Pick, Tickets, file};
use crate::store::{Run, Store, Which};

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
    /// The entries that had no label of this person when the review began.
    open: Vec<usize>,
    /// What became of each of `open` so far: a label, or a skip.
    steps: Vec<Option<Label>>,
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
        let checks = (options.pick == Pick::Failures).then(basic_checks);
        Self::new(
            rubric,
            options,
            file,
            Origin { source: Some(source.into()), ..Origin::default() },
            |queue| {
                for (case, response) in responses {
                    let Item { question, response, expected } = Item::new(&case, response).redacted();
                    // An exported run then has the same sample as the run itself.
                    let repeat =
                        case.metadata.get("repeat").and_then(|it| it.as_u64()?.try_into().ok()).unwrap_or(1);
                    let case = Arc::new(Case { input: question, expected, ..case });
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
        let done: std::collections::HashSet<u64> = own.map(|label| label.item.key()).collect();
        let open = (0..entries.len()).filter(|at| !done.contains(&entries[*at].key)).collect();
        let origin = Origin {
            pick: Some(options.pick),
            seed: Some(options.seed),
            sample: Some(entries.len()),
            ..origin
        };
        Ok(Self { rubric, options, file: file.into(), earlier, origin, entries, open, steps: Vec::new() })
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
        let rated = self.earlier.criterion(&self.rubric.name, Some(scale)).items;
        let mut labels =
            rated.into_iter().find(|it| it.item.key() == entry.key).map(|it| it.labels).unwrap_or_default();
        let replaced = labels.remove(&*self.options.annotator);
        let label = Label {
            item: entry.item.clone(),
            criterion: self.rubric.name.clone(),
            annotator: self.options.annotator.clone(),
            score,
            scale: Some(scale),
            notes: notes.trim().into(),
            labelled_at: Some(time_after(replaced)),
            origin: Origin {
                case_id: Some(entry.case_id.clone()).filter(|id| !id.is_empty()),
                ..self.origin.clone()
            },
        };
        file::append(&self.file, std::slice::from_ref(&label))?;
        let judge = entry.judge.as_ref();
        let reveal = Reveal {
            score,
            judge: judge.filter(|score| !score.is_skipped()).and_then(rating_of),
            reasoning: judge.and_then(|score| score.reason()).map(Into::into),
            others: labels.into_iter().map(|(name, label)| (name.into(), label.score)).collect(),
        };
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
            file::retract(&self.file, label)?;
        }
        Ok(self.steps.pop().map(|step| step.map(|label| label.notes).unwrap_or_default()))
    }

    fn entry(&self) -> Option<&Entry> {
        self.open.get(self.steps.len()).map(|at| &self.entries[*at])
    }
}
