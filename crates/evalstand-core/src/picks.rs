//! [`Picks`]: the cases that `--case`, `--category`, `--failed` and `--cause` ask for.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Case;
use crate::spelling::composed;

/// The cases that were asked for by name or by what became of them. A case must meet all that is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Picks {
    /// Their ids, as [`Case::pairing_key`] spells them.
    pub cases: BTreeSet<String>,
    /// Their categories.
    pub categories: BTreeSet<String>,
    /// Whether only those are wanted that went wrong when they last ran.
    pub failed: bool,
    /// `RUN:KEY`, a group of a stored run's failures.
    pub cause: Option<String>,
    /// What history says that `failed` and `cause` stand for, by eval. Until it is asked, they pick nothing.
    pub found: BTreeMap<String, Vec<Found>>,
}

/// The cases of one variant that went wrong.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// The variant's name.
    pub variant: Option<String>,
    /// Their ids, as [`Case::pairing_key`] spells them.
    pub cases: BTreeSet<String>,
}

impl Picks {
    /// Whether every case is wanted.
    pub fn is_empty(&self) -> bool {
        self.cases.is_empty() && self.categories.is_empty() && !self.needs_history()
    }

    /// Whether [`Self::found`] has a say.
    pub fn needs_history(&self) -> bool {
        self.failed || self.cause.is_some()
    }

    /// Whether any case of `eval` may be wanted.
    pub fn may_have(&self, eval: &str) -> bool {
        !self.needs_history() || self.found.contains_key(eval)
    }

    /// Whether the case `id` of `eval` is wanted for a variant that `fits`.
    pub fn has<'a>(
        &self,
        eval: &str,
        fits: impl Fn(&Option<String>) -> bool,
        id: &str,
        category: impl FnOnce() -> Option<Cow<'a, str>>,
    ) -> bool {
        let (id, mut found) = (Case::pairing_key(id), self.found.get(eval).into_iter().flatten());
        (self.cases.is_empty() || self.cases.contains(&*id))
            && (!self.needs_history() || found.any(|it| fits(&it.variant) && it.cases.contains(&*id)))
            && (self.categories.is_empty() || category().is_some_and(|it| self.categories.contains(&*it)))
    }

    /// `names` in the spelling of [`Self::cases`] and [`Self::categories`].
    pub fn spelled(names: impl IntoIterator<Item: AsRef<str>>) -> BTreeSet<String> {
        names.into_iter().map(|name| composed(name.as_ref()).into()).collect()
    }

    /// The flags that were given, for messages.
    pub fn flags(&self) -> String {
        let flags = [
            (!self.cases.is_empty(), "--case"),
            (!self.categories.is_empty(), "--category"),
            (self.failed, "--failed"),
            (self.cause.is_some(), "--cause"),
        ];
        flags.iter().filter(|(is_given, _)| *is_given).map(|it| it.1).collect::<Vec<_>>().join(" with ")
    }
}
