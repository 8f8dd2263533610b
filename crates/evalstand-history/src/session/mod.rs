//! [`Session`]: the receiving end of the event stream. It stores results as they land, and ends in an
//! [`Outcome`].

mod inbox;
mod outside;
mod recorder;
mod repeats;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use evalstand_core::Skipped;
use evalstand_core::event::{Event, Problem, RunKey, Sink, Stop};
use evalstand_core::gate::Finding;
use evalstand_core::shard::Split;
use evalstand_project::Checkout;
use evalstand_project::settings::Settings;

use self::inbox::{Inbox, SpanWriter};
use self::recorder::Recorder;
pub use self::verdict::finding_of_stop;
use crate::compared::Compared;
use crate::race::Race;
use crate::store::{Run, Store, StoreError};

/// Stores the events of one command, on a thread of its own.
pub struct Session {
    inbox: Finishing,
    thread: JoinHandle<Outcome>,
}

/// All that a session was told, and what the gates made of it.
pub struct Outcome {
    /// Holds the results of `runs`.
    pub store: Store,
    pub checkout: Checkout,
    /// In the order they began, each with its verdict.
    pub runs: Vec<Run>,
    pub comparisons: Vec<Compared>,
    pub races: Vec<Race>,
    pub problems: Vec<Problem>,
    pub skipped: Vec<Skipped>,
    pub notes: Vec<String>,
    pub stops: Vec<Stop>,
    /// Why nothing ran.
    pub refusal: Option<String>,
    /// The shard that the command made, if it made only one.
    pub split: Option<Split>,
    /// One for each `--threshold SCORER=X` that no run has the scorer of.
    pub unmatched_thresholds: Vec<Finding>,
}

/// The checkout that runs are made from and, if that happened elsewhere, how long each took.
#[derive(Default)]
pub struct Provenance {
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
    pub fn replay(settings: &Settings, provenance: Provenance) -> Result<Self, StoreError> {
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
            conclude(record(recorder, &events, observe))
        });
        Ok(Self { inbox: Finishing(inbox), thread })
    }

    /// Where to send events. It takes no more once the history has failed.
    pub fn sink(&self) -> Arc<dyn Sink> {
        self.inbox.0.clone()
    }

    /// A sink that writes a result's spans as JSON on the sender's thread, and frees their inputs there. On
    /// another core that takes three times as long. The observer sees no such input.
    pub fn sink_for_many_spans(&self) -> Arc<dyn Sink> {
        Arc::new(SpanWriter(self.inbox.0.clone()))
    }

    /// Stores what is left, and applies the gates.
    pub fn finish(self) -> Outcome {
        drop(self.inbox);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn conclude(mut recorder: Recorder) -> Outcome {
    recorder.close();
    let unmatched_thresholds = verdict::decide_all(&mut recorder);
    recorder.end();
    let comparisons = recorder.runs.iter_mut().filter_map(|recorded| recorded.compared.take()).collect();
    let races = Race::all(&Vec::from_iter(recorder.runs.iter().map(|it| (&it.run, &it.tally))));
    let runs = recorder.runs.into_iter().map(|recorded| recorded.run).collect();
    Outcome { runs, comparisons, races, unmatched_thresholds, ..recorder.outcome }
}

fn record(mut recorder: Recorder, inbox: &Inbox, mut observe: impl FnMut(&Event)) -> Recorder {
    let _closing = inbox.closing();
    loop {
        let batch = inbox.take();
        let [finished, is_asked] =
            [Event::Finished, Event::Asking].map(|wanted| batch.iter().any(|(event, _)| *event == wanted));
        batch.iter().for_each(|(event, _)| observe(event));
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
