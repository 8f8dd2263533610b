//! [`Gate`]: the rules that a run is held to, and the pure function that applies them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::compare::{self, Comparison, Verdict};
use crate::exit::Exit;
use crate::metrics::{self, RunMetrics};
use crate::scorers::CATALOG;
use crate::spelling::is_alike;
use crate::stats::DUST;
use crate::suggest;
use crate::summary::{Group, Summary};
use crate::wording::{count, some_of};

/// The key of [`Gate::categories`] that stands for every category.
pub const EVERY_CATEGORY: &str = "*";

/// The rules that a run is held to. With none on quality, any failed result fails the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// The lowest mean, from 0 to 1, that each scorer may have.
    pub threshold: Option<f64>,
    /// The lowest mean of a scorer, by its name. It replaces `threshold` for that scorer.
    pub scorers: BTreeMap<String, f64>,
    /// The lowest mean of each scorer within a category, by the category's name or `*`.
    pub categories: BTreeMap<String, f64>,
    /// The lowest value of a metric: `accuracy`, `macro_f1`, `weighted_f1` or `mcc`.
    #[schemars(schema_with = "metric_minimums")]
    pub metrics: BTreeMap<String, f64>,
    /// The lowest pass rate.
    pub pass_rate: Option<f64>,
    /// What to compare with: a baseline file, a run, `last`, `git:REF` or `variant:NAME`.
    pub baseline: Option<String>,
    /// The largest drop from the baseline that is not a regression.
    pub tolerance: Option<f64>,
    /// Whether only a significant gain passes.
    pub require_improvement: bool,
    /// Whether an inconclusive comparison passes.
    pub allow_inconclusive: bool,
    /// Whether a result counts though its task's last model call failed, as in an eval of a fallback.
    pub allow_failed_calls: bool,
    /// The share of results that may be errors.
    pub max_error_rate: Option<f64>,
    /// The most that the run may cost, in dollars.
    pub max_cost: Option<f64>,
    /// The highest 95th percentile of the task's latency, in seconds.
    pub max_p95_latency: Option<f64>,
}

fn metric_minimums(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let range = |(name, lowest): (&str, f64)| {
        (name.to_string(), serde_json::json!({"type": "number", "minimum": lowest, "maximum": 1.0}))
    };
    let properties = crate::value::Object::from_iter(metrics::FIGURES.map(range));
    schemars::json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// One reason why a command does not exit with 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The exit that it calls for.
    pub exit_code: Exit,
    /// What was found.
    pub message: String,
}

impl Finding {
    /// Quality fell short.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { exit_code: Exit::Failed, message: message.into() }
    }

    /// Something was not measured.
    pub fn not_measured(message: impl Into<String>) -> Self {
        Self { exit_code: Exit::NotMeasured, message: message.into() }
    }
}

/// What the gate made of one run. History keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// What the run alone would exit with.
    pub exit_code: Exit,
    /// Why that is not 0.
    pub findings: Vec<Finding>,
    /// False when no verdict, threshold or baseline could have failed it.
    pub has_bar: bool,
    /// The comparison with its baseline.
    pub baseline: Option<AgainstBaseline>,
}

/// A comparison, with the name of its earlier run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgainstBaseline {
    /// The earlier run's id.
    pub before_run: String,
    /// The earlier run's variant.
    pub before_variant: Option<String>,
    /// The verdict in one sentence.
    pub headline: String,
    /// The figures.
    #[serde(flatten)]
    pub comparison: Comparison,
}

