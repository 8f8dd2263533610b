//! [`Summary`]: the figures of one run. Every screen and report draws this.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::metrics::RunMetrics;
use crate::standing::JudgeSummary;
use crate::stats::{self, Estimate};
use crate::tally::{CaseTally, Counts, Tally};

/// The figures of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// All its results.
    #[serde(flatten)]
    pub overall: Group,
    /// Its metrics.
    #[serde(flatten)]
    pub whole: RunMetrics,
    /// The results of each category. Cases with no category are in none.
    pub categories: BTreeMap<String, Group>,
    /// Present when cases ran more than once and got verdicts.
    pub repeats: Option<Repeats>,
    /// Model calls, tokens and money.
    pub usage: Usage,
    /// The median latency of the task.
    pub p50_latency_ms: Option<f64>,
    /// The latency that 95% of the tasks stayed within.
    pub p95_latency_ms: Option<f64>,
}

/// The figures of some results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// How many results.
    pub total: u32,
    /// How they ended.
    #[serde(flatten)]
    pub counts: Counts,
    /// The share that passed, of those with a verdict.
    pub pass_rate: Option<f64>,
    /// The 95% interval of the pass rate.
    pub pass_rate_ci95: Option<[f64; 2]>,
    /// Each scorer's own mean, in the eval's order.
    pub scorers: IndexMap<String, ScorerSummary>,
}

/// One scorer's mean, with what it rests on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScorerSummary {
    /// The mean, its interval and its denominator.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// Results that are missing from the mean because the task or the scorer raised.
    pub errors: u32,
    /// The mean on a rubric's own scale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating: Option<Rating>,
    /// The judge behind the mean of a whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<JudgeSummary>,
}

/// A mean of ratings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    /// The mean.
    pub mean: f64,
    /// The lowest and the highest rating.
    pub scale: [f64; 2],
}

/// What running each case several times showed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repeats {
    /// By k, the chance that at least one of k tries passes.
    pub pass_at_k: IndexMap<String, f64>,
    /// By k, the chance that all of k tries pass.
    pub pass_hat_k: IndexMap<String, f64>,
    /// The cases that both passed and failed.
    pub flaky: Vec<String>,
}

impl Summary {
    /// Sums up a run whose eval declared the scorers named in `declared`.
    pub fn of(tally: &Tally, declared: &[String]) -> Self {
        let columns = columns(tally, declared);
        let folded = tally.folded.values().flat_map(|(case, count)| std::iter::repeat_n(case, *count));
        let cases: Vec<&CaseTally> = tally.cases.values().chain(folded).collect();
        let mut by_category = BTreeMap::<&str, Vec<&CaseTally>>::new();
        for case in &cases {
            if let Some(category) = &case.category {
                by_category.entry(category).or_default().push(case);
            }
        }
        // Latencies are tallied in single precision, which holds microseconds and then noise.
        let latency = |share| {
            stats::percentile(&tally.latencies_ms, share).map(|ms| (f64::from(ms) * 1e3).round() / 1e3)
        };
        let mut overall = Group::of(tally, &cases, &columns);
        for column in &tally.scorers {
            overall.scorers.entry(column.name.clone()).or_default().judge.clone_from(&column.judge);
        }
        let whole = tally.labels.as_ref().map(|it| RunMetrics::of(it, tally.predictions(), overall.total));
        Self {
            whole: whole.unwrap_or_default(),
            overall,
            categories: by_category
                .into_iter()
                .map(|(name, cases)| (name.into(), Group::of(tally, &cases, &columns)))
                .collect(),
            repeats: Repeats::of(&cases),
            usage: tally.usage.clone(),
            p50_latency_ms: latency(0.5),
            p95_latency_ms: latency(0.95),
        }
    }
}

/// Each name to report and its column in the tally. A scorer or a name that never had a value has no
/// column, and is reported all the same.
fn columns<'a>(tally: &'a Tally, declared: &'a [String]) -> Vec<(&'a str, Option<usize>)> {
    let scored =
        tally.scorers.iter().enumerate().map(|(at, column)| (column.scorer, column.name.as_str(), Some(at)));
    let mut columns: Vec<_> = scored.collect();
    // A scorer that raises errs under its declared name, whichever names its scores have.
    for (scorer, name) in tally.erring.iter().filter(|(scorer, name)| declared.get(*scorer) != Some(name)) {
        if columns.iter().all(|(_, known, _)| known != name) {
            columns.push((*scorer, name, None));
        }
    }
    for (scorer, name) in declared.iter().enumerate() {
        if columns.iter().all(|(known, ..)| *known != scorer) {
            columns.push((scorer, name, None));
        }
    }
    columns.sort_by_key(|(scorer, ..)| *scorer);
    columns.into_iter().map(|(_, name, at)| (name, at)).collect()
}

impl Group {
    fn of(tally: &Tally, cases: &[&CaseTally], columns: &[(&str, Option<usize>)]) -> Self {
        let mut counts = Counts::default();
        cases.iter().for_each(|case| counts += case.counts);
        let pass_rate = stats::estimate(cases.iter().map(|case| case.counts.verdicts()));
        let scorers = columns.iter().map(|(name, column)| {
            let values = |case: &&CaseTally| column.map(|at| case.values(at)).unwrap_or_default();
            let lost = |case: &&CaseTally| {
                case.counts.total().saturating_sub(values(case).n).min(case.counts.errors)
            };
            let estimate = stats::estimate(cases.iter().map(values));
            let rating = column.and_then(|at| tally.scorers[at].scale).zip(estimate.mean);
            let rating =
                rating.map(|(scale @ [low, high], mean)| Rating { mean: low + mean * (high - low), scale });
            let errors = cases.iter().map(lost).sum();
            (name.to_string(), ScorerSummary { estimate, errors, rating, judge: None })
        });
        Self {
            total: counts.total(),
            counts,
            pass_rate: pass_rate.mean,
            pass_rate_ci95: pass_rate.ci95,
            scorers: scorers.collect(),
        }
    }
}

impl Repeats {
    fn of(cases: &[&CaseTally]) -> Option<Self> {
        let counts = || cases.iter().map(|case| case.counts);
        let most = counts().map(|counts| counts.verdicts().n).max().filter(|most| *most > 1)?;
        // Past ten, only round numbers: each k costs a pass over the cases.
        let tries = || (1..=most).filter(|k| *k <= 10 || *k == most || [25, 50, 100].contains(k));
        let flaky = cases.iter().filter(|case| case.counts.passed > 0 && case.counts.failed > 0);
        Some(Self {
            pass_at_k: tries()
                .filter_map(|k| Some((k.to_string(), stats::pass_at_k(counts(), k)?)))
                .collect(),
            pass_hat_k: tries()
                .filter_map(|k| Some((k.to_string(), stats::pass_all_k(counts(), k)?)))
                .collect(),
            flaky: flaky.map(|case| case.id.clone()).collect(),
        })
    }
}
