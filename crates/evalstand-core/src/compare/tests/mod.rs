//! Tests of comparisons, and of the statistics behind them on public and simulated data.

mod metrics;
mod public_data;
mod settling;
mod simulations;
pub(crate) mod support;
mod verdicts;
