//! [`Provider`]: the table of who serves which models, where, and with which key.

use crate::wire::{Format, anthropic, bedrock, chat, embeddings, gemini, ollama};

type Names = &'static [&'static str];

/// What a provider adds to its base URL, before the format's own path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Plain,
    Azure,
    Ollama,
}

#[derive(Debug)]
pub(crate) struct Provider {
    /// What may stand before the slash in a model's name.
    pub prefixes: Names,
    /// How the bare names of its own models begin.
    pub families: Names,
    pub chat: Format,
    pub embeddings: Option<Format>,
    pub layout: Layout,
    /// Empty if every user has their own. `{region}` stands for AWS's.
    pub base_url: &'static str,
    pub base_variables: Names,
    pub key_variables: Names,
    /// Where a key goes. Without one, and from a variable that ends in `_TOKEN`, it is a bearer token.
    pub key_header: Option<&'static str>,
    /// The service to sign for with AWS credentials, if there is no key.
    pub aws_service: Option<&'static str>,
    pub needs_key: bool,
    /// Its id in the price table.
    pub price_id: Option<&'static str>,
}

/// A hosted service that speaks OpenAI's chat format.
const fn hosted(
    prefixes: Names,
    base_url: &'static str,
    base_variables: Names,
    key_variables: Names,
) -> Provider {
    Provider {
        prefixes,
        families: &[],
        chat: &chat::Chat,
        embeddings: Some(&embeddings::OpenAi),
        layout: Layout::Plain,
        base_url,
        base_variables,
        key_variables,
        key_header: None,
        aws_service: None,
        needs_key: true,
        price_id: Some(prefixes[0]),
    }
}

/// A server that users run themselves.
const fn local(prefixes: Names, base_url: &'static str, bases: Names, keys: Names) -> Provider {
    Provider { needs_key: false, price_id: None, ..hosted(prefixes, base_url, bases, keys) }
}

impl Provider {
    /// Whether a name such as `gpt-6-luna` is OpenAI's own model there, with its rules.
    pub fn is_openai_or_azure(&self) -> bool {
        self.prefixes == OPENAI.prefixes || self.layout == Layout::Azure
    }
}

pub(crate) const OPENAI: &Provider = &PROVIDERS[0];

