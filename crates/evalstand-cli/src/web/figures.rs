//! Adds `shown` to the objects of an answer: their figures as text, worded and coloured as in the terminal.

use evalstand::internal::report::{
    Cell, Tone, UNKNOWN, cost, decimal, dollars, duration, or_unknown, out_of, p_value, percent,
};
use evalstand::{Run, Value};
use evalstand_core::Usage;
use evalstand_core::compare::Difference;
use evalstand_core::standing::JudgeSummary;
use evalstand_core::summary::{Group, ScorerSummary};
use evalstand_history::compared::Compared;
use serde_json::json;

/// Shows the numbers or intervals that `object` has under `keys`.
pub fn show(object: &mut Value, keys: &[&str], text: impl Fn(f64) -> String) {
    for key in keys {
        object["shown"][key] = match object.get(key).and_then(Value::as_array) {
            Some(ends) => {
                ends.iter().map(|end| or_unknown(end.as_f64(), &text)).collect::<Vec<_>>().join(" – ")
            }
            None => or_unknown(object.get(key).and_then(Value::as_f64), &text),
        }
        .into();
    }
}

/// The items of the list, or the values of the object, that `parent` has under `key`.
pub fn each<'a>(parent: &'a mut Value, key: &str) -> Vec<&'a mut Value> {
    match parent.get_mut(key) {
        Some(Value::Array(items)) => items.iter_mut().collect(),
        Some(Value::Object(fields)) => fields.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// The class that gives a page's element its colour.
pub fn class(tone: impl Into<Tone>) -> &'static str {
    match tone.into() {
        Tone::Good => "passed",
        Tone::Bad => "failed",
        Tone::Warning => "error",
        Tone::Plain | Tone::Strong | Tone::Dim => "scored",
    }
}

/// A word or a phrase, with its colour.
pub fn badge(text: &str, tone: impl Into<Tone>) -> Value {
    json!({ "text": text, "tone": class(tone) })
}

pub fn fixed(value: f64) -> String {
    format!("{value:.2}").replace('-', "−")
}

pub fn signed(value: f64, digits: usize) -> String {
    let size = format!("{:.digits$}", value.abs());
    if size.parse() == Ok(0.0) { size } else { format!("{}{size}", if value > 0.0 { '+' } else { '−' }) }
}

/// How values from 0 to 1 read.
#[derive(Clone, Copy)]
enum Unit {
    Rate,
    Plain,
    Rating([f64; 2]),
}

impl Unit {
    fn of(scorer: Option<&ScorerSummary>) -> Self {
        scorer.and_then(|it| it.rating).map_or(Self::Plain, |rating| Self::Rating(rating.scale))
    }

    fn value(self, value: f64) -> String {
        match self {
            Self::Rate => percent(value),
            Self::Plain => decimal(value),
            Self::Rating([low, high]) => fixed(low + value * (high - low)),
        }
    }

    fn change(self, diff: f64) -> String {
        match self {
            Self::Rate => signed(100.0 * diff, 1) + " pt",
            Self::Plain => signed(diff, 3),
            Self::Rating([low, high]) => signed(diff * (high - low), 2),
        }
    }
}

/// A run, with what it would have cost without the cache.
pub fn run(run: &Run) -> Value {
    let (mut shown, summary) = (json!(run), &run.summary);
    totals(&mut shown, run);
    for (name, category) in &summary.categories {
        group(&mut shown["categories"][name], category);
    }
    show(&mut shown, &["duration_ms", "p50_latency_ms", "p95_latency_ms"], duration);
    show(&mut shown["usage"], &["judge_cost_usd", "simulator_cost_usd"], dollars);
    if let Some(repeats) = &summary.repeats {
        let last =
            [&repeats.pass_at_k, &repeats.pass_hat_k].map(|by_k| by_k.last().map(|(_, it)| decimal(*it)));
        shown["repeats"]["shown"] = json!({ "pass_at_k": last[0], "pass_hat_k": last[1] });
    }
    let estimate = |it: &mut Value| show(it, &["value", "ci95"], decimal);
    each(&mut shown, "metrics").into_iter().filter(|it| it.is_object()).for_each(estimate);
    for label in each(&mut shown, "labels") {
        show(label, &["f1"], decimal);
        for key in ["precision", "recall"] {
            label.get_mut(key).filter(|it| it.is_object()).into_iter().for_each(estimate);
        }
    }
    shown
}

