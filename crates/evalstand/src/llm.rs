//! Model calls. Inside an eval they are traced, priced, limited and cached; outside one they just work.
//!
//! ```no_run
//! use evalstand::llm::{self, Request};
//!
//! let reply = llm::call(&Request::new("gpt-6-luna").user("How long may I return shoes?"))?;
//! println!("{}", reply.text);
//! # Ok::<(), llm::Error>(())
//! ```

pub use evalstand_engine::llm::{
    Embeddings, Error, ErrorKind, Reply, Request, Stream, ToolCall, acall, acall_stream, aembed, call, embed,
    runtime,
};
