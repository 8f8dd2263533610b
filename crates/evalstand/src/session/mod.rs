//! [`Session`]: the receiving end of the event stream. It stores results as they land, and ends in a
//! [`Report`].

mod recorder;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use evalstand_core::event::{Event, RunKey};

use self::recorder::Recorder;
use crate::project::Checkout;
use crate::report::Report;
use crate::runner::Sink;
use crate::settings::Settings;
use crate::store::{Store, StoreError};

/// How many events may wait, which is also the most that one commit holds.
const BACKLOG: usize = 4096;
/// How long results gather between two commits.
const COMMIT_GAP: Duration = Duration::from_millis(2);

/// Stores the events of one command, on a thread of its own.
pub struct Session {
    inbox: Arc<Inbox>,
    thread: JoinHandle<Report>,
}

/// The checkout that runs are made from and, if that happened elsewhere, how long each took.
#[derive(Default)]
pub(crate) struct Provenance {
    pub checkout: Checkout,
    pub durations_ms: HashMap<RunKey, Option<u64>>,
}

struct Inbox(SyncSender<Event>);

impl Sink for Inbox {
    fn send(&self, event: Event) -> bool {
        self.0.send(event).is_ok()
    }
}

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
        let (sender, events) = mpsc::sync_channel(BACKLOG);
        let settings = settings.clone();
        let thread = thread::spawn(move || {
            let recorder = Recorder::new(store, provenance.join().unwrap_or_default());
            verdict::conclude(record(recorder, events, observe), &settings)
        });
        Ok(Self { inbox: Arc::new(Inbox(sender)), thread })
    }

    /// Where to send events. It takes no more once the history has failed.
    pub fn sink(&self) -> Arc<dyn Sink> {
        self.inbox.clone()
    }

    /// Stores what is left, and applies the gates.
    pub fn finish(self) -> Report {
        self.inbox.send(Event::Finished);
        self.thread.thread().unpark();
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn record(mut recorder: Recorder, events: Receiver<Event>, mut observe: impl FnMut(&Event)) -> Recorder {
    while let Ok(first) = events.recv() {
        let batch: Vec<Event> = [first].into_iter().chain(events.try_iter().take(BACKLOG)).collect();
        let (finished, is_full) = (batch.contains(&Event::Finished), batch.len() > BACKLOG / 2);
        batch.iter().for_each(&mut observe);
        if !recorder.record(batch) || finished {
            break;
        }
        if !is_full {
            thread::park_timeout(COMMIT_GAP);
        }
    }
    recorder
}
