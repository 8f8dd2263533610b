//! The client against a scriptable server on loopback.

mod bodies;
mod budget;
mod cache;
mod failures;
mod formats;
mod interception;
mod limits;
mod mock;
mod properties;
mod requests;
mod routes;
mod secrets;
