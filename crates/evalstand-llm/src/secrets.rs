//! [`Redactor`]: removes keys from whatever is stored or shown.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use evalstand_core::value::{Object, Value};
use memchr::memmem::Finder;
use parking_lot::RwLock;
use reqwest::Url;

use crate::Env;

/// What stands where a key stood.
pub const REDACTED: &str = "[redacted]";

/// How much of each end of a key is searched for. Providers' masked echoes show about this much.
const ANCHOR: usize = 4;
/// An unmasked part this long is more than the prefix that all of a provider's keys share.
const TELLING_LENGTH: usize = 16;
const KEY_PREFIXES: [&str; 6] = ["sk-", "AIza", "xai-", "gsk_", "pplx-", "csk-"];
const MASKS: [&str; 7] = ["***", "...", "…", "•••", "xxxx", "XXXX", "####"];

/// Removes keys from text and JSON: the values of the providers' key variables, and every key that
/// its client has seen in a request, whole or partly masked. Clones share what they learn.
#[derive(Clone, Default)]
pub struct Redactor(Arc<Known>);

#[derive(Default)]
struct Known {
    env: Env,
    secrets: OnceLock<RwLock<Vec<Secret>>>,
}

struct Secret {
    value: String,
    head: Finder<'static>,
    tail: Finder<'static>,
}

impl Redactor {
    /// A redactor that reads the key variables from `env` when it is first used.
    pub fn new(env: Env) -> Self {
        Self(Arc::new(Known { env, secrets: OnceLock::new() }))
    }

    /// Adds a secret. Short stand-ins such as `unused` and `ollama` are ignored.
    pub fn learn(&self, secret: &str) {
        if looks_real(secret.trim()) {
            self.learn_even_short(secret);
        }
    }

    /// Adds what is known to be a secret, such as a password, however little it looks like a key.
    pub fn learn_even_short(&self, secret: &str) {
        let secret = secret.trim();
        let secrets = self.secrets();
        if secret.len() >= ANCHOR && !secrets.read().iter().any(|known| known.value == secret) {
            secrets.write().push(Secret::new(secret));
        }
    }

    /// `text` without its keys. It is borrowed when it held none.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        scrub(&self.secrets().read(), text)
    }

    /// Scrubs `text` in place.
    pub fn scrub_string(&self, text: &mut String) {
        scrub_string(&self.secrets().read(), text);
    }

    /// Learns the key variables anew, since code may have set one.
    pub fn learn_variables(&self) {
        crate::key_variables().filter_map(|name| self.0.env.get(name)).for_each(|key| self.learn(&key));
    }

    /// Scrubs printed text or an error, which may show a key that no request has carried yet. So
    /// whatever has the shape of a provider's key goes too, which would be too bold for a case's data.
    pub fn scrub_diagnostic(&self, text: &mut String) {
        if text.len() < 2 * ANCHOR {
            return;
        }
        self.learn_variables();
        self.scrub_string(text);
        let shaped: Vec<Secret> = shaped_like_keys(text).map(Secret::new).collect();
        scrub_string(&shaped, text);
    }

    /// Learns each word of `text` that has the shape of a provider's key.
    pub fn learn_shaped(&self, text: &str) {
        shaped_like_keys(text).for_each(|key| self.learn(key));
    }

    /// Scrubs the names and the values of `fields`.
    pub fn scrub_object(&self, fields: &mut Object) {
        if !fields.is_empty() {
            scrub_object(&self.secrets().read(), fields);
        }
    }

    /// Scrubs every string in `value`, the names of fields included.
    pub fn scrub_value(&self, value: &mut Value) {
        let secrets = self.secrets().read();
        if !secrets.is_empty() {
            scrub_value(&secrets, value);
        }
    }

    pub(crate) fn finds_in_bytes(&self, bytes: &[u8]) -> bool {
        self.secrets().read().iter().any(|secret| secret.is_in(bytes))
    }

    /// Whether [`Redactor::scrub_value`] would change `value`.
    pub fn finds_in_value(&self, value: &Value) -> bool {
        self.secrets().read().iter().any(|secret| secret.is_in_value(value))
    }

    /// Learns the credentials in a request's URL and headers.
    pub fn learn_request(&self, url: &Url, headers: &[(&str, &str)]) {
        for (_, value) in headers.iter().filter(|(name, _)| names_a_secret(name)) {
            // The last word leaves out a scheme such as `Bearer`.
            self.learn(value.split_whitespace().next_back().unwrap_or_default());
        }
        let as_written = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        for (name, value) in
            url.query_pairs().chain(as_written.map(|(name, value)| (name.into(), value.into())))
        {
            if names_a_secret(&name) {
                self.learn(&value);
            }
        }
        self.learn(url.password().unwrap_or(url.username()));
    }

    fn secrets(&self) -> &RwLock<Vec<Secret>> {
        self.0.secrets.get_or_init(|| {
            let values = crate::key_variables().filter_map(|name| self.0.env.get(name));
            RwLock::new(values.filter(|value| looks_real(value)).map(|value| Secret::new(&value)).collect())
        })
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

/// Whether a header or query parameter of this name carries a credential.
pub fn names_a_secret(name: &str) -> bool {
    let ends_with = |ending: &str| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    // An idempotency key is new for each request, and no secret.
    ["key", "authorization", "auth", "token", "secret", "password"].into_iter().any(ends_with)
        && !ends_with("idempotency-key")
}

fn shaped_like_keys(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|char: char| !char.is_ascii_alphanumeric() && !"-_".contains(char));
    words.filter(|word| has_key_shape(word))
}

