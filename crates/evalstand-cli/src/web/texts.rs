//! Users' values as the pages show them: as text or as turns, cut short, or set against each other.

use std::time::{Duration, Instant};

use evalstand::Value;
use evalstand::internal::report::{Said, laid_out};
use evalstand_core::conversation::{KEYS, Script};
use evalstand_core::{image, value};
use serde::Serialize;
use serde_json::json;
use similar::{ChangeTag, TextDiff};

/// How many bytes of a value a table's row holds.
const PREVIEW: usize = 300;
/// Longer texts are shown side by side, without marks.
const LONGEST_DIFF: usize = 100_000;
/// Shorter texts are always set against each other in full, so a busy machine marks them as an idle one does.
const SHORT_DIFF: usize = 2_000;
const DIFF_TIME: Duration = Duration::from_millis(20);
/// Longer data has a line for each item.
const LONGEST_LINE: usize = 80;

/// A value with room to read it.
#[derive(Serialize)]
pub struct Drawn {
    /// All of it, or what stands beside its conversation.
    text: Option<String>,
    turns: Option<Vec<Turn>>,
}

/// One part of one message.
#[derive(Serialize)]
struct Turn {
    #[serde(flatten)]
    said: Said,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<Vec<Piece>>,
}

/// A stretch of text that is in both values, or only in the first or the second.
#[derive(Clone, Serialize)]
pub struct Piece {
    kind: &'static str,
    text: String,
}

impl Drawn {
    /// A case's value or an output, in which a text that could be taken for a number is quoted.
    pub fn of(value: &Value) -> Self {
        Self::with(value, laid_out)
    }

    /// What went into or came out of a span, if anything did.
    pub fn of_span(value: &Value) -> Option<Self> {
        (!value.is_null() && value != "").then(|| Self::with(value, data))
    }

    fn with(value: &Value, show: fn(&Value) -> String) -> Self {
        let Some((said, rest)) = conversation(value) else {
            return Self { text: Some(show(value)), turns: None };
        };
        let turn = |said: Said| Turn { said: Said { text: said.content().into(), ..said }, diff: None };
        Self { text: rest.as_ref().map(data), turns: Some(said.into_iter().map(turn).collect()) }
    }

    /// The words in which the two texts differ. Those of two conversations are noted in their turns.
    pub fn set_against(&mut self, after: &mut Self) -> Option<Vec<Piece>> {
        let deadline = Instant::now() + DIFF_TIME;
        let (Some(old), Some(new)) = (&mut self.turns, &mut after.turns) else {
            let are_texts = self.turns.is_none() && after.turns.is_none();
            return diff(self.text.as_ref().filter(|_| are_texts)?, after.text.as_ref()?, deadline);
        };
        let mut unpaired: Vec<&mut Turn> = new.iter_mut().collect();
        for old in old {
            let key = |it: &Said| (it.turn, it.kind, it.role.clone(), it.tool.clone());
            match unpaired
                .iter()
                .position(|new| new.said.turn == old.said.turn && key(&new.said) == key(&old.said))
            {
                Some(at) => {
                    let new = unpaired.remove(at);
                    old.diff = (old.said != new.said)
                        .then(|| diff(&old.said.text, &new.said.text, deadline))
                        .flatten();
                    new.diff.clone_from(&old.diff);
                }
                None => old.diff = Some(vec![Piece { kind: "removed", text: old.said.text.clone() }]),
            }
        }
        for new in unpaired {
            new.diff = Some(vec![Piece { kind: "added", text: new.said.text.clone() }]);
        }
        None
    }
}

/// The conversation in a list of messages, in one message, or in one field of an object, with its other fields.
fn conversation(value: &Value) -> Option<(Vec<Said>, Option<Value>)> {
    let read = |value: &Value| Said::with(value, data);
    let Some(fields) = value.as_object() else { return Some((read(value)?, None)) };
    if fields.get("role").is_some_and(|role| role == "user" || role == "assistant" || role == "model") {
        return Some((read(&json!([value]))?, None));
    }
    let (key, said) = fields.iter().find_map(|(key, field)| Some((key, read(field)?)))?;
    let rest = fields.iter().filter(|(other, _)| *other != key).map(|(key, it)| (key.clone(), it.clone()));
    Some((said, (fields.len() > 1).then(|| Value::Object(rest.collect()))))
}

/// Text as it is, and anything else as JSON.
fn data(value: &Value) -> String {
    let line = image::named(&value::as_text(value)).into_owned();
    let is_plain = value.is_string() || (line.len() <= LONGEST_LINE && value::as_opaque(value).is_none());
    if is_plain && !value.is_null() { line } else { laid_out(value) }
}

/// What stands for `value` in a table. Of a conversation, that is the last thing that `role` said, and of
/// a script its goal or its last turn.
pub fn preview(value: &Value, role: &str) -> String {
    let last_words = |(said, _): (Vec<Said>, _)| {
        let is_words =
            |it: &&Said| it.role == role && ["text", "image"].contains(&it.kind) && !it.text.is_empty();
        let Some(last) = said.iter().rfind(is_words) else { return Some(said.last()?.text.clone()) };
        let parts = said.iter().filter(is_words).filter(|it| it.turn == last.turn);
        Some(Vec::from_iter(parts.map(|it| &*it.text)).join(" "))
    };
    let script = || {
        let is_script = value.as_object()?.keys().all(|key| KEYS.contains(&key.as_str()));
        let Script { turns, goal, .. } = Script::read(value).ok().filter(|_| is_script)?;
        goal.or_else(|| conversation(turns.last()?).and_then(last_words))
    };
    let text = conversation(value).and_then(last_words).or_else(script).unwrap_or_else(|| laid_out(value));
    if text.len() <= PREVIEW { text } else { format!("{}…", &text[..text.floor_char_boundary(PREVIEW)]) }
}

fn diff(before: &str, after: &str, deadline: Instant) -> Option<Vec<Piece>> {
    if before.len() + after.len() > LONGEST_DIFF {
        return None;
    }
    let mut differ = TextDiff::configure();
    if before.len() + after.len() > SHORT_DIFF {
        differ.deadline(deadline);
    }
    let words = differ.diff_unicode_words(before, after);
    let mut pieces: Vec<Piece> = Vec::new();
    for change in words.iter_all_changes() {
        let kind = match change.tag() {
            ChangeTag::Equal => "same",
            ChangeTag::Delete => "removed",
            ChangeTag::Insert => "added",
        };
        match pieces.last_mut().filter(|last| last.kind == kind) {
            Some(last) => last.text.push_str(change.value()),
            None => pieces.push(Piece { kind, text: change.value().into() }),
        }
    }
    Some(pieces)
}
