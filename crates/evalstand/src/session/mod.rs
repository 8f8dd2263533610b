//! [`Session`]: the receiving end of the event stream. It stores results as they land, and ends in a
//! [`Report`].

mod inbox;
mod recorder;
mod repeats;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use evalstand_core::event::{Event, RunKey};

use self::inbox::Inbox;
use self::recorder::Recorder;
use crate::project::Checkout;
use crate::report::Report;
use crate::runner::Sink;
use crate::settings::Settings;
use crate::store::{Store, StoreError};

/// Stores the events of one command, on a thread of its own.
pub struct Session {
    inbox: Finishing,
    thread: JoinHandle<Report>,
}

/// The checkout that runs are made from and, if that happened elsewhere, how long each took.
#[derive(Default)]
pub(crate) struct Provenance {
    pub checkout: Checkout,
    pub durations_ms: HashMap<RunKey, Option<u64>>,
}

struct Finishing(Arc<Inbox>);

impl Session {
    /// Opens the history, so that a fault in it shows before any money is spent. `observe` sees each
    /// event, and must be quick.
    pub fn start(
        settings: &Settings,
        observe: impl FnMut(&Event) + Send + 'static,
    ) -> Result<Self, StoreError> {
        let root = settings.root.clone();
        Self::open(
            settings,
            move || Provenance { checkout: Checkout::of(&root), ..Provenance::default() },
            observe,
        )
    }

    /// A session for events that were made elsewhere.
    pub(crate) fn replay(settings: &Settings, provenance: Provenance) -> Result<Self, StoreError> {
        Self::open(settings, || provenance, |_| {})
    }

    fn open(
        settings: &Settings,
        provenance: impl FnOnce() -> Provenance + Send + 'static,
        observe: impl FnMut(&Event) + Send + 'static,
    ) -> Result<Self, StoreError> {
        let provenance = thread::spawn(provenance);
        let store = if settings.no_store { Store::empty() } else { Store::create(&settings.db)? };
        let inbox = Arc::new(Inbox::default());
        let (settings, events) = (settings.clone(), inbox.clone());
        let thread = thread::spawn(move || {
            let recorder = Recorder::new(store, provenance.join().unwrap_or_default(), settings);
            verdict::conclude(record(recorder, &events, observe))
        });
        Ok(Self { inbox: Finishing(inbox), thread })
    }

    /// Where to send events. It takes no more once the history has failed.
    pub fn sink(&self) -> Arc<dyn Sink> {
        self.inbox.0.clone()
    }

    /// Stores what is left, and applies the gates.
    pub fn finish(self) -> Report {
        drop(self.inbox);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn record(mut recorder: Recorder, inbox: &Inbox, mut observe: impl FnMut(&Event)) -> Recorder {
    let _closing = inbox.closing();
    loop {
        let batch = inbox.take();
        let [finished, is_asked] = [Event::Finished, Event::Asking].map(|event| batch.contains(&event));
        batch.iter().for_each(&mut observe);
        if !recorder.record(batch) || finished {
            return recorder;
        }
        if is_asked {
            inbox.answer(repeats::wanted(&mut recorder));
        }
    }
}

/// A session that is never finished still stores what it was sent, and ends its runs.
impl Drop for Finishing {
    fn drop(&mut self) {
        self.0.send(Event::Finished);
    }
}
