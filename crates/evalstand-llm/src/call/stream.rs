//! [`Stream`]: hands out a call's text as it arrives. A plain call is a stream that is read to its end.

use std::fmt;

use evalstand_core::Span;

use super::Call;
use crate::error::Error;
use crate::reply::Reply;
use crate::runtime::on_runtime;

/// A reply that is arriving. Read its text with [`next_text`](Self::next_text), then take the whole
/// from [`finish`](Self::finish). A failure is retried only while no text has been handed out.
pub struct Stream {
    state: State,
    /// How many bytes of the text have been handed out.
    given: usize,
}

pub(super) enum State {
    Running(Box<Call>),
    Ended(Box<Result<Reply, Error>>),
}

impl Stream {
    pub(super) fn new(state: State) -> Self {
        Self { state, given: 0 }
    }

    /// The next piece of text, or `None` once the reply is complete.
    pub async fn next_text(&mut self) -> Result<Option<String>, Error> {
        loop {
            let text = match &self.state {
                State::Running(call) => call.exchange.text(),
                State::Ended(outcome) => outcome.as_ref().as_ref().map_err(Clone::clone)?.text.as_str(),
            };
            if let Some(fresh) = text.get(self.given..).filter(|fresh| !fresh.is_empty()) {
                self.given = text.len();
                return Ok(Some(fresh.to_owned()));
            }
            let State::Running(call) = &mut self.state else { return Ok(None) };
            if let Some(outcome) = on_runtime(call.advance(self.given == 0)).await.transpose() {
                self.state = State::Ended(Box::new(outcome));
            }
        }
    }

    /// The text that has come so far.
    pub fn text(&self) -> &str {
        match &self.state {
            State::Running(call) => call.exchange.text(),
            State::Ended(outcome) => outcome.as_ref().as_ref().map_or("", |reply| &reply.text),
        }
    }

    /// Reads whatever is left, and gives the whole reply.
    pub async fn finish(self) -> Result<Reply, Error> {
        let mut call = match self.state {
            State::Running(call) => call,
            State::Ended(outcome) => return *outcome,
        };
        on_runtime(async {
            loop {
                if let Some(reply) = call.advance(self.given == 0).await? {
                    return Ok(reply);
                }
            }
        })
        .await
    }

    /// Stops reading, and gives the trace of what came.
    pub fn abandon(self) -> Span {
        match self.state {
            State::Running(call) => call.exchange.abandon().unwrap_or_else(|error| error.trace()),
            State::Ended(outcome) => outcome.map_or_else(|error| error.trace(), |reply| reply.trace()),
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("given", &self.given).finish_non_exhaustive()
    }
}
