//! [`Client`]: the way in to model calls.

use std::fmt;
use std::sync::{Arc, LazyLock};

use crate::call::{Call, Stream};
use crate::error::{Error, Halt};
use crate::options::{CacheMode, Options};
use crate::purpose::Purpose;
use crate::reply::{Embeddings, Reply};
use crate::request::Request;
use crate::route::Action;
use crate::secrets::Redactor;
use crate::state::Shared;

/// Makes model calls. Clones share everything, and nothing is opened or loaded until it is needed.
/// Its futures may be polled by any executor.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

impl Client {
    /// A client for one run. After a refused key or a billing error it stops calling that server.
    pub fn new(options: Options) -> Self {
        Self(Shared::new(options, true))
    }

    /// A client for calls outside a run: a refused key fails one call, and the next one tries again.
    pub fn standalone(options: Options) -> Self {
        Self(Shared::new(options, false))
    }

    /// The process's standalone client, with no cache, limits or budget.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Client> = LazyLock::new(Client::default);
        &SHARED
    }

    /// Asks a model, retrying what may pass.
    pub async fn call(&self, request: &Request, purpose: &Purpose) -> Result<Reply, Error> {
        Call::open(&self.0, request.clone(), Action::Call, purpose)?.finish().await
    }

    /// Asks a model for its reply piece by piece. Nothing is sent until the stream is read.
    pub async fn stream(&self, request: &Request, purpose: &Purpose) -> Result<Stream, Error> {
        Call::open(&self.0, request.clone(), Action::Stream, purpose)
    }

    /// Embeds `texts` with the model, parameters and key of `request`, whose messages are not used.
    pub async fn embed(
        &self,
        request: &Request,
        texts: &[impl AsRef<str>],
        purpose: &Purpose,
    ) -> Result<Embeddings, Error> {
        let messages = texts.iter().map(|text| text.as_ref().into()).collect();
        let request = Request { messages, ..request.clone() };
        let reply = Call::open(&self.0, request, Action::Embed, purpose)?.finish().await?;
        Ok(Embeddings { vectors: crate::wire::embeddings::vectors(&reply.raw).unwrap_or_default(), reply })
    }

    /// Which calls use the cache.
    pub fn cache_mode(&self) -> CacheMode {
        self.0.options.cache
    }

    /// The gravest reason, if any, why the run should start no more cases.
    pub fn halt(&self) -> Option<Halt> {
        self.0.halt.get().cloned().or_else(|| self.0.budget.halt())
    }

    /// What to tell the user, if the budget has refused a call or has been passed.
    pub fn budget_breach(&self) -> Option<String> {
        self.0.budget.breach()
    }

    /// Loads now what a task's first call would load. One that `sends` through this client needs connections too.
    pub fn warm_up(&self, sends: bool) {
        let purpose = Purpose::default();
        crate::prices::Prices::load_table(&purpose.waits);
        if self.0.uses_cache(&purpose) {
            self.0.cache.open(&purpose.waits);
        }
        if sends {
            let _ = self.0.pool("https", &purpose.waits);
        }
    }

    /// What counts against the budget: known costs, and estimates for calls that reported no tokens.
    pub fn spent_usd(&self) -> f64 {
        self.0.budget.spent_usd()
    }

    /// Counts money that was spent elsewhere against the budget.
    pub fn charge(&self, cost_usd: f64) {
        self.0.budget.charge(cost_usd);
    }

    /// Knows the key variables and every key that this client has seen.
    pub fn redactor(&self) -> &Redactor {
        &self.0.redactor
    }

    /// The client's connections, which also serve a task that calls a server of the user's own.
    /// Setting them up for addresses of `scheme` counts among the `waits`.
    pub fn pool(&self, scheme: &str, waits: &crate::Waits) -> Result<&reqwest::Client, String> {
        self.0.pool(scheme, waits)
    }

    /// The first trouble with the cache file. Calls went on without it, so it merits a warning.
    pub fn cache_problem(&self) -> Option<&str> {
        // Under `only` no call went on, and each has said why.
        self.0.cache.first_problem().filter(|_| self.cache_mode() != CacheMode::Only)
    }

    /// Removes a reply that proved useless, such as a verdict without a rating, from the cache and from its run's.
    pub fn forget(&self, reply: &Reply, purpose: &Purpose) {
        if let Some(key) = reply.cache_key {
            purpose.place_of(key).iter().for_each(|(replies, key)| replies.put(*key, None));
            if self.0.uses_cache(purpose) {
                self.0.cache.remove(key);
            }
        }
    }
}

impl Default for Client {
    /// A standalone client with no cache, limits or budget.
    fn default() -> Self {
        Self::standalone(Options::default())
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("options", &self.0.options).finish_non_exhaustive()
    }
}
