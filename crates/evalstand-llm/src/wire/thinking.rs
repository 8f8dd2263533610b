//! [`Split`]: tells a leading `<think>` block from the answer, in a text that may still be growing.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Split {
    /// So far the text could still begin a block.
    #[default]
    Undecided,
    NoBlock,
    /// The block's text starts at `from`, and does not end before `searched`.
    Open {
        from: usize,
        searched: usize,
    },
    Closed {
        from: usize,
        to: usize,
    },
}

impl Split {
    /// `text` must start with that of the call before.
    pub fn advance(&mut self, text: &str) {
        if *self == Self::Undecided {
            let start = text.trim_start();
            *self = match start.strip_prefix(OPEN).map(|rest| text.len() - rest.len()) {
                Some(from) => Self::Open { from, searched: from },
                None if OPEN.starts_with(start) => Self::Undecided,
                None => Self::NoBlock,
            };
        }
        if let Self::Open { from, searched } = *self {
            let tail = text.floor_char_boundary(text.len().saturating_sub(CLOSE.len()));
            *self = match text[searched..].find(CLOSE) {
                Some(offset) => Self::Closed { from, to: searched + offset },
                None => Self::Open { from, searched: tail.max(searched) },
            };
        }
    }

    /// The thinking, and what is known to be the answer.
    pub fn apply(self, text: &str) -> (&str, &str) {
        match self {
            Self::Undecided => ("", ""),
            Self::NoBlock => ("", text),
            Self::Open { from, .. } => (&text[from..], ""),
            Self::Closed { from, to } => (&text[from..to], text[to + CLOSE.len()..].trim_start()),
        }
    }
}
