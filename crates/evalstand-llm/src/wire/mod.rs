//! [`WireFormat`]: how one kind of API lays out its requests and replies. Each has a folder here.

mod answer;
pub(crate) mod anthropic;
pub(crate) mod bedrock;
pub(crate) mod chat;
mod decoder;
pub(crate) mod embeddings;
pub(crate) mod gemini;
mod interactions;
mod messages;
pub(crate) mod ollama;
pub(crate) mod responses;
pub(crate) mod schema;
mod sse;
mod thinking;

use evalstand_core::value::{Object, Value};
use reqwest::Url;

pub use self::answer::ToolCall;
pub(crate) use self::answer::{Answer, Tokens, bill};
pub(crate) use self::decoder::{Assembler, BodyError, Decoder, Framing, Progress};
use crate::error::Failure;
use crate::json::{filled, object};
use crate::options::Env;

pub(crate) type Format = &'static dyn WireFormat;

/// Every format. An SDK's request belongs to the first that recognises it.
pub(crate) const FORMATS: &[Format] = &[
    &chat::Chat,
    &responses::Responses,
    &anthropic::Messages,
    &gemini::Gemini,
    &interactions::Interactions,
    &bedrock::Converse,
    &bedrock::Embeddings,
    &bedrock::Invoke,
    &ollama::Chat,
    &ollama::Embeddings,
    &embeddings::OpenAi,
    &embeddings::Gemini,
];

pub(crate) trait WireFormat: Sync + std::fmt::Debug {
    fn facts(&self) -> Facts;

    /// The messages of a request that an SDK sends, or `None` if it is no model call.
    fn messages(&self, sent: &Sent<'_>) -> Option<Value>;

    /// The model that such a request names: in the body, or as Google and Azure do, in the path.
    fn model(&self, sent: &Sent<'_>) -> Option<String> {
        let (path, body) = (sent.url.path(), sent.body);
        let deployment = || path.split_once("/deployments/")?.1.split('/').next();
        let before_method = path.rsplit('/').next()?.rsplit_once(':').map(|(model, _)| model);
        before_method.or(filled(&body["model"])).or_else(deployment).map(Into::into)
    }

    /// The path of one of our own calls, with any query.
    fn path(&self, base: &str, _model: &str, _streams: bool) -> String {
        format!("{base}{}", self.facts().endpoints[0])
    }

    /// The body of one of our own calls. Whatever it leaves in the draft's `params` is sent as it is.
    /// A format that only SDKs send, and no provider's row names, does without.
    fn encode(&self, _: &mut Draft<'_>) -> Result<Object, Failure> {
        Err(Failure::invalid("evalstand reads this format, but does not write it."))
    }

    fn framing(&self) -> Box<dyn Framing> {
        Box::<sse::Events>::default()
    }

    /// `None` for a format without streams.
    fn assembler(&self) -> Option<Box<dyn Assembler>> {
        None
    }

    /// `None` if the body is no reply.
    fn decode(&self, body: &Value) -> Option<Answer>;
}

pub(crate) struct Facts {
    /// Whose format it is, by the id in the price table.
    pub vendor: &'static str,
    /// How the paths of its calls end.
    pub endpoints: &'static [&'static str],
    pub header: Option<(&'static str, &'static str)>,
    pub embeds: bool,
    /// A stream has token counts only if `stream_options` asks for them.
    pub asks_for_usage: bool,
    /// OpenAI's parameters that have no counterpart here, and are left out.
    pub lacks: &'static [&'static str],
}

impl Facts {
    fn new(vendor: &'static str, endpoints: &'static [&'static str]) -> Self {
        Self { vendor, endpoints, header: None, embeds: false, asks_for_usage: false, lacks: &[] }
    }
}

/// A request that an SDK is about to send.
pub(crate) struct Sent<'a> {
    pub url: &'a Url,
    pub headers: &'a [(&'a str, &'a str)],
    pub body: &'a Value,
    pub env: &'a Env,
}

impl Sent<'_> {
    pub fn header(&self, wanted: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| *value)
    }
}

/// A request in OpenAI's chat vocabulary. For embeddings, the messages are the texts.
pub(crate) struct Draft<'a> {
    pub model: &'a str,
    pub messages: &'a [Value],
    pub params: Object,
    pub streams: bool,
}

impl Draft<'_> {
    /// The start of a body that names its model and asks for a stream, as most do.
    fn start(&self) -> Object {
        object([("model", &self.model.into()), ("stream", &self.streams.then_some(true).into())])
    }
}
