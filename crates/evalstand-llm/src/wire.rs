//! [`Wire`]: the formats that providers speak, and helpers for reading their JSON leniently.

use evalstand_core::value::Value;

/// A format of requests and replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wire {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    OpenAiEmbeddings,
    GeminiEmbeddings,
}

impl Wire {
    pub fn embeds(self) -> bool {
        matches!(self, Self::OpenAiEmbeddings | Self::GeminiEmbeddings)
    }

    pub fn is_gemini(self) -> bool {
        matches!(self, Self::Gemini | Self::GeminiEmbeddings)
    }
}

/// The items of an array, and none for anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string's content, and `""` for anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string that is not empty.
pub(crate) fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The text of a message's content, which is a string or a list of parts.
pub(crate) fn content_text(content: &Value) -> String {
    match content {
        Value::String(content) => content.clone(),
        _ => items(content).iter().map(|part| text(&part["text"])).collect(),
    }
}
