//! [`Invocation`] and [`RunFingerprint`]: what history must know to resume a command and each of its runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::event::RunKey;
use crate::gate::Gate;
use crate::picks::Picks;

/// What one `evalstand run` set out to do. Its fields are the settings of their names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    /// Ties its runs together.
    pub id: String,
    /// Every run that it planned, whether or not that began.
    pub runs: Vec<PlannedRun>,
    /// The files, from the project's root, whose evals it could not load and so could not plan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unloaded: Vec<String>,
    /// The runs that it made and that history no longer has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pruned: Vec<PlannedRun>,
    /// What its baselines hold that no longer runs, as messages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
    /// The `-k` expression.
    pub keyword: Option<String>,
    /// The cases that were picked.
    #[serde(skip_serializing_if = "Picks::is_empty")]
    pub picks: Picks,
    /// How many cases of each eval were drawn.
    pub sample: Option<usize>,
    /// The seed of that draw.
    pub seed: u64,
    /// The kinds of varied runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vary: Vec<crate::vary::Kind>,
    /// Replaced each eval's own repeat.
    pub repeat: Option<u32>,
    /// Whether a run ends once a regression is certain.
    pub stop_early: bool,
    /// Whether a certain pass ends it too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub quick: bool,
    /// Whether variants that cannot be the best are dropped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub race: bool,
    /// The rules that replaced each eval's own.
    pub gate: Gate,
    /// Where a relative baseline starts from.
    pub baseline_folder: PathBuf,
    /// The model of judges that name none.
    pub judge_model: String,
    /// The shard that it is, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<crate::shard::Split>,
}

/// Which evals a command was asked for. One that a baseline holds is lost if it is among them and does not run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The files and folders that were searched, from the project's root.
    pub paths: Vec<String>,
    /// The eval files among them that pytest was told to pass over.
    pub ignored: Vec<String>,
    /// The `-k` expression.
    pub keyword: Option<String>,
    /// The cases that were picked.
    #[serde(default, skip_serializing_if = "Picks::is_empty")]
    pub picks: Picks,
    /// The runs that are declared, and of which no case was selected.
    pub left_out: Vec<RunKey>,
}

/// One run of a [`Invocation`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedRun {
    /// The eval's name.
    pub eval: String,
    /// The variant's name.
    pub variant: Option<String>,
    /// Where the eval is declared, from the project's root.
    pub file: String,
}

/// What a run is made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunFingerprint {
    /// The id of its [`Invocation`].
    #[serde(rename = "launch")]
    pub invocation: String,
    /// A hash of all the eval's cases, in order.
    pub cases: u64,
    /// A hash of the environment's variables, which any code may have read.
    pub environment: u64,
    /// A hash of each variable that is no secret and none of our settings, by its name.
    pub variables: BTreeMap<String, u64>,
    /// Hashes of what else is known before it begins, by name. Release 0.1 left none, so its runs have always changed.
    pub parts: BTreeMap<String, u64>,
    /// The ids of the commands whose use of files is the run's, if its language reports that.
    pub commands: Vec<String>,
    /// The stored run that it goes on with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumes: Option<Resumed>,
}

/// How a stored run is taken up again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resumed {
    /// The run's id.
    pub id: String,
    /// How many of its results stay. `None` when it has changed, so that not even an output does.
    pub kept: Option<u64>,
}

impl RunFingerprint {
    /// The variables that are not as in `earlier`.
    pub fn changed_variables<'a>(&'a self, earlier: &'a Self) -> Vec<&'a str> {
        let (now, then) = (&self.variables, &earlier.variables);
        now.keys().chain(then.keys()).filter(|it| now.get(*it) != then.get(*it)).map(String::as_str).collect()
    }

    /// What differs from `earlier`, apart from the files that the run used.
    pub fn change_since(&self, earlier: &Self) -> Option<String> {
        let (now, then) = (&self.parts, &earlier.parts);
        match now.keys().chain(then.keys()).find(|part| now.get(*part) != then.get(*part)) {
            _ if then.is_empty() => Some("it was made by an earlier release".into()),
            _ if self.cases != earlier.cases => Some("its cases have changed".into()),
            part => part.map(|part| format!("{part} has changed")),
        }
    }
}
