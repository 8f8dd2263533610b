//! [`Shard`]: one of several commands that share a run's cases, and [`Manifest`]: what they all set out to do.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::event::RunInfo;
use crate::gate::Gate;
use crate::origin::Selection;

/// Not a likely `--seed`, or a sample would be drawn by the hash that splits it.
const SEED: u64 = 0x7368_6172_6473;
const MOST_SHARDS: u32 = 100_000;

/// One part of the cases, written `2/4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    /// How many parts there are.
    pub count: u32,
}

impl Shard {
    /// Whether the case is in this shard. Only its id counts, so that adding a case moves no other.
    pub fn has(self, case_id: &str) -> bool {
        xxh3_64_with_seed(case_id.as_bytes(), SEED) % u64::from(self.count) + 1 == u64::from(self.index)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |part: &str| part.trim().parse().ok();
        text.split_once('/')
            .and_then(|(index, count)| Some(Self { index: number(index)?, count: number(count)? }))
            .filter(|it| (1..=it.count).contains(&it.index) && it.count <= MOST_SHARDS)
            .ok_or_else(|| {
                format!("expected I/N, such as 2/4, with I from 1 to N and N at most {MOST_SHARDS}, but got `{text}`")
            })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

/// A shard that is being run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// Where its results go.
    pub file: PathBuf,
    /// What it is a part of.
    pub manifest: Manifest,
}

/// What a shard is a part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Which part it is.
    pub shard: Shard,
    /// Every run, also those with no case in this shard.
    pub runs: Vec<WholeRun>,
    /// The rules that replace each eval's own. A baseline file is given from the project's root.
    pub gate: Gate,
    /// Which evals were asked for.
    #[serde(default)]
    pub evals_asked_for: Selection,
    /// How the checkout differed from its commit, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
}

/// A hash of each file that differs from the commit, by its path from the root. One that is gone has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// The files that git tracks.
    pub tracked: BTreeMap<String, Option<u64>>,
    /// Those that it neither tracks nor ignores.
    pub untracked: BTreeMap<String, Option<u64>>,
}

/// One run, as it would be without shards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WholeRun {
    /// What is planned, with the eval's own gate.
    pub info: RunInfo,
    /// How many of its results are this shard's.
    pub share: u64,
    /// A hash of all the eval's cases, in order.
    pub cases: u64,
    /// A hash of which results were selected.
    pub selection: u64,
    /// The model of judges that name none, if it has judges.
    pub judge_model: Option<String>,
    /// Hashes of the project's files that had been read when it began, where they are known.
    #[serde(default)]
    pub files: BTreeMap<String, u64>,
    /// What stands for `files` in the first format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sources: Option<crate::value::Value>,
}
