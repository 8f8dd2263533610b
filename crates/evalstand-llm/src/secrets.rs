//! [`Redactor`]: removes keys from whatever is stored or shown.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use evalstand_core::value::{Object, Value};
use memchr::memmem::Finder;
use parking_lot::RwLock;
use reqwest::Url;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::options::Env;

/// What stands where a key stood.
pub const REDACTED: &str = "[redacted]";

/// How much of each end of a key is searched for. Providers' masked echoes show about this much.
const ANCHOR: usize = 4;
/// An unmasked part this long is more than the prefix that all of a provider's keys share.
const TELLING_LENGTH: usize = 16;
const KEY_WORDS: [&str; 4] = ["key", "authorization", "auth", "token"];
const PASSWORD_WORDS: [&str; 5] = ["secret", "password", "passwd", "passphrase", "_pass"];
const KEY_PREFIXES: [&str; 6] = ["sk-", "AIza", "xai-", "gsk_", "pplx-", "csk-"];
const MASKS: [&str; 7] = ["***", "...", "…", "•••", "xxxx", "XXXX", "####"];

/// Removes keys from text and JSON: the values of variables that are secrets, and every key that
/// its client has seen in a request, whole or partly masked. Clones share what they learn.
#[derive(Clone, Default)]
pub struct Redactor(Arc<Known>);

#[derive(Default)]
struct Known {
    env: Env,
    secrets: OnceLock<RwLock<Vec<Secret>>>,
    /// Of the process's variables when they were last learnt.
    variables_hash: AtomicU64,
}

struct Secret {
    value: String,
    head: Finder<'static>,
    tail: Finder<'static>,
    /// Whether a URL or a quoted string would write it otherwise.
    needs_escapes: bool,
}

impl Redactor {
    /// A redactor that reads the variables from `env` when it is first used.
    pub fn new(env: Env) -> Self {
        Self(Arc::new(Known { env, ..Known::default() }))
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

    /// Learns the secrets among the variables anew, since code may have set one.
    pub fn learn_variables(&self) {
        // This runs for every result that prints, and the variables seldom change.
        let hash = std::env::vars_os().fold(0, |seed, (name, value)| {
            xxh3_64_with_seed(value.as_encoded_bytes(), xxh3_64_with_seed(name.as_encoded_bytes(), seed))
        });
        if self.0.variables_hash.load(Ordering::Acquire) != hash {
            self.secret_values().for_each(|value| self.learn_even_short(&value));
            self.0.variables_hash.store(hash, Ordering::Release);
        }
    }

    /// Adds the value of a variable, if it is a secret by its name and its looks.
    pub fn learn_variable(&self, name: &str, value: &str) {
        if is_secret_variable(name, value.trim()) {
            self.learn_even_short(value);
        }
    }

    /// A provider's key is asked for by name, since `.env` may hold it and the process not.
    fn secret_values(&self) -> impl Iterator<Item = String> {
        let of_process = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names = of_process.filter(|name| mentions_a_secret(name)).map(Cow::from);
        names
            .chain(crate::providers::key_variables().map(Cow::from))
            .filter_map(|name| self.0.env.get(&name).filter(|value| is_secret_variable(&name, value)))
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
        // AWS's signature is new for each request, and holds no secret.
        for (_, value) in
            headers.iter().filter(|(name, value)| names_a_secret(name) && !value.starts_with("AWS4-"))
        {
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
            let values: BTreeSet<String> = self.secret_values().collect();
            RwLock::new(values.iter().map(|value| Secret::new(value)).collect())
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
    // An idempotency key is new for each request, and no secret.
    ends_in(name, &KEY_WORDS) && !ends_in(name, &["idempotency-key"]) || ends_in(name, &PASSWORD_WORDS)
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    })
}

/// Whether any word of a variable's name is one for a secret, as in `SECRET_KEY_BASE` or `API_KEYS`.
fn mentions_a_secret(name: &str) -> bool {
    let mut words = name.split(|char: char| !char.is_ascii_alphabetic());
    names_a_secret(name) || words.any(|word| names_a_secret(word.strip_suffix(['s', 'S']).unwrap_or(word)))
}

/// The less a name says that its value is a secret, the more the value must look like one: redacting
/// that of `SORT_KEY=name` or `TOKEN_URL` would garble outputs.
fn is_secret_variable(name: &str, value: &str) -> bool {
    let all = |test: &dyn Fn(char) -> bool| value.chars().all(test);
    let is_secret = if names_a_secret(name) {
        let joiners = if ends_in(name, &PASSWORD_WORDS) { "" } else { "-_. " };
        let is_plain =
            all(&|it| it.is_alphabetic() || joiners.contains(it)) || all(&|it| it.is_ascii_digit());
        value.len() >= if is_plain { 12 } else { 6 }
    } else {
        mentions_a_secret(name)
            && value.len() >= TELLING_LENGTH
            && !all(&|it| !it.is_ascii_digit())
            && !value.contains("://")
    };
    // The path of a key's file is no secret, and shares its start with those in tracebacks.
    is_secret && !(Path::new(value).is_absolute() && Path::new(value).exists())
}

/// How many bytes at the start of `text` spell `key`, where any of its bytes may be escaped as in a
/// URL or a quoted string.
fn escaped_length(text: &[u8], key: &[u8]) -> Option<usize> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    key.iter().try_fold(0, |at, &byte| match (&text[at..], byte) {
        (&[b'%', high, low, ..], _)
            if (digit(high), digit(low)) == (Some((byte >> 4).into()), Some((byte & 15).into())) =>
        {
            Some(at + 3)
        }
        ([b'\\', b'n', ..], b'\n') | ([b'\\', b'r', ..], b'\r') | ([b'\\', b't', ..], b'\t') => Some(at + 2),
        (&[b'\\', next, ..], b'\\' | b'"' | b'\'' | b'/') if next == byte => Some(at + 2),
        ([b'+', ..], b' ') => Some(at + 1),
        (rest, _) => (rest.first() == Some(&byte)).then_some(at + 1),
    })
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
            needs_escapes: !bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)),
        }
    }

    fn is_in(&self, text: &[u8]) -> bool {
        self.may_be_in(text) && self.spans(text).next().is_some()
    }

    /// A quick test that nearly every text fails.
    fn may_be_in(&self, text: &[u8]) -> bool {
        text.len() >= ANCHOR
            && (self.head.find(text).or_else(|| self.tail.find(text)).is_some()
                || self.may_be_escaped_in(text))
    }

    fn may_be_escaped_in(&self, text: &[u8]) -> bool {
        self.needs_escapes && memchr::memchr3(b'%', b'\\', b'+', text).is_some()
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

    /// Where `text` gives this key away: whole, escaped, in a long part, or with an end of it next to a mask.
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
        let searched = if self.may_be_escaped_in(text) { text } else { &[] };
        let escaped = memchr::memchr3_iter(key[0], b'%', b'\\', searched)
            .filter_map(move |start| Some(start..start + escaped_length(&text[start..], key)?));
        whole.map(move |start| start..start + key.len()).chain(escaped).chain(from_head).chain(from_tail)
    }
}

fn scrub<'a>(secrets: &[Secret], text: &'a str) -> Cow<'a, str> {
    let mut spans: Vec<Range<usize>> = secrets
        .iter()
        .filter(|secret| secret.may_be_in(text.as_bytes()))
        .flat_map(|secret| secret.spans(text.as_bytes()))
        .collect();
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
