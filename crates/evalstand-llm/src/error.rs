//! [`Error`]: a model call that gave no reply, and [`Halt`]: a reason to stop a whole run.

use std::time::Duration;

use evalstand_core::Span;
use serde::{Deserialize, Serialize};

/// A model call that gave no reply. Its message holds no key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.trace.error.as_deref().unwrap_or_default())]
pub struct Error {
    kind: ErrorKind,
    status: Option<u16>,
    trace: Box<Span>,
}

/// Why a call gave no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The request could not be built: an unknown provider, a bad URL, a malformed message.
    InvalidRequest,
    /// No key was given.
    MissingKey,
    /// The provider refused the key.
    KeyRefused,
    /// The account cannot pay.
    Billing,
    /// There is a budget, and the model has no price.
    Unpriced,
    /// The budget is spent.
    BudgetSpent,
    /// The cache mode is `only`, and the cache has no reply or cannot be read.
    CacheMiss,
    /// The provider's rate limit did not clear.
    RateLimited,
    /// The provider will not serve this request.
    Rejected,
    /// The provider failed or is overloaded.
    Server,
    /// The server could not be reached.
    Connection,
    /// The server took too long.
    Timeout,
    /// The reply ended before it was complete.
    Cut,
    /// The reply was empty, or the provider said that making it had failed.
    Broken,
    /// The body was not a model's reply.
    Unreadable,
    /// The caller stopped before the reply was complete.
    Abandoned,
}

impl ErrorKind {
    /// Whether the failure lies in how the run was set up, and says nothing of the system under test.
    pub fn is_of_the_setup(self) -> bool {
        matches!(
            self,
            Self::MissingKey
                | Self::KeyRefused
                | Self::Billing
                | Self::Unpriced
                | Self::BudgetSpent
                | Self::CacheMiss
        )
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, status: Option<u16>, message: String, trace: Span) -> Self {
        Self { kind, status, trace: Box::new(Span { error: Some(message), ..trace }) }
    }

    /// A call that could not be made at all, for the reason given.
    pub fn invalid(message: String) -> Self {
        Self::new(ErrorKind::InvalidRequest, None, message, Span::default())
    }

    /// A call that its caller's own time limit ended.
    pub fn late(message: String) -> Self {
        Self::new(ErrorKind::Timeout, None, message, Span::default())
    }

    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The HTTP status, if the server answered with an error.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// This call as a trace node. Its id, parent and start are for the caller to set.
    pub fn trace(&self) -> Span {
        (*self.trace).clone()
    }
}

/// A reason to start no more cases.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Halt {
    /// What happened.
    pub kind: HaltKind,
    /// The cause and the next step, with no key in it.
    pub message: String,
}

impl Halt {
    /// How the message of a spent budget ends.
    pub const BUDGET_SPENT: &str = "is spent. Raise --budget to measure the rest.";
}

/// Why a run must stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HaltKind {
    /// No key was given.
    MissingKey,
    /// A provider refused the key.
    KeyRefused,
    /// An account cannot pay.
    Billing,
    /// The budget is spent.
    BudgetSpent,
    /// The budget cannot be held, because a model has no price or a reply no token counts.
    Unpriced,
}

/// One failed attempt, before it is scrubbed and given its trace.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub kind: ErrorKind,
    pub message: String,
    pub status: Option<u16>,
    /// The provider's own words, in which a rejected parameter is looked for.
    pub provider_words: String,
    pub retryable: bool,
    pub retry_after: Option<Duration>,
    /// The server has no such model for this account, so no later call to it will fare better.
    pub lacks_model: bool,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let retryable =
            matches!(kind, ErrorKind::Connection | ErrorKind::Timeout | ErrorKind::Cut | ErrorKind::Broken);
        let (status, provider_words, retry_after) = Default::default();
        Self {
            kind,
            message: message.into(),
            status,
            provider_words,
            retryable,
            retry_after,
            lacks_model: false,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidRequest, message)
    }

    pub fn halt_kind(&self) -> Option<HaltKind> {
        match self.kind {
            ErrorKind::MissingKey => Some(HaltKind::MissingKey),
            ErrorKind::KeyRefused => Some(HaltKind::KeyRefused),
            ErrorKind::Billing => Some(HaltKind::Billing),
            ErrorKind::Unpriced => Some(HaltKind::Unpriced),
            _ => None,
        }
    }
}
