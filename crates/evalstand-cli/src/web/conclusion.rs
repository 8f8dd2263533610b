//! What a run or a comparison comes to. Each is the conclusion of the report that the terminal would draw.

use evalstand::internal::report::Tone;
use evalstand::{Exit, Report, Run, Value};
use evalstand_core::compare::Verdict;
use evalstand_core::gate::Finding;
use evalstand_history::compared::Compared;
use evalstand_history::store::Store;
use serde_json::json;

use super::figures::{badge, class};

/// That of a whole report; null where no gate was applied.
pub fn of_report(report: &Report) -> Value {
    json!(report.conclusion().map(|it| {
        json!({ "word": it.word, "tone": class(it.tone), "exit_code": it.exit_code, "reasons": it.reasons })
    }))
}

/// What the gate found in `run`. One from before verdicts were stored is judged now, without its baseline.
pub fn findings(run: &Run) -> Vec<Finding> {
    match &run.verdict {
        Some(verdict) => verdict.findings.clone(),
        None if run.is_complete() && run.info.shard.is_none() => {
            run.info.gate.judge(&run.summary, run.info.partial, 1.0)
        }
        None => Vec::new(),
    }
}

/// As `evalstand show` ends.
pub fn of_run(run: &Run) -> Value {
    let mut report = Report { runs: vec![run.clone()], ..Report::new(Store::empty()) };
    report.comparisons.extend(Compared::stored(run, &report.store));
    let findings = findings(run);
    if !findings.is_empty() {
        report.decide(findings);
    }
    of_report(&report)
}

/// As `evalstand compare` ends for `runs`, or `show` where the comparison is part of the later run's verdict.
pub fn of_comparison(compared: &Compared, runs: &[&Run]) -> Value {
    let Some(findings) = compared.findings.clone() else {
        return runs.iter().find(|run| run.id == compared.after_run).map_or(Value::Null, |run| of_run(run));
    };
    let mut report = Report::new(Store::empty());
    report.runs.extend(runs.iter().copied().cloned());
    report.comparisons.push(compared.clone());
    report.decide(findings);
    of_report(&report)
}

/// A comparison in one word: its verdict, unless the gate found something graver, such as errors.
pub fn word_of(compared: &Compared, after: Option<&Run>) -> Value {
    let verdict = compared.comparison.verdict;
    let implied = match verdict {
        Some(Verdict::Pass | Verdict::Improvement) => Exit::Passed,
        Some(Verdict::Inconclusive) => Exit::Inconclusive,
        Some(Verdict::Regression) => Exit::Failed,
        None => Exit::NotMeasured,
    };
    let findings = compared.findings.clone().or_else(|| after.map(findings)).unwrap_or_default();
    let exit = findings.iter().map(|finding| finding.exit_code).fold(implied, Exit::max);
    match verdict.filter(|_| exit == implied) {
        Some(it) => badge(it.as_str(), Tone::from(verdict)),
        None => badge(&exit.as_str().to_lowercase(), exit),
    }
}
