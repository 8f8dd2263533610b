//! Our servers for other programs on this machine. They speak HTTP/1, or HTTP/2 as AWS's SDK for JavaScript does.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use evalstand_llm::Env;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use tokio::net::{TcpListener, TcpSocket};

pub(crate) type Response = hyper::Response<UnsyncBoxBody<Bytes, String>>;

pub(crate) const LOOPBACK: &str = "127.0.0.1";
/// A connection that finds the queue full tries again only after a second.
const BACKLOG: u32 = 4096;
/// How long to wait for a file descriptor to come free.
const PAUSE: Duration = Duration::from_millis(20);

/// Listens on `port`, or with 0 on a free one.
pub(crate) fn listen(port: u16) -> io::Result<(TcpListener, u16)> {
    let _entered = evalstand_llm::runtime().enter();
    let socket = TcpSocket::new_v4()?;
    // The last run's connections linger on a fixed port. On Windows this would let two runs share it.
    socket.set_reuseaddr(cfg!(unix) && port != 0)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    let port = socket.local_addr()?.port();
    Ok((socket.listen(BACKLOG)?, port))
}

/// Has `answer` take each request, for as long as the process lasts.
pub(crate) fn serve<T, F>(listener: TcpListener, server: Arc<T>, answer: fn(Arc<T>, Request<Incoming>) -> F)
where
    T: Send + Sync + 'static,
    F: Future<Output = Response> + Send + 'static,
{
    evalstand_llm::runtime().spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(PAUSE).await;
                continue;
            };
            let server = server.clone();
            let service = service_fn(move |request| {
                let answering = answer(server.clone(), request);
                async move { Ok::<_, Infallible>(answering.await) }
            });
            tokio::spawn(async move {
                let _ = stream.set_nodelay(true);
                let mut builder = Builder::new(TokioExecutor::new());
                builder.http2().max_concurrent_streams(None);
                // A caller that hangs up has dropped its request, which is all there is to do.
                let _ = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await;
            });
        }
    });
}

pub(crate) fn whole(body: Bytes) -> UnsyncBoxBody<Bytes, String> {
    Full::new(body).map_err(|never| match never {}).boxed_unsync()
}

/// A number that nobody can guess.
pub(crate) fn random() -> Result<u128, String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| format!("the system has no random numbers ({error})"))?;
    Ok(u128::from_le_bytes(bytes))
}

/// A proxy could not reach this machine's loopback, and would see the keys in plain text.
pub(crate) fn past_proxies(env: &Env) -> impl Iterator<Item = (&'static str, String)> {
    const LISTS: [&str; 2] = ["no_proxy", "NO_PROXY"];
    let has_proxy = env.first(&["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]).is_some();
    LISTS.into_iter().filter(move |_| has_proxy).map(|name| {
        match env.get(name).or_else(|| Some(env.first(&LISTS)?.1)) {
            Some(hosts) if hosts == "*" => (name, hosts),
            Some(hosts) => (name, format!("{hosts},{LOOPBACK}")),
            None => (name, LOOPBACK.into()),
        }
    })
}
