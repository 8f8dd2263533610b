//! [`Client`]: the cache, limits, budget and connections that a run's model calls share.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use crate::cache::Cache;
use crate::error::Fault;
use crate::limits::Pace;
use crate::prices::Prices;
use crate::quirks::Changes;
use crate::route::Action;
use crate::runtime::PerProcess;
use crate::stream::Stream;
use crate::{CacheMode, Embeddings, Error, Halt, HaltKind, Options, Purpose, Redactor, Reply, Request};

/// Makes model calls. Clones share everything, and nothing is opened or loaded until it is needed.
/// Its futures may be polled by any executor.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub options: Options,
    pub cache: Cache,
    pub prices: Prices,
    pub redactor: Redactor,
    pool: PerProcess<Result<reqwest::Client, String>>,
    /// False outside a run, where a user mends the key and simply calls again.
    remembers_faults: bool,
    servers: RwLock<HashMap<String, Arc<Server>>>,
    spent_usd: Mutex<f64>,
    halt: OnceLock<Halt>,
    /// Kept apart, since it may be passed over and must not hide a graver reason.
    budget_spent: OnceLock<Halt>,
}

/// What is known of one server.
pub(crate) struct Server {
    /// Scheme, host and port.
    pub origin: String,
    pub pace: Mutex<Pace>,
    /// The key or billing fault after which nothing more is sent there.
    pub refusal: OnceLock<Fault>,
    /// What each of its models has turned out not to take.
    pub quirks: RwLock<HashMap<String, Changes>>,
}

impl Client {
    /// A client for one run. After a refused key or a billing error it stops calling that server.
    pub fn new(options: Options) -> Self {
        Self::build(options, true)
    }

    /// A client for calls outside a run: a refused key fails one call, and the next one tries again.
    pub fn standalone(options: Options) -> Self {
        Self::build(options, false)
    }

    /// The process's standalone client, with no cache, limits or budget.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Client> = LazyLock::new(Client::default);
        &SHARED
    }

    fn build(mut options: Options, remembers_faults: bool) -> Self {
        let shared = Shared {
            cache: Cache::new(options.cache_path.clone(), options.cache != CacheMode::Only),
            prices: Prices::new(std::mem::take(&mut options.prices)),
            redactor: Redactor::new(options.env.clone()),
            pool: PerProcess::new(),
            remembers_faults,
            servers: RwLock::default(),
            spent_usd: Mutex::new(0.0),
            halt: OnceLock::new(),
            budget_spent: OnceLock::new(),
            options,
        };
        // A budget of nothing is spent from the start.
        shared.charge(0.0);
        Self(Arc::new(shared))
    }

    /// Asks a model, retrying what may pass.
    pub async fn call(&self, request: &Request, purpose: &Purpose) -> Result<Reply, Error> {
        Stream::open(self, request.clone(), Action::Call, purpose)?.finish().await
    }

    /// Asks a model for its reply piece by piece. Nothing is sent until the stream is read.
    pub async fn stream(&self, request: &Request, purpose: &Purpose) -> Result<Stream, Error> {
        Stream::open(self, request.clone(), Action::Stream, purpose)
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
        let reply = Stream::open(self, request, Action::Embed, purpose)?.finish().await?;
        Ok(Embeddings { vectors: crate::decode::embeddings::vectors(&reply.raw).unwrap_or_default(), reply })
    }

    /// Which calls use the cache.
    pub fn cache_mode(&self) -> CacheMode {
        self.0.options.cache
    }

    /// The gravest reason, if any, why the run should start no more cases.
    pub fn halt(&self) -> Option<Halt> {
        self.0.halt.get().or(self.0.budget_spent.get()).cloned()
    }

    /// What counts against the budget: known costs, and estimates for calls that reported no tokens.
    pub fn spent_usd(&self) -> f64 {
        *self.0.spent_usd.lock()
    }

    /// Counts money that was spent elsewhere against the budget.
    pub fn charge(&self, cost_usd: f64) {
        self.0.charge(cost_usd);
    }

    /// Knows the key variables and every key that this client has seen.
    pub fn redactor(&self) -> &Redactor {
        &self.0.redactor
    }

    /// The client's connections, which also serve a task that calls a server of the user's own.
    pub fn pool(&self) -> Result<&reqwest::Client, String> {
        let pool = self.0.pool.get_or_init(crate::http::pool).as_ref();
        pool.map_err(|cause| format!("HTTP could not be set up ({cause}). Check the proxy variables."))
    }

    /// The first trouble with the cache file. Calls went on without it, so it merits a warning.
    pub fn cache_problem(&self) -> Option<&str> {
        // Under `only` no call went on, and each has said why.
        self.0.cache.first_problem().filter(|_| self.cache_mode() != CacheMode::Only)
    }

    /// Removes a reply that proved useless, such as a verdict without a rating, from the cache.
    pub fn forget(&self, reply: &Reply) {
        if let Some(key) = reply.cache_key {
            self.0.cache.remove(key);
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

impl Shared {
    pub fn server(&self, origin: String) -> Arc<Server> {
        if let Some(server) = self.servers.read().get(&origin) {
            return server.clone();
        }
        let pace = Mutex::new(Pace::new(self.options.rpm, self.options.tpm, Instant::now()));
        let server =
            Server { origin: origin.clone(), pace, refusal: OnceLock::new(), quirks: RwLock::default() };
        self.servers.write().entry(origin).or_insert(Arc::new(server)).clone()
    }

    pub fn uses_cache(&self, purpose: &Purpose) -> bool {
        match self.options.cache {
            CacheMode::Only => true,
            _ if purpose.uncached => false,
            CacheMode::None => false,
            CacheMode::All => self.options.cache_path.is_some(),
            CacheMode::Judges => self.options.cache_path.is_some() && purpose.judge,
        }
    }

    pub fn charge(&self, cost_usd: f64) {
        let spent = {
            let mut spent = self.spent_usd.lock();
            *spent += cost_usd;
            *spent
        };
        if let Some(budget) = self.options.budget_usd.filter(|budget| spent >= *budget || budget.is_nan()) {
            self.budget_spent.get_or_init(|| Halt {
                kind: HaltKind::BudgetSpent,
                message: format!("the budget of ${budget} {}", Halt::BUDGET_SPENT),
            });
        }
    }

    /// Halts the run if `fault` is of a kind that every later call would meet too.
    pub fn note(&self, fault: &Fault, message: &str, server: &Server) {
        let Some(kind) = fault.halt_kind().filter(|_| self.remembers_faults) else { return };
        if matches!(kind, HaltKind::KeyRefused | HaltKind::Billing) || fault.status.is_some() {
            server.refusal.get_or_init(|| fault.clone());
        }
        self.halt.get_or_init(|| Halt { kind, message: message.to_owned() });
    }
}
