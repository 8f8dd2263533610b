//! [`compare`]: whether a run is really better or worse than another.

mod comparison;
mod coverage;
mod flips;
mod headline;
mod lineup;
mod metrics;
mod noise;
mod options;
mod pairing;
mod series;
mod settle;
mod stopped;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::{BTreeMap, HashMap};

pub use comparison::{CategoryComparison, Change, Comparison, Difference, Flip, Flips, Needed, Verdict};
pub use lineup::{Partner, partners};
pub use noise::{MOST_REPEATS, Noise};
pub(crate) use options::{ALPHA, MARGIN};
pub use options::{DEFAULT_TOLERANCE, Options};
use pairing::{Measure, Pair};
pub(crate) use pairing::{column_of, usable_mean};
pub(crate) use series::{COLLAPSE, is_zeros_and_ones};
use series::{Levels, Series};
pub use settle::{repeats_to_settle, repeats_to_steady};
pub use stopped::StoppedEarly;

use crate::metrics::FIGURES;
use crate::stats::{holm, percentile};
use crate::tally::Tally;

/// Compares two runs case by case, overall and in each category, and gives the verdict.
pub fn compare(before: &Tally, after: &Tally, options: &Options) -> Comparison {
    let mut comparison = Comparison::default();
    if let Err(problem) = options.validate() {
        comparison.not_measured.push(problem);
        return comparison;
    }
    comparison.tolerance = options.tolerance;
    comparison.stopped_early = options.stopped_early.clone();
    comparison.passed_early = options.passed_early;
    let cases = pairing::pair_cases(before, after, options, &mut comparison);
    let measures = pairing::pair_measures(before, after, &cases.pairs, options, &mut comparison);
    comparison.pairs = count_with_values(&cases.pairs);
    comparison.flips = flips::find_flips(&cases.pairs, &measures, options.max_flips);
    let metrics = Vec::from_iter(metrics::series(after, &cases.pairs).into_iter().flatten());
    if metrics.is_empty() && after.labels.is_some() {
        comparison.new_metrics = FIGURES.map(|(name, _)| name.into()).into();
    }
    test_differences(&cases.pairs, &measures, &metrics, options, &mut comparison);
    add_cost_and_latency(before, after, &mut comparison);
    comparison.unvouched_failures = coverage::unvouched_failures(&cases, &measures, after);
    comparison.not_measured = coverage::not_measured(&cases, &measures, options, &comparison);
    comparison.not_measured.extend(metrics::not_measured(before, after, options, &comparison));
    conclude(&mut comparison);
    comparison
}

fn count_with_values(pairs: &[Pair]) -> u64 {
    pairs.iter().filter(|pair| pair.has_values()).count() as u64
}

