//! The sentences and tables of a report, before they are drawn as terminal text or markdown.

mod differences;
mod metrics;
mod units;

use evalstand_core::Usage;
use evalstand_core::standing::Standing;
use evalstand_core::stats::CorrectedMean;
use evalstand_core::summary::{Group, Repeats, ScorerSummary, Summary};
use evalstand_history::store::Run;

pub(super) use self::differences::{comparison_remarks, differences};
pub(super) use self::metrics::{labels, metrics};
use self::units::some_of;
pub use self::units::{UNKNOWN, count, decimal, dollars, duration, or_unknown, out_of, p_value, percent};
use super::screen::Tone;
use super::table::{Cell, Table};

fn interval([low, high]: [f64; 2]) -> String {
    format!("{}–{}", decimal(low), decimal(high))
}

fn mean_with_interval(scorer: &ScorerSummary) -> String {
    let range = scorer.estimate.ci95.map(|[low, high]| format!(" ({low:.2}–{high:.2})")).unwrap_or_default();
    let errors =
        if scorer.errors > 0 { format!(", {}", count(scorer.errors, "error")) } else { String::new() };
    format!("{}{range}{}{errors}", or_unknown(scorer.estimate.mean, decimal), coverage(scorer))
}

/// What a mean rests on, where that is not every result because the scorer does not apply to all.
fn coverage(scorer: &ScorerSummary) -> String {
    if scorer.skipped > 0 && scorer.estimate.n > 0 {
        format!(" n={}", scorer.estimate.n)
    } else {
        String::new()
    }
}

/// How a run's results ended, and its pass rate.
pub(super) fn outcome(group: &Group) -> String {
    let counts = group.counts;
    let named = [
        (counts.passed, "passed"),
        (counts.failed, "failed"),
        (counts.scored, "scored"),
        (counts.skipped, "skipped"),
    ];
    let mut parts: Vec<String> =
        named.iter().filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}")).collect();
    parts.extend((counts.errors > 0).then(|| count(counts.errors, "error")));
    let rate = group.pass_rate.zip(group.pass_rate_ci95).map(|(rate, [low, high])| {
        format!(" · pass rate {} ({}–{})", percent(rate), percent(low), percent(high))
    });
    if parts.is_empty() { "no results".into() } else { parts.join(", ") + &rate.unwrap_or_default() }
}

/// Which run this is, and how much of the eval it covers.
pub(super) fn about(run: &Run, is_saved: bool) -> String {
    let total = run.summary.overall.total;
    let mut parts = vec![if is_saved { format!("run {}", run.id) } else { "not stored".into() }];
    parts.push(match run.is_complete() {
        true => count(total, "result"),
        false if run.info.planned == 0 => format!("{}: {}", run.status.as_str(), count(total, "result")),
        false => format!("{}: {total} of {}", run.status.as_str(), count(run.info.planned, "result")),
    });
    parts.extend(match &run.info.ended_early {
        Some(end) => {
            Some(format!("ended after {} of {}", end.cases, count(end.cases + end.cases_saved, "case")))
        }
        None => run.info.partial.then(|| "selected cases only".into()),
    });
    parts.extend(run.duration_ms.map(|ms| if ms < 10 { format!("{ms} ms") } else { duration(ms as f64) }));
    parts.join(" · ")
}

impl Table {
    /// One row for each run, as `history` shows them.
    pub fn of_runs(runs: &[Run]) -> Self {
        let mut table = Self::new([
            "run",
            "started",
            "eval",
            "verdict",
            "results",
            "pass rate",
            "means",
            "judges",
            "cost",
            "commit",
            "metadata",
        ]);
        for run in runs {
            let overall = &run.summary.overall;
            let means = overall.scorers.iter().map(|(name, it)| {
                format!("{name} {}{}", or_unknown(it.estimate.mean, decimal), coverage(it))
            });
            let metrics = run.summary.whole.metrics.get_key_value("macro_f1");
            let means =
                means.chain(metrics.map(|(name, it)| format!("{name} {}", or_unknown(it.value, decimal))));
            let mut results = vec![overall.total.to_string()];
            results.extend((overall.counts.errors > 0).then(|| count(overall.counts.errors, "error")));
            results.extend((!run.is_complete()).then(|| run.status.as_str().into()));
            results.extend(run.info.partial.then(|| "partial".into()));
            let tone = if results.len() > 1 { Tone::Warning } else { Tone::Plain };
            table.rows.push(vec![
                Cell::toned(&run.id, Tone::Strong),
                run.started_text().into(),
                run.info.title().into(),
                Cell::of_verdict(run),
                Cell::toned(results.join(", "), tone),
                overall.pass_rate.map(percent).unwrap_or_default().into(),
                Cell::prose(means.collect::<Vec<_>>().join(", ")),
                trust_cell(overall),
                cost(&run.summary.usage).into(),
                run.commit_text().into(),
                Cell::prose(run.metadata_text()),
            ]);
        }
        table.trimmed()
    }
}

