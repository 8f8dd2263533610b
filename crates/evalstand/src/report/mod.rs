//! [`Report`]: what a command found, and each way of drawing it.

mod agreement;
mod causes;
mod conclusion;
mod details;
mod early;
mod export;
mod failures;
mod field;
mod figures;
mod junit;
mod live;
mod markdown;
mod page;
mod parts;
mod review;
mod screen;
mod steps;
mod table;
mod terminal;
mod turns;

use std::fmt;

use evalstand_core::CaseResult;
use evalstand_core::event::Problem;
use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;
use evalstand_history::compared::Compared;
use evalstand_history::race::Race;
use evalstand_history::store::{Run, Store, StoreError, Which};
use evalstand_project::settings::Settings;
use serde::Serialize;
use serde::ser::SerializeMap;

pub use self::agreement::{Calibrated, Ranking, calibration_remarks, draw_agreement};
pub use self::causes::{growth, size};
pub(crate) use self::causes::{results_at, went_wrong};
pub use self::conclusion::Conclusion;
pub use self::details::{ending, explain, laid_out, score_label};
pub(crate) use self::early::note_on_saving;
pub use self::early::race_headline;
pub use self::export::{Exported, export_csv, export_jsonl};
pub use self::failures::{Example, Explanation, FailingRun, FailureGroup, Failures, Theme};
pub use self::figures::{
    UNKNOWN, cost, count, decimal, dollars, duration, or_unknown, out_of, p_value, percent,
};
pub use self::live::{Running, progress, spend};
pub use self::page::{CasePage, width_of, wrap};
pub use self::parts::{Breakdown, OneCase};
pub use self::review::{draw_item, draw_progress, draw_reveal, draw_rubric};
pub use self::screen::{Line, Screen, Tone, clip, inert};
pub use self::steps::steps;
pub use self::table::{Cell, Table};
pub use self::terminal::Detail;
pub use self::turns::Said;

/// What a command found. As JSON, it is what `--output json` prints.
#[derive(Serialize)]
#[must_use = "a report that is not looked at cannot fail a test; call `assert_passed`"]
pub struct Report {
    /// The runs, in the order they began.
    pub runs: Vec<Run>,
    /// The runs that `--baseline git:REF` made of a commit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub baseline_runs: Vec<Run>,
    /// Each run that was compared with a baseline.
    pub comparisons: Vec<Compared>,
    /// How the variants of each eval fared, under `--race`.
    #[serde(flatten, serialize_with = "races")]
    pub races: Vec<Race>,
    /// Files, loaders and processes that failed.
    pub problems: Vec<Problem>,
    /// Files that are named like evals but were not run.
    #[serde(serialize_with = "evalstand_core::Skipped::files")]
    pub skipped: Vec<evalstand_core::Skipped>,
    /// What the user should know, though it decides nothing.
    pub notes: Vec<String>,
    /// The file that the command wrote, if it was a shard. Its runs then met no quality gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard_file: Option<String>,
    /// Why the exit code is not 0, the gravest first.
    pub findings: Vec<Finding>,
    /// `None` where no gate was applied, as in `show`.
    pub exit_code: Option<Exit>,
    /// Holds the results of `runs`.
    #[serde(skip)]
    #[doc(hidden)]
    pub store: Store,
}

/// Most commands have one race at most, so the first also stands by itself.
fn races<S: serde::Serializer>(races: &[Race], serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(None)?;
    if let Some(first) = races.first() {
        fields.serialize_entry("race", first)?;
        fields.serialize_entry("races", races)?;
    }
    fields.end()
}

impl Report {
    /// An empty report, whose runs will be in `store`.
    #[doc(hidden)]
    pub fn new(store: Store) -> Self {
        Self {
            runs: Vec::new(),
            baseline_runs: Vec::new(),
            comparisons: Vec::new(),
            races: Vec::new(),
            problems: Vec::new(),
            skipped: Vec::new(),
            notes: Vec::new(),
            shard_file: None,
            findings: Vec::new(),
            exit_code: None,
            store,
        }
    }

    /// Whether it is of a shard that ended well, which has met no bar yet: that comes with the merge.
    #[doc(hidden)]
    pub fn awaits_merge(&self) -> bool {
        self.shard_file.is_some() && self.findings.is_empty()
    }

    /// The titles of the runs that no verdict, threshold or baseline could have failed.
    fn without_bar(&self) -> Vec<String> {
        let lacks_bar = |run: &&Run| {
            !run.info.is_dropped() && run.verdict.as_ref().is_some_and(|verdict| !verdict.has_bar)
        };
        self.runs.iter().filter(lacks_bar).map(|run| run.info.title()).collect()
    }

    /// Whether cases were left out of a run by `--case`, `--category`, `--failed` or `--cause`.
    fn is_picked(&self) -> bool {
        self.runs.iter().any(|run| run.info.picked)
    }

    /// Whether it ended well only because nothing could have failed it.
    #[doc(hidden)]
    pub fn had_no_bar(&self) -> bool {
        self.exit_code == Some(Exit::Passed)
            && !self.runs.is_empty()
            && self.without_bar().len() == self.runs.iter().filter(|run| !run.info.is_dropped()).count()
    }

    /// The report of a command that could not begin.
    #[doc(hidden)]
    pub fn of_finding(finding: Finding) -> Self {
        let mut report = Self::new(Store::empty());
        report.decide(vec![finding]);
        report
    }

    /// Every result of one of the runs, in case order.
    pub fn results(&self, run: &Run) -> Result<Vec<CaseResult>, StoreError> {
        self.store.results(run, Which::All, usize::MAX)
    }

    /// Sets the findings, and the exit code that the gravest calls for.
    #[doc(hidden)]
    pub fn decide(&mut self, mut findings: Vec<Finding>) {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.exit_code));
        self.exit_code = Some(findings.first().map(|finding| finding.exit_code).unwrap_or_default());
        self.findings = findings;
    }

    /// How the command should end.
    pub fn exit(&self) -> Exit {
        self.exit_code.unwrap_or_default()
    }

    /// Panics with the summary unless everything was measured and met its bar.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.exit() == Exit::Passed, "\n{self}");
    }
}

impl Report {
    /// Fills in `standing` and `corrected` for every judge of the runs. Without judges it does nothing.
    #[doc(hidden)]
    pub fn appraise_judges(&mut self, settings: &Settings) {
        if let Err(problem) = Run::appraise_judges(&mut self.runs, &self.store, settings) {
            self.notes.push(format!("The judges' standing or corrected mean is unknown: {problem}"));
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&Screen::capture(false, Screen::DEFAULT_WIDTH, |screen| {
            self.draw(screen, Detail::Normal)
        }))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
