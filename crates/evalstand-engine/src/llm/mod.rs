//! [`Caller`]: makes each model call a span of the result that it is made for.

mod call_span;
mod deadline;
mod outside;
mod sdk;

use std::sync::Arc;
use std::time::Duration;

use evalstand_llm::OnSend;
pub use evalstand_llm::{
    CacheMode, Client, Embeddings, Env, Error, ErrorKind, Halt, Price, Purpose, Reply, Request, ToolCall,
    keys_to_stand_in_for, runtime,
};

pub use self::call_span::CallSpan;
use self::deadline::Deadline;
pub use self::outside::Serving;
pub use self::sdk::{Answer, SdkCall, Verdict};
use crate::runner::Runner;
use crate::scope::Scope;

/// Asks a model, and blocks until it has answered. In async code, use [`acall`].
pub fn call(request: &Request) -> Result<Reply, Error> {
    pollster::block_on(acall(request))
}

/// Asks a model.
pub async fn acall(request: &Request) -> Result<Reply, Error> {
    Caller::of(Scope::current())?.call(request).await
}

/// Asks a model for its reply piece by piece.
pub async fn acall_stream(request: &Request) -> Result<Stream, Error> {
    Caller::of(Scope::current())?.stream(request).await
}

/// Embeds `texts` with the model of `request`, and blocks until that is done.
pub fn embed(request: &Request, texts: &[impl AsRef<str>]) -> Result<Embeddings, Error> {
    pollster::block_on(aembed(request, texts))
}

/// Embeds `texts` with the model of `request`.
pub async fn aembed(request: &Request, texts: &[impl AsRef<str>]) -> Result<Embeddings, Error> {
    Caller::of(Scope::current())?.embed(request, texts).await
}

/// Makes model calls on behalf of one result, or of none.
#[derive(Clone)]
pub struct Caller {
    scope: Option<Scope>,
    runner: Option<Runner>,
    /// The client of the run.
    pub client: Client,
    /// What the cache must know of the calls.
    pub purpose: Purpose,
    deadline: Option<Deadline>,
}

impl Caller {
    /// A caller whose calls are nodes under `scope`.
    pub fn new(scope: Scope) -> Self {
        let (runner, purpose) = (scope.runner().clone(), scope.purpose());
        Self { scope: Some(scope), ..Self::outside_results(runner, purpose) }
    }

    fn outside_results(runner: Runner, purpose: Purpose) -> Self {
        let purpose = Purpose { on_server: crate::at_commit::server_check(&runner), ..purpose };
        Self { scope: None, client: runner.client().clone(), runner: Some(runner), purpose, deadline: None }
    }

    /// The caller of `scope`, else that of the run that is being served, if there is one.
    pub fn in_run(scope: Option<Scope>) -> Option<Self> {
        let served = || outside::served().map(|(runner, purpose)| Self::outside_results(runner, purpose));
        scope.map(Self::new).or_else(served)
    }

    /// The caller for code inside or outside a run. It fails if the project's settings cannot be read.
    pub fn of(scope: Option<Scope>) -> Result<Self, Error> {
        let alone =
            |client| Self { scope: None, runner: None, client, purpose: Purpose::default(), deadline: None };
        Self::in_run(scope).map_or_else(|| outside::standalone().map(alone).map_err(Error::invalid), Ok)
    }

    /// The same caller, whose calls [`Caller::inside`] each span must all have ended within `limit`.
    pub(crate) fn within(self, limit: Option<Duration>) -> Self {
        Self { deadline: limit.map(|limit| Deadline::new(limit, &self.purpose.waits)), ..self }
    }

    /// The same caller, for one of a judge's votes.
    pub(crate) fn for_vote(&self, vote: u32) -> Self {
        Self { purpose: self.purpose.for_vote(vote), ..self.clone() }
    }

    /// A caller whose calls are nodes under a new span, until [`Caller::leave`].
    pub(crate) fn inside(&self, span: &str) -> Self {
        let deadline = self.deadline.as_ref().map(Deadline::anew);
        Self { scope: self.scope.as_ref().map(|scope| scope.open(span)), deadline, ..self.clone() }
    }

    pub(crate) fn leave(self, error: Option<String>) {
        self.scope.inspect(|scope| scope.close(|span| span.error = error));
    }

    /// Opens a request's node. It becomes a call when the request is sent with the purpose returned.
    fn open(&self, model: &str) -> (CallSpan, Purpose) {
        let span =
            CallSpan::new(self.scope.as_ref().map(|scope| scope.open("llm.call")), self.runner.clone());
        let (sent, model) = (span.clone(), model.to_owned());
        let on_send = Some(OnSend(Arc::new(move || sent.mark_sent(&model))));
        (span, Purpose { on_send, ..self.purpose.clone() })
    }

    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        match &self.deadline {
            Some(deadline) => deadline.keep(work).await.map_err(Error::late),
            None => Ok(work.await),
        }
    }

    /// Asks a model.
    pub async fn call(&self, request: &Request) -> Result<Reply, Error> {
        let (span, purpose) = self.open(&request.model);
        span.settle(self.in_time(Box::pin(self.client.call(request, &purpose))).await?, Reply::trace)
    }

    /// Embeds `texts`.
    pub async fn embed(&self, request: &Request, texts: &[impl AsRef<str>]) -> Result<Embeddings, Error> {
        let (span, purpose) = self.open(&request.model);
        span.settle(
            self.in_time(Box::pin(self.client.embed(request, texts, &purpose))).await?,
            |embeddings| embeddings.reply.trace(),
        )
    }

    /// Asks a model for its reply piece by piece.
    pub async fn stream(&self, request: &Request) -> Result<Stream, Error> {
        let (span, purpose) = self.open(&request.model);
        let inner = self.client.stream(request, &purpose).await.inspect_err(|error| span.fail(error))?;
        Ok(Stream { inner: Some(inner), outcome: None, span })
    }
}

/// A reply that arrives piece by piece.
pub struct Stream {
    inner: Option<evalstand_llm::Stream>,
    outcome: Option<Result<Reply, Error>>,
    span: CallSpan,
}

impl Stream {
    /// The next piece of text, or `None` at the end.
    pub async fn next_text(&mut self) -> Result<Option<String>, Error> {
        if let Some(inner) = &mut self.inner {
            let outcome = match inner.next_text().await {
                Ok(Some(text)) => {
                    self.span.note_streamed(inner.text());
                    return Ok(Some(text));
                }
                Ok(None) => match self.inner.take() {
                    Some(inner) => inner.finish().await,
                    None => return Ok(None),
                },
                Err(error) => Err(error),
            };
            self.inner = None;
            self.outcome = Some(self.span.settle(outcome, Reply::trace));
        }
        self.outcome
            .as_ref()
            .and_then(|outcome| outcome.as_ref().err())
            .map_or(Ok(None), |error| Err(error.clone()))
    }

    /// The whole reply, once the stream has ended well.
    pub fn response(&self) -> Option<&Reply> {
        self.outcome.as_ref()?.as_ref().ok()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(inner) = self.inner.take() {
            let trace = inner.abandon();
            self.span.close(|| trace);
        }
    }
}