impl Cell {
    /// What the gate made of a run, where it had a bar or fell short.
    pub fn of_verdict(run: &Run) -> Self {
        let verdict =
            run.verdict.as_ref().filter(|it| it.has_bar && run.is_complete() || !it.findings.is_empty());
        verdict.map(|it| Cell::toned(it.exit_code.as_str().to_lowercase(), it.exit_code)).unwrap_or_default()
    }
}

pub(super) fn scorers(group: &Group) -> Table {
    let mut table = Table::new(["scorer", "mean", "95% interval", "n", "n/a", "errors", "rating", "judge"]);
    for (name, scorer @ ScorerSummary { estimate, errors, skipped, rating, judge, .. }) in &group.scorers {
        let cases = if estimate.cases < estimate.n {
            format!(" in {}", count(estimate.cases, "case"))
        } else {
            String::new()
        };
        table.rows.push(vec![
            Cell::prose(name),
            Cell::toned(or_unknown(estimate.mean, decimal), Tone::Strong),
            or_unknown(estimate.ci95, interval).into(),
            format!("{}{cases}", estimate.n).into(),
            if *skipped > 0 { Cell::toned(skipped.to_string(), Tone::Dim) } else { Cell::default() },
            Cell::toned(errors.to_string(), if *errors > 0 { Tone::Warning } else { Tone::Dim }),
            rating.map(|it| format!("{:.2}{}", it.mean, out_of(it.scale))).unwrap_or_default().into(),
            standing(scorer).map(standing_cell).unwrap_or_default(),
        ]);
        let corrected = judge.as_ref().and_then(|judge| judge.corrected).zip(*rating);
        table.rows.extend(corrected.map(|(corrected, rating)| corrected_row(&corrected, rating.scale)));
    }
    table.trimmed()
}

fn standing(scorer: &ScorerSummary) -> Option<&Standing> {
    scorer.judge.as_ref()?.standing.as_ref()
}

fn standing_cell(standing: &Standing) -> Cell {
    Cell { tone: standing.status.into(), ..Cell::prose(&standing.text) }
}

/// The standing of all of a run's judges, in few enough words never to be cut.
fn trust_cell(group: &Group) -> Cell {
    let mut all: Vec<&str> =
        group.scorers.values().filter_map(standing).map(|it| it.status.as_str()).collect();
    all.sort_unstable();
    let kinds = all.chunk_by(|a, b| a == b);
    let kinds =
        kinds.map(|it| if it.len() == all.len() { it[0].into() } else { format!("{} {}", it.len(), it[0]) });
    let text = kinds.collect::<Vec<String>>().join(", ");
    let needs_attention = group.scorers.values().filter_map(standing).any(|it| it.status.needs_attention());
    Cell::toned(text, if needs_attention { Tone::Warning } else { Tone::Dim })
}

/// Each judge's standing, as a labelled line.
pub(super) fn standings(group: &Group) -> Vec<(&str, String)> {
    group.scorers.iter().filter_map(|(name, it)| Some((&**name, standing(it)?.text.clone()))).collect()
}

fn corrected_row(corrected: &CorrectedMean, scale @ [low, high]: [f64; 2]) -> Vec<Cell> {
    let (share, [least, most]) = (|rating: f64| (rating - low) / (high - low), corrected.ci95);
    vec![
        "  human-corrected".into(),
        Cell::toned(decimal(share(corrected.rating)), Tone::Strong),
        interval(corrected.ci95.map(share)).into(),
        corrected.labelled.to_string().into(),
        Cell::default(),
        Cell::default(),
        format!("{:.2}{} ({least:.2}–{most:.2})", corrected.rating, out_of(scale)).into(),
        Cell::default(),
    ]
}

/// One row for each group, and a column for each scorer.
pub(super) fn groups<'a>(title: &str, groups: impl Iterator<Item = (&'a str, &'a Group)> + Clone) -> Table {
    let mut names: Vec<&str> = Vec::new();
    for name in groups.clone().flat_map(|(_, group)| group.scorers.keys()) {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    let mut table = Table::new([title, "n", "pass rate"].into_iter().chain(names.iter().copied()));
    for (name, group) in groups {
        let lead = [
            Cell::prose(name),
            group.total.to_string().into(),
            group.pass_rate.map(percent).unwrap_or_default().into(),
        ];
        let means = names.iter().map(|name| or_unknown(group.scorers.get(*name), mean_with_interval).into());
        table.rows.push(lead.into_iter().chain(means).collect());
    }
    table.trimmed()
}

pub(super) fn categories(summary: &Summary) -> Table {
    groups("category", summary.categories.iter().map(|(name, group)| (name.as_str(), group)))
}

