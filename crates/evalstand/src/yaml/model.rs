//! [`ModelTask`]: asks a model.

use std::path::Path;

use evalstand_core::transcript::Transcript;
use evalstand_core::value::{Object, Value};
use evalstand_dataset::{Result, Yaml, read_lines};
use evalstand_engine::llm;
use evalstand_engine::llm::Request;
use evalstand_engine::template::{Template, Variables};
use serde_json::json;

use super::spec::{FileSpec, TaskSpec};
use super::{beside, part};
use crate::api::BoxError;

pub struct ModelTask {
    model: Template,
    /// Each with whether it is an expression that gives whole messages, as opposed to one message.
    messages: Vec<(Template, bool)>,
    /// Where the task has no prompt: the input, which replaces the last message if it is a conversation.
    input: Option<Template>,
    keywords: Vec<Template>,
}

impl ModelTask {
    pub fn new(spec: TaskSpec, task: &Yaml, folder: &Path, is_bot: bool) -> Result<Self> {
        let turn = |role: &str, key: &str| {
            let origin = part(task, key);
            let message = json!({"role": role, "content": text(&origin, folder)?});
            Template::new(message, &origin).map(|template| (template, false))
        };
        let mut messages = Vec::from_iter(spec.system.map(|_| turn("system", "system")).transpose()?);
        let mut input = None;
        match (spec.prompt, spec.messages) {
            (Some(_), Some(_)) => {
                return Err(part(task, "messages").error("keep one of `prompt` and `messages`"));
            }
            (Some(_), None) => {
                let prompt = turn("user", "prompt")?;
                // A prompt that words only the last message must not cost a bot its memory.
                if is_bot
                    && prompt.0.names().any(|it| it == "message")
                    && prompt.0.names().all(|it| it != "messages")
                {
                    messages.push((Template::new("{{ messages[:-1] }}", task)?, true));
                }
                messages.push(prompt);
            }
            (None, None) if is_bot => messages.push((Template::new("{{ messages }}", task)?, true)),
            (None, Some(_)) => messages.extend(conversation(part(task, "messages"), folder)?),
            (None, None) => {
                input = Some(Template::new("{{ input }}", task)?);
                messages
                    .push((Template::new(json!({"role": "user", "content": "{{ input }}"}), task)?, false));
            }
        }
        let named = [
            ("temperature", spec.temperature),
            ("max_tokens", spec.max_tokens),
            ("api_base", spec.api_base.map(Value::from)),
            ("api_key", spec.api_key.map(Value::from)),
            ("timeout", spec.timeout.map(Value::from)),
        ];
        let named = named.into_iter().filter_map(|(key, value)| Some((key, json!({key: value?}))));
        let keywords = spec.params.map(|params| ("params", params.into())).into_iter().chain(named);
        Ok(Self {
            model: Template::setting(spec.model.unwrap_or_default(), &part(task, "model"))?,
            messages,
            input,
            keywords: keywords
                .map(|(key, value)| Template::setting(value, &part(task, key)))
                .collect::<Result<_>>()?,
        })
    }

    pub fn templates(&self) -> Vec<&Template> {
        let messages = self.messages.iter().map(|(template, _)| template);
        messages.chain([&self.model]).chain(&self.keywords).collect()
    }

    pub fn request(&self, variables: &Variables) -> Result<Request, String> {
        let mut request = Request::new(self.model.text(variables)?);
        if request.model.trim().is_empty() {
            return Err(self.model.fault("there is no `model`; name one in the task or in each variant"));
        }
        for (template, is_expression) in &self.messages {
            let filled = if *is_expression { template.data(variables) } else { template.texts(variables) };
            let messages = match filled? {
                Value::Array(messages) => messages,
                message => vec![message],
            };
            if !messages.iter().all(|message| message["role"].is_string()) {
                return Err(template.fault("each message needs a role, as in `{role: user, content: ...}`"));
            }
            request.messages.extend(messages);
        }
        if let Some(input) = self.input.as_ref().map(|it| it.data(variables)).transpose()?
            && Transcript::read(&input).is_some()
            && let Value::Array(turns) = input
        {
            request.messages.pop();
            request.messages.extend(turns);
        }
        for template in &self.keywords {
            let keywords: Object = serde_json::from_value(template.data(variables)?).unwrap_or_default();
            request = request.with_keywords(keywords).map_err(|error| template.fault(error.to_string()))?;
        }
        Ok(request)
    }

    pub async fn run(&self, variables: &Variables) -> Result<Value, BoxError> {
        let reply = llm::acall(&self.request(variables)?).await?;
        if reply.text.is_empty() && reply.tool_calls.is_empty() && reply.cut_off {
            return Err("the model reached its token limit before it answered; raise `max_tokens`".into());
        }
        Ok(reply.text.into())
    }
}

/// A text, or that of `{file: PATH}` without the line end that editors add.
fn text(given: &Yaml, folder: &Path) -> Result<String> {
    if !given.is_mapping() {
        return given.deserialize();
    }
    let file = beside(folder, &given.deserialize::<FileSpec>()?.file);
    let text = read_lines(&file)?;
    if text.trim().is_empty() {
        return Err(
            given.error(format!("{} is empty; write the prompt in it", evalstand_project::shown(&file)))
        );
    }
    Ok(text.trim_end_matches('\n').into())
}

fn conversation(mut given: Yaml, folder: &Path) -> Result<Vec<(Template, bool)>> {
    if given.is_mapping() {
        given = Yaml::parse(&text(&given, folder)?, beside(folder, &given.deserialize::<FileSpec>()?.file))?;
    }
    let items: Vec<Yaml> = if given.text().is_some() { vec![given.clone()] } else { given.items().collect() };
    if items.is_empty() {
        return Err(given.error("expected a list of messages, each as in `{role: user, content: ...}`"));
    }
    items.iter().map(|item| Ok((Template::new(item.to_value(), item)?, !item.is_mapping()))).collect()
}
