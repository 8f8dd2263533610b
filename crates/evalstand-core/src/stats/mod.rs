//! Statistics: intervals for one run, tests between two, and agreement between raters.

mod distribution;
mod estimate;
mod repeats;
mod sample;

pub use estimate::{Estimate, estimate};
pub use repeats::{pass_all_k, pass_at_k};
pub use sample::{DUST, accurate_sum};
