//! Parts a model's answer from the reasoning that it wrote between tags such as `<think>`.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::value::Value;

/// The tags that open and close a block of reasoning, in any letter case.
pub const REASONING_TAGS: [(&str, &str); 9] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("[think]", "[/think]"),
];

const CUT_OFF: &str = "not measured: the reply was cut off while the model was reasoning; raise `max_tokens`";

struct Tag {
    start: usize,
    end: usize,
    /// Its row in [`REASONING_TAGS`].
    pair: usize,
    opens: bool,
}

fn tags(text: &str) -> impl Iterator<Item = Tag> {
    memchr::memchr2_iter(b'<', b'[', text.as_bytes()).filter_map(|start| {
        let rest = &text.as_bytes()[start..];
        let is_here =
            |tag: &str| rest.get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag.as_bytes()));
        REASONING_TAGS.iter().enumerate().find_map(|(pair, &(open, close))| {
            let tag = [open, close].into_iter().find(|tag| is_here(tag))?;
            Some(Tag { start, end: start + tag.len(), pair, opens: tag == open })
        })
    })
}

/// Whether `text` has such a tag. A scorer that is told to look for one must be able to find it.
pub(super) fn has_tag(text: &str) -> bool {
    tags(text).next().is_some()
}

/// `value` with no reasoning in any of its texts, or the error for a block that never ends.
pub fn without_reasoning(value: &Value) -> Result<Cow<'_, Value>, String> {
    fn holds_tag(value: &Value) -> bool {
        match value {
            Value::String(text) => has_tag(text),
            Value::Array(items) => items.iter().any(holds_tag),
            Value::Object(fields) => fields.values().any(holds_tag),
            _ => false,
        }
    }
    fn strip(value: &mut Value) -> Result<(), String> {
        match value {
            Value::String(text) => *text = answer_in(text).ok_or(CUT_OFF)?,
            Value::Array(items) => items.iter_mut().try_for_each(strip)?,
            Value::Object(fields) => fields.values_mut().try_for_each(strip)?,
            _ => {}
        }
        Ok(())
    }
    let mut answer = Cow::Borrowed(value);
    if holds_tag(value) {
        strip(answer.to_mut())?;
    }
    Ok(answer)
}

/// `None` if a block is left open.
fn answer_in(text: &str) -> Option<String> {
    let (mut answer, mut kept_from) = (String::new(), 0);
    let (mut backticks, mut counted_to) = (0, 0);
    let last_backtick = text.rfind('`').unwrap_or(0);
    let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
    let mut tags = tags(if is_json(text) { "" } else { text });
    while let Some(tag) = tags.next() {
        backticks += text[counted_to..tag.start].matches('`').count();
        counted_to = tag.start;
        let is_code = backticks % 2 == 1 && last_backtick > tag.start;
        if is_code || is_spoken_of(&text[..tag.start], &text[tag.end..]) {
            continue;
        }
        let is_first = kept_from == 0;
        if tag.opens {
            answer += &text[kept_from..tag.start];
            kept_from = tags.find(|next| next.pair == tag.pair && !next.opens)?.end;
        } else {
            // Some chat templates open the block themselves.
            (answer, kept_from) = (String::new(), tag.end);
        }
        (backticks, counted_to) = (0, kept_from);
        if is_first && is_json(&text[kept_from..]) {
            break;
        }
    }
    // gpt-oss puts marks around the whole of its turn.
    let bare = |turn: &str| {
        let turn = turn.trim().trim_start_matches("<|start|>assistant");
        turn.trim_end_matches("<|return|>").trim_end_matches("<|end|>").trim().to_owned()
    };
    Some(if kept_from == 0 { text.into() } else { bare(&(answer + &text[kept_from..])) })
}

/// A tag in quotes, or in the run of a sentence, is a word of the answer.
fn is_spoken_of(before: &str, after: &str) -> bool {
    let is_quoted = ['"', '\''].iter().any(|&quote| before.ends_with(quote) && after.starts_with(quote));
    let follows_word = before.strip_suffix(' ').is_some_and(|it| it.ends_with(char::is_alphabetic));
    let goes_on = after.strip_prefix(' ').is_some_and(|it| it.starts_with(char::is_lowercase));
    is_quoted || (follows_word && (goes_on || after.starts_with([',', '.', '?'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_dropped_wherever_it_stands() {
        for text in [
            "<think>Canberra? No.</think>Sydney",
            " <THINK>\n`a</THINK>\n\nSydney\n",
            "Canberra? No.\n</think>\n\nSydney",
            "[THINK]a[/THINK]<thinking>b <think> c</thinking>Sydney",
            "Sydney <think>Or Canberra?</think>",
        ] {
            assert_eq!(answer_in(text).as_deref(), Some("Sydney"), "{text}");
        }
        assert_eq!(answer_in(r#"<think>a</think>["<think>"]"#).as_deref(), Some(r#"["<think>"]"#));
    }

    #[test]
    fn a_block_that_never_ends_has_no_answer() {
        for text in ["<think>", "<think>Canberra", "Well.\n<think>Canberra", "<think>a</think><think>b"] {
            assert_eq!(answer_in(text), None, "{text}");
        }
    }

    #[test]
    fn a_tag_that_is_spoken_of_stays() {
        for text in [
            "It writes <think> and then </think>. ",
            "Split on `</think>` or \"<think>\".",
            "```\n<think>a</think>\n```",
            r#"{"prompt": "<think>a"}"#,
        ] {
            assert_eq!(answer_in(text).as_deref(), Some(text));
        }
    }
}
