//! [`Requests`]: the model calls of a host's code, through `llm.call` or through `fetch`.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use evalstand_core::host_messages::{News, Question, ToHost};
use evalstand_core::value::{self, Object, Value};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::AbortHandle;

use super::process::Process;
use crate::llm::{self, Answer, Caller, Request, SdkCall, Verdict};
use crate::scope::Scope;

/// Clones share the requests in flight.
#[derive(Clone)]
pub(super) struct Requests {
    process: Process,
    fetched: Arc<Mutex<HashMap<u64, SdkCall>>>,
    own: Arc<Mutex<HashMap<u64, AbortHandle>>>,
}

impl Requests {
    pub fn new(process: Process) -> Self {
        Self { process, fetched: Arc::default(), own: Arc::default() }
    }

    pub fn answer(&self, scope: Option<Scope>, id: u64, question: Question) {
        let caller = match Caller::of(scope) {
            Ok(caller) => caller,
            Err(error) => return self.say(id, Err(error.to_string())),
        };
        let this = self.clone();
        match question {
            Question::Model { model, messages, params } => {
                let mut own = self.own.lock();
                let asking = llm::runtime().spawn(async move {
                    let reply = ask_model(caller, model, messages, params).await;
                    this.own.lock().remove(&id);
                    this.say(id, reply);
                });
                own.insert(id, asking.abort_handle());
            }
            Question::Watches { method, url, user_agent } => {
                self.say(id, Ok(caller.watches(&method, &url, &user_agent).into()));
            }
            Question::Request { url, headers, body } => {
                match caller.intercept(&url, &borrowed(&headers), body.as_bytes()) {
                    Verdict::Pass => self.say(id, Ok("pass".into())),
                    Verdict::Answer(answer) => self.say(id, Ok(response(&answer))),
                    Verdict::Send(call) => {
                        self.fetched.lock().insert(id, call);
                        llm::runtime().spawn(this.await_turn(id));
                    }
                }
            }
        }
    }

    /// Lets the request go once the limits allow it, unless it is refused or abandoned meanwhile.
    async fn await_turn(self, id: u64) {
        loop {
            let Some(turn) = self.fetched.lock().get_mut(&id).map(SdkCall::wait) else { return };
            match turn {
                Ok(Some(wait)) => tokio::time::sleep(wait).await,
                Ok(None) => return self.say(id, Ok("send".into())),
                Err(answer) => {
                    self.fetched.lock().remove(&id);
                    return self.say(id, Ok(response(&answer)));
                }
            }
        }
    }

    pub fn follow(&self, id: u64, news: News) {
        if matches!(news, News::Abandoned) {
            self.own.lock().remove(&id).iter().for_each(AbortHandle::abort);
        }
        let mut fetched = self.fetched.lock();
        let Some(call) = fetched.get_mut(&id) else { return };
        match news {
            News::Head { status, headers } => return call.head(status, &borrowed(&headers)),
            News::Chunk(bytes) => {
                call.chunk(&BASE64.decode(bytes).unwrap_or_default());
                // SDKs close a stream at its last event.
                if !call.is_settled() {
                    return;
                }
                call.finish();
            }
            News::Finished => call.finish(),
            News::Failed { cause, connected } => call.fail(&cause, connected),
            News::Abandoned => call.abandon(),
        }
        fetched.remove(&id);
    }

    pub fn abandon_all(&self) {
        self.fetched.lock().clear();
        self.own.lock().drain().for_each(|(_, asking)| asking.abort());
    }

    fn say(&self, id: u64, answer: Result<Value, String>) {
        let error = answer.as_ref().err().cloned();
        self.process.send(&ToHost::Answer { id, value: answer.unwrap_or_default(), error });
    }
}

fn borrowed(headers: &[(String, String)]) -> Vec<(&str, &str)> {
    headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

fn response(Answer { status, headers, body }: &Answer) -> Value {
    json!({"status": status, "headers": headers, "body": BASE64.encode(body)})
}

async fn ask_model(
    mut caller: Caller,
    model: String,
    messages: Value,
    mut params: Object,
) -> Result<Value, String> {
    caller.purpose.uncached = params.shift_remove("bypass_cache").is_some_and(|it| it == true);
    if let Some(kind) = params.values().chain([&messages]).find_map(value::find_opaque) {
        return Err(format!("the request holds a `{kind}`, which has no JSON form"));
    }
    let request = Request::new(model).with_keywords(params).map_err(|error| error.to_string())?;
    let request = match messages {
        Value::Array(messages) => Request { messages, ..request },
        Value::String(text) => request.user(text),
        _ => return Err("`messages` must be a list of messages, or the user's text".into()),
    };
    let reply = caller.call(&request).await.map_err(|error| error.to_string())?;
    let mut fields = json!(reply);
    fields["message"] = reply.message();
    Ok(fields)
}
