//! Plans runs and makes their results. It sends events, and knows nothing of history or reports.
//!
//! Each module uses only those above it in this list:
//!
//! - [`recovery`]: what a command remembers so that it can replace a process that died.
//! - `unclaimed`: whom a model call that belongs to no result may have been made for.
//! - [`runner`]: what the evals of one command share, and where their events go.
//! - [`scope`]: a result in the making, to which running code adds spans and prints.
//! - [`host`]: the seam to the language of a user's code.
//! - [`template`]: texts that are filled in for each case.
//! - [`llm`], [`judges`] and [`scoring`]: model calls, and the scorers.
//! - `simulated_user`: the model that plays the user of a conversation.
//! - `loopback`, [`gateway`] and [`receiver`]: the model calls and the spans of other processes.
//! - [`plan`]: evals, and the results that each run will make.
//! - [`pipe`]: the host of TypeScript evals, in Node.
//! - `scheduler` and [`execute`]: what starts when.

mod at_commit;
pub mod execute;
pub mod gateway;
pub mod host;
pub mod judges;
pub mod llm;
mod loopback;
pub mod pipe;
pub mod plan;
pub mod process_tree;
pub mod receiver;
pub mod recovery;
pub mod runner;
mod scheduler;
pub mod scope;
pub mod scoring;
mod simulated_user;
pub mod template;
pub mod timeout;
mod unclaimed;
mod watching;
