//! [`Inbox`]: the events that wait to be stored. They are taken all at once: a channel would wake a
//! held-up sender for each one.

use std::sync::Arc;
use std::time::Duration;

use evalstand_core::event::{Event, Repeating, Sink};
use parking_lot::{Condvar, Mutex};

/// How many events and spans may wait, which is also about the most that one commit holds.
const BACKLOG: usize = 2048;
/// About the memory that a span takes, by which JSON is counted as spans.
const SPAN_BYTES: usize = 4096;
/// How long results gather between two commits.
const COMMIT_GAP: Duration = Duration::from_millis(2);

/// An event and, if its sender has made that already, the JSON of its result's spans.
pub(super) type Delivery = (Event, Option<String>);

#[derive(Default)]
pub(super) struct Inbox {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
    emptied: Condvar,
}

#[derive(Default)]
struct Waiting {
    events: Vec<Delivery>,
    /// The number of the events and their spans.
    load: usize,
    /// The answer to [`Event::Asking`].
    answer: Option<Vec<Repeating>>,
    is_closed: bool,
}

impl Waiting {
    fn is_urgent(&self) -> bool {
        self.load >= BACKLOG / 2 || matches!(self.events.last(), Some((Event::Finished | Event::Asking, _)))
    }
}

impl Sink for Inbox {
    fn send(&self, event: Event) -> bool {
        self.put(event, None)
    }

    fn ask_for_repeats(&self) -> Vec<Repeating> {
        self.send(Event::Asking);
        let mut waiting = self.waiting.lock();
        self.emptied.wait_while(&mut waiting, |it| it.answer.is_none() && !it.is_closed);
        waiting.answer.take().unwrap_or_default()
    }
}

/// See [`super::Session::sink_for_many_spans`].
pub(super) struct SpanWriter(pub Arc<Inbox>);

impl Sink for SpanWriter {
    fn send(&self, mut event: Event) -> bool {
        let mut spans = None;
        if let Event::Result(_, result) = &mut event
            && !result.traces.is_empty()
        {
            spans = serde_json::to_string(&result.traces).ok();
            result.traces.iter_mut().filter(|_| spans.is_some()).for_each(|span| drop(span.input.take()));
        }
        self.0.put(event, spans)
    }

    fn ask_for_repeats(&self) -> Vec<Repeating> {
        self.0.ask_for_repeats()
    }
}

impl Inbox {
    fn put(&self, event: Event, spans: Option<String>) -> bool {
        let mut waiting = self.waiting.lock();
        self.emptied.wait_while(&mut waiting, |it| it.load >= BACKLOG && !it.is_closed);
        if waiting.is_closed {
            return false;
        }
        waiting.load += match (&event, &spans) {
            (_, Some(json)) => 1 + json.len() / SPAN_BYTES,
            (Event::Result(_, result), None) => 1 + result.traces.len(),
            _ => 1,
        };
        waiting.events.push((event, spans));
        if waiting.events.len() == 1 || waiting.is_urgent() {
            self.arrived.notify_one();
        }
        true
    }

    pub fn answer(&self, repeats: Vec<Repeating>) {
        self.waiting.lock().answer = Some(repeats);
        self.emptied.notify_all();
    }

    /// Waits for an event, and a moment longer for others to commit with it.
    pub fn take(&self) -> Vec<Delivery> {
        let mut waiting = self.waiting.lock();
        self.arrived.wait_while(&mut waiting, |it| it.events.is_empty());
        self.arrived.wait_while_for(&mut waiting, |it| !it.is_urgent(), COMMIT_GAP);
        self.emptied.notify_all();
        waiting.load = 0;
        let room = Vec::with_capacity(waiting.events.len());
        std::mem::replace(&mut waiting.events, room)
    }

    /// Refuses further events for as long as the inbox lives, once the returned value is dropped.
    pub fn closing(&self) -> impl Drop {
        struct Closing<'a>(&'a Inbox);
        impl Drop for Closing<'_> {
            fn drop(&mut self) {
                self.0.waiting.lock().is_closed = true;
                self.0.emptied.notify_all();
            }
        }
        Closing(self)
    }
}
