//! Evals written in Rust, through the library's public names.

mod agents;
mod conversations;
mod datasets;
mod errors;
mod evals;
mod judges;
mod llm;
mod public_data;
mod server;
