//! OTLP in JSON, with the liberties that real files take: other spellings of keys, names for enums,
//! numbers as text, and ids in base64.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use evalstand_core::value::Value;
use memchr::memmem;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Encoded, Error, Export, Origin, Torn, id_of, text, trace_id};
use crate::attributes::{Attribute, Attributes};
use crate::raw::RawSpan;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `resourceSpans`")]
struct Request<'a> {
    #[serde(borrow, alias = "resource_spans", alias = "batches")]
    resource_spans: Option<Vec<ResourceSpans<'a>>>,
    /// Tempo wraps the request.
    #[serde(borrow)]
    trace: Option<Box<Request<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans<'a> {
    #[serde(borrow)]
    resource: Option<Attributed<'a>>,
    #[serde(borrow, alias = "scope_spans", alias = "instrumentationLibrarySpans")]
    scope_spans: Option<Vec<ScopeSpans<'a>>>,
}

#[derive(Deserialize)]
struct ScopeSpans<'a> {
    #[serde(alias = "instrumentationLibrary")]
    scope: Option<Scope>,
    #[serde(borrow)]
    spans: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Scope {
    name: Option<String>,
}

/// A resource or an event.
#[derive(Deserialize)]
struct Attributed<'a> {
    #[serde(borrow)]
    attributes: Option<Attributes<'a>>,
}

#[derive(Deserialize)]
struct OfTrace<'a> {
    #[serde(borrow, rename = "traceId", alias = "trace_id")]
    trace_id: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Span<'a> {
    #[serde(alias = "span_id")]
    span_id: Option<Text<'a>>,
    #[serde(alias = "parent_span_id")]
    parent_span_id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    kind: Option<&'a RawValue>,
    #[serde(alias = "start_time_unix_nano")]
    start_time_unix_nano: Option<&'a RawValue>,
    #[serde(alias = "end_time_unix_nano")]
    end_time_unix_nano: Option<&'a RawValue>,
    attributes: Option<Attributes<'a>>,
    #[serde(alias = "dropped_attributes_count")]
    dropped_attributes_count: Option<&'a RawValue>,
    events: Option<&'a RawValue>,
    status: Option<Status<'a>>,
    flags: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Status<'a> {
    code: Option<&'a RawValue>,
    message: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct KeyValue<'a> {
    key: Text<'a>,
    value: Option<Attribute<'a>>,
}

#[derive(Deserialize)]
struct Values<T> {
    values: Option<T>,
}

/// One request after another. A broken one costs only itself, if the next begins a line.
pub(super) fn export(bytes: &[u8]) -> Result<Export<'_>, Error> {
    let (mut export, mut rest) = (Export::default(), bytes.trim_ascii_start());
    let (mut line, mut counted) = (1, 0);
    while !rest.is_empty() {
        let line_end = || memmem::find(rest, b"\n{").unwrap_or(rest.len());
        let reach = if export.torn.is_empty() { rest.len() } else { line_end() };
        let before = export.spans.len();
        let length = requests(&rest[..reach], &mut export.spans).unwrap_or_else(|cause| {
            let (start, torn) = (bytes.len() - rest.len(), &rest[..line_end()]);
            line += memchr::memchr_iter(b'\n', &bytes[counted..start]).count();
            counted = start;
            let trace_ids = memmem::find_iter(torn, b"\"traceId\"").filter_map(|at| leading_id(&torn[at..]));
            export.spans.truncate(before);
            export.torn.push(Torn { line, cause, trace_ids: trace_ids.collect() });
            torn.len()
        });
        rest = rest[length..].trim_ascii_start();
    }
    match export.torn.first() {
        Some(first) if export.spans.is_empty() => Err(Error::Broken(first.cause.clone())),
        _ => Ok(export),
    }
}

/// Adds the spans of the request or list of requests that `bytes` begin with, and gives its length.
fn requests<'a>(bytes: &'a [u8], spans: &mut Vec<Encoded<'a>>) -> Result<usize, String> {
    fn first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, usize), String> {
        let mut stream = serde_json::Deserializer::from_slice(bytes).into_iter();
        let value = stream.next().ok_or("it is empty")?.map_err(|error| error.to_string())?;
        Ok((value, stream.byte_offset()))
    }
    let (requests, length) = match bytes[0] {
        b'[' => first::<Vec<Request>>(bytes)?,
        _ => first(bytes).map(|(one, length)| (vec![one], length))?,
    };
    let resources =
        requests.into_iter().filter_map(|it| it.resource_spans.or_else(|| it.trace?.resource_spans));
    for ResourceSpans { resource, scope_spans } in resources.flatten() {
        let service = resource.and_then(|it| it.attributes?.string(&["service.name"]));
        for ScopeSpans { scope, spans: listed } in scope_spans.into_iter().flatten() {
            let recorder = scope.and_then(|scope| scope.name).unwrap_or_default();
            let origin = Arc::new(Origin { service: service.clone(), recorder });
            for bytes in listed.into_iter().flatten().map(|span| span.get().as_bytes()) {
                let anywhere = || id(&serde_json::from_slice::<OfTrace>(bytes).ok()?.trace_id?.0);
                let trace_id = trace_id(leading_id(bytes[1..].trim_ascii_start()).or_else(anywhere));
                let trace_id = trace_id.map_err(|_| "a span has no valid trace id")?;
                spans.push(Encoded { trace_id, origin: origin.clone(), bytes, is_json: true });
            }
        }
    }
    Ok(length)
}

