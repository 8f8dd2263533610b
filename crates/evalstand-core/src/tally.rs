//! [`Tally`]: a run reduced to its numbers, case by case. Summaries, comparisons and baselines read it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3Default;

use crate::metrics::{Labels, Predictions};
use crate::standing::JudgeSummary;
use crate::stats::DUST;
pub use crate::stats::{Counts, Moments};
use crate::tool_names::ToolNames;
use crate::{CaseResult, Score, Usage};

/// A run reduced to its numbers. It holds no inputs or outputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// Every name that a value was given under, in order of first appearance.
    pub scorers: Vec<ScorerColumn>,
    /// Every name that an error or a skip was given under, with the position of its scorer.
    pub valueless: BTreeSet<(usize, String)>,
    /// Whether two scores chose one name.
    pub has_namesakes: bool,
    /// The cases that have a result, by position in the eval.
    pub cases: BTreeMap<usize, CaseTally>,
    /// One of each kind of case that [`Tally::fold`] took out, and how many were like it.
    pub folded: BTreeMap<u128, (CaseTally, usize)>,
    /// The labels that the cases expect, if the run measures a classifier.
    pub labels: Option<Labels>,
    /// Model calls of tasks and scorers.
    pub usage: Usage,
    /// The tools that its tasks have, and those that its scorers name.
    pub tools: ToolNames,
    /// The latency of each task that ended.
    pub latencies_ms: Vec<f32>,
    /// The definition of the scorer at each position, which new columns take theirs from.
    pub definitions: Vec<Option<String>>,
}

/// One name that values were given under. A scorer that returns several scores has several.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScorerColumn {
    /// The name of the scores.
    pub name: String,
    /// The position of the scorer in its eval.
    pub scorer: usize,
    /// The `fingerprint` in its scores' metadata, by which a judge names its model and rubric.
    pub fingerprint: Option<String>,
    /// A hash of its scorer's code or settings, if the run knew them.
    pub definition: Option<String>,
    /// [`crate::Score::scale`].
    pub scale: Option<[f64; 2]>,
    /// The judge that gave the values, if one did.
    pub judge: Option<JudgeSummary>,
    /// The name that a case's own scorer asked for, if another score of the case had it.
    pub namesake_of: Option<String>,
}

/// All the repeats of one case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseTally {
    /// The case's id.
    pub id: String,
    /// The case's category.
    pub category: Option<String>,
    /// [`crate::Case::fingerprint`].
    pub fingerprint: u64,
    /// How its repeats ended.
    pub counts: Counts,
    /// Its values, in the order of [`Tally::scorers`]. It may be shorter: use [`CaseTally::values`].
    pub scores: Vec<Moments>,
    /// Its label and what was predicted, if the run measures a classifier.
    pub predictions: Option<Box<Predictions>>,
    /// Its scores that have no value.
    pub gaps: Vec<Gap>,
    /// [`crate::Case::scorer_fingerprints`].
    pub own_scorers: Box<[u64]>,
}

/// A score with no value: an error, or a skip.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Gap {
    /// The score's name.
    pub name: String,
    /// Whether its scorer does not apply.
    pub is_skip: bool,
}

impl ScorerColumn {
    /// Whether both know their scorer's code or settings, and those differ.
    pub(crate) fn is_redefined_in(&self, other: &Self) -> bool {
        self.definition.as_ref().zip(other.definition.as_ref()).is_some_and(|(then, now)| then != now)
    }

    /// Takes in one more score of a case's own scorer. Each case may have another rubric, which its own
    /// fingerprint covers, so only the model names the judge.
    fn share_with(&mut self, score: &Score) {
        self.scale.take_if(|scale| Some(*scale) != score.scale());
        let Some(facts) = &score.judge else { return };
        if self.fingerprint.as_ref().is_none_or(|model| facts.model < *model) {
            self.fingerprint = Some(facts.model.clone());
        }
        if let Some(judge) = self.judge.as_mut().filter(|judge| judge.fingerprint != facts.fingerprint) {
            judge.criterion = None;
        }
    }
}

impl Tally {
    /// The predictions of each kind of case, and how many cases are of it.
    pub(crate) fn predictions(&self) -> impl Iterator<Item = ([&Predictions; 1], u64)> {
        let folded = self.folded.values().map(|(case, count)| (case, *count as u64));
        let cases = self.cases.values().map(|case| (case, 1)).chain(folded);
        cases.filter_map(|(case, count)| Some(([case.predictions.as_deref()?], count)))
    }

    /// Counts one result. Results may come in any order.
    pub fn add(&mut self, result: &CaseResult) {
        self.add_fingerprinted(result, || result.case.fingerprint());
    }