/// The variants of one eval side by side; empty for a single run.
pub(super) fn variants(runs: &[Run]) -> Table {
    let runs = if runs.len() > 1 { runs } else { &[] };
    let mut table = groups(
        "variant",
        runs.iter().map(|run| (run.info.variant.as_deref().unwrap_or(&run.id), &run.summary.overall)),
    );
    let has_hits = runs.iter().any(|run| run.summary.usage.cached_calls > 0);
    table.header.extend(runs.iter().take(1).flat_map(|run| run.summary.whole.metrics.keys().cloned()));
    table.header.extend([if has_hits { "uncached cost" } else { "cost" }.into(), "median latency".into()]);
    for (row, run) in table.rows.iter_mut().zip(runs) {
        let metric = |name| run.summary.whole.metrics.get(name).copied().unwrap_or_default();
        let figures = runs[0].summary.whole.metrics.keys().map(metric);
        row.extend(figures.map(|it| metrics::with_interval(it.value, it.ci95).into()));
        row.extend([
            cost(&run.summary.usage.without_cache()).into(),
            or_unknown(run.summary.p50_latency_ms, duration).into(),
        ]);
    }
    table.trimmed()
}

/// What the calls cost, as far as that is known; empty if there were none.
pub fn cost(usage: &Usage) -> String {
    match (usage.calls, usage.cost_usd) {
        (0, _) => String::new(),
        (_, None) => "unknown".into(),
        (_, Some(known)) if usage.is_cost_partial() => format!("at least {}", dollars(known)),
        (_, Some(known)) => dollars(known),
    }
}

/// Labelled lines on repeats, model calls and latency, where there is something to say.
pub(super) fn remarks(summary: &Summary) -> Vec<(&'static str, String)> {
    let mut lines = summary.repeats.as_ref().map(repeat_remarks).unwrap_or_default();
    let usage = &summary.usage;
    if usage.calls > 0 {
        let [sent, received] =
            [usage.input_tokens, usage.output_tokens].map(|n| or_unknown(n, |n| n.to_string()));
        let is_bound = usage.uncounted_calls > 0 && usage.input_tokens.or(usage.output_tokens).is_some();
        let bound = if is_bound { "at least " } else { "" };
        let failed =
            usage.failed_calls.filter(|n| *n > 0).map(|n| format!(", {n} failed")).unwrap_or_default();
        let mut parts =
            vec![count(usage.calls, "call") + &failed, format!("{bound}{sent} tokens in, {received} out")];
        let spent = |amount| or_unknown(amount, dollars);
        let judges = usage.judge_cost_usd.map(|usd| format!(", judges {}", dollars(usd)));
        let user = (usage.simulator_calls > 0)
            .then(|| format!(", simulated user {}", spent(usage.simulator_cost_usd)));
        parts.push(match String::from_iter(judges.into_iter().chain(user)) {
            others if others.is_empty() => format!("cost {}", cost(usage)),
            others => format!("cost {} (task {}{others})", cost(usage), spent(usage.task_cost_usd)),
        });
        parts.extend((usage.unpriced_calls > 0).then(|| format!("{} unpriced", usage.unpriced_calls)));
        parts
            .extend((usage.outside_calls > 0).then(|| format!("{} outside any result", usage.outside_calls)));
        parts.extend(
            (usage.shared_calls > 0)
                .then(|| format!("{} may be this run's or another's", usage.shared_calls)),
        );
        parts.extend((usage.unseen_tasks > 0).then(|| "the task may have made more unseen".into()));
        let saved =
            usage.saved_usd.map(|saved| format!(", which saved {}", dollars(saved))).unwrap_or_default();
        parts.extend((usage.cached_calls > 0).then(|| format!("{} cached{saved}", usage.cached_calls)));
        lines.push(("models", parts.join(" · ")));
    }
    if let (Some(median), Some(p95 @ 1.0..)) = (summary.p50_latency_ms, summary.p95_latency_ms) {
        lines.push(("latency", format!("median {}, p95 {}", duration(median), duration(p95))));
    }
    if let Some(took) = usage.simulator_ms {
        let calls = count(usage.simulator_calls, "call");
        lines.push((
            "user",
            format!("simulated in {calls} and {}, which no latency includes", duration(took)),
        ));
    }
    lines
}

fn repeat_remarks(repeats: &Repeats) -> Vec<(&'static str, String)> {
    let by_k = |chances: &mut dyn Iterator<Item = (&String, &f64)>| {
        chances.map(|(k, chance)| format!("k={k} {}", decimal(*chance))).collect::<Vec<_>>().join(", ")
    };
    let mut lines = vec![
        ("pass@k", by_k(&mut repeats.pass_at_k.iter())),
        ("pass^k", by_k(&mut repeats.pass_hat_k.iter())),
    ];
    lines.extend((!repeats.flaky.is_empty()).then(|| ("flaky", some_of(&repeats.flaky))));
    lines
}
