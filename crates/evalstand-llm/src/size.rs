//! How large a request is: about how many tokens, and which of its texts are images or the like.

use evalstand_core::image::{self, Image};
use evalstand_core::value::Value;

const BYTES_A_TOKEN: usize = 4;
/// About what an image costs, whatever its size in bytes.
const TOKENS_A_MEDIUM: u64 = 1000;
const SHORTEST_MEDIUM: usize = 2048;

fn is_medium(text: &str, field: &str) -> bool {
    text.len() >= SHORTEST_MEDIUM && (field == "data" || text.starts_with("data:")) && !text.contains(' ')
}

/// Keeps megabytes of base64 out of the history. A picture keeps its name, by which a page finds the case's copy.
pub(crate) fn shorten_media(value: &mut Value, field: &str) {
    match value {
        Value::String(text) if text.len() >= SHORTEST_MEDIUM && Image::all_in(text).next().is_some() => {
            *text = image::named(text).into_owned();
        }
        Value::String(text) if is_medium(text, field) => {
            *text = format!("{}… ({} characters)", &text[..text.floor_char_boundary(48)], text.len());
        }
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_media(item, field)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, inner)| shorten_media(inner, name)),
        _ => {}
    }
}

/// A rough count, for limits and budgets until the provider gives its own. It is never reported.
pub(crate) fn estimate_tokens(value: &Value, field: &str) -> u64 {
    match value {
        Value::String(text) if is_medium(text, field) => TOKENS_A_MEDIUM,
        Value::String(text) => estimate_text_tokens(text),
        Value::Array(items) => items.iter().map(|item| estimate_tokens(item, field)).sum(),
        Value::Object(fields) => fields.iter().map(|(name, inner)| 1 + estimate_tokens(inner, name)).sum(),
        _ => 1,
    }
}

pub(crate) fn estimate_text_tokens(text: &str) -> u64 {
    text.len().div_ceil(BYTES_A_TOKEN) as u64
}