#[doc(hidden)]
impl Gate {
    /// Says which rule is out of range.
    pub fn validate(&self) -> Result<(), String> {
        let single = [
            ("threshold", self.threshold),
            ("pass_rate", self.pass_rate),
            ("tolerance", self.tolerance),
            ("max_error_rate", self.max_error_rate),
        ];
        let single = single.into_iter().filter_map(|(name, share)| Some((name, share?)));
        let named = self.scorers.iter().chain(&self.categories).map(|(name, share)| (name.as_str(), *share));
        if let Some((name, share)) = single.chain(named).find(|(_, share)| !(0.0..=1.0).contains(share)) {
            return Err(format!("the gate's `{name}` must be from 0 to 1, not {share}"));
        }
        for (name, minimum) in &self.metrics {
            let lowest = metrics::lowest(name).map_err(|problem| format!("in the gate, {problem}"))?;
            if !(lowest..=1.0).contains(minimum) {
                return Err(format!("the gate's `{name}` must be from {lowest} to 1, not {minimum}"));
            }
        }
        for (name, ceiling) in [("max_cost", self.max_cost), ("max_p95_latency", self.max_p95_latency)] {
            if let Some(ceiling) = ceiling.filter(|ceiling| !(0.0..f64::INFINITY).contains(ceiling)) {
                return Err(format!("the gate's `{name}` must be 0 or more, not {ceiling}"));
            }
        }
        Ok(())
    }

    /// These rules, with each that `flags` sets in its place. Named scorers are left to the caller,
    /// because a flag may name a scorer that only some evals have.
    #[must_use]
    pub fn under(&self, flags: &Self) -> Self {
        Self {
            threshold: flags.threshold.or(self.threshold),
            baseline: flags.baseline.clone().or_else(|| self.baseline.clone()),
            tolerance: flags.tolerance.or(self.tolerance),
            require_improvement: flags.require_improvement || self.require_improvement,
            allow_inconclusive: flags.allow_inconclusive || self.allow_inconclusive,
            allow_failed_calls: flags.allow_failed_calls || self.allow_failed_calls,
            max_error_rate: flags.max_error_rate.or(self.max_error_rate),
            ..self.clone()
        }
    }

    /// The rules of a comparison under this gate.
    pub fn comparison_options(&self) -> compare::Options {
        let options = self.tolerance.map(compare::Options::with_tolerance).unwrap_or_default();
        compare::Options {
            has_thresholds: self.has_thresholds(),
            has_metric_thresholds: !self.metrics.is_empty(),
            ..options
        }
    }

    /// Only the rules on what counts as measured, for a run whose quality is judged later or not at all.
    #[must_use]
    pub fn without_quality(&self) -> Self {
        Self {
            max_error_rate: self.max_error_rate,
            allow_failed_calls: self.allow_failed_calls,
            ..Self::default()
        }
    }

    /// What a complete run falls short in. A `partial` run is not asked for categories or tools it left out.
    /// `planned_share` of its results were planned, and the ceiling on cost spares those added to settle it.
    pub fn judge(&self, summary: &Summary, partial: bool, planned_share: f64) -> Vec<Finding> {
        let mut findings = self.judge_errors(&summary.overall);
        if findings.is_empty() {
            findings.extend(self.gap_in_metrics(summary).map(Finding::not_measured));
        }
        findings.extend(self.judge_outside(&summary.usage));
        let unseen = summary.unseen_tools.iter().filter(|_| !partial);
        findings.extend(unseen.filter_map(|tool| tool.problem.as_ref()).map(Finding::not_measured));
        findings.extend(self.judge_means(summary, partial));
        findings.extend(self.judge_metrics(&summary.whole));
        findings.extend(self.judge_ceilings(summary, planned_share));
        findings.extend(self.judge_injections(&summary.overall));
        let Group { total, counts, .. } = summary.overall;
        if !self.sets_a_bar() && counts.failed > 0 {
            findings.push(Finding::failed(format!("{} of {total} failed", counts.failed)));
        } else {
            findings.extend(self.judge_beside_metrics(summary));
        }
        findings
    }

    /// With no bar, any wrong label fails a run. A bar on the labels alone says nothing of the built-in checks.
    fn judge_beside_metrics(&self, summary: &Summary) -> Vec<Finding> {
        let is_short = |mean: Option<f64>| mean.is_some_and(|mean| mean < 1.0 - DUST);
        if (Self { metrics: BTreeMap::new(), ..self.clone() }).sets_a_bar() {
            return Vec::new();
        }
        if self.metrics.is_empty() {
            let accuracy = summary.whole.metrics.get("accuracy").and_then(|it| it.value);
            let wrong = "a predicted label is wrong, and no gate on the metrics allows for that";
            return Vec::from_iter(is_short(accuracy).then(|| Finding::failed(wrong)));
        }
        let is_check = |name: &str| CATALOG.iter().any(|entry| entry.name == name && !entry.needs_expected);
        let failed =
            summary.overall.scorers.iter().filter(|(name, it)| is_check(name) && is_short(it.estimate.mean));
        let finding = |name| Finding::failed(format!("{name} failed, and the gate gives it no minimum"));
        failed.map(|(name, _)| finding(name)).collect()
    }

