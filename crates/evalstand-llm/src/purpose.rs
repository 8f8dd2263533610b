//! [`Purpose`]: why a call is made, and who must hear of it.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::cache::kept::KeptReplies;
use crate::limits::Waits;

/// Why a call is made. Make one for each result, and clone it for that result's calls.
#[derive(Clone, Debug, Default)]
pub struct Purpose {
    /// Which repeat of its case the result is.
    pub repeat: u32,
    /// Which of a judge's votes this is.
    pub vote: u32,
    /// True for a scorer's call, which the `judges` cache mode keeps.
    pub judge: bool,
    /// True for a call that the cache must neither answer nor keep. `only` overrules it.
    pub uncached: bool,
    /// Shared by clones, so that identical calls within one result each get their own answer.
    pub occurrences: Occurrences,
    /// Shared by clones: how long the limits have held the result's calls back.
    pub waits: Waits,
    /// The replies that the result's run keeps, and a hash of the case's id, since another case may ask the same.
    pub kept: Option<(Arc<KeptReplies>, u64)>,
    /// Called when the request first goes out.
    pub on_send: Option<OnSend>,
    /// Called for each request, even one that the cache answers.
    pub on_server: Option<OnServer>,
}

/// What to do with a request's address, and with whether that is known to be a provider's.
#[derive(Clone)]
pub struct OnServer(pub Arc<TakesServer>);

type TakesServer = dyn Fn(&reqwest::Url, bool) + Send + Sync;

impl fmt::Debug for OnServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnServer")
    }
}

/// What to do when a request first goes out.
#[derive(Clone)]
pub struct OnSend(pub Arc<dyn Fn() + Send + Sync>);

impl fmt::Debug for OnSend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnSend")
    }
}

impl Purpose {
    /// The purpose of the task's calls in one result.
    pub fn task(repeat: u32) -> Self {
        Self { repeat, ..Self::default() }
    }

    /// Where the reply with this cache key is kept for the run, if it is.
    pub(crate) fn place_of(&self, key: u128) -> Option<(Arc<KeptReplies>, u128)> {
        self.kept.as_ref().map(|(replies, case)| (replies.clone(), key ^ u128::from(*case)))
    }

    /// The purpose of one judge's vote on the same result.
    pub fn for_vote(&self, vote: u32) -> Self {
        Self { vote, judge: true, ..self.clone() }
    }
}

/// Numbers the identical calls within one result.
#[derive(Clone, Debug, Default)]
pub struct Occurrences(Arc<Mutex<HashSet<(u128, u32)>>>);

impl Occurrences {
    /// Takes the lowest free number for the request with this digest.
    pub(crate) fn claim(&self, digest: u128) -> Occurrence {
        let mut taken = self.0.lock();
        let number = (0..u32::MAX).find(|number| taken.insert((digest, *number))).unwrap_or(u32::MAX);
        Occurrence { owner: Some(self.clone()), digest, number }
    }
}

/// A claimed number. Unless it is kept it is given back, so that the retry of a failed call is
/// stored where the next run's first attempt will look.
#[derive(Debug)]
pub(crate) struct Occurrence {
    owner: Option<Occurrences>,
    digest: u128,
    number: u32,
}

impl Occurrence {
    pub fn cache_key(&self) -> u128 {
        xxhash_rust::xxh3::xxh3_128_with_seed(&self.digest.to_le_bytes(), self.number.into())
    }

    pub fn keep(mut self) {
        self.owner = None;
    }
}

impl Drop for Occurrence {
    fn drop(&mut self) {
        if let Some(owner) = &self.owner {
            owner.0.lock().remove(&(self.digest, self.number));
        }
    }
}
