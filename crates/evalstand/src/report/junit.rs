//! Writes a [`Report`] as JUnit XML: a suite for each run, and one for the gate.

use std::io;
use std::time::Duration;

use evalstand_core::exit::Exit;
use evalstand_core::{CaseResult, Status, result_name};
use evalstand_history::store::Run;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::details::{explain, failure_text, score_text};
use super::{Report, inert};

#[doc(hidden)]
impl Report {
    /// The report as JUnit XML. Whatever makes the exit code other than 0 is a failed test in it.
    pub fn write_junit(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let mut report = quick_junit::Report::new("evalstand");
        for run in &self.runs {
            let mut suite = TestSuite::new(&*inert(&run.info.title()));
            suite.add_property(("run", run.id.as_str()));
            for (name, metric) in &run.summary.whole.metrics {
                suite.add_properties(metric.value.map(|value| (name.clone(), value.to_string())));
            }
            self.store.write_each(run, |result| {
                suite.add_test_case(test_case(run, &result));
                Ok(())
            })?;
            report.add_test_suite(suite);
        }
        let problems = self
            .problems
            .iter()
            .map(|it| (it.place.clone(), NonSuccessKind::Error, failure_text(&it.failure)));
        let findings = (1..).zip(&self.findings).map(|(number, finding)| {
            let is_failure = matches!(finding.exit_code, Exit::Failed | Exit::Inconclusive);
            let kind = if is_failure { NonSuccessKind::Failure } else { NonSuccessKind::Error };
            (format!("gate {number}"), kind, finding.message.clone())
        });
        let mut gate = TestSuite::new("gate");
        for (name, kind, text) in problems.chain(findings) {
            let mut case =
                TestCase::new(&*inert(&name), unsuccessful(kind, text.lines().next().unwrap_or(""), &text));
            case.set_classname("gate");
            gate.add_test_case(case);
        }
        if !gate.test_cases.is_empty() {
            let verdicts = self.comparisons.iter().map(|it| format!("{}: {}", it.title(), it.headline));
            gate.set_system_out(verdicts.map(|line| inert(&line).into_owned() + "\n").collect::<String>());
            report.add_test_suite(gate);
        }
        report.serialize(out).map_err(io::Error::other)
    }
}

fn test_case(run: &Run, result: &CaseResult) -> TestCase {
    let scores = result.scores.iter().map(|score| format!("{}: {}", score.name, score_text(score)));
    let message = || {
        result.error.as_ref().map_or_else(|| scores.collect::<Vec<_>>().join(", "), |it| it.message.clone())
    };
    let status = match result.status() {
        Status::Passed | Status::Scored => TestCaseStatus::success(),
        Status::Skipped => TestCaseStatus::skipped(),
        Status::Failed => unsuccessful(NonSuccessKind::Failure, &message(), &explain(result)),
        Status::Error => unsuccessful(NonSuccessKind::Error, &message(), &explain(result)),
    };
    let mut case =
        TestCase::new(&*inert(&result_name(&result.case.id, result.repeat, run.info.repeat)), status);
    case.set_classname(&*inert(&run.info.title()));
    case.time = result.latency_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok());
    case
}

fn unsuccessful(kind: NonSuccessKind, message: &str, description: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(&*inert(message));
    status.set_description(description.lines().map(inert).collect::<Vec<_>>().join("\n"));
    status
}