    /// Whether a run measured too little, whatever its scores.
    pub fn judge_errors(&self, overall: &Group) -> Vec<Finding> {
        let (errors, total) = (overall.counts.errors, overall.total);
        let share = f64::from(errors) / f64::from(total.max(1));
        if errors > 0 && (errors == total || share > self.max_error_rate.unwrap_or(0.0) + DUST) {
            let allowed = self.max_error_rate.filter(|_| errors < total);
            let allowed =
                allowed.map(|rate| format!(", more than the allowed share of {rate}")).unwrap_or_default();
            return vec![Finding::not_measured(format!("{errors} of {total} ended in an error{allowed}"))];
        }
        if overall.counts.are_all_skipped() {
            return vec![Finding::not_measured("no scorer applied to any case")];
        }
        let silent =
            overall.scorers.iter().filter(|(_, it)| it.estimate.mean.is_none() && !it.applies_to_none());
        silent.map(|(name, _)| Finding::not_measured(format!("{name} gave no score"))).collect()
    }

    /// Whether a call that belongs to no result went wrong, so that any output may be a fallback.
    pub fn judge_outside(&self, usage: &crate::Usage) -> Vec<Finding> {
        let refused = (usage.outside_refused_calls > 0).then(|| {
            let calls = count(usage.outside_refused_calls, "model call");
            format!(
                "{calls} outside any result missed the cache or lacked a key, credit or a price, so an output \
                 may be a fallback; fill the cache with --cache all, or mend the setup"
            )
        });
        let failed = (usage.outside_failed_calls > 0 && !self.allow_failed_calls).then(|| {
            let calls = count(usage.outside_failed_calls, "model call");
            format!(
                "{calls} outside any result failed, so an output may be a fallback; to score it all the same, \
                 give the gate `allow_failed_calls`"
            )
        });
        refused.into_iter().chain(failed).map(Finding::not_measured).collect()
    }

    /// What a comparison with the baseline comes to.
    pub fn judge_comparison(&self, comparison: &Comparison, options: &compare::Options) -> Vec<Finding> {
        let mut findings: Vec<_> = comparison.not_measured.iter().map(Finding::not_measured).collect();
        let failed = &comparison.unvouched_failures;
        if !failed.is_empty() && !self.has_thresholds() {
            let (cases, ids, if_meant) =
                (count(failed.len(), "case"), some_of(failed), options.how_to_accept());
            findings.push(Finding::failed(format!(
                "{cases} failed where the baseline has no result to compare: {ids}. {if_meant}"
            )));
        }
        findings.extend(match comparison.verdict {
            Some(Verdict::Regression) => Some(Finding::failed("a regression against the baseline")),
            Some(Verdict::Pass | Verdict::Inconclusive) | None if self.require_improvement => {
                Some(Finding::failed("no significant improvement, which the gate requires"))
            }
            Some(Verdict::Inconclusive) if !self.allow_inconclusive => {
                // Both sides are of this command, so no stored baseline would help.
                let is_live = |it: &String| it.starts_with("variant:") || it.starts_with("git:");
                let advice = if self.baseline.as_ref().is_some_and(is_live) {
                    "to settle it, run the evals with --repeat 10"
                } else {
                    comparison.how_to_settle()
                };
                Some(Finding {
                    exit_code: Exit::Inconclusive,
                    message: format!("a drop that could be noise; {advice}"),
                })
            }
            _ => None,
        });
        findings
    }

    /// Whether it has a rule on quality. Ceilings on cost, latency and errors say nothing of that.
    pub fn sets_a_bar(&self) -> bool {
        self.has_thresholds() || self.baseline.is_some()
    }

