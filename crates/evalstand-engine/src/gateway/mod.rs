//! [`Pass`]: leads another process's model calls through this one, by way of its base-URL variables.
//!
//! Each variable becomes `http://127.0.0.1:PORT/SECRET/PASS/NUMBER`. The pass names the result, and the
//! number one of the servers that the process's environment named when it started.

mod forward;

use std::collections::HashMap;
use std::sync::Arc;

use evalstand_llm::{CacheMode, Env, Upstream, keys_to_stand_in_for};
use parking_lot::Mutex;

use crate::llm::Caller;
use crate::loopback::{self, LOOPBACK, past_proxies};
use crate::scope::{Scope, WeakScope};

/// What a key variable is set to where only the cache will answer.
pub const STAND_IN_KEY: &str = "cache-only";

/// It starts with the first pass, and lasts as long as the process.
struct Gateway {
    process: u32,
    port: u16,
    /// The part of every address that is redacted, without which the rest is of no use.
    secret: String,
    grants: Mutex<Grants>,
}

#[derive(Default)]
struct Grants {
    by_pass: HashMap<String, Grant>,
    /// Most processes have the environment of the one before.
    latest: Arc<[Upstream]>,
}

#[derive(Clone)]
struct Grant {
    scope: Option<WeakScope>,
    upstreams: Arc<[Upstream]>,
}

/// One process's right to use the gateway, which ends when this is dropped.
#[derive(Default)]
pub struct Pass {
    /// What to add to the process's environment.
    pub variables: Vec<(String, String)>,
    issued: Option<(Arc<Gateway>, String)>,
}

impl Pass {
    /// The pass of a process that would have the environment `env`. Its calls belong to `scope` until that
    /// result is final, and then to none. It is empty outside a run, and if `env` leads to no provider.
    pub fn new(scope: Option<&Scope>, env: &Env) -> Result<Self, String> {
        let Some(caller) = Caller::in_run(scope.cloned()) else { return Ok(Self::default()) };
        let is_cache_only = caller.client.cache_mode() == CacheMode::Only;
        let upstreams = Upstream::all(env, is_cache_only);
        if upstreams.is_empty() {
            return Ok(Self::default());
        }
        let (gateway, pass) = (Gateway::running()?, random_word()?);
        caller.client.redactor().learn(&gateway.secret);
        let base = format!("http://{LOOPBACK}:{}/{}/{pass}", gateway.port, gateway.secret);
        let addresses = upstreams.iter().enumerate().map(|(at, it)| (it.variable, format!("{base}/{at}")));
        let mut variables: HashMap<_, _> = addresses.chain(past_proxies(env)).collect();
        if is_cache_only {
            let (added, env) = (variables.clone(), env.clone());
            let env = Env::from_fn(move |name| added.get(name).cloned().or_else(|| env.get(name)));
            variables.extend(keys_to_stand_in_for(&env).into_iter().map(|name| (name, STAND_IN_KEY.into())));
        }
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value)).collect();

        let mut grants = gateway.grants.lock();
        if *grants.latest != *upstreams {
            grants.latest = upstreams.into();
        }
        let grant = Grant { scope: scope.map(Scope::downgrade), upstreams: grants.latest.clone() };
        grants.by_pass.insert(pass.clone(), grant);
        drop(grants);
        Ok(Self { variables, issued: Some((gateway, pass)) })
    }

    /// Leaves the pass valid for good, for a process whose end nobody sees, and gives its variables.
    pub fn keep(mut self) -> Vec<(String, String)> {
        self.issued = None;
        std::mem::take(&mut self.variables)
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Some((gateway, pass)) = &self.issued {
            gateway.grants.lock().by_pass.remove(pass);
        }
    }
}

impl Gateway {
    fn running() -> Result<Arc<Self>, String> {
        static RUNNING: Mutex<Option<Arc<Gateway>>> = Mutex::new(None);
        let (mut running, process) = (RUNNING.lock(), std::process::id());
        if let Some(gateway) = running.as_ref().filter(|it| it.process == process) {
            return Ok(gateway.clone());
        }
        let (listener, port) = loopback::listen(0).map_err(|error| {
            format!(
                "the gateway for model calls cannot listen on {LOOPBACK} ({error}); allow that, or set \
                 `trace_sdks = false` to leave other processes' calls unseen"
            )
        })?;
        let gateway = Arc::new(Self { process, port, secret: random_word()?, grants: Mutex::default() });
        loopback::serve(listener, gateway.clone(), |gateway, request| async move {
            forward::answer(&gateway, request).await
        });
        Ok(running.insert(gateway).clone())
    }

    /// Whose request this is, where it goes, and the rest of its path.
    fn admit<'a>(&self, path: &'a str) -> Option<(Caller, Upstream, &'a str)> {
        let mut parts = path.splitn(5, '/').skip(1);
        let (secret, pass, number) = (parts.next()?, parts.next()?, parts.next()?);
        let differences = secret.bytes().zip(self.secret.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
        if differences != 0 || secret.len() != self.secret.len() {
            return None;
        }
        let grant = self.grants.lock().by_pass.get(pass)?.clone();
        let upstream = grant.upstreams.get(number.parse::<usize>().ok()?)?.clone();
        let caller = Caller::in_run(grant.scope.and_then(|scope| scope.upgrade()))?;
        Some((caller, upstream, &path[secret.len() + pass.len() + number.len() + 3..]))
    }
}

fn random_word() -> Result<String, String> {
    Ok(format!("{:032x}", loopback::random()?))
}
