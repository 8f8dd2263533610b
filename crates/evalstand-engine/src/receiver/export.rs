//! [`answer`]: takes one export request.

use std::sync::Arc;

use evalstand_otel::{Error, Export, Reported, read_unpacked};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, StatusCode};

use super::{Receiver, Tray};
use crate::loopback::{Response, whole};

/// The limit that OTLP's specification recommends. It holds both before and after unpacking.
const LARGEST_BODY: u64 = 64 << 20;

pub(super) async fn answer(receiver: Arc<Receiver>, request: Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let Some((base, signal)) = head.uri.path().rsplit_once("/v1/").filter(|_| head.method == Method::POST)
    else {
        return refuse(StatusCode::NOT_FOUND, "it takes OTLP/HTTP, as a POST to /v1/traces");
    };
    let address = u128::from_str_radix(base.trim_matches('/'), 16).ok();
    let addressee = address.and_then(|id| receiver.tray(id));
    // Logs and metrics are dropped, but a refusal would fill the application's own log.
    let taken = match read(body).await {
        _ if signal != "traces" => Ok(()),
        bytes => bytes.and_then(|bytes| take(&receiver, addressee.as_deref(), &bytes)),
    };
    if let Err(error) = taken {
        // Without an address, the lost spans may be any result's.
        for (_, tray) in receiver.trays.lock().iter().filter(|(id, _)| address.is_none_or(|it| it == **id)) {
            tray.contents.lock().refusal.get_or_insert_with(|| error.to_string());
        }
        let is_too_large = matches!(error, Error::TooLarge(_));
        let status = if is_too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
        return refuse(status, &error.to_string());
    }
    let is_json =
        head.headers.get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    let (kind, body) = if is_json { ("application/json", "{}") } else { ("application/x-protobuf", "") };
    let mut response = Response::new(whole(body.into()));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

async fn read(body: Incoming) -> Result<Vec<u8>, Error> {
    let body =
        Limited::new(body, LARGEST_BODY as usize).collect().await.map_err(|cause| match cause
            .is::<LengthLimitError>()
        {
            true => Error::TooLarge(LARGEST_BODY),
            false => std::io::Error::other(cause).into(),
        })?;
    let bytes = body.to_bytes();
    read_unpacked(&bytes[..], bytes.len() as u64, LARGEST_BODY)
}

/// Files each span before the sender has its answer, since a command may end right after.
fn take(receiver: &Receiver, addressee: Option<&Tray>, bytes: &[u8]) -> Result<(), Error> {
    let export = Export::of(bytes)?;
    if let Some(torn) = export.torn.first() {
        return Err(Error::Broken(torn.cause.clone()));
    }
    for trace in export.traces() {
        let named = receiver.tray(trace[0].trace_id);
        if let Some(tray) = addressee.or(named.as_deref()) {
            tray.put(trace.iter().map(|span| span.decode().map(Reported::from)).collect::<Result<_, _>>()?);
        }
    }
    Ok(())
}

fn refuse(status: StatusCode, cause: &str) -> Response {
    let mut response = Response::new(whole(format!("evalstand's receiver of spans: {cause}\n").into()));
    *response.status_mut() = status;
    response
}
