//! [`RunMetrics`]: the metrics of one run, as its summary holds them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{FIGURES, Labels, Predictions};
use crate::stats::{LabelFigures, classification_of};

/// The metrics of one run. All is empty where its eval asks for none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunMetrics {
    /// `accuracy`, `macro_f1`, `weighted_f1` and `mcc`. A case counts once, however often it ran.
    pub metrics: IndexMap<String, MetricSummary>,
    /// How each label fares.
    pub labels: IndexMap<String, LabelFigures>,
    /// `None` also where the labels are too many.
    pub confusion: Option<Confusion>,
}

/// One figure of a whole run. It is unknown when no result predicted anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricSummary {
    /// What was seen.
    pub value: Option<f64>,
    /// Its 95% interval.
    pub ci95: Option<[f64; 2]>,
}

/// The results of a run, by the label that was expected and the one that was predicted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confusion {
    /// The labels that cases expect.
    pub labels: Vec<String>,
    /// A row for each expected label, and a column for each predicted one. If any output is no known label,
    /// one more column counts those.
    pub counts: Vec<Vec<u64>>,
    /// The results that are in no row: the task raised, the output is unreadable, or no label was expected.
    pub errors: u64,
}

impl RunMetrics {
    /// The metrics of `cases`, which have this many `results`.
    pub(crate) fn of<'a>(
        labels: &Labels,
        cases: impl Iterator<Item = ([&'a Predictions; 1], u64)>,
        results: u32,
    ) -> Self {
        let metrics = FIGURES.iter().map(|(name, _)| (name.to_string(), MetricSummary::default())).collect();
        let mut all = Self { metrics, ..Self::default() };
        if labels.are_too_many() {
            return all;
        }
        let (names, kinds) = labels.kinds(cases);
        let mut counts = vec![vec![0; names.len() + 1]; names.len()];
        for ((expected, [predicted]), cases) in &kinds {
            predicted.iter().for_each(|&(label, times)| counts[*expected][label] += cases * u64::from(times));
        }
        if counts.iter().all(|row| row[names.len()] == 0) {
            counts.iter_mut().for_each(|row| row.truncate(names.len()));
        }
        let names = Vec::from_iter(names.into_iter().cloned());
        if let Ok(found) = classification_of(names.len(), &kinds, 0) {
            for (metric, figure) in all.metrics.values_mut().zip(found.metrics.into_array()) {
                *metric = MetricSummary { value: Some(figure.value), ci95: Some(figure.ci95) };
            }
            if names.len() < 2 {
                // A correlation needs two labels.
                all.metrics["mcc"] = MetricSummary::default();
            }
            all.labels = names.iter().cloned().zip(found.labels).collect();
        }
        let errors = u64::from(results).saturating_sub(counts.iter().flatten().sum());
        Self { confusion: Some(Confusion { labels: names, counts, errors }), ..all }
    }
}