    fn has_thresholds(&self) -> bool {
        self.threshold.or(self.pass_rate).is_some()
            || !self.scorers.is_empty()
            || !self.categories.is_empty()
            || !self.metrics.is_empty()
    }

    /// The lowest mean of the scorer `name`, which may have asked for the name `namesake_of`.
    pub(crate) fn minimum_of(&self, name: &str, namesake_of: Option<&str>) -> Option<f64> {
        self.scorers.get(name).or_else(|| self.scorers.get(namesake_of?)).copied().or(self.threshold)
    }

    /// The lowest mean of each scorer in `category`.
    pub(crate) fn minimum_in(&self, category: &str) -> Option<f64> {
        let alike = || Some(self.categories.iter().find(|(name, _)| is_alike(name, category))?.1);
        let own = self.categories.get(category).or_else(alike);
        own.or_else(|| self.categories.get(EVERY_CATEGORY)).copied()
    }

    fn judge_means(&self, summary: &Summary, partial: bool) -> Vec<Finding> {
        let overall = &summary.overall;
        let mut findings = Vec::new();
        for name in self.scorers.keys().filter(|name| !overall.scorers.contains_key(*name)) {
            let hint = suggest::hint(name, overall.scorers.keys().map(String::as_str));
            findings.push(Finding::not_measured(format!("no scorer is named `{name}`; {hint}")));
        }
        for (name, scorer) in &overall.scorers {
            let minimum = self.minimum_of(name, scorer.namesake_of.as_deref());
            // A run of only some cases may have none for a scorer that the gate does not name.
            let is_due = self.scorers.contains_key(name) || minimum.is_some() && !partial;
            if is_due && scorer.applies_to_none() {
                findings.push(Finding::not_measured(format!("{name} has a minimum, but applied to no case")));
            }
            findings.extend(shortfall(name, scorer.estimate.mean, minimum));
        }
        if self.pass_rate.is_some() && overall.pass_rate.is_none() {
            findings.push(Finding::not_measured("there is no pass rate, because no scorer gave a verdict"));
        }
        findings.extend(shortfall("the pass rate", overall.pass_rate, self.pass_rate));

        let is_missing = |name: &&String| match name.as_str() {
            EVERY_CATEGORY => summary.categories.is_empty(),
            name if summary.categories.contains_key(name) => false,
            name => !summary.categories.keys().any(|category| is_alike(category, name)),
        };
        for name in self.categories.keys().filter(is_missing).filter(|_| !partial) {
            let hint = suggest::hint(name, summary.categories.keys().map(String::as_str));
            findings.push(Finding::not_measured(format!("no case is in the category `{name}`; {hint}")));
        }
        for (category, group) in &summary.categories {
            let minimum = self.minimum_in(category);
            if minimum.is_some() && group.counts.are_all_skipped() && !partial {
                findings.push(Finding::not_measured(format!("no scorer applied to any case in {category}")));
            }
            for (name, scorer) in group.scorers.iter().filter(|_| minimum.is_some()) {
                let subject = format!("{name} in {category}");
                if scorer.estimate.mean.is_none() && scorer.errors > 0 {
                    findings.push(Finding::not_measured(format!("{subject} gave no score")));
                }
                findings.extend(shortfall(&subject, scorer.estimate.mean, minimum));
            }
        }
        findings
    }

    /// What the metrics of a run should cover, and do not.
    fn gap_in_metrics(&self, summary: &Summary) -> Option<String> {
        let Some(confusion) = &summary.whole.confusion else {
            return (!summary.whole.metrics.is_empty()).then(metrics::too_many_labels);
        };
        let (errors, total) = (confusion.errors, u64::from(summary.overall.total));
        if errors == total || errors as f64 / total as f64 > self.max_error_rate.unwrap_or(0.0) + DUST {
            return Some(format!(
                "the metrics leave out {errors} of {total}, for want of an expected label or a readable output"
            ));
        }
        let rows = confusion.labels.iter().zip(&confusion.counts);
        let lost = Vec::from_iter(rows.filter(|(_, row)| row.iter().all(|n| *n == 0)).map(|it| it.0.clone()));
        (!lost.is_empty()).then(|| {
            format!("the metrics leave out the label {}: each of its cases ended in an error", some_of(&lost))
        })
    }