fn has_key_shape(word: &str) -> bool {
    word.len() >= 24
        && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word.bytes().any(|byte| byte.is_ascii_digit())
}

/// Scrubbing a stand-in such as `not-needed` would garble replies that use the same words.
fn looks_real(secret: &str) -> bool {
    let mixed = secret.bytes().any(|byte| byte.is_ascii_digit()) && secret.bytes().any(|byte| byte > b'9');
    secret.len() >= if mixed { 8 } else { 12 }
}

impl Secret {
    fn new(value: &str) -> Self {
        let bytes = value.as_bytes();
        let finder = |part: &[u8]| Finder::new(part).into_owned();
        Self {
            value: value.into(),
            head: finder(&bytes[..ANCHOR]),
            tail: finder(&bytes[bytes.len() - ANCHOR..]),
        }
    }

    fn is_in(&self, text: &[u8]) -> bool {
        self.spans(text).next().is_some()
    }

    fn is_in_value(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.is_in(text.as_bytes()),
            Value::Array(items) => items.iter().any(|item| self.is_in_value(item)),
            Value::Object(fields) => {
                fields.iter().any(|(name, field)| self.is_in(name.as_bytes()) || self.is_in_value(field))
            }
            _ => false,
        }
    }

    /// Where `text` gives this key away: whole, in a long part, or with an end of it next to a mask.
    fn spans<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let key = self.value.as_bytes();
        let telling = TELLING_LENGTH.min(key.len());
        let whole = self.head.find(text).into_iter().flat_map(move |_| memchr::memmem::find_iter(text, key));
        let from_head = self.head.find_iter(text).filter_map(move |start| {
            let end = start + text[start..].iter().zip(key).take_while(|(a, b)| a == b).count();
            let masked = MASKS.iter().any(|mask| text[end..].starts_with(mask.as_bytes()));
            (masked || end - start >= telling).then_some(start..end)
        });
        let from_tail = self.tail.find_iter(text).filter_map(move |found| {
            let end = found + ANCHOR;
            let start =
                end - text[..end].iter().rev().zip(key.iter().rev()).take_while(|(a, b)| a == b).count();
            let mut leads = MASKS.iter().chain(&["ending in ", "ending with "]);
            (leads.any(|lead| text[..start].ends_with(lead.as_bytes())) || end - start >= telling)
                .then_some(start..end)
        });
        whole.map(move |start| start..start + key.len()).chain(from_head).chain(from_tail)
    }
}

fn scrub<'a>(secrets: &[Secret], text: &'a str) -> Cow<'a, str> {
    let mut spans: Vec<Range<usize>> =
        secrets.iter().flat_map(|secret| secret.spans(text.as_bytes())).collect();
    if spans.is_empty() {
        return text.into();
    }
    spans.sort_by_key(|span| span.start);
    let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        let start = text.floor_char_boundary(span.start);
        if start >= done {
            clean.push_str(&text[done..start]);
            clean.push_str(REDACTED);
        }
        done = done.max(text.ceil_char_boundary(span.end));
    }
    clean.push_str(&text[done..]);
    clean.into()
}

fn scrub_string(secrets: &[Secret], text: &mut String) {
    if let Cow::Owned(clean) = scrub(secrets, text) {
        *text = clean;
    }
}

fn scrub_value(secrets: &[Secret], value: &mut Value) {
    match value {
        Value::String(text) => scrub_string(secrets, text),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub_value(secrets, item)),
        Value::Object(fields) => scrub_object(secrets, fields),
        _ => {}
    }
}

fn scrub_object(secrets: &[Secret], fields: &mut Object) {
    fields.values_mut().for_each(|field| scrub_value(secrets, field));
    if fields.keys().any(|name| matches!(scrub(secrets, name), Cow::Owned(_))) {
        let renamed = |(name, field): (String, Value)| (scrub(secrets, &name).into_owned(), field);
        *fields = std::mem::take(fields).into_iter().map(renamed).collect();
    }
}
