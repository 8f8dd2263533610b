//! [`RawSpan`]: a span as OpenTelemetry has it, whatever carried it.

use std::borrow::Cow;

use crate::attributes::Attributes;

/// A span as OpenTelemetry has it.
#[derive(Debug, Default)]
pub struct RawSpan<'a> {
    /// The trace that it is a part of.
    pub trace_id: u128,
    /// Unique within that trace.
    pub id: u64,
    /// 0 for a root.
    pub parent_id: u64,
    /// Whether its parent is outside the application, if that is known.
    pub has_outside_parent: Option<bool>,
    /// The name of the instrumentation that made it.
    pub recorder: &'a str,
    /// Its own name.
    pub name: Cow<'a, str>,
    /// Nanoseconds since 1970.
    pub start_ns: u64,
    /// 0 if it has not ended.
    pub end_ns: u64,
    /// Set if it failed, and empty if it does not say why.
    pub error: Option<Cow<'a, str>>,
    /// Whether it had more attributes than its recorder keeps.
    pub has_dropped_attributes: bool,
    /// What it says of itself.
    pub attributes: Attributes<'a>,
}

impl<'a> RawSpan<'a> {
    /// Takes in OTLP's `flags`, and whether the span's kind is that of a server or a consumer.
    pub(crate) fn place(&mut self, flags: u64, serves: bool) {
        const KNOWS_IF_REMOTE: u64 = 0x100;
        const IS_REMOTE: u64 = 0x200;
        self.has_outside_parent =
            if flags & KNOWS_IF_REMOTE != 0 { Some(flags & IS_REMOTE != 0) } else { serves.then_some(true) };
    }

    /// Whether it failed, and its status does not say why.
    pub(crate) fn lacks_a_cause(&self) -> bool {
        self.error.as_deref() == Some("")
    }

    /// Takes the cause of its failure from an event's attributes, if those are an exception's.
    pub(crate) fn explain(&mut self, mut event: Attributes<'a>) {
        let words = ["exception.type", "exception.message"].map(|key| event.text(&[key]));
        let words = Vec::from_iter(words.into_iter().flatten());
        if !words.is_empty() {
            self.error = Some(words.join(": ").into());
        }
    }
}
