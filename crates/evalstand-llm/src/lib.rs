//! Model calls for evalstand: providers, retries, rate limits, cache, prices, budget and secrets.
//!
//! ```no_run
//! use evalstand_llm::{Client, Purpose, Request};
//!
//! # async fn example() -> Result<(), evalstand_llm::Error> {
//! let request = Request::new("gpt-6-luna").user("How long may I return shoes?");
//! let reply = Client::shared().call(&request, &Purpose::default()).await?;
//! println!("{} (${:?})", reply.text, reply.cost_usd);
//! # Ok(())
//! # }
//! ```
//!
//! A call is routed (`route`), written in its provider's format (`wire`), offered to the cache, and then
//! sent (`call`) through an [`Exchange`], which paces, reads, prices and stores it. A request that a
//! provider's SDK sends joins that way at the cache, through [`Client::intercept`].

#![warn(missing_docs)]

mod auth;
mod budget;
mod cache;
mod call;
mod client;
mod error;
mod exchange;
mod http;
mod intercept;
mod json;
mod limits;
mod options;
mod param_fixes;
mod prices;
mod providers;
mod purpose;
mod reply;
mod reported;
mod request;
mod route;
mod runtime;
mod secrets;
mod size;
mod state;
mod status;
mod upstream;
mod wire;

pub use cache::kept::KeptReplies;
pub use cache::prune::StaleReplies;
pub use call::Stream;
pub use client::Client;
pub use error::{Error, ErrorKind, Halt, HaltKind};
pub use exchange::Exchange;
pub use http::{pairs as header_pairs, root_cause};
pub use intercept::{CachedResponse, Intercept, is_from_sdk, missing_sdk_key, recognise};
pub use limits::Waits;
pub use options::{CacheMode, Env, Options, Price};
pub use prices::PRICES_DATE;
pub use providers::{base_url_variables, is_same_provider, key_variables, plain_name};
pub use purpose::{Occurrences, OnSend, OnServer, Purpose};
pub use reply::{Embeddings, Reply};
pub use request::{InvalidKeyword, Request};
pub use runtime::runtime;
pub use secrets::{REDACTED, Redactor, names_a_secret};
pub use upstream::{Upstream, keys_to_stand_in_for};
pub use wire::ToolCall;
