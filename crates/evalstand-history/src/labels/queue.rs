//! [`Queue`]: chooses the results to review, in constant memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use evalstand_core::{CaseResult, Score, Status};
use evalstand_project::Rubric;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::calibration::rating_of;
use super::{Item, Label, Labels, Pick, ReviewOptions};

/// A result that was chosen.
pub(super) struct Entry {
    pub item: Item,
    pub key: u64,
    pub case_id: String,
    /// Hidden until the item is scored.
    pub judge: Option<Score>,
}

/// Judged results come first, since only their labels can correct the judge's mean.
type Rank = (Reverse<u32>, bool, u64);

pub(super) struct Queue<'a> {
    options: &'a ReviewOptions,
    rubric: &'a Rubric,
    /// People's ratings of each item. Second looks are left out, so that taking one changes no queue.
    people: HashMap<u64, BTreeMap<&'a str, f64>>,
    best: BTreeMap<Rank, Entry>,
    ranks: HashMap<u64, Rank>,
}

/// A result's place in the random order of `seed`, the same on every machine.
pub(super) fn draw(result: &CaseResult, key: u64, seed: u64) -> u64 {
    draw_of(key, result.repeat, &result.case.id, seed)
}

pub(super) fn draw_of(key: u64, repeat: u32, case_id: &str, seed: u64) -> u64 {
    let parts = [&key.to_le_bytes()[..], &repeat.to_le_bytes(), case_id.as_bytes()];
    xxh3_64_with_seed(&parts.concat(), seed)
}

impl<'a> Queue<'a> {
    pub fn new(options: &'a ReviewOptions, rubric: &'a Rubric, labels: &'a Labels) -> Self {
        let mut people = HashMap::<_, BTreeMap<_, _>>::new();
        let is_first_look =
            |it: &&Label| it.is_of(&rubric.name) && it.origin.pick != Some(Pick::Disagreements);
        for label in labels.all().filter(is_first_look) {
            people.entry(label.item.key()).or_default().insert(&*label.annotator, label.score.into());
        }
        Self { options, rubric, people, best: BTreeMap::new(), ranks: HashMap::new() }
    }

    pub fn offer(&mut self, result: &CaseResult) {
        let is_beside_the_point = |it: &Score| it.not_applicable && it.name == self.rubric.name;
        if result.error.is_some() || result.scores.iter().any(is_beside_the_point) {
            return;
        }
        let item = Item::new(&result.case, result.output.clone());
        let is_of_rubric = |score: &&Score| score.rating().is_some_and(|it| it.criterion == self.rubric.name);
        let (key, judge) = (item.key(), result.scores.iter().find(is_of_rubric));
        let urgency = match self.options.pick {
            Pick::Random => 1,
            Pick::Failures => has_failed(result).into(),
            Pick::Disagreements => (self.disagreement(result, key, judge) * 1e3) as u32,
        };
        let rank = (Reverse(urgency), judge.is_none(), draw(result, key, self.options.seed));
        if urgency == 0 || self.ranks.get(&key).is_some_and(|twin| *twin <= rank) {
            return;
        }
        if let Some(twin) = self.ranks.insert(key, rank) {
            self.best.remove(&twin);
        }
        self.best.insert(rank, Entry { item, key, case_id: result.case.id.clone(), judge: judge.cloned() });
        if self.best.len() > self.options.sample
            && let Some((_, last)) = self.best.pop_last()
        {
            self.ranks.remove(&last.key);
        }
    }

    pub fn finish(self) -> Vec<Entry> {
        self.best.into_values().collect()
    }

    /// The widest gap in points between people, the judge and its votes. Opposite verdicts count as one.
    fn disagreement(&self, result: &CaseResult, key: u64, judge: Option<&Score>) -> f64 {
        let judge = judge.filter(|score| !score.is_skipped());
        let votes = judge.and_then(|score| score.metadata.get("votes")?.as_array()).into_iter().flatten();
        let people = self.people.get(&key).into_iter().flat_map(|it| it.values().copied());
        let ratings: Vec<f64> =
            people.chain(judge.and_then(rating_of)).chain(votes.filter_map(|it| it.as_f64())).collect();
        let ends = [f64::min, f64::max].map(|end| ratings.iter().copied().reduce(end).unwrap_or_default());
        let verdict = judge.and_then(|score| score.passed);
        let is_contradicted =
            verdict.is_some_and(|verdict| result.scores.iter().any(|it| it.passed == Some(!verdict)));
        (ends[1] - ends[0]).max(is_contradicted.into())
    }
}

/// Where no scorer gives a verdict, a value in the lower half is the nearest thing to a failure.
pub(super) fn has_failed(result: &CaseResult) -> bool {
    let is_scored = result.status() == Status::Scored;
    result
        .scores
        .iter()
        .any(|score| score.passed == Some(false) || (is_scored && score.value.is_some_and(|it| it < 0.5)))
}
