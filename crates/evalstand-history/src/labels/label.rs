//! [`Label`]: one person's score of one [`Item`].

use std::path::Path;
use std::process::{Command, Stdio};

use evalstand_core::Case;
use evalstand_core::spelling::composed;
use evalstand_core::value::{self, Value};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The criterion of a label that names none.
pub const DEFAULT_CRITERION: &str = "helpfulness";

/// What a person is shown: it holds no score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// What was asked.
    pub question: Value,
    /// What is being scored.
    pub response: Value,
    /// The reference answer; null where there is none.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub expected: Value,
    /// What the user wanted, where the case's metadata gives that; else null.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub goal: Value,
}

/// One person's score of one item: a line of the labels file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// The text that was scored.
    #[serde(flatten)]
    pub item: Item,
    /// The rubric's name.
    pub criterion: String,
    /// Who scored it.
    pub annotator: String,
    /// The rating.
    pub score: i32,
    /// The lowest and the highest rating that could be given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<[i32; 2]>,
    /// What the person had to add.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub notes: String,
    /// False if the person gave it after another rating of the item was shown. It then measures nobody.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub blind: bool,
    /// Decides which of a person's labels of one item counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labelled_at: Option<Timestamp>,
    /// Where the item came from.
    #[serde(flatten)]
    pub origin: Origin,
}

fn yes() -> bool {
    true
}

fn is_true(flag: &bool) -> bool {
    *flag
}

/// Where a labelled item came from, and how it was chosen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The run's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The eval's name, or the log's path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The case's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case_id: Option<String>,
    /// How the item was chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pick: Option<Pick>,
    /// The seed of the sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The size of the sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<usize>,
}

/// How items are chosen for review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pick {
    /// A seeded random sample.
    #[default]
    Random,
    /// Results that failed.
    Failures,
    /// Results on which people, the judge, its votes or the scorers' verdicts differ most.
    Disagreements,
}

impl Item {
    /// The item that `response` to `case` makes.
    pub fn new(case: &Case, response: Value) -> Self {
        let goal = case.metadata.get("goal").cloned().unwrap_or_default();
        Self { question: case.input.clone(), response, expected: case.expected.clone(), goal }
    }

    /// The case that a judge needs in order to rate it again.
    pub fn case(&self, id: String) -> Case {
        let goal = (!self.goal.is_null()).then(|| ("goal".into(), self.goal.clone()));
        let (input, expected) = (self.question.clone(), self.expected.clone());
        Case { id, input, expected, metadata: goal.into_iter().collect(), ..Case::default() }
    }

    /// The same for the same question and response, whatever a spreadsheet did to their line ends, spaces
    /// and accents.
    pub(super) fn key(&self) -> u64 {
        [&self.question, &self.response].into_iter().fold(0, |seed, part| match part {
            Value::Array(_) | Value::Object(_) => value::fingerprint(part, seed),
            _ => {
                let text = value::display(part).trim().replace("\r\n", "\n").replace('\u{a0}', " ");
                xxh3_64_with_seed(composed(&text).as_bytes(), seed)
            }
        })
    }

    /// Takes out the keys that the environment holds, since the labels file is committed.
    pub(super) fn redacted(mut self) -> Self {
        let keys = evalstand_llm::Client::shared().redactor();
        [&mut self.question, &mut self.response, &mut self.expected, &mut self.goal]
            .into_iter()
            .for_each(|it| keys.scrub_value(it));
        self
    }
}

impl Label {
    /// Whether it is a label of `criterion`, in any letter case.
    pub fn is_of(&self, criterion: &str) -> bool {
        self.criterion == criterion
            || composed(&self.criterion).to_lowercase() == composed(criterion).to_lowercase()
    }
}

/// The time of a new label: now, unless the one that it replaces came from a clock that runs fast.
pub(super) fn time_after(replaced: Option<&Label>) -> Timestamp {
    let after =
        replaced.and_then(|label| label.labelled_at?.checked_add(SignedDuration::from_millis(1)).ok());
    after.map_or_else(Timestamp::now, |after| after.max(Timestamp::now()))
}

/// git's `user.name` in `folder`, or else the login name.
pub fn default_annotator(folder: &Path) -> Result<String, String> {
    let git =
        Command::new("git").args(["config", "user.name"]).current_dir(folder).stdin(Stdio::null()).output();
    let names = git.map(|git| String::from_utf8_lossy(&git.stdout).into_owned()).into_iter();
    let mut names = names.chain(["USER", "USERNAME"].iter().filter_map(|name| std::env::var(name).ok()));
    let name = names.find(|name| !name.trim().is_empty()).map(|name| name.trim().into());
    name.ok_or_else(|| "a label needs your name; pass --annotator, or set git's user.name".into())
}
