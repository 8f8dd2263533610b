//! [`Node`]: a YAML value with its place in the text.

use std::ops::Range;
use std::sync::Arc;

use evalstand_core::value::Value;
use serde_json::Number;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Shared with the node's aliases, so that they are measured before they are ever expanded.
    pub content: Arc<Content>,
    pub line: usize,
    /// Its bytes in the text. A block list ends where the next thing starts.
    pub span: Range<usize>,
    /// Whether it is written in brackets or braces.
    pub is_flow: bool,
    /// Roughly the memory it takes with its aliases expanded.
    pub size: usize,
    /// How many lists and mappings deep it is.
    pub height: usize,
}

#[derive(Debug)]
pub(crate) enum Content {
    /// A plain scalar has no quotes, and so may stand for something other than text.
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// A scalar's text; empty for anything else.
    pub fn text(&self) -> &str {
        if let Content::Scalar { text, .. } = &*self.content { text } else { "" }
    }

    pub fn plain(&self) -> Option<&str> {
        if let Content::Scalar { text, is_plain: true } = &*self.content { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Node] {
        if let Content::List(items) = &*self.content { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        if let Content::Map(entries) = &*self.content { entries } else { &[] }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.plain()? {
            "true" | "True" | "TRUE" => Some(true),
            "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    /// The number, if writing it again gives the same text.
    pub fn exact_number(&self) -> Option<Number> {
        let text = self.plain().filter(|text| text.ends_with(|c: char| c.is_ascii_digit()))?;
        text.parse().ok().filter(|number: &Number| number.to_string() == text)
    }

    pub fn to_value(&self) -> Value {
        match &*self.content {
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, value)| (key.text(), value.to_value())).collect()
            }
            Content::Scalar { .. } if self.is_null() => Value::Null,
            Content::Scalar { text, .. } => {
                let typed =
                    self.as_bool().map(Value::Bool).or_else(|| self.exact_number().map(Value::Number));
                typed.unwrap_or_else(|| text.as_str().into())
            }
        }
    }
}
