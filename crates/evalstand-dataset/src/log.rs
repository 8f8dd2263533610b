//! [`Log`]: recorded questions with their responses, one at a time.

use evalstand_core::value::{Value, decoded};
use evalstand_core::{Case, Span};

use crate::error::{ErrorKind, Result};
use crate::fields::Parts;
use crate::layout::{MESSAGES, Role, normalise};
use crate::mapper::Mapper;
use crate::{chat, envelope};

/// In order of preference. `answer` is not among them: in a dataset it names the reference answer.
const RESPONSE_NAMES: &[&str] =
    &["response", "output", "completion", "reply", "actual", "actualoutput", "outputs"];

/// The rows of a log, each as a case and its response. A row that cannot be read is an error, and the next
/// one follows. Ids may repeat.
pub struct Log {
    mapper: Mapper,
    named: Option<String>,
    /// The role that the layout gives to the column of responses, once a row has had it.
    response: Option<Role>,
    rows: usize,
    faulty_id: Option<String>,
    spans: Vec<Span>,
}

impl Log {
    pub(crate) fn new(mapper: Mapper, named: Option<String>) -> Self {
        Self { mapper, named, response: None, rows: 0, faulty_id: None, spans: Vec::new() }
    }

    /// Whether an error left the rest of the file unread.
    pub fn stopped_early(&self) -> bool {
        self.mapper.rows.stopped_early()
    }

    /// The id of the row that has just given an error, if that much of it could be read.
    pub fn take_faulty_id(&mut self) -> Option<String> {
        self.faulty_id.take()
    }

    /// The assistant's turns and tool calls in the row that was just read, from the messages that it was
    /// sent and those of its response.
    pub fn take_spans(&mut self) -> Vec<Span> {
        std::mem::take(&mut self.spans)
    }

    fn advance(&mut self) -> Result<Option<(Case, Value)>> {
        self.mapper.position = self.rows;
        self.rows += 1;
        let Some((Parts { mut case, response, mut reply, spans, missed }, line)) =
            self.mapper.next_parts()?
        else {
            return Ok(None);
        };
        if self.response.is_none() {
            self.response = self.find_response();
        }
        // Whether the row's messages are the whole of its trace.
        let is_told = reply.is_some() || self.response.is_none() && !spans.is_empty();
        let response = match &self.response {
            Some(Role::Key(key)) => case.metadata.shift_remove(key),
            Some(_) => Some(response).filter(|response| !response.is_null()),
            None if self.named.is_some() => None,
            // A log may end with a tool's result, or with the user's thanks.
            None if reply.is_none() && !spans.is_empty() => chat::take_last_reply(&mut case.input),
            None => reply
                .take()
                .or_else(|| chat::take_last_reply(&mut decoded(case.metadata.get(MESSAGES)?).into_owned())),
        };
        self.spans = spans;
        let is_missed = missed.iter().any(|(role, _)| *role == Role::Response);
        // In a table, an empty cell is an empty response.
        let is_table = self.response.is_some() && !is_missed && self.mapper.rows.columns().is_some();
        let null = || {
            self.response
                .as_ref()
                .is_some_and(|role| !is_missed && self.mapper.had(role))
                .then_some(Value::Null)
        };
        let closing_turn = reply.filter(|_| self.named.is_none());
        let fault = match response.or_else(|| is_table.then(|| "".into())).or_else(null).or(closing_turn) {
            _ if case.input.is_null() => {
                self.mapper.require_columns()?;
                ErrorKind::NoInput
            }
            Some(response) => {
                let (response, whole) = envelope::opened(response);
                if !is_told {
                    let sent = chat::messages(case.metadata.get(MESSAGES).unwrap_or(&case.input));
                    // Without a column of its own, the response is one of those messages.
                    let added = if self.response.is_some() { &response } else { &Value::Null };
                    self.spans = chat::trace(sent, whole, added);
                }
                return Ok(Some((case, response)));
            }
            None => ErrorKind::NoResponse(self.named.clone().unwrap_or_else(|| RESPONSE_NAMES[0].into())),
        };
        self.faulty_id = Some(case.id);
        Err(self.mapper.rows.place().at(line).error(fault))
    }

    fn find_response(&self) -> Option<Role> {
        let role_of = |wanted: &str| {
            let mut columns = self.mapper.spellings.iter();
            let found =
                columns.find(|(role, name)| matches!(role, Role::Key(_)) && normalise(name) == wanted);
            found.map(|(role, _)| role.clone())
        };
        match &self.named {
            Some(_) => self.mapper.spellings.contains_key(&Role::Response).then_some(Role::Response),
            None => RESPONSE_NAMES.iter().find_map(|name| role_of(name)),
        }
    }
}

impl Iterator for Log {
    type Item = Result<(Case, Value)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
