//! [`Lineup`]: finds each case of a run in an earlier one, also where rows without ids have moved.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::pairing::Pair;
use crate::Case;
use crate::tally::{CaseTally, Tally};

/// A case, after its position.
type Placed<'a> = (usize, &'a CaseTally);

pub(super) struct Lineup<'a> {
    /// In the later run's order.
    pub pairs: Vec<Pair<'a>>,
    /// The later run's cases without a partner.
    pub rest: Vec<Placed<'a>>,
    /// The earlier run's, by [`Case::pairing_key`].
    pub unpaired: HashMap<Cow<'a, str>, Placed<'a>>,
}

/// Where a case was in the earlier run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partner {
    /// Its position there.
    pub position: usize,
    /// Whether its input or expected value has changed since, so that the two are not compared.
    pub was_edited: bool,
}

/// The partners that [`compare`](super::compare) gives the cases of `after`, by position. New cases have none.
pub fn partners(before: &Tally, after: &Tally, is_partial: bool) -> BTreeMap<usize, Partner> {
    let mut lineup = Lineup::of(before, after, is_partial);
    let edited = lineup.take_edited().into_iter().map(|pair| (pair, true));
    let all = lineup.pairs.into_iter().map(|pair| (pair, false)).chain(edited);
    all.map(|(it, was_edited)| (it.after_position, Partner { position: it.before_position, was_edited }))
        .collect()
}

impl<'a> Lineup<'a> {
    /// Takes out the cases that have only their id in common.
    pub fn take_edited(&mut self) -> Vec<Pair<'a>> {
        let mut edited = Vec::new();
        self.rest.retain(|&(after_position, after)| {
            let Some((before_position, before)) = self.unpaired.remove(&Case::pairing_key(&after.id)) else {
                return true;
            };
            edited.push(Pair { before, after, before_position, after_position });
            false
        });
        edited
    }

    pub fn of(before: &'a Tally, after: &'a Tally, is_partial: bool) -> Self {
        let category = |case: &'a CaseTally| case.category.as_deref();
        let mut lineup = Self::by_id(before, after, |earlier, later| earlier.category == later.category);
        // Once rows have moved, a number that still fits may have passed to a twin, so order decides.
        // A partial run lacks some of the twins, and has only the numbers to go by.
        if lineup.pair_numbered(category) && !is_partial {
            lineup = Self::by_id(before, after, |_, _| false);
            lineup.pair_numbered(category);
        }
        lineup.pair_numbered(|_| None);
        lineup.pairs.sort_by_key(|pair| pair.after_position);
        lineup
    }

    /// Pairs unedited cases of one id, and of those numbered by position only the ones that `agree`.
    fn by_id(before: &'a Tally, after: &'a Tally, agree: impl Fn(&CaseTally, &CaseTally) -> bool) -> Self {
        let keyed = |(&position, case): (_, &'a CaseTally)| (Case::pairing_key(&case.id), (position, case));
        let unpaired = before.cases.iter().map(keyed).collect();
        let mut lineup = Self { pairs: Vec::with_capacity(after.cases.len()), rest: Vec::new(), unpaired };
        for (&after_position, after) in &after.cases {
            let is_same = |(_, before): &Placed| {
                before.fingerprint == after.fingerprint
                    && (agree(before, after) || !Case::is_numbered(&after.id))
            };
            match lineup.unpaired.entry(Case::pairing_key(&after.id)) {
                Entry::Occupied(namesake) if is_same(namesake.get()) => {
                    let (before_position, before) = namesake.remove();
                    lineup.pairs.push(Pair { before, after, before_position, after_position });
                }
                _ => lineup.rest.push((after_position, after)),
            }
        }
        lineup
    }

    /// Pairs the numbered cases that are left by content and `group`, twins in their order. True if any were.
    fn pair_numbered(&mut self, group: impl Fn(&'a CaseTally) -> Option<&'a str>) -> bool {
        if self.rest.is_empty() {
            return false;
        }
        let content = |case: &'a CaseTally| (case.fingerprint, group(case));
        let numbered = self.unpaired.values().filter(|(_, case)| Case::is_numbered(&case.id));
        let mut by_content: BTreeMap<_, _> =
            numbered.map(|&(position, case)| ((content(case), position), case)).collect();
        let known = self.pairs.len();
        self.rest.retain(|&(after_position, after)| {
            let twin = by_content.range((content(after), 0)..=(content(after), usize::MAX)).next();
            let Some((&key, &before)) = twin.filter(|_| Case::is_numbered(&after.id)) else { return true };
            by_content.remove(&key);
            self.unpaired.remove(before.id.as_str());
            self.pairs.push(Pair { before, after, before_position: key.1, after_position });
            false
        });
        self.pairs.len() > known
    }
}
