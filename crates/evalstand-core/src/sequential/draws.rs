//! [`Draws`]: the order in which a watched run takes its cases.

use std::collections::BTreeMap;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::compare::partners;
use crate::tally::Tally;

/// After this many cases, every second is of the category that has had the fewest.
const HEAD_START: usize = 100;
/// That goes on until each has had this many, which is mostly enough to rule out its collapse.
const PER_CATEGORY: usize = 20;

/// How a case came to be next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Drawn {
    Chosen,
    /// At random among those left of its category.
    InCategory,
    /// At random among all that are left.
    AtRandom,
}

/// The positions of a run's cases, in an order that no result of the run has a say in.
#[derive(Clone, Debug)]
pub struct Draws(pub(super) Vec<(usize, Drawn)>);

impl Draws {
    /// `cases` in a random order.
    pub fn shuffled(cases: &Tally, seed: u64) -> Self {
        Self::new(cases, Vec::new(), BTreeMap::new(), seed)
    }

    /// An order in which a pass can be certain soon. The cases that `baseline` cannot vouch for come first,
    /// since each is judged alone, and no category waits for chance.
    pub fn across_categories(cases: &Tally, baseline: Option<&Tally>, is_partial: bool, seed: u64) -> Self {
        let unvouched = baseline.map(|baseline| {
            let partners = partners(baseline, cases, is_partial);
            let is_vouched_for = |position: &usize| {
                let was = partners
                    .get(position)
                    .filter(|it| !it.was_edited)
                    .map(|it| &baseline.cases[&it.position]);
                was.is_some_and(|was| was.has_values() && was.counts.errors == 0)
            };
            cases.cases.keys().copied().filter(|position| !is_vouched_for(position)).collect()
        });
        let mut categories = BTreeMap::<_, Vec<usize>>::new();
        for (position, case) in &cases.cases {
            case.category
                .iter()
                .for_each(|name| categories.entry(name.as_str()).or_default().push(*position));
        }
        Self::new(cases, unvouched.unwrap_or_default(), categories, seed)
    }

    fn new(cases: &Tally, first: Vec<usize>, mut categories: BTreeMap<&str, Vec<usize>>, seed: u64) -> Self {
        let mut order = Vec::from_iter(first.iter().map(|position| (*position, Drawn::Chosen)));
        let start = order.len() + HEAD_START;
        let mut bag = Bag { taken: first.into_iter().collect(), seed, count: 0 };
        let (mut rest, mut had) = (Vec::from_iter(cases.cases.keys().copied()), BTreeMap::new());
        // Turn n of a category is taken only if it has not had n cases by then.
        let names = Vec::from_iter(categories.keys().copied());
        let mut turns = (1..=PER_CATEGORY).flat_map(|turn| names.iter().map(move |name| (turn, *name)));
        while let Some(position) = bag.draw(&mut rest) {
            order.push((position, Drawn::AtRandom));
            cases.cases[&position]
                .category
                .iter()
                .for_each(|name| *had.entry(name.as_str()).or_insert(0) += 1);
            if order.len() < start {
                continue;
            }
            let for_category = turns.find_map(|(turn, name)| {
                let had = Some(had.entry(name).or_insert(0)).filter(|had| **had < turn)?;
                *had += 1;
                bag.draw(categories.get_mut(name)?)
            });
            order.extend(for_category.map(|position| (position, Drawn::InCategory)));
        }
        Self(order)
    }

    /// The positions, in order.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(position, _)| *position)
    }
}

struct Bag {
    taken: HashSet<usize>,
    seed: u64,
    count: u64,
}

impl Bag {
    /// One of the positions in `from` that is not taken yet, each as likely as the next.
    fn draw(&mut self, from: &mut Vec<usize>) -> Option<usize> {
        while !from.is_empty() {
            self.count += 1;
            let random = xxh3_64_with_seed(&self.count.to_le_bytes(), self.seed);
            let position = from.swap_remove((random % from.len() as u64) as usize);
            if self.taken.insert(position) {
                return Some(position);
            }
        }
        None
    }
}