    /// Counts a result whose case was read without its input.
    pub fn add_fingerprinted(&mut self, result: &CaseResult, fingerprint: impl FnOnce() -> u64) {
        let case = self.cases.entry(result.position).or_insert_with(|| CaseTally {
            id: result.case.id.clone(),
            category: result.case.category().map(Into::into),
            fingerprint: fingerprint(),
            counts: Counts::default(),
            scores: Vec::with_capacity(result.scores.len()),
            predictions: None,
            gaps: Vec::new(),
            own_scorers: result.case.scorer_fingerprints().collect(),
        });
        case.counts.add(result.status());
        if let Some(labels) = &mut self.labels {
            labels.count(result, &mut case.predictions);
        }
        for score in &result.scores {
            self.has_namesakes |= score.chosen_name.is_some();
            let Some(value) = score.value else {
                self.valueless.insert((score.scorer, score.name.clone()));
                case.gaps.push(Gap { name: score.name.clone(), is_skip: score.not_applicable });
                continue;
            };
            let known = self.scorers.iter().position(|column| column.name == score.name);
            let index = known.unwrap_or_else(|| {
                let name = score.name.clone();
                let (scorer, scale, judge) = (score.scorer, score.scale(), JudgeSummary::of(score));
                let namesake_of =
                    score.chosen_name.as_deref().filter(|_| scorer == Score::OF_CASE).map(Into::into);
                self.scorers.push(ScorerColumn {
                    name,
                    scorer,
                    fingerprint: None,
                    definition: self.definitions.get(scorer).cloned().flatten(),
                    scale,
                    judge,
                    namesake_of,
                });
                self.scorers.len() - 1
            });
            self.has_namesakes |= self.scorers[index].scorer != score.scorer;
            let column = &mut self.scorers[index];
            if score.scorer == Score::OF_CASE {
                column.share_with(score);
            } else if column.fingerprint.is_none() {
                column.fingerprint = score.judge.as_ref().map(|judge| judge.fingerprint.clone());
            }
            if case.scores.len() <= index {
                case.scores.resize(index + 1, Moments::default());
            }
            case.scores[index].add(value);
            case.scores[index].failed += u32::from(score.passed == Some(false) && !score.is_skipped());
        }
        result.traces.iter().for_each(|trace| self.usage.add(trace));
        self.tools.add(result);
        self.latencies_ms.extend(result.latency_ms.map(|latency| latency as f32));
    }

    /// Both runs as one, if every case has the same means in each.
    pub fn joined_if_same(&self, other: &Self) -> Option<Self> {
        let columns = self.scorers.iter().map(|own| other.scorers.iter().position(|it| it.name == own.name));
        let (columns, mut joined) = (columns.collect::<Option<Vec<_>>>()?, self.clone());
        for (position, case) in &mut joined.cases {
            let twin = other.cases.get(position).filter(|twin| twin.fingerprint == case.fingerprint)?;
            case.counts += twin.counts;
            if let Some(own) = &mut case.predictions {
                **own = own.joined_if_same(twin.predictions.as_ref()?)?;
            }
            case.gaps.extend_from_slice(&twin.gaps);
            for (values, more) in
                case.scores.iter_mut().zip(columns.iter().map(|column| twin.values(*column)))
            {
                if (values.mean().unwrap_or(-1.0) - more.mean().unwrap_or(-1.0)).abs() > DUST {
                    return None;
                }
                *values += more;
            }
        }
        // The cost of a result stays that of this run.
        let results =
            |tally: &Self| tally.cases.values().map(|case| f64::from(case.counts.total())).sum::<f64>();
        let (usage, times) = (self.usage.without_cache(), results(&joined) / results(self));
        joined.usage = Usage { cost_usd: usage.cost_usd.map(|cost| cost * times), ..usage };
        Some(joined)
    }

    /// Forgets which case is at `position`, once all its `repeats` are in. The summary stays the same and
    /// memory stops growing, but the tally can no longer be compared.
    pub fn fold(&mut self, position: usize, repeats: u32) {
        let Entry::Occupied(entry) = self.cases.entry(position) else { return };
        let counts = entry.get().counts;
        // A summary names the flaky cases.
        if counts.total() < repeats || (counts.passed > 0 && counts.failed > 0) {
            return;
        }
        let case = entry.remove();
        let mut kind = Xxh3Default::new();
        (&case.category, &case.predictions, counts, &case.gaps).hash(&mut kind);
        case.scores.iter().for_each(|values| (values.n, values.sum.to_bits()).hash(&mut kind));
        self.folded.entry(kind.digest128()).or_insert((case, 0)).1 += 1;
    }
}

impl CaseTally {
    /// The case's values under the scorer at `column` of [`Tally::scorers`].
    pub fn values(&self, column: usize) -> Moments {
        self.scores.get(column).copied().unwrap_or_default()
    }

    /// Whether any scorer gave it a value.
    pub fn has_values(&self) -> bool {
        self.scores.iter().any(|values| values.n > 0)
    }
}
