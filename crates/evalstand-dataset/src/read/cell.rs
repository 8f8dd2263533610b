//! A sheet's cell: its name, and its value as the text that a CSV file would hold.

use calamine::{DataRef, ExcelDateTime};

use crate::error::ErrorKind;

pub(super) fn cell_text(
    value: DataRef,
    is_formula: bool,
    column: usize,
    line: usize,
) -> Result<String, ErrorKind> {
    const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
    Ok(match value {
        DataRef::Empty if is_formula => return Err(ErrorKind::FormulaWithoutValue(cell_name(column, line))),
        DataRef::Error(error) => {
            return Err(ErrorKind::FormulaError { cell: cell_name(column, line), error: error.to_string() });
        }
        DataRef::Float(number) if number.abs() >= LARGEST_EXACT => {
            return Err(ErrorKind::NumberTooLarge(format!("in cell {}", cell_name(column, line))));
        }
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        DataRef::Float(number) => as_shown(number).to_string(),
        DataRef::Bool(flag) => if flag { "TRUE" } else { "FALSE" }.into(),
        DataRef::SharedString(text) => text.into(),
        DataRef::String(text) | DataRef::DurationIso(text) => text,
        DataRef::DateTimeIso(text) => text.strip_suffix("T00:00:00").unwrap_or(&text).into(),
        DataRef::DateTime(moment) => iso_text(&moment),
    })
}

/// Spreadsheets show 15 digits, which hides the rounding in a formula's result: 1.1 * 3 is 3.3.
fn as_shown(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}

/// How many decimals the number format `code` shows, if it is `0%`, `0.0%`, `0.00%` and so on.
pub(super) fn percent_decimals(code: &str) -> Option<u8> {
    let fraction = code.strip_prefix('0')?.strip_suffix('%')?;
    let zeros = if fraction.is_empty() { fraction } else { fraction.strip_prefix('.')? };
    zeros.bytes().all(|it| it == b'0').then(|| zeros.len().try_into().ok())?
}

/// `share` as such a format shows it. A half is rounded away from 0.
pub(super) fn percent_text(share: f64, decimals: u8) -> String {
    let unit = 10f64.powi(decimals.into());
    let percent = as_shown(share * 100.0 * unit).round() / unit + 0.0;
    format!("{percent:.*}%", decimals.into())
}

fn iso_text(moment: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_465.0;
    let days = moment.as_f64();
    let clock = |hour: u64, minute: u64, second: u64, milli: u64| {
        let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
        format!("{hour:02}:{minute:02}:{second:02}{fraction}")
    };
    if moment.is_duration() || (0.0..1.0).contains(&days) {
        let ms = (days.abs() * 86_400_000.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{}", clock(ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000));
    }
    if !(0.0..LAST_DAY + 1.0).contains(&days) {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match clock(hour.into(), minute.into(), second.into(), milli.into()) {
        midnight if midnight == "00:00:00" => date,
        time => format!("{date}T{time}"),
    }
}

/// A cell's name, such as `B7`, from its column counted from 0 and its row.
pub(crate) fn cell_name(column: usize, line: usize) -> String {
    let mut name = line.to_string();
    let mut rest = column + 1;
    while rest > 0 {
        name.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    name
}
