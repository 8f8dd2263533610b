//! [`Histogram`]: how one scorer's values are spread.

use serde::Serialize;

use super::RunIndex;

const TENTHS: usize = 10;

/// How one scorer's values are spread.
#[derive(Clone, Debug, Serialize)]
pub struct Histogram {
    /// The name of the scores.
    pub scorer: String,
    /// Two for values that are all 0 or 1, one for each rating of a rubric, or else ten.
    pub bins: Vec<Bin>,
}

/// The values from `from` up to, but without, `below`. The outer bins are open.
#[derive(Clone, Debug, Serialize)]
pub struct Bin {
    /// The value, the rating or the range.
    pub label: String,
    /// The lowest value.
    pub from: Option<f64>,
    /// What the values stay under.
    pub below: Option<f64>,
    /// How many results.
    pub count: usize,
}

impl RunIndex {
    /// One histogram for each scorer that gave a value.
    pub fn histograms(&self) -> Vec<Histogram> {
        let histogram = |(at, column): (usize, &evalstand_core::tally::ScorerColumn)| {
            let values = || self.entries.iter().filter_map(|entry| entry.value(at));
            let is_whole =
                |[low, high]: &[f64; 2]| (high - low).fract() == 0.0 && (1.0..=10.0).contains(&(high - low));
            let is_binary = || values().all(|value| value == 0.0 || value == 1.0).then_some([0.0, 1.0]);
            let (labels, edges) = column.scale.filter(is_whole).or_else(is_binary).map_or_else(tenths, steps);
            let mut counts = vec![0; labels.len()];
            values().for_each(|value| counts[edges.partition_point(|edge| *edge <= value)] += 1);
            let bins = labels.into_iter().enumerate().map(|(bin, label)| Bin {
                label,
                from: bin.checked_sub(1).map(|before| edges[before]),
                below: edges.get(bin).copied(),
                count: counts[bin],
            });
            Histogram { scorer: column.name.clone(), bins: bins.collect() }
        };
        self.tally.scorers.iter().enumerate().map(histogram).collect()
    }
}

/// A bin around each whole step of a scale, and the edges between them.
fn steps([low, high]: [f64; 2]) -> (Vec<String>, Vec<f64>) {
    let steps = || (0..=(high - low) as u8).map(f64::from);
    let edges = steps().skip(1).map(|step| (step - 0.5) / (high - low));
    (steps().map(|step| (low + step).to_string()).collect(), edges.collect())
}

fn tenths() -> (Vec<String>, Vec<f64>) {
    let edge = |bin: usize| bin as f64 / TENTHS as f64;
    let labels = (0..TENTHS).map(|bin| format!("{}–{}", edge(bin), edge(bin + 1)));
    (labels.collect(), (1..TENTHS).map(edge).collect())
}
