//! OpenTelemetry's traces as evalstand's spans.
//!
//! An [`Export`] finds the spans in OTLP bytes, and decodes each to a [`RawSpan`] on demand. A dialect reads
//! that as a [`Reported`] span, and a [`Tree`] joins those of one result, with each model call in it once.

#![warn(missing_docs)]

mod attributes;
mod dialects;
mod exchange;
mod raw;
mod reported;
#[cfg(test)]
mod tests;
mod tree;
mod twins;
mod wire;

pub use attributes::{Attribute, Attributes};
pub use exchange::Exchange;
pub use raw::RawSpan;
pub use reported::Reported;
pub use tree::{Tree, end_of_whole};
pub use wire::{Encoded, Error, Export, Torn, is_export, read_unpacked};
