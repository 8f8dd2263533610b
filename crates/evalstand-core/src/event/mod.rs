//! [`Event`]: the one stream from which history, screens and exit codes are all made.

pub mod origin;
pub mod shard;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::compare::StoppedEarly;
use crate::gate::Gate;
use crate::metrics::{Labels, Metric};
use crate::origin::{Invocation, RunFingerprint};
use crate::shard::{Shard, Split};
use crate::tally::Tally;
use crate::value::Object;
use crate::{CaseResult, Failure, Usage};

/// Something that happened while evals were collected or run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A file that is named like an eval file but was not run.
    Skipped(crate::Skipped),
    /// Something that the user should know, which does not affect the exit code.
    Note(String),
    /// A file or a loader failed. The rest goes on.
    Problem(Problem),
    /// Nothing will run, for this reason.
    Refused(String),
    /// A run that would be made, with the names of its results.
    Listed(Box<RunInfo>, Vec<String>),
    /// The eval file that is being imported, if any is.
    Importing(Option<std::path::PathBuf>),
    /// The command's code has read this file, which had this hash, or has written it.
    FileUsed(String, Option<u64>),
    /// What the command has set out to do.
    Invoked(Box<Invocation>),
    /// The command makes only one shard of its runs.
    Split(Box<Split>),
    /// This many results are on their way.
    Planned(u64),
    /// A run began. Each process that works on it says so.
    RunStarted(Box<RunInfo>),
    /// The planned work is done, and the sender asks which runs need more repeats.
    Asking,
    /// A run that has all its results gets more repeats of every case.
    Repeating(Repeating),
    /// A run that began with no known size, such as a log's, has this many results in all.
    Counted(RunKey, u64),
    /// A task has streamed more text. It is sent only if a viewer asked for it, and may be dropped.
    Streamed(RunKey, Box<Streamed>),
    /// What a result that is not final has paid for: its model calls so far and, unless it has an error, the
    /// output that is on its way to the scorers. It replaces the one before, and lacks its case.
    Output(RunKey, CaseResult),
    /// Model calls that belong to no result were sent, or have ended.
    Outside(Box<OutsideCalls>),
    /// This many dollars of the budget are gone.
    Spent(f64),
    /// One call runs with no other beside it. Should the process end in it, this is its result, with an
    /// error that names the call and lacks only what became of it.
    Alone(RunKey, CaseResult),
    /// A user's code has blocked the process, which must be killed.
    Stalled,
    /// The Node process that runs a user's code has died in this way, so this process must be replaced.
    HostDied(String),
    /// One result is final.
    Result(RunKey, CaseResult),
    /// The sequential test found a regression, so the run starts no more cases.
    StoppedEarly(RunKey, Box<StoppedEarly>),
    /// The run needs only the cases that it has begun. The ids are of those that only its baseline has.
    EndedEarly(RunKey, Box<EarlyEnd>, Vec<String>),
    /// No more work is started.
    Stopped(Stop),
    /// The last event.
    Finished,
}

/// Where events go. It is called from many threads, and may block to hold a run back.
pub trait Sink: Send + Sync {
    /// Takes one event. False when it can take no more, which stops the run.
    fn send(&self, event: Event) -> bool;

    /// Waits until all that was sent has been counted, and returns the repeats that the gate then wants.
    fn ask_for_repeats(&self) -> Vec<Repeating> {
        Vec::new()
    }
}

/// Model calls that belong to no result, and so count for a run as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutsideCalls {
    /// Whom they count for.
    pub payer: Payer,
    /// By how many the calls that await their reply have grown.
    pub in_flight: i64,
    /// By how many the failed calls that no retry has made good have grown.
    #[serde(default)]
    pub failed: i64,
    /// The calls that have ended.
    pub usage: Usage,
}

/// The run that a call outside any result counts for. If several fit, it is the first to begin.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    /// Any run.
    #[default]
    Any,
    /// A run that this file declares, by its path from the project's root.
    File(String),
    /// A run of this eval.
    Eval(String),
    /// This run.
    Run(RunKey),
}

impl Payer {
    /// Whether `run` fits.
    pub fn is(&self, run: &RunInfo) -> bool {
        match self {
            Self::Any => true,
            Self::File(file) => *file == run.file,
            Self::Eval(eval) => *eval == run.eval,
            Self::Run(key) => *key == run.key(),
        }
    }
}

/// Whose baseline a run of `--baseline git:REF` is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OfCommit {
    /// The commit that makes its outputs.
    pub commit: String,
    /// The variant of its eval that is compared with it.
    pub baseline_of: Option<String>,
}

impl OfCommit {
    /// What the run is called among the variants of its eval.
    pub fn variant(&self) -> String {
        let of = self.baseline_of.as_ref().map(|name| format!("{name} at ")).unwrap_or_default();
        format!("{of}git:{:.7}", self.commit)
    }
}

/// How `--quick` or `--race` ended a run that had found no regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlyEnd {
    /// Why.
    pub reason: Reason,
    /// How many cases it ran.
    pub cases: u64,
    /// How many it did not.
    pub cases_saved: u64,
    /// The results of those.
    pub results_saved: u64,
}

/// Why a run needed no more cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// A pass was certain.
    Passed,
    /// Its variant could not be the best.
    Dropped,
}

