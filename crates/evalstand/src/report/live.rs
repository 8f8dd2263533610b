//! The figures and rows of a run that is still going, for the live view and the watch screen.

use std::path::Path;
use std::time::Duration;

use evalstand_core::standing::{JudgeSummary, Trust};
use evalstand_core::tally::{Counts, Moments};
use evalstand_core::{CaseResult, Score, Usage, value};
use evalstand_history::labels::standing;
use evalstand_history::store::Store;

use super::details::{gist, score_text, score_tone};
use super::figures::{self, UNKNOWN, count, decimal, duration, or_unknown, out_of};
use super::{Cell, Line, Tone, width_of};

/// What the results so far add up to. It costs far less for each result than a tally does.
#[derive(Clone, Debug, Default)]
pub struct Running {
    /// How they ended.
    pub counts: Counts,
    /// Their model calls.
    pub usage: Usage,
    means: Vec<Mean>,
}

#[derive(Clone, Debug)]
struct Mean {
    name: String,
    scorer: usize,
    values: Moments,
    scale: Option<[f64; 2]>,
    /// A judge's standing, in a word or two.
    standing: Option<(Tone, String)>,
}

impl Mean {
    /// On a rubric's own scale, where there is one.
    fn figure(&self) -> Option<f64> {
        self.values.mean().map(|mean| self.scale.map_or(mean, |[low, high]| low + mean * (high - low)))
    }
}

fn standing_in(history: &Path, judge: &JudgeSummary) -> (Tone, String) {
    let calibrations = Store::read(history).and_then(|store| store.calibrations());
    let trust = calibrations.ok().map(|all| standing(judge, &all, jiff::Timestamp::now()).status);
    let tone = trust.map_or(Tone::Warning, Tone::from);
    (tone, format!(" ({})", trust.map_or("standing unknown", Trust::as_str)))
}

impl Running {
    /// Counts one result. A judge's first score has its standing looked up in the file `history`.
    pub fn add(&mut self, result: &CaseResult, history: &Path) {
        self.counts.add(result.status());
        result.traces.iter().for_each(|trace| self.usage.add(trace));
        for score in &result.scores {
            let index = self.means.iter().position(|mean| mean.name == score.name).unwrap_or_else(|| {
                let (name, scorer) = (score.name.clone(), score.scorer);
                let index = self.means.partition_point(|mean| mean.scorer <= scorer);
                self.means.insert(
                    index,
                    Mean { name, scorer, values: Moments::default(), scale: None, standing: None },
                );
                index
            });
            let (mean, Some(value)) = (&mut self.means[index], score.value) else { continue };
            if mean.values.n == 0 {
                mean.scale = score.scale();
            }
            if mean.standing.is_none() && !score.metadata.is_empty() {
                mean.standing = JudgeSummary::of(score).map(|judge| standing_in(history, &judge));
            }
            mean.values.add(value);
        }
    }

    /// The names of the scores, in the eval's order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.means.iter().map(|mean| mean.name.as_str())
    }

    /// After `lead`, how the results ended, and each mean with its change from `before` and its judge's
    /// standing. A mean that would pass `width` begins a new line.
    pub fn lines(&self, lead: Line, before: Option<&Self>, width: usize) -> Vec<Line> {
        let Counts { passed, failed, scored, errors, skipped } = self.counts;
        let outcomes = [
            (passed, Tone::Good, format!("{passed} passed")),
            (failed, Tone::Bad, format!("{failed} failed")),
            (scored, Tone::Plain, format!("{scored} scored")),
            (skipped, Tone::Dim, format!("{skipped} skipped")),
            (errors, Tone::Warning, count(errors, "error")),
        ];
        let mut line = Line::new();
        for (_, tone, text) in outcomes.into_iter().filter(|(amount, ..)| *amount > 0) {
            line.extend((!line.is_empty()).then(|| (Tone::Plain, ", ".into())));
            line.push((tone, text));
        }
        let (mut lines, mut last) = (Vec::new(), [lead, line].concat());
        for mean in &self.means {
            let figure = or_unknown(mean.figure(), |figure| match mean.scale {
                Some(scale) => format!("{figure:.2}{}", out_of(scale)),
                None => decimal(figure),
            });
            let mut line = vec![(Tone::Dim, format!(" · {} ", mean.name)), (Tone::Plain, figure)];
            let is_of_some = mean.values.n + errors < self.counts.total();
            line.extend(is_of_some.then(|| (Tone::Dim, format!(" n={}", mean.values.n))));
            let is_same = |it: &&Mean| it.name == mean.name && it.scale == mean.scale;
            let earlier = before.and_then(|before| before.means.iter().find(is_same)?.figure());
            line.extend(mean.figure().zip(earlier).and_then(|(now, earlier)| match now - earlier {
                gain @ 0.005.. => Some((Tone::Good, format!(" ▲{gain:.2}"))),
                loss @ ..-0.005 => Some((Tone::Bad, format!(" ▼{:.2}", -loss))),
                _ => None,
            }));
            line.extend(mean.standing.clone());
            if width_of(&last) + width_of(&line) > width {
                lines.push(std::mem::take(&mut last));
            }
            last.extend(line);
        }
        lines.push(last);
        lines
    }
}

