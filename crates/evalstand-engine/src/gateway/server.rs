//! The gateway's connections. They speak HTTP/1, or HTTP/2 as AWS's SDK for JavaScript does.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use tokio::net::{TcpListener, TcpSocket};

use super::Gateway;
use super::forward::answer;

/// A connection that finds the queue full tries again only after a second.
const BACKLOG: u32 = 4096;
/// How long to wait for a file descriptor to come free.
const PAUSE: Duration = Duration::from_millis(20);

pub(super) fn listen() -> io::Result<(TcpListener, u16)> {
    let _entered = evalstand_llm::runtime().enter();
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let port = socket.local_addr()?.port();
    Ok((socket.listen(BACKLOG)?, port))
}

pub(super) async fn serve(listener: TcpListener, gateway: Arc<Gateway>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let gateway = gateway.clone();
        let service = service_fn(move |request| {
            let gateway = gateway.clone();
            async move { Ok::<_, Infallible>(answer(&gateway, request).await) }
        });
        tokio::spawn(async move {
            let _ = stream.set_nodelay(true);
            let mut builder = Builder::new(TokioExecutor::new());
            builder.http2().max_concurrent_streams(None);
            // A caller that hangs up has dropped its call, which is all there is to do.
            let _ = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await;
        });
    }
}
