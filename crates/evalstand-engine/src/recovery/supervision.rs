//! [`Supervision`]: the state of a process that its command can kill and replace.

use parking_lot::Mutex;

use super::Recovery;

/// More than the quick results that a process can lose.
const MOST_QUICK: usize = 1024;

/// The state of a process that its command can kill and replace.
pub(crate) struct Supervision {
    pub recovery: Option<Recovery>,
    /// How many more slow results, and quick ones, are made one at a time.
    pub suspects: Mutex<(usize, usize)>,
}

impl Supervision {
    pub fn new(recovery: Option<Recovery>, slots: usize) -> Self {
        let suspects = if recovery.as_ref().is_some_and(Recovery::has_suspects) { slots } else { 0 };
        Self { recovery, suspects: Mutex::new((suspects, MOST_QUICK + slots)) }
    }

    pub fn is_isolating(&self) -> bool {
        self.recovery.is_some() && matches!(*self.suspects.lock(), (1.., 1..))
    }
}
