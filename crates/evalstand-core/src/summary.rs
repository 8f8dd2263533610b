//! [`Summary`]: the figures of one run. Every screen and report draws this.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::metrics::RunMetrics;
use crate::standing::JudgeSummary;
use crate::stats::{self, Estimate};
use crate::tally::{CaseTally, Counts, Moments, Tally};
use crate::tool_names::UnseenTool;
use crate::{Score, Usage};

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
    /// The tools that a scorer names and no result has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen_tools: Vec<UnseenTool>,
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
    /// Results that the scorer does not apply to.
    #[serde(default)]
    pub skipped: u32,
    /// The mean on a rubric's own scale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating: Option<Rating>,
    /// The judge behind the mean of a whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<JudgeSummary>,
    /// The name that a case's own scorer asked for, if another score of the case had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namesake_of: Option<String>,
}

impl ScorerSummary {
    /// Whether it has no mean only because it applies to no result.
    pub fn applies_to_none(&self) -> bool {
        self.estimate.n == 0 && self.errors == 0 && self.skipped > 0
    }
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
            unseen_tools: tally.tools.unseen(),
        }
    }
}

/// Each name to report and its column in the tally. A scorer or a name that never had a value has no
/// column, and is reported all the same.
fn columns<'a>(tally: &'a Tally, declared: &'a [String]) -> Vec<Column<'a>> {
    let scored =
        tally.scorers.iter().enumerate().map(|(at, column)| (column.scorer, column.name.as_str(), Some(at)));
    let mut columns: Vec<_> = scored.collect();
    // A scorer that raises or skips does so under its declared name, whichever names its scores have.
    for (scorer, name) in tally.valueless.iter().filter(|(scorer, name)| declared.get(*scorer) != Some(name))
    {
        if columns.iter().all(|(_, known, _)| known != name) {
            columns.push((*scorer, name, None));
        }
    }
    for (scorer, name) in declared.iter().enumerate() {
        if columns.iter().all(|(known, ..)| *known != scorer) {
            columns.push((scorer, name, None));
        }
    }
    // Which case's scorers come first depends on the order in which the results did.
    columns.sort_by_key(|&(scorer, name, _)| (scorer, (scorer == Score::OF_CASE).then_some(name)));
    let column = |(scorer, name, at): (usize, _, _)| Column {
        name,
        at,
        declared: declared.get(scorer).map(String::as_str),
        is_of_cases: scorer == Score::OF_CASE,
    };
    columns.into_iter().map(column).collect()
}

/// A name to report.
struct Column<'a> {
    name: &'a str,
    /// Its place in the tally.
    at: Option<usize>,
    /// The name of its scorer.
    declared: Option<&'a str>,
    /// Whether it is due only in the cases that list its scorer.
    is_of_cases: bool,
}

impl Column<'_> {
    fn values(&self, case: &CaseTally) -> Moments {
        self.at.map(|at| case.values(at)).unwrap_or_default()
    }

    /// How many of the results of `case` lack a value for an error, and how many it does not apply to.
    fn missing(&self, case: &CaseTally) -> (u32, u32) {
        let gaps = |is_skip| {
            let is_own = |name: &str| name == self.name || Some(name) == self.declared;
            case.gaps.iter().filter(|gap| gap.is_skip == is_skip && is_own(&gap.name)).count() as u32
        };
        let missing = case.counts.total().saturating_sub(self.values(case).n);
        if self.is_of_cases {
            return (gaps(false), missing.saturating_sub(gaps(false)));
        }
        let skipped = gaps(true).min(missing);
        ((missing - skipped).min(case.counts.errors), skipped)
    }
}

impl Group {
    /// The figures of the cases at `positions`, in a run whose eval declared the scorers named in `declared`.
    pub fn of_cases(tally: &Tally, declared: &[String], positions: impl IntoIterator<Item = usize>) -> Self {
        let cases: Vec<&CaseTally> = positions.into_iter().filter_map(|at| tally.cases.get(&at)).collect();
        Self::of(tally, &cases, &columns(tally, declared))
    }

    fn of(tally: &Tally, cases: &[&CaseTally], columns: &[Column]) -> Self {
        let mut counts = Counts::default();
        cases.iter().for_each(|case| counts += case.counts);
        let pass_rate = stats::estimate(cases.iter().map(|case| case.counts.verdicts()));
        let scorers = columns.iter().map(|column| {
            let estimate = stats::estimate(cases.iter().map(|case| column.values(case)));
            let rating = column.at.and_then(|at| tally.scorers[at].scale).zip(estimate.mean);
            let rating =
                rating.map(|(scale @ [low, high], mean)| Rating { mean: low + mean * (high - low), scale });
            let missing = cases.iter().map(|case| column.missing(case));
            let (errors, skipped) = missing.fold((0, 0), |sum, more| (sum.0 + more.0, sum.1 + more.1));
            let namesake_of = column.at.and_then(|at| tally.scorers[at].namesake_of.clone());
            (
                column.name.to_string(),
                ScorerSummary { estimate, errors, skipped, rating, judge: None, namesake_of },
            )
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