/// What `usage` cost, and how many of its calls the cache answered; empty if it has no calls.
pub fn spend(usage: &Usage) -> String {
    match (usage.calls, usage.cached_calls) {
        (0, _) => String::new(),
        (_, 0) => format!("cost {}", figures::cost(usage)),
        (calls, cached) => format!("cost {}, {cached}/{calls} cached", figures::cost(usage)),
    }
}

/// A bar `width` columns long, then how far the work is, its rate and the time left.
pub fn progress(done: u64, planned: u64, elapsed: Duration, width: usize) -> Line {
    let filled = (done * width as u64 / planned.max(done).max(1)) as usize;
    let mut line = vec![
        (Tone::Good, "█".repeat(filled)),
        (Tone::Dim, "░".repeat(width - filled)),
        (Tone::Strong, format!("{}{done}/{planned}", if width > 0 { " " } else { "" })),
    ];
    if done > 0 && !elapsed.is_zero() {
        let per_second = done as f64 / elapsed.as_secs_f64();
        let rate = match per_second {
            ..1.0 => format!("{:.1}/min", per_second * 60.0),
            ..100.0 => format!("{per_second:.1}/s"),
            _ => format!("{per_second:.0}/s"),
        };
        let left = match planned.saturating_sub(done) as f64 / per_second {
            seconds @ ..120.0 => format!("{:.0} s", seconds.ceil()),
            seconds => format!("{:.0} min", seconds / 60.0),
        };
        line.push((Tone::Dim, format!(" · {rate} · {left} left")));
    }
    line
}

impl Cell {
    /// The start of the output of `result`, or its error.
    pub fn of_output(result: &CaseResult) -> Self {
        let start = |text: &str| text[..text.floor_char_boundary(2000)].replace(['\n', '\t'], " ");
        match (&result.error, &result.output) {
            (Some(error), _) => Self { tone: Tone::Warning, ..Self::prose(start(&error.message)) },
            (None, value::Value::String(text)) if text.len() > 2000 => Self::prose(start(text)),
            (None, output) => Self::prose(start(&gist(output))),
        }
    }

    /// One score, or a dash for none.
    pub fn of_score(score: Option<&Score>) -> Self {
        score
            .map_or_else(|| Self::toned(UNKNOWN, Tone::Dim), |it| Self::toned(score_text(it), score_tone(it)))
    }

    /// How long the task of `result` took.
    pub fn of_latency(result: &CaseResult) -> Self {
        Self::toned(or_unknown(result.latency_ms, duration), Tone::Dim)
    }

    /// What the model calls of `result` cost.
    pub fn of_cost(result: &CaseResult) -> Self {
        let mut usage = Usage::default();
        result.traces.iter().for_each(|trace| usage.add(trace));
        let is_cached = usage.calls > 0 && usage.cached_calls == usage.calls;
        Self::toned(if is_cached { "cached".into() } else { figures::cost(&usage) }, Tone::Dim)
    }
}
