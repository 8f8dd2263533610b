//! Finds a judge's answer in its reply. Packaging is forgiven; doubt about the answer is not.
//!
//! Errors here complete the sentence "the judge ...".

use std::fmt;

use evalstand_core::scorers::reading::{REASONING_TAGS, clip};
use evalstand_core::value::Value;
use serde::de::{Deserializer, MapAccess, Visitor};

use super::doubt;

const DEEPEST: u32 = 32;
const LONGEST_COMMENT: usize = 1000;

/// The fields of one JSON object, repeated keys included.
pub(super) type Fields = Vec<(String, Value)>;

/// A reply without its thinking: the JSON objects in it, and the text around them.
#[derive(Default)]
pub(crate) struct Parts {
    /// Each after its place in the prose.
    objects: Vec<(usize, Fields)>,
    pub prose: String,
}

impl Parts {
    /// The value under `key`, unless the objects disagree on it.
    pub fn only(&self, key: &str) -> Result<Option<&Value>, String> {
        let fields = self.objects.iter().flat_map(|(_, fields)| fields);
        let mut values = fields.filter(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value);
        let first = values.next();
        if values.all(|it| Some(it) == first) {
            Ok(first)
        } else {
            Err(format!("gave more than one `{key}`"))
        }
    }
}

/// What `read` makes of the value under `key`, with the object that holds it; `None` if no object does.
pub(super) fn answer<T: PartialEq>(
    text: &str,
    key: &str,
    read: impl Fn(&Value) -> Result<T, String>,
) -> Result<Option<(T, Fields)>, String> {
    let Parts { objects, prose } = split(text)?;
    // An object that did parse may be no more than a quotation inside the one that did not.
    let has_stray =
        |key| prose.split(&format!("\"{key}\"")).skip(1).any(|rest| rest.trim_start().starts_with(':'));
    if has_stray(key) || has_stray("reasoning") {
        return Err("replied with broken JSON".into());
    }
    let (mut found, mut first): (Option<(T, &Fields)>, _) = (None, None);
    for (at, fields) in &objects {
        for (_, value) in fields.iter().filter(|(name, _)| name.eq_ignore_ascii_case(key)) {
            let reading = read(value)?;
            if found.is_some_and(|(earlier, _)| earlier != reading) {
                return Err(format!("was ambiguous: it gave more than one `{key}`"));
            }
            first.get_or_insert((*at, value));
            found = Some((reading, fields));
        }
    }
    if let Some((at, value)) = first {
        let rating = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        doubt::around_json(&prose[..at], &prose[at..], rating)?;
    }
    Ok(found.map(|(reading, fields)| (reading, fields.clone())))
}

/// The `reasoning` among `fields`, as an item of a score's metadata.
pub(super) fn reasoning(fields: &Fields) -> Option<(String, Value)> {
    let (_, value) = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("reasoning"))?;
    Some(("reasoning".into(), evalstand_core::value::display(value).into()))
}

/// A value, short enough for a message.
pub(super) fn brief(value: &Value) -> String {
    clip(&value.to_string(), 40).into()
}

pub(crate) fn split(mut text: &str) -> Result<Parts, String> {
    let mut parts = Parts::default();
    let lower = text.to_ascii_lowercase();
    while let Some(at) = text.find(['{', '<', '[']) {
        parts.prose.push_str(&text[..at]);
        text = &text[at..];
        let lower = &lower[lower.len() - text.len()..];
        if let Some((_, close)) = REASONING_TAGS.iter().find(|(open, _)| lower.starts_with(open)) {
            text = &text[lower.find(close).ok_or("was cut off while it was thinking")? + close.len()..];
        } else if let Some((_, close)) = REASONING_TAGS.iter().find(|(_, close)| lower.starts_with(close)) {
            // Some chat templates open the block themselves.
            (parts, text) = (Parts::default(), &text[close.len()..]);
        } else if let Some((fields, rest)) = leading_object(text) {
            parts.objects.push((parts.prose.len(), fields));
            text = rest;
        } else {
            parts.prose.push_str(&text[..1]);
            text = &text[1..];
        }
    }
    parts.prose.push_str(text);
    Ok(parts)
}

/// The object that `text` starts with, and what follows it. Its strings may hold raw control characters
/// and stray backslashes, and it may have comments and trailing commas.
fn leading_object(text: &str) -> Option<(Fields, &str)> {
    text.strip_prefix('{')?.trim_start().strip_prefix(['"', '/', '#'])?;
    let (mut json, mut depth, mut in_string) = (String::new(), 0_u32, false);
    let mut chars = text.char_indices().peekable();
    while let Some((at, next)) = chars.next() {
        match (in_string, next) {
            (true, '\\') => {
                let escaped = chars.next_if(|(_, it)| "\"\\/bfnrtu".contains(*it));
                json.extend(['\\', escaped.map_or('\\', |(_, it)| it)]);
                continue;
            }
            (true, ..' ') => {
                json.push_str(&format!("\\u{:04x}", u32::from(next)));
                continue;
            }
            (_, '"') => in_string = !in_string,
            // No deeper object is read, and a model stuck on `{"` would have each one scanned to the end.
            (false, '{') if depth == DEEPEST => return None,
            (false, '{') => depth += 1,
            (false, '}' | ']') => {
                json.truncate(json.trim_end().strip_suffix(',').map_or(json.len(), str::len));
                depth -= u32::from(next == '}');
            }
            (false, '/' | '#') => {
                let comment = leading_comment(&text[at..])?;
                doubt::in_prose(comment).ok()?;
                while chars.next_if(|(inside, _)| *inside < at + comment.len()).is_some() {}
                json.push(' ');
                continue;
            }
            _ => {}
        }
        json.push(next);
        if depth == 0 {
            let fields = serde_json::Deserializer::from_str(&json).deserialize_map(EveryField).ok()?;
            return Some((fields, &text[at + 1..]));
        }
    }
    None
}

fn leading_comment(text: &str) -> Option<&str> {
    // Without these limits, a model that is stuck on `{//` would have each one scanned to the end.
    let text = &text[..text.floor_char_boundary(LONGEST_COMMENT)];
    let end = match text.strip_prefix("/*") {
        Some(rest) => rest.find("*/")? + 4,
        None => text.find('\n').filter(|_| text.starts_with("//") || text.starts_with('#'))?,
    };
    Some(&text[..end]).filter(|comment| !comment.contains('{'))
}

struct EveryField;

impl<'de> Visitor<'de> for EveryField {
    type Value = Fields;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
