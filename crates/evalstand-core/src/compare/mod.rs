//! [`compare`]: whether a run is really better or worse than another.

mod comparison;
mod early_stop;
mod flips;
mod headline;
mod lineup;
mod options;
mod pairing;
mod series;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use comparison::{CategoryComparison, Change, Comparison, Difference, Flip, Flips, Needed, Verdict};
pub use early_stop::{EarlyStop, StoppedEarly};
pub use options::{DEFAULT_TOLERANCE, Options};
use pairing::{Measure, Pair};
use series::Series;

use crate::stats::{Power, holm, percentile};
use crate::tally::Tally;

/// A baseline that has lost most of its cases, and at least this many, no longer guards the eval.
const MANY_CASES: usize = 10;
const IF_MEANT: &str = "If that is meant, save a new baseline.";

/// Compares two runs case by case, overall and in each category, and gives the verdict.
pub fn compare(before: &Tally, after: &Tally, options: &Options) -> Comparison {
    let mut comparison = Comparison::default();
    if let Err(problem) = options.validate() {
        comparison.not_measured.push(problem);
        return comparison;
    }
    comparison.tolerance = options.tolerance;
    comparison.stopped_early = options.stopped_early.clone();
    let pairs = pairing::pair_cases(before, after, options, &mut comparison);
    let measures = pairing::pair_measures(before, after, &pairs, &mut comparison);
    comparison.pairs = count_with_values(&pairs);
    comparison.flips = flips::find_flips(&pairs, &measures, options.max_flips);
    test_differences(&pairs, &measures, options, &mut comparison);
    add_cost_and_latency(before, after, &mut comparison);
    comparison.not_measured = not_measured(&pairs, &measures, options, &comparison);
    conclude(&mut comparison);
    comparison
}

fn count_with_values(pairs: &[Pair]) -> u64 {
    pairs.iter().filter(|pair| pair.has_values()).count() as u64
}

/// Tests every measure overall and in each category, corrects for their number, and files the results.
fn test_differences(pairs: &[Pair], measures: &[Measure], options: &Options, comparison: &mut Comparison) {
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
    for (category, members) in [(None, pairs)].into_iter().chain(groups) {
        for &measure in measures {
            let Some(series) = Series::of(members, measure) else { continue };
            let index = *distinct.entry(series.identity()).or_insert_with(|| {
                p_values.push(series.test.p);
                p_values.len() - 1
            });
            tested.push((category, members, measure, series, index));
        }
    }
    comparison.tests = p_values.len() as u64;
    let adjusted = holm(&p_values);
    // Groups in which nothing moved count once now, but a real drop would make each a test of its own.
    let groups = 1 + categories.values().filter(|members| members.len() < pairs.len()).count();
    let power = Power { alpha: options::ALPHA / p_values.len().max(groups) as f64, ..Power::default() };

    for (category, members, measure, series, index) in tested {
        let difference = series.judge(adjusted[index].max(series.test.p), power, options);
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
    comparison.cost_is_partial = [before, after].iter().any(|it| it.usage.without_cache().unpriced_calls > 0);
    comparison.latency_p50_ms = change(&|tally| percentile(&tally.latencies_ms, 0.5).map(f64::from));
    comparison.latency_p95_ms = change(&|tally| percentile(&tally.latencies_ms, 0.95).map(f64::from));
}

/// Drops the digits of a total that depend on the order in which its calls were added up.
pub(crate) fn round_dollars(dollars: f64) -> Option<f64> {
    Some((dollars * 1e11).round() / 1e11).filter(|dollars| dollars.is_finite())
}

fn not_measured(
    pairs: &[Pair],
    measures: &[Measure],
    options: &Options,
    comparison: &Comparison,
) -> Vec<String> {
    if pairs.is_empty() {
        return vec![match comparison.edited.len() {
            0 => "The two runs have no case in common.".into(),
            _ => "Every case that the two runs share has another input or expected value now.".into(),
        }];
    }
    if comparison.pairs == 0 {
        return vec!["No case has a score in both runs, because of errors.".into()];
    }
    let gone = comparison.gone_scorers.iter();
    let mut sentences: Vec<String> =
        gone.map(|name| format!("The baseline's scorer {name} gave no score in this run.")).collect();
    for measure in measures.iter().filter(|_| comparison.stopped_early.is_none()) {
        if let Measure::Scorer { name, .. } = measure
            && !comparison.scorers.contains_key(*name)
        {
            sentences.push(format!("No case has a score from {name} in both runs."));
        }
    }
    let lost = pairs.iter().filter(|pair| !pair.has_values() && comparison.stopped_early.is_none());
    let categories: BTreeSet<&String> = lost.filter_map(|pair| pair.after.category.as_ref()).collect();
    for name in categories.into_iter().filter(|name| !comparison.categories.contains_key(*name)) {
        sentences.push(format!("No case in the category {name} has a score in both runs."));
    }
    if !comparison.changed_scorers.is_empty() {
        let names = comparison.changed_scorers.join(", ");
        sentences.push(format!("The judge or rubric of {names} changed, so it was not compared. {IF_MEANT}"));
    }
    let left_out = comparison.edited.len() + comparison.removed.len();
    // A few cases of a partial run stand for many.
    let are_many = left_out >= MANY_CASES || options.is_partial;
    if left_out > pairs.len() && are_many && comparison.stopped_early.is_none() {
        let all = left_out + pairs.len();
        sentences.push(format!("{left_out} of {all} baseline cases were edited or removed. {IF_MEANT}"));
    }
    if comparison.scorers.is_empty() && sentences.is_empty() {
        sentences.push("The two runs have no scorer in common.".into());
    }
    sentences
}

fn conclude(comparison: &mut Comparison) {
    let overall = || comparison.scorers.values().chain(&comparison.pass_rate);
    // Small categories often dip by chance, so only what is significant in them counts.
    let in_categories = (comparison.categories.values())
        .flat_map(|category| category.scorers.values().chain(&category.pass_rate))
        .filter(|difference| difference.verdict != Verdict::Inconclusive);
    let stopped = comparison.stopped_early.as_ref().map(|_| Verdict::Regression);
    let highest = overall().chain(in_categories).map(|difference| difference.verdict).max().max(stopped);
    let verdict = highest.filter(|&it| it == Verdict::Regression || comparison.not_measured.is_empty());

    // The drop that is quickest to confirm would settle the verdict.
    let needed = overall().filter_map(|difference| difference.needed).min_by_key(|needed| needed.more_cases);
    let detectable: Option<Vec<f64>> = overall().map(|it| it.smallest_detectable_drop).collect();
    comparison.smallest_detectable_drop = detectable.and_then(|drops| drops.into_iter().reduce(f64::max));
    comparison.needed = needed.filter(|_| verdict == Some(Verdict::Inconclusive));
    comparison.verdict = verdict;
}
