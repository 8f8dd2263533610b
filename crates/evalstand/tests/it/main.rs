//! Evals written in Rust, through the library's public names.

mod datasets;
mod evals;
mod judges;
mod llm;
mod public_data;
mod server;
