//! [`Predictions`] and [`Labels`]: what a tally keeps of a classifier's outputs.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Label, MOST_LABELS, label};
use crate::CaseResult;
use crate::stats::{Kinds, Predicted, in_lowest_terms};

/// What the repeats of one case predicted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Predictions {
    pub(crate) expected: Label,
    /// How often each label was predicted, in the order of the labels. Errors predict none.
    pub(crate) predicted: Vec<(Label, u32)>,
}

impl Predictions {
    pub(crate) fn new(expected: Label) -> Self {
        Self { expected, predicted: Vec::new() }
    }

    pub(crate) fn add(&mut self, label: Label, times: u32) {
        match self.predicted.binary_search_by_key(&label, |(known, _)| *known) {
            Ok(at) => self.predicted[at].1 += times,
            Err(at) => self.predicted.insert(at, (label, times)),
        }
    }

    /// Both as one, if they predict each label equally often.
    pub(crate) fn joined_if_same(&self, other: &Self) -> Option<Self> {
        let mut joined = self.clone();
        other.predicted.iter().for_each(|&(label, times)| joined.add(label, times));
        (in_lowest_terms(self.predicted.clone()) == in_lowest_terms(other.predicted.clone()))
            .then_some(joined)
    }
}

/// The label that one result was to have, and the one that it gave.
#[derive(Clone, Copy, Debug)]
pub struct Guess([Label; 2]);

impl Guess {
    /// `None` for a result that is in no row of the confusion matrix.
    pub fn of(result: &CaseResult) -> Option<Self> {
        let predicted = Label::predicted(&result.output).ok().filter(|_| result.error.is_none())?;
        Some(Self([Label::named(&label::expected(&result.case).ok()?), predicted]))
    }
}

/// The labels that the cases of a run expect. No other label is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels(BTreeMap<Label, String>);

impl Labels {
    /// The row and the column of `guess` in the confusion matrix. An output that is no known label has no name.
    pub fn cell_of(&self, Guess([expected, predicted]): Guess) -> Option<(&String, Option<&String>)> {
        Some((self.name_of(expected)?, self.name_of(predicted)))
    }

    pub(crate) fn learn(&mut self, name: &str) -> Label {
        let label = Label::named(name);
        if !self.are_too_many() {
            self.0.entry(label).or_insert_with(|| name.into());
        }
        label
    }

    pub(crate) fn are_too_many(&self) -> bool {
        self.0.len() > MOST_LABELS
    }

    pub(crate) fn name_of(&self, label: Label) -> Option<&String> {
        self.0.get(&label)
    }

    /// Adds what `result` predicts to the predictions of its case.
    pub(crate) fn count(&mut self, result: &CaseResult, of_case: &mut Option<Box<Predictions>>) {
        let Ok(name) = label::expected(&result.case) else { return };
        let of_case = of_case.get_or_insert_with(|| Box::new(Predictions::new(self.learn(&name))));
        if let (None, Ok(label)) = (&result.error, Label::predicted(&result.output)) {
            of_case.add(label, 1);
        }
    }

    /// The names of the labels that `cases` expect, in order, and the cases by kind, in which a label is its
    /// place among those names. Each item is a case in each of `N` runs, and how many cases are like it.
    pub(crate) fn kinds<'a, const N: usize>(
        &self,
        cases: impl Iterator<Item = ([&'a Predictions; N], u64)>,
    ) -> (Vec<&String>, Kinds<N>) {
        let mut alike = HashMap::<_, u64>::default();
        cases.for_each(|(case, count)| *alike.entry(case).or_default() += count);
        let mut names = Vec::from_iter(alike.keys().filter_map(|case| self.name_of(case[0].expected)));
        names.sort_by_cached_key(|name| (name.parse::<i64>().ok(), *name));
        names.dedup();
        let places: HashMap<Label, usize> = names.iter().map(|name| Label::named(name)).zip(0..).collect();
        let numbered = |case: &Predictions| -> Predicted {
            let mut times = BTreeMap::new();
            for (label, more) in &case.predicted {
                *times.entry(places.get(label).copied().unwrap_or(names.len())).or_default() += more;
            }
            times.into_iter().collect()
        };
        let mut kinds = Kinds::new();
        for (case, count) in
            alike.into_iter().filter(|(case, _)| case.iter().all(|it| !it.predicted.is_empty()))
        {
            if let Some(&expected) = places.get(&case[0].expected) {
                *kinds.entry((expected, case.map(numbered))).or_default() += count;
            }
        }
        (names, kinds)
    }
}
