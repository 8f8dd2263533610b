//! [`Confusion`]: how often each rating of one side met each rating of the other.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A wider scale shows only the ratings that were given.
const MOST_LEVELS: i32 = 11;

/// A confusion matrix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Confusion {
    /// The ratings, in rising order.
    pub levels: Vec<i32>,
    /// A row for each rating of the first side, with a column for each of the second.
    pub counts: Vec<Vec<u32>>,
}

impl Confusion {
    /// Counts `pairs`, each rounded to whole ratings.
    pub(super) fn of(pairs: &[(f64, f64)], [low, high]: [i32; 2]) -> Self {
        let pairs = || pairs.iter().map(|(a, b)| [a, b].map(|rating| rating.round() as i32));
        let whole_scale =
            (high.saturating_sub(low) < MOST_LEVELS).then_some(low..=high).into_iter().flatten();
        let levels = Vec::from_iter(pairs().flatten().chain(whole_scale).collect::<BTreeSet<_>>());
        let mut counts = vec![vec![0; levels.len()]; levels.len()];
        for [row, column] in pairs().map(|pair| pair.map(|it| levels.partition_point(|level| *level < it))) {
            counts[row][column] += 1;
        }
        Self { levels, counts }
    }
}
