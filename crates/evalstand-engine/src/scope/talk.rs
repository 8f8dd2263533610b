//! [`Talk`]: how far the conversation of one result has come. Its messages are the result's output.

use std::sync::Arc;
use std::time::{Duration, Instant};

use evalstand_core::conversation::{Script, Turn};
use evalstand_core::{Case, Role, Span};

use super::{Recording, Scope};

pub(crate) struct Talk {
    pub script: Script,
    pub id: String,
    /// How many turns the bot has answered.
    pub replies: u32,
    /// The index of the latest turn's span.
    pub span: usize,
    /// What the bot has used of its time limit.
    pub spent: Duration,
    /// The sum of the turns' latencies, unless one is unknown.
    pub latency_ms: Option<f64>,
    /// How long our own limits had held the result's calls back when the latest turn began.
    pub waited_before: Duration,
}

impl Talk {
    /// The start of the conversation of `case`, which in a varied run was made from `plain`.
    pub fn new(case: &Case, plain: Option<&Case>) -> Result<Self, String> {
        let mut script = Script::read(&case.input)?;
        if let Some(plain) = plain {
            let plain = Script::read(&plain.input)?;
            if plain.turns == script.turns {
                return Err("not measured: --vary changes what the user types, and the case has no such `turns`; add an opening turn".into());
            }
            script = Script { turns: script.turns, ..plain };
        }
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| format!("the system has no random numbers ({error})"))?;
        let hex = format!("{:032x}", u128::from_le_bytes(bytes));
        // Services often take only a UUID.
        let id = format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]);
        let (replies, span, spent, waited_before) = Default::default();
        Ok(Self { script, id, replies, span, spent, latency_ms: Some(0.0), waited_before })
    }
}

impl Recording {
    /// Opens the span of the bot's next turn, if this is a conversation. Returns the turn, the scope
    /// inside that span, and the time that the earlier turns took.
    pub fn begin_turn(self: &Arc<Self>) -> Option<(Turn, Scope, Duration)> {
        let number = self.progress.lock().talk.as_ref()?.replies + 1;
        let scope = self.open_in_turn(Role::Task, format!("turn {number}"), number);
        let progress = &mut *self.progress.lock();
        let (talk, result) = progress.talk.as_mut().zip(progress.result.as_ref())?;
        (talk.span, talk.waited_before) = (scope.span?, self.waited(Instant::now()));
        Some((Turn::new(result.output.as_array()?.clone(), talk.id.clone()), scope, talk.spent))
    }

    /// Opens a span at the top of the tree, whose own spans all belong to the turn `number`.
    pub fn open_in_turn(self: &Arc<Self>, role: Role, name: String, number: u32) -> Scope {
        Scope::new(self.clone(), role).open_with(name, |span: &mut Span| span.turn = Some(number))
    }
}