/// Tests every measure overall and in each category, corrects for their number, and files the results.
fn test_differences(
    pairs: &[Pair],
    measures: &[Measure],
    metrics: &[(&str, Series)],
    options: &Options,
    comparison: &mut Comparison,
) {
    let mut categories: BTreeMap<&str, Vec<Pair>> = BTreeMap::new();
    for pair in pairs {
        if let Some(category) = &pair.after.category {
            categories.entry(category).or_default().push(*pair);
        }
    }
    let groups = categories.iter().map(|(&name, members)| (Some(name), members.as_slice()));
    let mut tested = Vec::new();
    let mut distinct = HashMap::new();
    let mut p_values = Vec::new();
    let mut place_of = |series: &Series| {
        *distinct.entry(series.identity()).or_insert_with(|| {
            p_values.push(series.test.p);
            p_values.len() - 1
        })
    };
    let places = Vec::from_iter(metrics.iter().map(|(_, series)| place_of(series)));
    for (category, members) in [(None, pairs)].into_iter().chain(groups) {
        for &measure in measures {
            let Some(series) = Series::of(members, measure) else { continue };
            let index = place_of(&series);
            tested.push((category, members, measure, series, index));
        }
    }
    comparison.tests = p_values.len() as u64;
    let adjusted = holm(&p_values);
    // Groups in which nothing moved count once now, but a real drop would make each a test of its own.
    let groups = 1 + categories.values().filter(|members| members.len() < pairs.len()).count();
    let scorers = measures.iter().filter_map(|it| it.columns()).count();
    let levels = Levels::of(p_values.len().max(groups), scorers + metrics.len());

    for ((name, series), index) in metrics.iter().zip(places) {
        let difference = series.judge(adjusted[index].max(series.test.p), levels, false, options);
        comparison.metrics.insert(name.to_string(), difference);
    }
    for (category, members, measure, series, index) in tested {
        let difference =
            series.judge(adjusted[index].max(series.test.p), levels, category.is_some(), options);
        let (scorers, pass_rate) = match category {
            None => (&mut comparison.scorers, &mut comparison.pass_rate),
            Some(name) => {
                let group = comparison.categories.entry(name.into()).or_insert_with(|| CategoryComparison {
                    verdict: Verdict::Pass,
                    pairs: count_with_values(members),
                    pass_rate: None,
                    scorers: BTreeMap::new(),
                });
                group.verdict = group.verdict.max(difference.verdict);
                (&mut group.scorers, &mut group.pass_rate)
            }
        };
        match measure {
            Measure::PassRate => *pass_rate = Some(difference),
            Measure::Scorer { name, .. } => drop(scorers.insert(name.into(), difference)),
        }
    }
}

fn add_cost_and_latency(before: &Tally, after: &Tally, comparison: &mut Comparison) {
    let change = |figure: &dyn Fn(&Tally) -> Option<f64>| Change::new(figure(before), figure(after));
    // A warm cache is no saving of the change under test.
    let cost = |tally: &Tally| round_dollars(tally.usage.without_cache().cost_usd?);
    comparison.cost_usd = change(&cost);
    comparison.cost_per_result_usd = change(&|tally| {
        let cost = cost(tally)?;
        let results: f64 = tally.cases.values().map(|case| f64::from(case.counts.total())).sum();
        (results > 0.0).then(|| cost / results)
    });
    comparison.cost_is_partial = [before, after].iter().any(|it| it.usage.without_cache().is_cost_partial());
    comparison.latency_p50_ms = change(&|tally| percentile(&tally.latencies_ms, 0.5).map(f64::from));
    comparison.latency_p95_ms = change(&|tally| percentile(&tally.latencies_ms, 0.95).map(f64::from));
}

/// Drops the digits of a total that depend on the order in which its calls were added up.
pub(crate) fn round_dollars(dollars: f64) -> Option<f64> {
    Some((dollars * 1e11).round() / 1e11).filter(|dollars| dollars.is_finite())
}

fn conclude(comparison: &mut Comparison) {
    let overall = || comparison.scorers.values().chain(&comparison.pass_rate);
    // Small categories often dip by chance, so only a collapse counts there before it is certain.
    let in_categories = (comparison.categories.values())
        .flat_map(|category| category.scorers.values().chain(&category.pass_rate))
        .filter(|difference| difference.verdict != Verdict::Inconclusive || difference.in_doubt);
    let stopped = comparison.stopped_early.as_ref().map(|_| Verdict::Regression);
    let with_metrics = || overall().chain(comparison.metrics.values());
    let highest = with_metrics().chain(in_categories).map(|difference| difference.verdict).max().max(stopped);
    let verdict = highest.filter(|&it| it == Verdict::Regression || comparison.not_measured.is_empty());

    // The drop that is quickest to confirm would settle the verdict.
    let needed =
        with_metrics().filter_map(|difference| difference.needed).min_by_key(|needed| needed.more_cases);
    let detectable: Option<Vec<f64>> = overall().map(|it| it.smallest_detectable_drop).collect();
    let detectable = detectable.filter(|_| !comparison.passed_early);
    comparison.smallest_detectable_drop = detectable.and_then(|drops| drops.into_iter().reduce(f64::max));
    comparison.needed = needed.filter(|_| verdict == Some(Verdict::Inconclusive));
    comparison.verdict = verdict;
}
