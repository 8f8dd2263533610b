//! [`Unclaimed`]: whom a model call that belongs to no result may have been made for.

use std::sync::{Arc, Weak};

use evalstand_core::event::Payer;
use foldhash::HashMap;
use parking_lot::Mutex;

/// A result, which may ask another thread or process for a model call.
pub(crate) trait Claimant: Send + Sync {
    /// Whether it is still in the making.
    fn is_open(&self) -> bool;
    /// Takes note of a call that may be its own, and says who would pay.
    fn may_own_a_call(&self) -> Payer;
}

/// What one command knows of its calls outside results.
#[derive(Default)]
pub(crate) struct Unclaimed {
    /// Every result in the making, and some that are final.
    begun: Mutex<Vec<Weak<dyn Claimant>>>,
    /// The calls that a retry may yet make good, by a hash of their input.
    failed: Mutex<HashMap<u64, Vec<Owners>>>,
}

/// The runs that a call may have been made for, of which the first pays, and their results at that time.
pub(crate) struct Owners {
    pub payers: Vec<Payer>,
    results: Vec<Weak<dyn Claimant>>,
}

fn if_open(result: &Weak<dyn Claimant>) -> Option<Arc<dyn Claimant>> {
    result.upgrade().filter(|it| it.is_open())
}

impl Unclaimed {
    pub fn note_begun(&self, result: Arc<dyn Claimant>) {
        let mut begun = self.begun.lock();
        if begun.len() == begun.capacity() {
            begun.retain(|it| it.strong_count() > 0);
        }
        begun.push(Arc::downgrade(&result));
    }

    /// The owners of a call that is made now. Any result in the making may have asked for it, and is told so.
    pub fn owners(&self, of_thread: Option<Payer>, otherwise: Payer) -> Owners {
        let begun = self.begun.lock().clone();
        let mut owners = Owners { payers: Vec::from_iter(of_thread), results: Vec::new() };
        for result in begun.iter().filter_map(if_open) {
            owners.results.push(Arc::downgrade(&result));
            let payer = result.may_own_a_call();
            if !owners.payers.contains(&payer) {
                owners.payers.push(payer);
            }
        }
        if owners.payers.is_empty() {
            owners.payers.push(otherwise);
        }
        owners
    }

    pub fn note_failed(&self, input: u64, owners: Owners) {
        self.failed.lock().entry(input).or_default().push(owners);
    }

    /// The payers of each failed call that an answer to `input` makes good. It is too late for one whose
    /// results are all final.
    pub fn make_good(&self, input: u64) -> Vec<Payer> {
        let failed = self.failed.lock().remove(&input).unwrap_or_default();
        let is_in_time =
            |it: &Owners| it.results.is_empty() || it.results.iter().any(|it| if_open(it).is_some());
        failed.into_iter().filter(is_in_time).flat_map(|it| it.payers).collect()
    }
}