/// The trace id that `bytes` begin with, as nearly every span does, which spares reading the rest.
fn leading_id(bytes: &[u8]) -> Option<u128> {
    let value = bytes.strip_prefix(b"\"traceId\":")?.trim_ascii_start().strip_prefix(b"\"")?;
    id(str::from_utf8(&value[..memchr::memchr(b'"', value)?]).ok()?)
}

/// Base64 of 8 or 16 bytes always ends in `=`, so no id can be read both ways.
fn id(text: &str) -> Option<u128> {
    u128::from_str_radix(text, 16).ok().or_else(|| id_of(&BASE64_STANDARD.decode(text).ok()?))
}

pub(super) fn span(bytes: &[u8]) -> Result<RawSpan<'_>, Error> {
    let read: Span =
        serde_json::from_slice(bytes).map_err(|error| Error::Broken(format!("in a span, {error}")))?;
    let span_id = |text: Option<Text>| text.and_then(|text| id(&text.0)).unwrap_or_default() as u64;
    let number = |value| {
        let digits = word(value);
        digits.parse().unwrap_or_else(|_| digits.parse::<f64>().unwrap_or_default() as u64)
    };
    let failure = read.status.filter(|it| number(it.code) == 2 || word(it.code).ends_with("ERROR"));
    let mut span = RawSpan {
        id: span_id(read.span_id),
        parent_id: span_id(read.parent_span_id),
        name: read.name.unwrap_or_default().0,
        start_ns: number(read.start_time_unix_nano),
        end_ns: number(read.end_time_unix_nano),
        error: failure.map(|status| status.message.unwrap_or_default().0),
        has_dropped_attributes: number(read.dropped_attributes_count) > 0,
        attributes: read.attributes.unwrap_or_default(),
        ..RawSpan::default()
    };
    let serves = matches!(number(read.kind), 2 | 5)
        || matches!(word(read.kind), "SPAN_KIND_SERVER" | "SPAN_KIND_CONSUMER");
    span.place(number(read.flags), serves);
    if let Some(events) = read.events.filter(|_| span.lacks_a_cause()) {
        let events: Vec<Attributed> = serde_json::from_str(events.get()).unwrap_or_default();
        events.into_iter().filter_map(|event| event.attributes).for_each(|event| span.explain(event));
    }
    Ok(span)
}

/// A number or an enum, with or without quotes.
fn word(value: Option<&RawValue>) -> &str {
    value.map_or("", |value| value.get().trim_matches('"'))
}

/// Text, which may end in half a surrogate pair where JavaScript has cut it.
#[derive(Default)]
struct Text<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Text<'de>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("text")
            }

            fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(Text(text(bytes)))
            }

            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Text(text(bytes).into_owned().into()))
            }
        }
        from.deserialize_bytes(Reader)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Attributes<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Attributes<'de>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a list of attributes")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut pairs: A) -> Result<Self::Value, A::Error> {
                let mut attributes = Attributes::default();
                while let Some(KeyValue { key, value }) = pairs.next_element()? {
                    if let Some(value) = value {
                        attributes.push(key.0, value);
                    }
                }
                Ok(attributes)
            }
        }
        from.deserialize_seq(Reader)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Attribute<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Attribute<'de>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a value such as {\"stringValue\": \"...\"}")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
                let mut found = None;
                while let Some(Text(key)) = fields.next_key()? {
                    found = any_value(&key, &mut fields)?.or(found);
                }
                Ok(found.unwrap_or_else(|| Value::Null.into()))
            }
        }
        from.deserialize_map(Reader)
    }
}

fn any_value<'de, A: MapAccess<'de>>(key: &str, fields: &mut A) -> Result<Option<Attribute<'de>>, A::Error> {
    Ok(match key.strip_suffix("Value").or(key.strip_suffix("_value")).unwrap_or_default() {
        "string" | "bytes" => fields.next_value::<Option<Text>>()?.map(|text| Attribute::Text(text.0)),
        "int" | "double" | "bool" => {
            let word = word(fields.next_value()?);
            let other = || serde_json::from_str::<Value>(word).ok().map(Into::into);
            word.parse().ok().map(Attribute::Whole).or_else(other)
        }
        "array" => fields
            .next_value::<Option<Values<Vec<Attribute>>>>()?
            .map(|list| Value::from_iter(list.values.into_iter().flatten().map(Value::from)).into()),
        "kvlist" => fields
            .next_value::<Option<Values<Attributes>>>()?
            .map(|list| Value::from(list.values.unwrap_or_default().into_rest()).into()),
        _ => fields.next_value::<IgnoredAny>().map(|_| None)?,
    })
}
