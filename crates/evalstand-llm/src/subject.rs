//! [`Subject`]: the part of a request that its trace shows.

use evalstand_core::value::Value;
use evalstand_core::{ModelCall, Trace};

use crate::wire::Wire;

/// What a call was about, as its trace shows it.
#[derive(Debug)]
pub(crate) struct Subject {
    pub wire: Wire,
    pub model: String,
    pub input: Value,
    pub scoring: bool,
}

impl Subject {
    /// The node of a request that has not been sent, and so is no call.
    pub fn unsent(&self) -> Trace {
        Trace { call: ModelCall::default(), ..self.trace() }
    }

    pub fn trace(&self) -> Trace {
        Trace {
            name: if self.wire.embeds() { "llm.embed" } else { "llm.call" }.into(),
            input: self.input.clone(),
            scoring: self.scoring,
            call: ModelCall { model: Some(self.model.clone()), ..ModelCall::default() },
            ..Trace::default()
        }
    }
}
