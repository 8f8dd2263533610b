//! The digest of everything in a request that can change its reply. Keys are no part of it.

use evalstand_core::value::Value;
use reqwest::Url;
use xxhash_rust::xxh3::xxh3_128;

use crate::secrets::names_a_secret;

pub(crate) fn digest(
    endpoint: &str,
    url: &Url,
    headers: &[(&str, &str)],
    body: &Value,
    (repeat, vote): (u32, u32),
) -> u128 {
    let query = url.query_pairs().map(|(name, value)| (name.into_owned(), value.into_owned()));
    let headers = headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), *value));
    let steering =
        headers.filter(|(name, _)| steers_the_reply(name)).map(|(name, value)| (name, value.to_owned()));
    let mut settings: Vec<_> = query.chain(steering).filter(|(name, _)| !names_a_secret(name)).collect();
    settings.sort();

    let mut canonical = Vec::with_capacity(1024);
    write_text(&mut canonical, endpoint);
    for (name, value) in &settings {
        write_text(&mut canonical, name);
        write_text(&mut canonical, value);
    }
    write_value(&mut canonical, body, true);
    canonical.extend(repeat.to_le_bytes());
    canonical.extend(vote.to_le_bytes());
    xxh3_128(&canonical)
}

/// Most headers describe the caller or the attempt. These choose an API version, or a gateway's route.
fn steers_the_reply(name: &str) -> bool {
    !name.starts_with("x-stainless-")
        && ["version", "beta", "model", "provider", "deployment", "config", "guardrail"]
            .iter()
            .any(|word| name.contains(word))
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    out.extend((text.len() as u64).to_le_bytes());
    out.extend(text.as_bytes());
}

fn write_value(out: &mut Vec<u8>, value: &Value, sorted: bool) {
    match value {
        Value::String(text) => write_text(out, text),
        Value::Array(items) => {
            out.push(b'[');
            items.iter().for_each(|item| write_value(out, item, true));
            out.push(b']');
        }
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            if sorted {
                fields.sort_unstable_by_key(|(name, _)| *name);
            }
            out.push(b'{');
            for (name, field) in fields {
                write_text(out, name);
                // A model writes a schema's properties in their order: reasoning first is another request.
                write_value(out, field, name != "properties");
            }
            out.push(b'}');
        }
        scalar => out.extend(format!("{scalar},").as_bytes()),
    }
}
