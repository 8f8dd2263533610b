//! OTLP in protobuf, read in place: no text is copied, and no span is decoded until it is wanted.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use evalstand_core::value::{Object, Value};

use super::{Encoded, Error, Export, Origin, id_of, text, trace_id};
use crate::attributes::{Attribute, Attributes};
use crate::raw::RawSpan;

const DEEPEST_VALUE: u32 = 64;
const STATUS_ERROR: u64 = 2;
const SERVER: u64 = 2;
const CONSUMER: u64 = 5;

type Result<T> = std::result::Result<T, Error>;

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}
use Field::{Bytes, Number};

/// The rest of a message.
struct Fields<'a>(&'a [u8]);

#[cold]
fn broken(cause: &str) -> Error {
    Error::Broken(cause.into())
}

impl<'a> Fields<'a> {
    /// The next field, with its number.
    fn next(&mut self) -> Result<Option<(u64, Field<'a>)>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let fixed = |bytes: &[u8]| Number(bytes.iter().rfold(0, |all, byte| all << 8 | u64::from(*byte)));
        let field = match key & 7 {
            0 => Number(self.varint()?),
            1 => fixed(self.take(8)?),
            2 => Bytes(self.varint().and_then(|length| self.take(length))?),
            5 => fixed(self.take(4)?),
            _ => return Err(broken("a field has no known type")),
        };
        Ok(Some((key >> 3, field)))
    }

    /// The next field with this number that holds a message or a text.
    fn find(&mut self, wanted: u64) -> Result<Option<&'a [u8]>> {
        while let Some(field) = self.next()? {
            match field {
                (number, Bytes(bytes)) if number == wanted => return Ok(Some(bytes)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn varint(&mut self) -> Result<u64> {
        let mut number = 0;
        for (place, byte) in self.0.iter().take(10).enumerate() {
            number |= u64::from(byte & 0x7f) << (7 * place);
            if *byte < 0x80 {
                self.0 = &self.0[place + 1..];
                return Ok(number);
            }
        }
        Err(broken("a number has no end"))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| broken("it ends inside a field"))
    }
}

/// The field `number` of `message`, which is empty if it is left out.
fn part(message: &[u8], number: u64) -> Result<&[u8]> {
    Ok(Fields(message).find(number)?.unwrap_or_default())
}

pub(super) fn export(bytes: &[u8]) -> Result<Export<'_>> {
    let (mut export, mut rest) = (Export::default(), Fields(bytes));
    // The Collector's file exporter puts each request's length ahead of it.
    while let [first @ 0..8, b, c, d, ..] = *rest.0 {
        rest.take(4)?;
        request(rest.take(u32::from_be_bytes([first, b, c, d]).into())?, &mut export.spans)?;
    }
    request(rest.0, &mut export.spans)?;
    Ok(export)
}

fn request<'a>(bytes: &'a [u8], spans: &mut Vec<Encoded<'a>>) -> Result<()> {
    let mut resources = Fields(bytes);
    while let Some(resource) = resources.find(1)? {
        let service = attributes(part(resource, 1)?, 1)?.string(&["service.name"]);
        let mut scopes = Fields(resource);
        while let Some(scope) = scopes.find(2)? {
            let recorder = text(part(part(scope, 1)?, 1)?).into();
            let (origin, mut listed) =
                (Arc::new(Origin { service: service.clone(), recorder }), Fields(scope));
            while let Some(bytes) = listed.find(2)? {
                let trace_id = trace_id(id_of(part(bytes, 1)?))?;
                spans.push(Encoded { trace_id, origin: origin.clone(), bytes, is_json: false });
            }
        }
    }
    Ok(())
}

pub(super) fn span(bytes: &[u8]) -> Result<RawSpan<'_>> {
    let (mut span, mut fields) = (RawSpan::default(), Fields(bytes));
    let (mut kind, mut flags) = (0, 0);
    let span_id = |bytes| id_of(bytes).unwrap_or_default() as u64;
    while let Some(field) = fields.next()? {
        match field {
            (2, Bytes(id)) => span.id = span_id(id),
            (4, Bytes(id)) => span.parent_id = span_id(id),
            (5, Bytes(name)) => span.name = text(name),
            (6, Number(number)) => kind = number,
            (7, Number(time)) => span.start_ns = time,
            (8, Number(time)) => span.end_ns = time,
            (9, Bytes(pair)) => {
                let (key, value) = key_value(pair, 0)?;
                span.attributes.push(key, value);
            }
            (10, Number(count)) => span.has_dropped_attributes = count > 0,
            (15, Bytes(status)) => span.error = failure(status)?,
            (16, Number(number)) => flags = number,
            _ => {}
        }
    }
    span.place(flags, matches!(kind, SERVER | CONSUMER));
    let mut events = Fields(if span.lacks_a_cause() { bytes } else { &[] });
    while let Some(event) = events.find(11)? {
        span.explain(attributes(event, 3)?);
    }
    Ok(span)
}

fn failure(status: &[u8]) -> Result<Option<Cow<'_, str>>> {
    let mut fields = Fields(status);
    while let Some(field) = fields.next()? {
        if matches!(field, (3, Number(STATUS_ERROR))) {
            return Ok(Some(text(part(status, 2)?)));
        }
    }
    Ok(None)
}

fn attributes(message: &[u8], number: u64) -> Result<Attributes<'_>> {
    let mut fields = Fields(message);
    std::iter::from_fn(|| fields.find(number).transpose()).map(|pair| key_value(pair?, 0)).collect()
}

fn key_value(pair: &[u8], depth: u32) -> Result<(Cow<'_, str>, Attribute<'_>)> {
    let (mut fields, mut key, mut value) = (Fields(pair), &[][..], &[][..]);
    while let Some(field) = fields.next()? {
        match field {
            (1, Bytes(bytes)) => key = bytes,
            (2, Bytes(bytes)) => value = bytes,
            _ => {}
        }
    }
    Ok((text(key), any_value(value, depth)?))
}

fn any_value(bytes: &[u8], depth: u32) -> Result<Attribute<'_>> {
    if depth > DEEPEST_VALUE {
        return Err(broken("a value is nested too deeply"));
    }
    let items = |list| {
        let mut fields = Fields(list);
        std::iter::from_fn(move || fields.find(1).transpose())
    };
    let value = match Fields(bytes).next()? {
        Some((1, Bytes(bytes))) => return Ok(Attribute::Text(text(bytes))),
        Some((2, Number(flag))) => Value::from(flag != 0),
        Some((3, Number(number))) => return Ok(Attribute::Whole(number.cast_signed())),
        Some((4, Number(bits))) => f64::from_bits(bits).into(),
        Some((5, Bytes(list))) => {
            items(list).map(|item| any_value(item?, depth + 1).map(Value::from)).collect::<Result<_>>()?
        }
        Some((6, Bytes(list))) => {
            let pair = |pair: Result<_>| key_value(pair?, depth + 1).map(|(key, it)| (key.into(), it.into()));
            items(list).map(pair).collect::<Result<Object>>()?.into()
        }
        Some((7, Bytes(bytes))) => BASE64_STANDARD.encode(bytes).into(),
        _ => Value::Null,
    };
    Ok(value.into())
}
