//! [`Selector`]: finds the output in what a server or a command answered.

use evalstand_core::value::Value;
use evalstand_dataset::{Yaml, limits};
use evalstand_llm::Redactor;
use serde_json_path::JsonPath;

const EXCERPT_CHARS: usize = 400;

/// A JSONPath to the output.
pub struct Selector {
    pub text: String,
    path: JsonPath,
    /// Whether it could match several values. It then gives a list, even of one.
    gives_list: bool,
}

impl Selector {
    pub fn new(text: String, origin: &Yaml) -> evalstand_dataset::Result<Self> {
        let path = JsonPath::parse(&text).map_err(|error| {
            origin.error(format!(
                "`{text}` is not a JSONPath ({error}); write one such as \"$.choices[0].text\""
            ))
        })?;
        let mut unquoted = text.split(['\'', '"']).step_by(2);
        let gives_list = unquoted.any(|part| part.contains(['*', '?', ':', ',']) || part.contains(".."));
        Ok(Self { text, path, gives_list })
    }

    /// Every value that it finds in `document`.
    pub fn matches(&self, document: &Value) -> Vec<Value> {
        self.path.query(document).into_iter().cloned().collect()
    }

    pub fn select(&self, answer: &str, redactor: &Redactor) -> Result<Value, String> {
        let document = parse_json(answer, redactor)?;
        match self.path.query(&document).all()[..] {
            [] => {
                Err(format!("`{}` matches nothing in the answer: {}", self.text, excerpt(answer, redactor)))
            }
            [one] if !self.gives_list => Ok(one.clone()),
            ref all => Ok(all.iter().copied().cloned().collect()),
        }
    }
}

pub fn parse_json(answer: &str, redactor: &Redactor) -> Result<Value, String> {
    serde_json::from_str(answer.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("the answer is not JSON ({error}): {}", excerpt(answer, redactor)))
}

pub fn decode(answer: Vec<u8>) -> Result<String, String> {
    String::from_utf8(answer).map_err(|error| format!("the answer is not UTF-8 text ({error})"))
}

/// Refuses an answer that would fill the memory.
pub fn check_size(answer: &[u8]) -> Result<(), String> {
    match answer.len() > limits::ROW_BYTES {
        true => Err(format!("the answer is over the limit of {} MB", limits::ROW_BYTES >> 20)),
        false => Ok(()),
    }
}

/// The start of `text`. It is scrubbed before it is cut, since part of a secret may not be recognised.
pub fn excerpt(text: &str, redactor: &Redactor) -> String {
    let text = redactor.scrub(text.trim());
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None if text.is_empty() => "(empty)".into(),
        None => text.into_owned(),
    }
}
