//! Tests the metrics of two runs, and measures their noise, so that they are judged as scorers are.

use std::collections::BTreeSet;

use super::noise::Spread;
use super::pairing::Pair;
use super::series::Series;
use super::{Comparison, Options};
use crate::metrics::{FIGURES, too_many_labels};
use crate::stats::{Kinds, Margins, paired_classification_of};
use crate::tally::{Moments, Tally};
use crate::wording::some_of;

/// The width of each figure's scale.
fn widths() -> [f64; 4] {
    FIGURES.map(|(_, lowest)| 1.0 - lowest)
}

/// Each figure over the cases that have a prediction in both runs.
pub(super) fn series(after: &Tally, pairs: &[Pair]) -> Option<impl Iterator<Item = (&'static str, Series)>> {
    let labels = after.labels.as_ref().filter(|labels| !labels.are_too_many())?;
    let both = pairs
        .iter()
        .filter_map(|it| Some([it.before.predictions.as_deref()?, it.after.predictions.as_deref()?]));
    let (names, kinds) = labels.kinds(both.map(|case| (case, 1)));
    let tests = paired_classification_of(names.len(), &kinds, 0).ok()?.into_array();
    let [earlier, later] = [0, 1].map(|side| spreads(names.len(), &kinds, side));
    Some(tests.into_iter().enumerate().map(move |(at, test)| {
        (FIGURES[at].0, Series::of_metric(test, widths()[at], [earlier[at], later[at]]))
    }))
}

/// Whether no metric of `run` needs more repeats.
pub(super) fn are_steady(run: &Tally) -> bool {
    let Some(labels) = &run.labels else { return true };
    let (names, kinds) = labels.kinds(run.predictions());
    kinds.is_empty() || spreads(names.len(), &kinds, 0).iter().all(Spread::is_steady)
}

/// The noise of each figure in the run at `side`. A result's value is what the figure would be if its case
/// always predicted so, times the number of cases: the figure then moves as the mean of those values does.
fn spreads<const N: usize>(labels: usize, kinds: &Kinds<N>, side: usize) -> [Spread; 4] {
    let all =
        || kinds.iter().map(|((expected, predicted), count)| (*expected, &predicted[side], *count as f64));
    let mut seen = Margins::new(labels);
    all().for_each(|(expected, predicted, count)| seen.add_shared(expected, predicted, count));
    let (cases, widths) = (all().map(|(.., count)| count).sum::<f64>(), widths());
    let moves = |from: &Margins, to: &Margins| {
        let (from, to) = (from.metrics(), to.metrics());
        std::array::from_fn::<f64, 4, _>(|at| (to[at] - from[at]) * cases / widths[at])
    };
    let mut spreads = [Spread::default(); 4];
    for (expected, predicted, count) in all() {
        let n = predicted.iter().map(|(_, times)| times).sum();
        let mut values = [Moments { n, ..Moments::default() }; 4];
        for &(label, times) in predicted.iter().filter(|_| predicted.len() > 1) {
            let mut certain = seen.with(expected, label, 1.0);
            certain.add_shared(expected, predicted, -1.0);
            for (values, value) in values.iter_mut().zip(moves(&seen, &certain)) {
                values.sum += f64::from(times) * value;
                values.sum_of_squares += f64::from(times) * value * value;
            }
        }
        spreads.iter_mut().zip(values).for_each(|(spread, values)| spread.add_alike(values, count));
    }
    // The few cases of a rare label weigh much, and may all have agreed by luck.
    if all().any(|(_, predicted, _)| predicted.len() > 1) {
        for label in BTreeSet::from_iter(all().map(|(expected, ..)| expected)) {
            let slip = moves(&seen.with(label, label, 1.0), &seen.with(label, labels, 1.0));
            spreads.iter_mut().zip(slip).for_each(|(spread, size)| spread.imagine_slip(size));
        }
    }
    spreads
}

/// Says why the metrics of either run, or some of their labels, were neither compared nor judged.
pub(super) fn not_measured(
    before: &Tally,
    after: &Tally,
    options: &Options,
    comparison: &Comparison,
) -> Option<String> {
    let if_meant = options.how_to_accept();
    let measured = |run: &Tally| {
        BTreeSet::from_iter(
            run.predictions().filter(|([it], _)| !it.predicted.is_empty()).map(|([it], _)| it.expected),
        )
    };
    match (&before.labels, &after.labels) {
        (None, None) => None,
        (Some(_), None) => Some(format!("The baseline has metrics, and this run has none. {if_meant}")),
        (_, Some(labels)) if labels.are_too_many() => {
            Some(format!("No metric was compared: {}.", too_many_labels()))
        }
        _ if comparison.metrics.is_empty() => (!options.has_metric_thresholds).then(|| {
            format!("The baseline has no metrics for these cases, so none was compared. {if_meant}")
        }),
        (labels, _) => {
            let lost = &measured(before) - &measured(after);
            let mut names =
                Vec::from_iter(lost.into_iter().filter_map(|it| labels.as_ref()?.name_of(it).cloned()));
            names.sort_unstable();
            (options.is_of_every_case() && !names.is_empty())
                .then(|| format!("The metrics no longer cover the label {}. {if_meant}", some_of(&names)))
        }
    }
}
