//! [`Options`]: the plain settings from which a [`Client`](crate::Client) is built.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The settings of one client. The default has no cache, no limits and no budget.
#[derive(Clone, Debug)]
pub struct Options {
    /// Which calls are answered from the cache and kept in it.
    pub cache: CacheMode,
    /// The cache's SQLite file. Without one nothing is kept.
    pub cache_path: Option<PathBuf>,
    /// Requests a minute to each server, evenly paced.
    pub rpm: Option<u64>,
    /// Tokens a minute to each server, evenly paced.
    pub tpm: Option<u64>,
    /// The spend at which the client sends no more calls, and reports a [`Halt`](crate::Halt).
    pub budget_usd: Option<f64>,
    /// The file through which several clients or processes share that budget.
    pub budget_file: Option<PathBuf>,
    /// Prices by model name, with or without its provider. They outrank the bundled table.
    pub prices: BTreeMap<String, Price>,
    /// How often a call that failed for a passing reason is sent again.
    pub max_retries: u32,
    /// The first back-off. Each later one is twice as long.
    pub retry_delay: Duration,
    /// Where keys and base URLs are looked up.
    pub env: Env,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache: CacheMode::None,
            cache_path: None,
            rpm: None,
            tpm: None,
            budget_usd: None,
            budget_file: None,
            prices: BTreeMap::new(),
            max_retries: 4,
            retry_delay: Duration::from_millis(500),
            env: Env::default(),
        }
    }
}

/// Which calls use the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheMode {
    /// Judges' calls only: the system under test is always called afresh.
    Judges,
    /// Every call.
    All,
    /// No call.
    #[default]
    None,
    /// Every call, and a miss is an error: nothing goes out.
    Only,
}

impl FromStr for CacheMode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mode = serde_json::from_value(name.into());
        mode.map_err(|_| format!("`{name}` is not a cache mode; use judges, all, none or only"))
    }
}

/// A model's price, in US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Tokens sent.
    pub input: f64,
    /// Tokens received, reasoning included.
    pub output: f64,
    /// Tokens that the provider read from its cache. Defaults to `input`.
    #[serde(default)]
    pub cached_input: Option<f64>,
}

/// A look-up of environment variables. The default reads the process's own, at each call.
#[derive(Clone, Default)]
pub struct Env(Option<Arc<LookUp>>);

type LookUp = dyn Fn(&str) -> Option<String> + Send + Sync;

impl Env {
    /// An environment that asks `look_up` and nothing else.
    pub fn from_fn(look_up: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(look_up)))
    }

    /// An environment that holds `variables` and nothing else.
    pub fn fixed(variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let variables: BTreeMap<String, String> =
            variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self::from_fn(move |name| variables.get(name).cloned())
    }

    /// A blank variable counts as unset, as CI gives for a secret that does not exist.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = match &self.0 {
            Some(look_up) => look_up(name),
            None => std::env::var(name).ok(),
        }?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// The first of `names` that is set, and its value.
    pub fn first(&self, names: &[&'static str]) -> Option<(&'static str, String)> {
        names.iter().find_map(|name| Some((*name, self.get(name)?)))
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Env(custom)" } else { "Env(process)" })
    }
}
