//! Parses YAML into nodes that keep their lines, and each scalar as it was written.

mod de;
mod node;
mod parser;

pub(crate) use node::{Content, Node};
pub(crate) use parser::parse;
