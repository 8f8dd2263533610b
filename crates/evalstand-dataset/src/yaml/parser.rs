//! Builds [`Node`]s from the parser's events, within the limits on nesting and aliases.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Span, StructureStyle, Tag};

use super::{Content, Node};
use crate::error::{ErrorKind, Place, Result};
use crate::limits;

/// What a value costs in memory beside its text.
const NODE_SIZE: usize = 32;

/// The one document in `text`; null if there is none.
pub(crate) fn parse(text: &str, place: &Place) -> Result<Node> {
    let alias_limit = limits::ALIAS_BYTES.max(text.len().saturating_mul(limits::ALIAS_GROWTH));
    let mut builder = Builder { alias_limit, length: text.len(), ..Builder::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            place.at(error.marker().line()).error(match error.kind() {
                granit_parser::ErrorKind::RecursionLimitExceeded => ErrorKind::TooDeep,
                _ if has_no_break_space(text, error.marker().line()) => ErrorKind::WrongValue(
                    "YAML does not take the no-break space here for a space; type a plain one".into(),
                ),
                _ => ErrorKind::Yaml(error.info()),
            })
        })?;
        builder.take(event, span).map_err(|(line, kind)| place.at(line).error(kind))?;
    }
    let null = Content::Scalar { text: String::new(), is_plain: true };
    let span = text.len()..text.len();
    let null = || Node { content: null.into(), line: 1, span, is_flow: false, size: 0, height: 0 };
    Ok(builder.root.unwrap_or_else(null))
}

/// Whether one stands where the syntax needs a space, on `line` or the one before. It cannot be seen.
fn has_no_break_space(text: &str, line: usize) -> bool {
    let mut near = text.lines().take(line).skip(line.saturating_sub(2));
    near.any(|line| line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}'))
}

/// A line and what is wrong there.
type Fault = (usize, ErrorKind);

/// A list or mapping whose end has not come yet.
struct Open {
    start: Marker,
    is_flow: bool,
    anchor: usize,
    children: Vec<Node>,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    root: Option<Node>,
    aliased: usize,
    alias_limit: usize,
    length: usize,
}

impl Builder {
    fn take(&mut self, event: Event, span: Span) -> Result<(), Fault> {
        let line = span.start.line();
        let bytes = self.offset(span.start)..self.offset(span.end);
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = match core_tag(tag.as_deref(), line)? {
                    Some("str") => false,
                    Some("int" | "float" | "bool" | "null") => true,
                    _ => matches!(style, ScalarStyle::Plain { .. }),
                };
                let size = NODE_SIZE + value.len();
                // An omitted value has no text of its own, whatever the parser spells it as.
                let is_omitted =
                    matches!(style, ScalarStyle::Plain { implicit: true, .. }) && bytes.is_empty();
                let text = if is_omitted { String::new() } else { value.into_owned() };
                let content = Arc::new(Content::Scalar { text, is_plain });
                self.attach(Node { content, line, span: bytes, is_flow: false, size, height: 0 }, anchor_id)
            }
            Event::SequenceStart { style, anchor_id, tag, .. }
            | Event::MappingStart { style, anchor_id, tag, .. } => {
                core_tag(tag.as_deref(), line)?;
                let is_flow = style == StructureStyle::Flow;
                self.open.push(Open { start: span.start, is_flow, anchor: anchor_id, children: Vec::new() });
                self.check_depth(0, line)
            }
            Event::SequenceEnd { .. } => self.close(span, |items| Ok(Content::List(items))),
            Event::MappingEnd { .. } => self.close(span, mapping),
            Event::Alias { anchor_id, .. } => {
                let inside_itself = || (line, ErrorKind::Yaml("an alias is inside its own anchor".into()));
                let target = self.anchors.get(&anchor_id).ok_or_else(inside_itself)?;
                let node = Node { line, span: bytes, ..target.clone() };
                self.aliased = self.aliased.saturating_add(node.size);
                if self.aliased > self.alias_limit {
                    return Err((line, ErrorKind::TooManyAliases(self.alias_limit)));
                }
                self.check_depth(node.height, line)?;
                self.attach(node, 0)
            }
            _ => Ok(()),
        }
    }

    fn offset(&self, marker: Marker) -> usize {
        marker.byte_offset().map_or(self.length, |offset| offset.min(self.length))
    }

    fn check_depth(&self, below: usize, line: usize) -> Result<(), Fault> {
        if self.open.len() + below < limits::NESTING { Ok(()) } else { Err((line, ErrorKind::TooDeep)) }
    }

    fn close(&mut self, end: Span, content: fn(Vec<Node>) -> Result<Content, Fault>) -> Result<(), Fault> {
        let Some(Open { start, is_flow, anchor, children }) = self.open.pop() else { return Ok(()) };
        let size = NODE_SIZE + children.iter().map(|child| child.size).sum::<usize>();
        let height = 1 + children.iter().map(|child| child.height).max().unwrap_or(0);
        let span = self.offset(start)..self.offset(if is_flow { end.end } else { end.start });
        let content = content(children)?.into();
        self.attach(Node { content, line: start.line(), span, is_flow, size, height }, anchor)
    }

    fn attach(&mut self, node: Node, anchor: usize) -> Result<(), Fault> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                let message = "a second YAML document starts here; remove the `---` and join the two";
                return Err((node.line, ErrorKind::WrongValue(message.into())));
            }
        }
        Ok(())
    }
}

/// The name of a standard tag. Any other would change a value's meaning in a way we cannot know.
fn core_tag(tag: Option<&Tag>, line: usize) -> Result<Option<&str>, Fault> {
    let Some(tag) = tag else { return Ok(None) };
    let unknown =
        || (line, ErrorKind::WrongValue(format!("unknown tag `{}`; put the text in quotes", tag.original())));
    tag.core_suffix().map(Some).ok_or_else(unknown)
}

/// Pairs keys with values. A mapping's own keys win over those that `<<` merges in.
fn mapping(children: Vec<Node>) -> Result<Content, Fault> {
    let (mut entries, mut merged) = (Vec::with_capacity(children.len() / 2), Vec::new());
    let mut keys = HashSet::new();
    for [key, value] in children.as_chunks().0 {
        if key.height > 0 {
            return Err((key.line, ErrorKind::Yaml("a key must be text, not a list or a mapping".into())));
        } else if key.plain() == Some("<<") {
            merged.extend(if let Content::List(items) = &*value.content {
                items
            } else {
                std::slice::from_ref(value)
            });
        } else if keys.insert(key.text()) {
            entries.push((key.clone(), value.clone()));
        } else {
            return Err((key.line, ErrorKind::DuplicateKey(key.text().into())));
        }
    }
    for source in merged {
        let Content::Map(defaults) = &*source.content else {
            return Err((source.line, ErrorKind::Yaml("`<<` merges only mappings".into())));
        };
        entries.extend(defaults.iter().filter(|(key, _)| keys.insert(key.text())).cloned());
    }
    Ok(Content::Map(entries))
}