#[rustfmt::skip]
pub(crate) const PROVIDERS: &[Provider] = &[
    Provider {
        families: &["gpt-", "chatgpt-", "o1", "o3", "o4", "ft:gpt-", "text-embedding-3", "text-embedding-ada"],
        ..hosted(&["openai"], "https://api.openai.com/v1",
            &["OPENAI_BASE_URL", "OPENAI_API_BASE"], &["OPENAI_API_KEY"])
    },
    Provider {
        families: &["claude-"],
        chat: &anthropic::Messages,
        embeddings: None,
        key_header: Some("x-api-key"),
        ..hosted(&["anthropic"], "https://api.anthropic.com",
            &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"], &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
    },
    Provider {
        families: &["gemini-"],
        chat: &gemini::Gemini,
        embeddings: Some(&embeddings::Gemini),
        key_header: Some("x-goog-api-key"),
        ..hosted(&["google", "gemini"], "https://generativelanguage.googleapis.com",
            &["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"], &["GOOGLE_API_KEY", "GEMINI_API_KEY"])
    },
    Provider {
        layout: Layout::Azure,
        key_header: Some("api-key"),
        ..hosted(&["azure"], "", &["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"],
            &["AZURE_OPENAI_API_KEY", "AZURE_API_KEY", "AZURE_OPENAI_AD_TOKEN"])
    },
    Provider {
        chat: &bedrock::Converse,
        embeddings: None,
        aws_service: Some("bedrock"),
        price_id: Some("aws"),
        ..hosted(&["bedrock", "bedrock_converse"], "https://bedrock-runtime.{region}.amazonaws.com",
            &["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"], &["AWS_BEARER_TOKEN_BEDROCK"])
    },
    Provider {
        layout: Layout::Ollama,
        ..local(&["ollama", "ollama_chat"], "http://127.0.0.1:11434",
            ollama::BASE_VARIABLES, &["OLLAMA_API_KEY"])
    },
    Provider {
        families: &["deepseek-chat", "deepseek-reasoner"],
        ..hosted(&["deepseek"], "https://api.deepseek.com/v1",
            &["DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"], &["DEEPSEEK_API_KEY"])
    },
    Provider {
        families: &["grok-"],
        price_id: Some("x-ai"),
        ..hosted(&["xai"], "https://api.x.ai/v1", &["XAI_BASE_URL", "XAI_API_BASE"], &["XAI_API_KEY"])
    },
    hosted(&["openrouter"], "https://openrouter.ai/api/v1",
        &["OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"], &["OPENROUTER_API_KEY"]),
    hosted(&["groq"], "https://api.groq.com/openai/v1",
        &["GROQ_BASE_URL", "GROQ_API_BASE"], &["GROQ_API_KEY"]),
    hosted(&["together", "together_ai"], "https://api.together.xyz/v1",
        &["TOGETHER_BASE_URL", "TOGETHER_API_BASE"], &["TOGETHER_API_KEY", "TOGETHERAI_API_KEY"]),
    hosted(&["mistral"], "https://api.mistral.ai/v1",
        &["MISTRAL_BASE_URL", "MISTRAL_API_BASE"], &["MISTRAL_API_KEY"]),
    hosted(&["fireworks", "fireworks_ai"], "https://api.fireworks.ai/inference/v1",
        &["FIREWORKS_BASE_URL", "FIREWORKS_API_BASE"], &["FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY"]),
    hosted(&["cerebras"], "https://api.cerebras.ai/v1",
        &["CEREBRAS_BASE_URL", "CEREBRAS_API_BASE"], &["CEREBRAS_API_KEY"]),
    hosted(&["perplexity"], "https://api.perplexity.ai",
        &["PERPLEXITY_BASE_URL", "PERPLEXITY_API_BASE"], &["PERPLEXITY_API_KEY", "PERPLEXITYAI_API_KEY"]),
    local(&["vllm", "hosted_vllm"], "",
        &["VLLM_BASE_URL", "HOSTED_VLLM_API_BASE"], &["VLLM_API_KEY", "HOSTED_VLLM_API_KEY"]),
    local(&["lm_studio", "lmstudio"], "http://127.0.0.1:1234/v1",
        &["LM_STUDIO_BASE_URL", "LM_STUDIO_API_BASE"], &["LM_STUDIO_API_KEY"]),
];

/// The provider that `model` names or implies, and the name that its server knows the model by.
pub(crate) fn provider_of(model: &str) -> Option<(&'static Provider, &str)> {
    PROVIDERS.iter().find_map(|provider| match model.split_once('/') {
        Some((prefix, name)) => provider.prefixes.contains(&prefix).then_some((provider, name)),
        None => provider.families.iter().any(|family| model.starts_with(family)).then_some((provider, model)),
    })
}

/// Whether two models' names lead to one provider. A name that leads to none is taken to be OpenAI's.
pub fn is_same_provider(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|model| provider_of(model).map_or(OPENAI, |(provider, _)| provider).prefixes);
    a == b
}

/// One spelling for every name of a model: the bare one, where that leads to the same provider.
pub fn plain_name(model: &str) -> &str {
    let bare = provider_of(model).map_or(model, |(_, name)| name);
    let is_implied = !bare.contains('/') && provider_of(bare).is_some() && is_same_provider(bare, model);
    if is_implied { bare } else { model }
}

/// The names of every variable that may hold a provider's key.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().flat_map(|provider| provider.key_variables).copied()
}

/// The names of every variable that may hold a provider's base URL.
pub fn base_url_variables() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().flat_map(|provider| provider.base_variables).copied()
}