/// More repeats of every case of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeating {
    /// The run.
    pub key: RunKey,
    /// How many results each case will then have.
    pub repeat: u32,
    /// How many results that adds.
    pub results: u64,
    /// What they may be expected to cost.
    pub cost_usd: Option<f64>,
}

/// The latest text of a result that is not final yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streamed {
    /// The case's position in its eval, from 0.
    pub position: usize,
    /// Which execution of the case this is, from 1.
    pub repeat: u32,
    /// The case's id.
    pub case_id: String,
    /// The end of the reply so far, so that no piece depends on the one before.
    pub text: String,
}

/// Names a run among those of one command, the same in every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunKey(u64);

impl std::fmt::Display for RunKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl RunKey {
    /// The key of the run of `eval` and `variant`.
    pub fn of(eval: &str, variant: Option<&str>) -> Self {
        Self(xxh3_64(format!("{eval:?}{variant:?}").as_bytes()))
    }
}

/// What is known of a run before it begins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunInfo {
    /// The eval's name.
    pub eval: String,
    /// The variant's name.
    pub variant: Option<String>,
    /// Where the eval is declared, from the project's root.
    pub file: String,
    /// The eval's own metadata.
    pub metadata: Object,
    /// The names of its scorers, made unique.
    pub scorer_names: Vec<String>,
    /// A hash of each scorer's code or settings, where those are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scorer_definitions: Vec<Option<String>>,
    /// The metrics that it measures.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub metric_names: Vec<Metric>,
    /// The user's own rubrics, so that people can score by what the judges read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rubrics: Vec<crate::value::Value>,
    /// How many times each case runs.
    pub repeat: u32,
    /// How many of those repeats were added, to settle a drop or to steady a baseline.
    pub added_repeats: u32,
    /// Up to how many times each case may run, if repeats may be added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_repeats: Option<u32>,
    /// True when it is made to be saved as a baseline, and so is held to no bar.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub for_baseline: bool,
    /// How many results make the run complete; 0 while that is unknown.
    pub planned: u64,
    /// True when only some of the eval's cases were selected.
    pub partial: bool,
    /// True when [`crate::picks::Picks`] left cases out, so that it never stands in for the eval.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub picked: bool,
    /// The shard that the run is of, if it is only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The cases of its baseline that the eval no longer has, where the run is partial and so cannot tell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed_cases: Vec<String>,
    /// The last run of the same code, which may save a baseline some repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reuses: Option<String>,
    /// The seed of the sample or of the shuffled order, where there is one.
    pub seed: Option<u64>,
    /// How its inputs were changed, if `--vary` added it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub varied: Option<crate::vary::Varied>,
    /// True when varied runs are set against it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_varied: bool,
    /// Set when an earlier commit makes its outputs. It is then held to no bar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub of_commit: Option<OfCommit>,
    /// True when it races the other variants of its eval.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_rival: bool,
    /// How `--quick` or `--race` ended it. It is then no baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_early: Option<EarlyEnd>,
    /// The rules that the run is held to.
    pub gate: Gate,
    /// What the run is made from, if it can be resumed. History keeps this apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<RunFingerprint>,
}

impl RunInfo {
    /// The key that the run's results carry.
    pub fn key(&self) -> RunKey {
        RunKey::of(&self.eval, self.variant.as_deref())
    }

    /// A tally for the run's results, with none in it yet.
    pub fn empty_tally(&self) -> Tally {
        let labels = (!self.metric_names.is_empty()).then(Labels::default);
        Tally { labels, definitions: self.scorer_definitions.clone(), ..Tally::default() }
    }

    /// Takes note that each case runs `repeat` times, which makes `results` more.
    pub fn add_repeats(&mut self, repeat: u32, results: u64) {
        self.added_repeats += repeat - self.repeat;
        (self.repeat, self.planned) = (repeat, self.planned + results);
    }

    /// Makes the cases that it has begun the whole of the run.
    pub fn end_early(&mut self, end: EarlyEnd) {
        self.planned -= end.results_saved;
        self.partial |= end.cases_saved > 0;
        (self.most_repeats, self.ended_early) = (None, Some(end));
    }

    /// Whether a race has dropped it.
    pub fn is_dropped(&self) -> bool {
        self.ended_early.as_ref().is_some_and(|end| end.reason == Reason::Dropped)
    }

    /// How many times each case was to run before any repeat was added.
    pub fn planned_repeats(&self) -> u32 {
        self.repeat - self.added_repeats
    }

    /// The eval's name, with the variant's.
    pub fn title(&self) -> String {
        crate::wording::title(&self.eval, self.variant.as_deref())
    }
}

/// Something that kept results from being measured or stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// The file, with its line where that is known.
    pub place: String,
    /// What went wrong.
    #[serde(flatten)]
    pub failure: Failure,
}

impl Problem {
    /// A problem with no frames.
    pub fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self { place: place.into(), failure: Failure::new(message) }
    }
}

/// Why work ended before every result was in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// `-x` met a failure or an error.
    FirstFailure,
    /// Ctrl-C or a signal.
    Interrupted,
    /// Going on was pointless or unsafe, for this reason.
    Halted(String),
}
