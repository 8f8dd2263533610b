//! The history, fed with events as an engine would send them.

mod resuming;
mod storing;
mod support;
