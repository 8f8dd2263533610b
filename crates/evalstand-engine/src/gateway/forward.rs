//! [`answer`]: takes one request the way of any SDK's call, and passes its reply on as it comes.

use evalstand_llm::{CacheMode, Client, Upstream, header_pairs, recognise, root_cause};
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{HeaderMap, UPGRADE};
use hyper::upgrade::OnUpgrade;
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;

use super::Gateway;
use crate::llm::{Answer, Caller, SdkCall, Verdict};
use crate::loopback::{Response, whole};

/// Above what any provider takes in one request.
const LARGEST_REQUEST: usize = 1 << 30;
/// The headers of one connection, and the wish for a compression that would hide the reply.
const NOT_PASSED_ON: [&str; 11] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(super) async fn answer(gateway: &Gateway, request: Request<Incoming>) -> Response {
    forward(gateway, request).await.unwrap_or_else(|answer| {
        let mut response = Response::new(whole(answer.body.into()));
        *response.status_mut() = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
        for (name, value) in answer.headers {
            value.try_into().into_iter().for_each(|value| drop(response.headers_mut().insert(name, value)));
        }
        response
    })
}

async fn forward(gateway: &Gateway, request: Request<Incoming>) -> Result<Response, Answer> {
    let refuse = |status, cause: &str| Answer::error(status, &format!("evalstand's gateway: {cause}"), None);
    let (mut head, body) = request.into_parts();
    let (caller, upstream, path) = gateway.admit(head.uri.path()).ok_or_else(|| {
        refuse(403, "this address has no valid token. Use the base URL in the environment as it is.")
    })?;
    let url = upstream.url(path, head.uri.query());
    let url = url.ok_or_else(|| refuse(400, "the path leads out of the base URL. Take `..` out of it."))?;
    let body = Limited::new(body, LARGEST_REQUEST).collect().await;
    let body = body.map_err(|cause| refuse(400, &format!("the request cannot be read ({cause}).")))?;
    let (body, headers) = (body.to_bytes(), header_pairs(&head.headers).collect::<Vec<_>>());

    let may_be_call = recognise(head.method.as_str(), url.as_str());
    let mut call = match may_be_call.then(|| caller.intercept(url.as_str(), &headers, &body)) {
        Some(Verdict::Answer(answer)) => return Err(answer),
        Some(Verdict::Send(call)) => Some(call),
        _ if caller.client.cache_mode() == CacheMode::Only => {
            return Err(caller.keep_in(url.as_str(), &headers));
        }
        None if head.method == hyper::Method::POST => {
            let agent = head.headers.get(hyper::header::USER_AGENT).and_then(|it| it.to_str().ok());
            caller.note_if_billed(url.as_str(), agent.unwrap_or_default());
            None
        }
        _ => None,
    };
    while let Some(wait) = call.as_mut().map_or(Ok(None), SdkCall::wait)? {
        tokio::time::sleep(wait).await;
    }

    let request = |client: &Client| {
        let request = client.pool(url.scheme(), &caller.purpose.waits)?.request(head.method, url);
        Ok(request.headers(passed_on(head.headers)).body(body))
    };
    match send(&caller, &upstream, request).await {
        Ok(reply) => Ok(relay(reply, call, head.extensions.remove()).await),
        Err((cause, connected)) => {
            call.iter_mut().for_each(|call| call.fail(&cause, connected));
            let (variable, cause) = (upstream.variable, caller.client.redactor().scrub(&cause));
            Err(refuse(502, &format!("no answer came from the server behind {variable} ({cause}).")))
        }
    }
}

/// A failure comes with whether the server may have got the request.
async fn send(
    caller: &Caller,
    upstream: &Upstream,
    request: impl FnOnce(&Client) -> Result<reqwest::RequestBuilder, String>,
) -> Result<reqwest::Response, (String, bool)> {
    let unsent = |cause| (cause, false);
    let (pool, request) = request(&caller.client).map_err(unsent)?.build_split();
    let mut request = request.map_err(root_cause).map_err(unsent)?;
    upstream.sign_anew(&mut request, caller.client.redactor()).map_err(unsent)?;
    pool.execute(request).await.map_err(|error| {
        let connected = !error.is_connect();
        (root_cause(error), connected)
    })
}

/// The call ends before the caller has the last of its reply, since the result may be final right after.
async fn relay(reply: reqwest::Response, mut call: Option<SdkCall>, upgrade: Option<OnUpgrade>) -> Response {
    let (status, headers) = (reply.status(), passed_on(reply.headers().clone()));
    if let Some(call) = &mut call {
        call.head(status.as_u16(), &header_pairs(reply.headers()).collect::<Vec<_>>());
    }
    let body = match upgrade.filter(|_| status == StatusCode::SWITCHING_PROTOCOLS) {
        Some(upgrade) => {
            tokio::spawn(join(upgrade, reply));
            whole(Bytes::new())
        }
        None if status.is_success() => pieces(reply, call),
        // An SDK may retry without reading it, but the body tells a billing error from a rate limit.
        None => whole(pieces(reply, call).collect().await.map(|all| all.to_bytes()).unwrap_or_default()),
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

fn pieces(reply: reqwest::Response, call: Option<SdkCall>) -> UnsyncBoxBody<Bytes, String> {
    let frames = stream::try_unfold((reply, call), |(mut reply, mut call)| async move {
        let piece = reply.chunk().await.map_err(root_cause);
        if let Some(call) = &mut call {
            match &piece {
                Ok(Some(piece)) => call.chunk(piece),
                Ok(None) => call.finish(),
                Err(cause) => call.fail(cause, true),
            }
            // SDKs close a stream at its last event.
            if call.is_settled() {
                call.finish();
            }
        }
        Ok(piece?.map(|piece| (Frame::data(piece), (reply, call))))
    });
    StreamBody::new(frames).boxed_unsync()
}

/// Carries a WebSocket's bytes both ways, unread.
async fn join(caller: OnUpgrade, server: reqwest::Response) {
    if let (Ok(caller), Ok(mut server)) = (caller.await, server.upgrade().await) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(caller), &mut server).await;
    }
}

fn passed_on(mut headers: HeaderMap) -> HeaderMap {
    let upgrades = headers.get(UPGRADE).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket"));
    for name in NOT_PASSED_ON {
        if !(upgrades && matches!(name, "connection" | "upgrade")) {
            headers.remove(name);
        }
    }
    headers
}
