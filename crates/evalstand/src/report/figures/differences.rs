//! The tables and remarks of a comparison.

use evalstand_core::compare::{Change, Comparison, Difference, Verdict};

use super::units::{decimal, dollars, duration, or_unknown, p_value, some_of};
use crate::report::{Cell, Table};

fn difference_rows(table: &mut Table, group: &str, differences: Vec<(&str, &Difference)>) {
    for (name, it) in differences {
        let verdict = match it.verdict {
            Verdict::Pass => "",
            Verdict::Regression if it.p_adjusted > 0.05 => "confirmed by repeats",
            verdict => verdict.as_str(),
        };
        table.rows.push(vec![
            Cell::prose(group),
            Cell::prose(name),
            it.pairs.to_string().into(),
            decimal(it.before).into(),
            decimal(it.after).into(),
            Cell::toned(format!("{:+.3}", it.diff + 0.0), Some(it.verdict)),
            format!("{:+.2} to {:+.2}", it.ci95[0], it.ci95[1]).into(),
            p_value(it.p).into(),
            p_value(it.p_adjusted).into(),
            Cell::toned(verdict, Some(it.verdict)),
        ]);
    }
}

/// Each scorer, the pass rate and the metrics over all cases and then, if asked, the first two in each category.
pub(in crate::report) fn differences(comparison: &Comparison, overall: bool, categories: bool) -> Table {
    let mut table = Table::new([
        "cases",
        "measure",
        "n",
        "before",
        "after",
        "change",
        "95% interval",
        "p",
        "adjusted",
        "",
    ]);
    let whole = [("all", &comparison.scorers, &comparison.pass_rate)].into_iter().filter(|_| overall);
    let parts = comparison.categories.iter().map(|(name, it)| (name.as_str(), &it.scorers, &it.pass_rate));
    for (group, scorers, pass_rate) in whole.chain(parts.filter(|_| categories)) {
        // With a single pass-or-fail scorer, the pass rate would only repeat its row.
        let pass_rate =
            pass_rate.iter().filter(|rate| scorers.len() > 1 || scorers.values().all(|only| only != *rate));
        let named = scorers.iter().map(|(name, difference)| (name.as_str(), difference));
        difference_rows(&mut table, group, named.chain(pass_rate.map(|rate| ("pass rate", rate))).collect());
        if std::ptr::eq(scorers, &comparison.scorers) {
            difference_rows(
                &mut table,
                group,
                comparison.metrics.iter().map(|(name, it)| (&**name, it)).collect(),
            );
        }
    }
    table.trimmed()
}

/// Labelled lines on what a comparison left out, and on cost and latency.
pub(in crate::report) fn comparison_remarks(comparison: &Comparison) -> Vec<(&'static str, String)> {
    let lists = [
        ("now errors", &comparison.now_errors),
        ("errored before", &comparison.errored_before),
        ("edited", &comparison.edited),
        ("added", &comparison.added),
        ("removed", &comparison.removed),
        ("scorer changed", &comparison.changed_scorers),
        ("new scorers", &comparison.new_scorers),
        ("new metrics", &comparison.new_metrics),
        ("gone scorers", &comparison.gone_scorers),
    ];
    let mut lines =
        vec![("flips", format!("{} worse, {} better", comparison.flips.worse, comparison.flips.better))];
    lines.extend(
        lists.into_iter().filter(|(_, ids)| !ids.is_empty()).map(|(label, ids)| (label, some_of(ids))),
    );
    let change = |it: &Change, show: fn(f64) -> String| {
        format!("{} → {}", or_unknown(it.before, show), or_unknown(it.after, show))
    };
    if comparison.cost_usd != Change::default() {
        let bound = if comparison.cost_is_partial { ", with unpriced calls left out" } else { "" };
        let each = change(&comparison.cost_per_result_usd, dollars);
        lines.push(("cost", format!("{each} a result, without the cache{bound}")));
    }
    let (median, p95) =
        (change(&comparison.latency_p50_ms, duration), change(&comparison.latency_p95_ms, duration));
    lines.push(("latency", format!("median {median}, p95 {p95}")));
    lines
}
