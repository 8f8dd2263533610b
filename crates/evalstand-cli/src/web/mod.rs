//! The web UI: a server for history, and the same pages as one file.

mod api;
mod causes;
mod compare;
mod conclusion;
mod error;
mod figures;
mod guard;
mod history;
mod images;
mod judges;
mod offline;
mod page;
mod request;
mod results;
mod review;
mod secret;
mod texts;

use std::net::TcpListener;
use std::sync::Arc;
use std::{io, thread};

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::get;

pub use self::guard::Guard;
pub use self::history::History;
pub use self::offline::write_html;

/// Answers requests until the process ends.
pub fn serve(listener: TcpListener, history: History, guard: Guard) -> io::Result<()> {
    let history = Arc::new(history);
    let watched = history.clone();
    thread::spawn(move || watched.keep_large_runs_ready());
    let pages = [
        "/",
        "/runs",
        "/runs/{id}",
        "/runs/{id}/results/{position}/{repeat}",
        "/compare",
        "/review",
        "/review/{tab}",
    ];
    let router = pages.into_iter().fold(Router::new(), |router, path| router.route(path, get(page::shell)));
    let router = router
        .nest("/api", api::routes().with_state(history))
        .fallback(page::missing)
        .layer(from_fn_with_state(Arc::new(guard), guard::check));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
}
