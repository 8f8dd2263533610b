//! [`Gathering`]: a value of the cases' metadata in which failures gather beyond chance.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::value::RawValue;
use statrs::function::factorial::ln_binomial;

use crate::Case;
use crate::value::Value;

/// The chance of pointing out any value in a run whose failures have nothing to do with its metadata.
const ALPHA: f64 = 0.05;
/// In a large run, a difference too small to matter is beyond chance too.
const LEAST_ODDS_RATIO: f64 = 2.0;
/// A key with more values than this, or a longer value, tells cases apart and does not sort them.
const MOST_VALUES: usize = 1000;
const LONGEST_VALUE: usize = 200;

/// A value of the cases' metadata in which failures gather beyond chance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gathering {
    /// The metadata's key.
    pub key: String,
    /// Its value, or one item of it.
    pub value: String,
    /// How many cases have it.
    pub cases: u64,
    /// How many of those went wrong.
    pub failed: u64,
    /// How many cases do not have it.
    pub other_cases: u64,
    /// How many of those went wrong.
    pub other_failed: u64,
    /// Of Fisher's exact test, multiplied by the number of tests.
    pub p: f64,
}

/// Which cases have which values.
#[derive(Default)]
pub struct MetadataIndex {
    /// By key and then by JSON text, the places in `values` that the text stands for.
    known: HashMap<String, HashMap<Box<str>, Vec<usize>>>,
    places: HashMap<(String, String), usize>,
    /// The positions of the cases that have each value.
    values: Vec<Vec<usize>>,
    cases: u64,
    end: usize,
}

impl MetadataIndex {
    /// Takes in one case with its metadata as JSON, of which only short values are decoded, and each once.
    pub fn add(&mut self, position: usize, metadata: &str) {
        (self.cases, self.end) = (self.cases + 1, self.end.max(position + 1));
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(metadata).unwrap_or_default();
        for (key, text) in fields.iter().map(|(key, raw)| (key, raw.get())) {
            if text.len() > LONGEST_VALUE {
                continue;
            }
            if self.known.get(key).is_none_or(|it| it.len() <= MOST_VALUES && !it.contains_key(text)) {
                self.learn(key, text);
            }
            let places = self.known[key].get(text).into_iter().flatten();
            places.for_each(|place| self.values[*place].push(position));
        }
    }

    fn learn(&mut self, key: &str, text: &str) {
        let value: Value = serde_json::from_str(text).unwrap_or_default();
        let mut places = Vec::new();
        for name in Case::names_in(&value) {
            let next = self.places.len();
            places.push(*self.places.entry((key.into(), name)).or_insert(next));
        }
        places.sort_unstable();
        places.dedup();
        self.values.resize_with(self.places.len(), Vec::new);
        self.known.entry(key.into()).or_default().insert(text.into(), places);
    }

    /// The values in which the cases at `positions` gather, the clearest first. Cases are counted and not
    /// results, since the repeats of a case fail together. `searches` is how often the run is asked this.
    pub fn gatherings(&self, positions: impl Iterator<Item = usize>, searches: usize) -> Vec<Gathering> {
        let mut has_failed = vec![false; self.end];
        positions.filter(|position| *position < self.end).for_each(|position| has_failed[position] = true);
        let all_failed = has_failed.iter().filter(|it| **it).count() as u64;
        let tested = self.places.iter().filter(|((key, _), place)| {
            self.known[key].len() <= MOST_VALUES
                && (2..self.cases).contains(&(self.values[**place].len() as u64))
        });
        let tests = (tested.clone().count() * searches) as f64;
        let gathering = |((key, value), place): (&(String, String), &usize)| {
            let cases = self.values[*place].len() as u64;
            let failed = self.values[*place].iter().filter(|position| has_failed[**position]).count() as u64;
            let (other_cases, other_failed) = (self.cases - cases, all_failed - failed);
            let odds = [failed * (other_cases - other_failed), other_failed * (cases - failed)];
            let is_large = odds[0] > 0 && odds[0] as f64 >= LEAST_ODDS_RATIO * odds[1] as f64;
            let p = is_large.then(|| tests * at_least(failed, cases, all_failed, self.cases));
            let (p, key, value) = (p.filter(|p| *p < ALPHA)?, key.clone(), value.clone());
            Some(Gathering { key, value, cases, failed, other_cases, other_failed, p })
        };
        let mut found: Vec<Gathering> = tested.filter_map(gathering).collect();
        found.sort_by(|a, b| a.p.total_cmp(&b.p).then_with(|| (&a.key, &a.value).cmp(&(&b.key, &b.value))));
        found
    }
}

/// The chance that `drawn` of `all` cases hold at least `hits` of the `failed`, for `hits` above their mean.
pub(super) fn at_least(hits: u64, drawn: u64, failed: u64, all: u64) -> f64 {
    let exactly =
        |k| (ln_binomial(failed, k) + ln_binomial(all - failed, drawn - k) - ln_binomial(all, drawn)).exp();
    let least = exactly(hits) * 1e-16;
    (hits..=drawn.min(failed)).map(exactly).take_while(|chance| *chance > least).fold(0.0, |sum, it| sum + it)
}
