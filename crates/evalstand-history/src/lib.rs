//! Stores events as runs, and reads runs, baselines and labels. It cannot run anything.

pub mod baseline;
pub mod browse;
pub mod causes;
pub mod compared;
pub mod labels;
pub mod race;
pub mod session;
pub mod store;