/// Shows the means, the cost and the verdict of `run` in `shown`, which has them.
pub fn totals(shown: &mut Value, run: &Run) {
    let (usage, uncached) = (&run.summary.usage, run.summary.usage.without_cache());
    let spent = |usage: &Usage| if usage.calls == 0 { UNKNOWN.into() } else { cost(usage) };
    let results = f64::from(run.summary.overall.total.max(1));
    let of_one = Usage { cost_usd: uncached.cost_usd.map(|usd| usd / results), ..uncached.clone() };
    let verdict = Cell::of_verdict(run);
    shown["shown"] = json!({
        "cost": spent(usage), "uncached": spent(&uncached), "verdict": badge(&verdict.text, verdict.tone),
        "cost_of_one": { "text": spent(&of_one), "usd": run.cost_per_result_usd() },
    });
    shown["uncached"] = json!(uncached);
    group(shown, &run.summary.overall);
}

fn group(shown: &mut Value, group: &Group) {
    show(shown, &["pass_rate", "pass_rate_ci95"], percent);
    for (name, scorer) in &group.scorers {
        let shown = &mut shown["scorers"][name];
        show(shown, &["mean", "ci95"], |value| Unit::of(Some(scorer)).value(value));
        shown["shown"]["suffix"] = scorer.rating.map(|it| out_of(it.scale)).unwrap_or_default().into();
        scorer.judge.iter().for_each(|it| shown["judge"] = judge(it));
    }
}

pub fn judge(judge: &JudgeSummary) -> Value {
    let mut shown = json!(judge);
    shown["shown"]["tone"] = json!(judge.standing.as_ref().map(|it| class(it.status)));
    judge.corrected.iter().for_each(|_| show(&mut shown["corrected"], &["rating", "ci95"], fixed));
    shown
}

/// A comparison, in the units of its later `run`.
pub fn comparison(compared: &Compared, run: Option<&Run>) -> Value {
    let (mut shown, whole) = (json!(compared), &compared.against.comparison);
    let unit = |name: &str| Unit::of(run.and_then(|run| run.summary.overall.scorers.get(name)));
    let parts = whole.categories.iter().map(|(name, it)| (Some(name), &it.pass_rate, &it.scorers));
    for (category, pass_rate, scorers) in parts.chain([(None, &whole.pass_rate, &whole.scorers)]) {
        let group = if let Some(name) = category { &mut shown["categories"][name] } else { &mut shown };
        pass_rate.iter().for_each(|it| difference(&mut group["pass_rate"], it, Unit::Rate));
        scorers.iter().for_each(|(name, it)| difference(&mut group["scorers"][name], it, unit(name)));
    }
    whole.metrics.iter().for_each(|(name, it)| difference(&mut shown["metrics"][name], it, Unit::Plain));
    for (shown, flip) in each(&mut shown["flips"], "worst").into_iter().zip(&whole.flips.worst) {
        show(shown, &["before", "after"], |value| unit(&flip.scorer).value(value));
    }
    shown
}

fn difference(shown: &mut Value, it: &Difference, unit: Unit) {
    shown["shown"] = json!({
        "before": unit.value(it.before), "after": unit.value(it.after), "diff": unit.change(it.diff),
        "ci95": it.ci95.map(|end| unit.change(end).replace(" pt", "")).join(" to "),
        "p": p_value(it.p), "p_adjusted": p_value(it.p_adjusted), "tone": class(Some(it.verdict)),
    });
}
