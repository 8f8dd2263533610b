//! [`Asker`]: puts one question to a judge's model, and once more if the reply cannot be read.

use evalstand_core::scorers::reading::clip;
use evalstand_project::settings::DEFAULT_MODEL;

use super::prompt::{self, Form, Section};
use crate::llm::{Caller, Reply, Request};

/// Why there is no vote.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fault {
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
        let material = prompt::material(sections);
        let first = self.call(material.clone()).await?;
        if let Ok(answer) = usable(&first).and_then(&read) {
            return Ok(answer);
        }
        // At temperature 0, the same request would only get the same reply.
        let reminder = format!("Keep the reasoning short, and reply with exactly this: {}", self.form.shape);
        let second = self.call(format!("{material}\n\n{reminder}")).await;
        let outcome = second.as_ref().map_err(Fault::clone).and_then(|reply| {
            usable(reply).and_then(&read).map_err(|cause| {
                let raw = reply.refusal.as_ref().filter(|_| reply.text.is_empty()).unwrap_or(&reply.text);
                let message = format!("asked twice, the judge {cause}; it said {:?}", clip(raw, 200));
                Fault { message, raw_reply: Some(raw.clone()) }
            })
        });
        // A pair of replies that ended well stays in the cache, so that the next run can replay both.
        if outcome.is_err() {
            [&first]
                .into_iter()
                .chain(&second)
                .for_each(|reply| self.caller.client.forget(reply, &self.caller.purpose));
        }
        outcome
    }

    async fn call(&self, material: String) -> Result<Reply, Fault> {
        let mut request = self.template.clone().system(self.form.instructions()).user(material);
        // Left to reason, the default model refuses a temperature, and its ratings would vary between runs.
        if request.model.trim_start_matches("openai/") == DEFAULT_MODEL
            && !request.params.contains_key("reasoning_effort")
        {
            request = request.param("reasoning_effort", "none").optional("reasoning_effort");
        }
        if !request.params.contains_key("temperature") {
            request = request.temperature(0.0).optional("temperature");
        }
        if !request.params.contains_key("response_format") {
            request = request.json_schema("verdict", self.form.schema.clone()).optional("response_format");
        }
        self.caller.call(&request).await.map_err(|error| error.to_string().into())
    }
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