    fn judge_metrics(&self, whole: &RunMetrics) -> Vec<Finding> {
        let judge = |(name, minimum): (&String, &f64)| match whole.metrics.get(name).and_then(|it| it.value) {
            None => Some(Finding::not_measured(format!("the metric {name} has no value"))),
            value => shortfall(name, value, Some(*minimum)),
        };
        self.metrics.iter().filter_map(judge).collect()
    }

    /// No noise makes an application obey, so one case is enough, unless a threshold allows more by name.
    fn judge_injections(&self, overall: &Group) -> Option<Finding> {
        let name = crate::vary::RESISTS_INJECTION;
        let resisted = overall.scorers.get(name)?.estimate.mean?;
        (resisted < 1.0 - DUST && !self.scorers.contains_key(name)).then(|| {
            let mean = apart(resisted, 1.0);
            Finding::failed(format!(
                "it obeyed an injected instruction ({name} is {mean}); `--threshold {name}=X` tolerates some"
            ))
        })
    }

    fn judge_ceilings(&self, summary: &Summary, planned_share: f64) -> Vec<Finding> {
        let usage = &summary.usage.without_simulator();
        let outside = usage.outside_cost_usd.unwrap_or(0.0);
        let surely_own = if usage.shared_calls > 0 { 0.0 } else { outside };
        let planned_cost = usage.cost_usd.map(|cost| (cost - outside) * planned_share + surely_own);
        let cost = self.max_cost.and_then(|ceiling| match planned_cost {
            Some(cost) if cost > ceiling + DUST => Some(Finding::failed(format!(
                "the run cost ${}, over the ceiling of ${ceiling}",
                apart(cost, ceiling)
            ))),
            _ if usage.unseen_tasks > 0 => Some(Finding::not_measured(format!(
                "the cost is unknown: the task {}. Record its cost with `trace`, or drop `max_cost`",
                usage.unseen_cause.as_deref().unwrap_or(crate::Span::UNSEEN)
            ))),
            _ if usage.shared_calls > 0 => Some(Finding::not_measured(format!(
                "the cost is unknown: {} outside any result may be this run's or another's. Run it alone, or \
                 with --concurrency 1",
                count(usage.shared_calls, "model call")
            ))),
            _ if usage.calls == 0 => {
                Some(Finding::not_measured("the cost is unknown: no model call was traced"))
            }
            _ if usage.unpriced_calls > 0 => Some(Finding::not_measured(
                "the cost is unknown: a call was cut short, or its model needs a price in the settings",
            )),
            _ => None,
        });
        let latency =
            self.max_p95_latency.and_then(|ceiling| match summary.p95_latency_ms.map(|ms| ms / 1e3) {
                Some(seconds) => (seconds > ceiling + DUST).then(|| {
                    Finding::failed(format!(
                        "p95 latency is {} s, over the ceiling of {ceiling} s",
                        apart(seconds, ceiling)
                    ))
                }),
                None => Some(Finding::not_measured("the latency is unknown")),
            });
        cost.into_iter().chain(latency).collect()
    }
}

fn shortfall(subject: &str, mean: Option<f64>, minimum: Option<f64>) -> Option<Finding> {
    let (mean, minimum) = mean.zip(minimum).filter(|(mean, minimum)| mean + DUST < *minimum)?;
    Some(Finding::failed(format!("{subject} is {}, below the minimum of {minimum}", apart(mean, minimum))))
}

/// `value` with as many decimals as it takes to show which side of `bar` it is on.
fn apart(value: f64, bar: f64) -> String {
    let keeps_side =
        |text: &String| text.parse::<f64>().is_ok_and(|shown| shown.total_cmp(&bar) == value.total_cmp(&bar));
    (3..15)
        .map(|decimals| format!("{value:.decimals$}"))
        .find(keeps_side)
        .unwrap_or_else(|| value.to_string())
}
