//! The client against a scriptable server on loopback.

mod bodies;
mod budget;
mod cache;
mod failures;
mod formats;
mod interception;
mod limits;
mod mock;
mod prices;
mod properties;
mod reasoning;
mod requests;
mod routes;
mod secrets;
