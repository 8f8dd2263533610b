//! [`Stored`]: one value of a Parquet file, and the JSON that its column's type makes of it.

use evalstand_core::value::Value;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::{ByteArray, Decimal, Int96};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::broken;
use crate::error::ErrorKind;
use crate::json_value;

pub(super) enum Stored {
    Flag(bool),
    Whole(i64),
    OldTime(Int96),
    Single(f32),
    Double(f64),
    Bytes(ByteArray),
}

impl Stored {
    pub fn into_value(self, column: &ColumnDescPtr) -> Result<Value, ErrorKind> {
        let unfit = |what| ErrorKind::NoJsonForm { column: column.path().string(), what };
        let (precision, scale) = (column.type_precision(), column.type_scale());
        Ok(match (self, column.converted_type(), column.logical_type_ref()) {
            (Self::Flag(flag), ..) => flag.into(),
            (Self::Double(number), ..) => fraction(number),
            (Self::Single(number), ..) => single(number),
            (Self::Whole(whole), ConvertedType::DECIMAL, _) => {
                decimal(Decimal::from_i64(whole, precision, scale))
            }
            (Self::Whole(whole), ConvertedType::UINT_32, _) => (whole as u32).into(),
            (Self::Whole(whole), ConvertedType::UINT_64, _) => (whole as u64).into(),
            (Self::Whole(whole), old, new) => {
                whole_or_time(whole, old, new).ok_or_else(|| unfit(FAR_TIME))?
            }
            (Self::OldTime(time), ..) => {
                let nanos = time.to_nanos().wrapping_sub(time.to_seconds().wrapping_mul(1_000_000_000));
                let since = SignedDuration::from_secs(time.to_seconds()) + SignedDuration::from_nanos(nanos);
                after_1970(since).ok_or_else(|| unfit(FAR_TIME))?.to_string().into()
            }
            (Self::Bytes(bytes), ConvertedType::DECIMAL, _) => {
                decimal(Decimal::from_bytes(bytes, precision, scale))
            }
            (Self::Bytes(bytes), _, Some(LogicalType::Uuid)) => uuid(bytes.data()).into(),
            (Self::Bytes(bytes), _, Some(LogicalType::Float16)) => {
                match Field::convert_byte_array(column, bytes).map_err(broken)? {
                    Field::Float16(number) => single(number.to_f32()),
                    _ => return Err(unfit(NOT_TEXT)),
                }
            }
            (Self::Bytes(bytes), old, _) => {
                match str::from_utf8(bytes.data()).map_err(|_| unfit(NOT_TEXT))? {
                    text if old == ConvertedType::JSON => {
                        json_value::parse(text).map_err(|fault| fault.kind)?
                    }
                    text => text.into(),
                }
            }
        })
    }
}

const NOT_TEXT: &str = "bytes that are not text";
const FAR_TIME: &str = "a time beyond the year 9999";

/// NaN is how a DataFrame spells an empty cell. JSON has no number for infinity.
fn fraction(number: f64) -> Value {
    if number.is_infinite() { number.to_string().into() } else { number.into() }
}

/// With the digits that it prints as: 0.1, and not 0.10000000149011612.
fn single(number: f32) -> Value {
    fraction(number.to_string().parse().unwrap_or(number.into()))
}

/// As text, which keeps every digit.
fn decimal(number: Decimal) -> Value {
    Field::Decimal(number).to_string().trim_end_matches('.').into()
}

fn uuid(bytes: &[u8]) -> String {
    let dash = |at| if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
    bytes.iter().enumerate().map(|(at, byte)| format!("{}{byte:02x}", dash(at))).collect()
}

/// Dates and times become ISO 8601 text. Older writers give only the `old` kind of type.
fn whole_or_time(whole: i64, old: ConvertedType, new: Option<&LogicalType>) -> Option<Value> {
    let (unit, has_date, is_utc) = match (new, old) {
        (Some(LogicalType::Timestamp(it)), _) => (&it.unit, true, it.is_adjusted_to_u_t_c),
        (Some(LogicalType::Time(it)), _) => (&it.unit, false, false),
        (_, ConvertedType::TIMESTAMP_MILLIS) => (&TimeUnit::MILLIS, true, true),
        (_, ConvertedType::TIMESTAMP_MICROS) => (&TimeUnit::MICROS, true, true),
        (_, ConvertedType::TIME_MILLIS) => (&TimeUnit::MILLIS, false, false),
        (_, ConvertedType::TIME_MICROS) => (&TimeUnit::MICROS, false, false),
        (_, ConvertedType::DATE) => {
            return Some(
                after_1970(SignedDuration::from_secs(whole.checked_mul(86_400)?))?.date().to_string().into(),
            );
        }
        _ => return Some(whole.into()),
    };
    let time = after_1970(match unit {
        TimeUnit::MILLIS => SignedDuration::from_millis(whole),
        TimeUnit::MICROS => SignedDuration::from_micros(whole),
        TimeUnit::NANOS => SignedDuration::from_nanos(whole),
    })?;
    Some(
        if has_date { format!("{time}{}", if is_utc { "Z" } else { "" }) } else { time.time().to_string() }
            .into(),
    )
}

fn after_1970(since: SignedDuration) -> Option<DateTime> {
    DateTime::from(date(1970, 1, 1)).checked_add(since).ok()
}
