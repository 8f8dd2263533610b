//! Writes a baseline, so that equal results give equal bytes.

use super::{Baseline, CaseLine, Document, FORMAT_VERSION, Latency, ScorerLine, VERSION_KEY, Values};
use crate::Usage;
use crate::compare::round_dollars;
use crate::metrics::Metric;
use crate::stats::percentile;
use crate::tally::{CaseTally, Counts, Moments};

/// One JSON document, with the evals in the order of their names and a line for each case.
pub fn to_text(baselines: &[Baseline]) -> String {
    let mut sorted: Vec<&Baseline> = baselines.iter().collect();
    sorted.sort_by_key(|baseline| (&baseline.eval, &baseline.variant));
    let evals: Vec<String> = sorted.into_iter().map(Baseline::to_text).collect();
    format!("{{\n\"{VERSION_KEY}\": {FORMAT_VERSION},\n\"evals\": [{}]\n}}\n", evals.join(", "))
}

impl Baseline {
    /// The cases are in the order of their ids.
    fn to_text(&self) -> String {
        let mut cases: Vec<(usize, &CaseTally)> =
            self.tally.cases.iter().map(|(&position, case)| (position, case)).collect();
        cases.sort_by(|(_, a), (_, b)| a.id.cmp(&b.id));
        let header = serde_json::json!(self.header(cases.iter().map(|&(position, _)| position).collect()));

        let mut text = String::from("{\n");
        for (key, value) in header.as_object().into_iter().flatten().filter(|(key, _)| *key != "cases") {
            text += &format!("  \"{key}\": {value},\n");
        }
        text += "  \"cases\": [";
        for (index, (_, case)) in cases.iter().enumerate() {
            text += if index == 0 { "\n    " } else { ",\n    " };
            text += &serde_json::to_string(&self.case_line(case)).expect("every key is text");
        }
        text + "\n  ]\n}"
    }

    fn header(&self, positions: Vec<usize>) -> Document<()> {
        let mut scorers: Vec<ScorerLine> = (self.tally.scorers.iter().cloned())
            .map(|it| ScorerLine {
                name: it.name,
                position: it.scorer,
                fingerprint: it.fingerprint,
                definition: it.definition,
            })
            .collect();
        scorers.sort_by(|a, b| (a.position, &a.name).cmp(&(b.position, &b.name)));
        // Through text, so that 12.3 is not widened to 12.300000190734863.
        let latency = |share| percentile(&self.tally.latencies_ms, share)?.to_string().parse().ok();
        let usage = &self.tally.usage;
        Document {
            eval: self.eval.clone(),
            variant: self.variant.clone(),
            file: self.file.clone(),
            run_id: self.run_id.clone(),
            commit: self.commit.clone(),
            scorers,
            metrics: self.tally.labels.iter().map(|_| Metric::Classification).collect(),
            usage: Usage {
                cost_usd: usage.cost_usd.and_then(round_dollars),
                task_cost_usd: usage.task_cost_usd.and_then(round_dollars),
                judge_cost_usd: usage.judge_cost_usd.and_then(round_dollars),
                simulator_cost_usd: usage.simulator_cost_usd.and_then(round_dollars),
                saved_usd: usage.saved_usd.and_then(round_dollars),
                ..usage.clone()
            },
            latency_ms: latency(0.5).zip(latency(0.95)).map(|(p50, p95)| Latency { p50, p95 }),
            case_count: positions.len(),
            positions: (!positions.iter().copied().eq(0..positions.len())).then_some(positions),
            cases: Vec::new(),
        }
    }

    fn case_line(&self, case: &CaseTally) -> CaseLine {
        let Counts { passed, failed, scored, errors, skipped } = case.counts;
        let scores = self.tally.scorers.iter().zip(&case.scores);
        let name = |label| self.tally.labels.as_ref()?.name_of(label).cloned();
        let label = case.predictions.as_ref().and_then(|it| name(it.expected));
        let predicted = || case.predictions.iter().filter(|_| label.is_some()).flat_map(|it| &it.predicted);
        CaseLine {
            predicted: predicted().filter_map(|&(label, times)| Some((name(label)?, times))).collect(),
            unknown: predicted().filter(|(label, _)| name(*label).is_none()).map(|(_, times)| times).sum(),
            label,
            id: case.id.clone(),
            category: case.category.clone(),
            fingerprint: format!("{:016x}", case.fingerprint),
            passed,
            failed,
            scored,
            errors,
            skipped,
            own_scorers: case.own_scorers.iter().map(|it| format!("{it:016x}")).collect(),
            scores: scores.filter_map(|(column, &it)| Some((column.name.clone(), values(it)?))).collect(),
        }
    }
}

fn values(Moments { n, sum, sum_of_squares, .. }: Moments) -> Option<Values> {
    // The last digits of a sum of three or more depend on the order in which the repeats finished.
    let steady = |total: f64| if n > 2 { (total * 1e12).round() / 1e12 } else { total };
    match n {
        _ if !sum.is_finite() => None,
        0 => None,
        1 => Some(Values::One(sum)),
        _ => Some(Values::Repeated { n, sum: steady(sum), squares: steady(sum_of_squares) }),
    }
}
