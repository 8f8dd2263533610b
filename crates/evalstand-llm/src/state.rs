//! [`Shared`]: the cache, limits, budget and connections that a run's model calls share.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use crate::budget::Budget;
use crate::cache::Cache;
use crate::error::{Failure, Halt, HaltKind};
use crate::http::Pool;
use crate::limits::{RateLimiter, Waits};
use crate::options::{CacheMode, Options};
use crate::param_fixes::ParamFixes;
use crate::prices::{Prices, SoldModel};
use crate::purpose::Purpose;
use crate::runtime::PerProcess;
use crate::secrets::Redactor;

pub(crate) struct Shared {
    pub options: Options,
    pub cache: Cache,
    pub prices: Prices,
    pub redactor: Redactor,
    pool: PerProcess<Result<Pool, String>>,
    /// False outside a run, where a user mends the key and simply calls again.
    remembers_failures: bool,
    servers: RwLock<HashMap<String, Arc<Server>>>,
    pub budget: Budget,
    pub halt: OnceLock<Halt>,
}

/// What is known of one server.
pub(crate) struct Server {
    /// Scheme, host and port.
    pub origin: String,
    pub limiter: Mutex<RateLimiter>,
    /// The key or billing failure after which nothing more is sent there.
    pub refusal: OnceLock<Failure>,
    /// The same for each model that it does not serve.
    pub missing_models: RwLock<HashMap<SoldModel, Failure>>,
    /// What each of its models has turned out not to take.
    pub fixes_by_model: RwLock<HashMap<String, ParamFixes>>,
}

impl Shared {
    pub fn new(mut options: Options, remembers_failures: bool) -> Arc<Self> {
        Arc::new(Self {
            cache: Cache::new(options.cache_path.clone(), options.cache != CacheMode::Only),
            prices: Prices::new(std::mem::take(&mut options.prices)),
            redactor: Redactor::new(options.env.clone()),
            pool: PerProcess::new(),
            remembers_failures,
            servers: RwLock::default(),
            budget: Budget::new(options.budget_usd, options.budget_file.clone()),
            halt: OnceLock::new(),
            options,
        })
    }

    /// The connections for requests to addresses of `scheme`. Setting them up counts among the `waits`.
    pub fn pool(&self, scheme: &str, waits: &Waits) -> Result<&reqwest::Client, String> {
        let pool = waits.start_up(self.pool.get(), || self.pool.get_or_init(Pool::new)).as_ref();
        let pool = pool.map(|pool| pool.ready_for(scheme, waits));
        pool.map_err(|cause| format!("HTTP could not be set up ({cause}). Check the proxy variables."))
    }

    pub fn server(&self, origin: String) -> Arc<Server> {
        if let Some(server) = self.servers.read().get(&origin) {
            return server.clone();
        }
        let limiter = Mutex::new(RateLimiter::new(self.options.rpm, self.options.tpm, Instant::now()));
        let server = Server {
            origin: origin.clone(),
            limiter,
            refusal: OnceLock::new(),
            missing_models: RwLock::default(),
            fixes_by_model: RwLock::default(),
        };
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

    /// Stops the calls to a model, or halts the run, if `failure` is of a kind that every later call would meet too.
    pub fn halt_if_lasting(&self, failure: &Failure, message: &str, server: &Server, sold: &SoldModel) {
        if failure.lacks_model && self.remembers_failures {
            server.missing_models.write().insert(sold.clone(), failure.clone());
        }
        let Some(kind) = failure.halt_kind().filter(|_| self.remembers_failures) else { return };
        if matches!(kind, HaltKind::KeyRefused | HaltKind::Billing) || failure.status.is_some() {
            server.refusal.get_or_init(|| failure.clone());
        }
        self.halt.get_or_init(|| Halt { kind, message: message.to_owned() });
    }
}
