//! [`Bot`]: a task that answers a user turn by turn.

use evalstand_core::conversation::{Conversation, Turn};
use evalstand_core::value::Value;
use evalstand_engine::host::Lane;

use super::{BoxError, BoxFuture};

/// A function under test that holds conversations. [`Eval::bot`](crate::Eval::bot) takes it.
#[must_use = "a bot does nothing until it is given to an eval"]
pub struct Bot {
    pub(crate) settings: Conversation,
    pub(super) answer: Answer,
}

pub(super) enum Answer {
    Blocking(Box<dyn Fn(Turn) -> Result<Value, BoxError> + Send + Sync>),
    Async(Box<dyn Fn(Turn) -> BoxFuture<Result<Value, BoxError>> + Send + Sync>),
}

/// A bot that returns the text of its reply, or a list of chat messages. It may block.
///
/// ```
/// use evalstand::scorers::{contains, each_turn, last_turn, no_refusal};
/// use evalstand::{Case, Eval, Turn, conversation};
///
/// let bot = |turn: Turn| Ok(format!("You said: {}", turn.message));
/// Eval::new("echo")
///     .cases([Case::new("refund", ["Hi", "I want a refund"]).expected("refund")])
///     .bot(conversation(bot))
///     .scorer(each_turn(no_refusal()))
///     .scorer(last_turn(contains()))
///     .set("no_store", true)
///     .run()
///     .assert_passed();
/// ```
pub fn conversation<R: Into<Value>>(
    bot: impl Fn(Turn) -> Result<R, BoxError> + Send + Sync + 'static,
) -> Bot {
    let answer = Answer::Blocking(Box::new(move |turn| bot(turn).map(Into::into)));
    Bot { settings: Conversation::default(), answer }
}

/// The same as [`conversation`], for an async function.
pub fn async_conversation<R, F>(bot: impl Fn(Turn) -> F + Send + Sync + 'static) -> Bot
where
    R: Into<Value>,
    F: Future<Output = Result<R, BoxError>> + Send + 'static,
{
    let answer = Answer::Async(Box::new(move |turn| {
        let reply = bot(turn);
        Box::pin(async move { reply.await.map(Into::into) })
    }));
    Bot { settings: Conversation::default(), answer }
}

impl Bot {
    /// Sets the most replies that it gives, 10 by default. A longer script is still said to its end.
    pub fn max_turns(mut self, turns: u32) -> Self {
        self.settings.max_turns = Some(turns);
        self
    }

    /// Sets the model that plays the user, which is the `judge_model` setting by default.
    pub fn user_model(mut self, model: impl Into<String>) -> Self {
        self.settings.user_model = Some(model.into());
        self
    }

    /// Sets a parameter of that model's calls, such as `temperature`.
    pub fn user_param(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.settings.user_params.insert(key.into(), value.into());
        self
    }

    pub(super) fn lane(&self) -> Lane {
        if matches!(self.answer, Answer::Async(_)) { Lane::Async } else { Lane::Blocking }
    }
}
