//! [`Done`]: which results of a run exist.

use std::collections::BTreeMap;

use evalstand_core::Unit;
use serde::{Deserialize, Serialize};

/// The units of one run that have their result: for each repeat, a bit for each case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Done(BTreeMap<u32, Vec<u64>>);

impl Done {
    pub fn add(&mut self, unit: Unit) {
        let (bits, word) = (self.0.entry(unit.repeat).or_default(), unit.position / 64);
        bits.resize(bits.len().max(word + 1), 0);
        bits[word] |= 1 << (unit.position % 64);
    }

    pub fn has(&self, unit: Unit) -> bool {
        let word = self.0.get(&unit.repeat).and_then(|bits| bits.get(unit.position / 64));
        word.is_some_and(|word| word & 1 << (unit.position % 64) != 0)
    }
}
