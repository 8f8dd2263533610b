//! [`Asker`]: puts one question to a judge's model, and once more if the reply cannot be read.

use evalstand_core::scorers::reading::clip;
use evalstand_core::value::Value;
use evalstand_project::settings::DEFAULT_MODEL;

use super::prompt::{self, Form, Section};
use crate::llm::{Caller, Reply, Request};

/// Why there is no vote.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub message: String,
    /// The last reply that could not be read.
    pub raw_reply: Option<String>,
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { message, raw_reply: None }
    }
}

/// Makes the calls of one vote.
pub(super) struct Asker<'a> {
    pub caller: Caller,
    /// The model and the user's parameters, with no messages.
    pub template: Request,
    pub form: &'a Form,
}

impl Asker<'_> {
    /// The errors of `read` complete the sentence "the judge ...".
    pub async fn ask<T>(
        &self,
        sections: &[Section<'_>],
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, Fault> {
        let mut request =
            shaped(self.template.clone(), "verdict", &self.form.schema).system(self.form.instructions());
        if !request.params.contains_key("temperature") {
            request = request.temperature(0.0).optional("temperature");
        }
        let reminder = format!("Keep the reasoning short, and reply with exactly this: {}", self.form.shape);
        ask_twice(&self.caller, &request, &prompt::material(sections), &reminder, "the judge", read).await
    }
}

/// `request`, asking for a reply that follows `schema` where the server can do that.
pub(crate) fn shaped(mut request: Request, name: &str, schema: &Value) -> Request {
    // Left to reason, the default model refuses a temperature, and its ratings would vary between runs.
    if request.model.trim_start_matches("openai/") == DEFAULT_MODEL
        && !request.params.contains_key("reasoning_effort")
    {
        request = request.param("reasoning_effort", "none").optional("reasoning_effort");
    }
    if !request.params.contains_key("response_format") {
        request = request.json_schema(name, schema.clone()).optional("response_format");
    }
    request
}

/// Sends `material` after the instructions in `request`, and again with `reminder` if the reply cannot be
/// read. The errors of `read` complete a sentence about `who`.
pub(crate) async fn ask_twice<T>(
    caller: &Caller,
    request: &Request,
    material: &str,
    reminder: &str,
    who: &str,
    read: impl Fn(&str) -> Result<T, String>,
) -> Result<T, Fault> {
    let call = async |text: String| {
        caller.call(&request.clone().user(text)).await.map_err(|it| Fault::from(it.to_string()))
    };
    let first = call(material.into()).await?;
    if let Ok(answer) = usable(&first).and_then(&read) {
        return Ok(answer);
    }
    // At temperature 0, the same request would only get the same reply.
    let second = call(format!("{material}\n\n{reminder}")).await;
    let outcome = second.as_ref().map_err(Fault::clone).and_then(|reply| {
        usable(reply).and_then(&read).map_err(|cause| {
            let raw = reply.refusal.as_ref().filter(|_| reply.text.is_empty()).unwrap_or(&reply.text);
            let message = format!("asked twice, {who} {cause}; it said {:?}", clip(raw, 200));
            Fault { message, raw_reply: Some(raw.clone()) }
        })
    });
    // A pair of replies that ended well stays in the cache, so that the next run can replay both.
    if outcome.is_err() {
        [&first].into_iter().chain(&second).for_each(|reply| caller.client.forget(reply, &caller.purpose));
    }
    outcome
}

fn usable(reply: &Reply) -> Result<&str, String> {
    if reply.refusal.is_some() || reply.finish_reason.as_deref() == Some("content_filter") {
        Err("refused".into())
    } else if reply.cut_off {
        Err("was cut off (raise `max_tokens`)".into())
    } else {
        Ok(&reply.text)
    }
}
