//! Numbers and lists as they read on a screen.

pub use evalstand_core::wording::{count, some_of};

/// Stands for a figure that is not known.
pub const UNKNOWN: &str = "–";

/// Three decimals, which never round an imperfect value to 0 or 1.
pub fn decimal(value: f64) -> String {
    let is_inside = value > 1e-12 && value < 1.0 - 1e-12;
    format!("{:.3}", if is_inside { value.clamp(0.001, 0.999) } else { value })
}

/// A share from 0 to 1, rounded as [`decimal`] does.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", decimal(share).parse::<f64>().unwrap_or(share) * 100.0)
}

/// Milliseconds, in the unit that suits them.
pub fn duration(ms: f64) -> String {
    match ms {
        ..10.0 => format!("{ms:.2} ms"),
        ..1000.0 => format!("{ms:.0} ms"),
        ..120_000.0 => format!("{:.1} s", ms / 1e3),
        _ => format!("{:.1} min", ms / 6e4),
    }
}

/// Dollars, with two figures that are not zero.
pub fn dollars(amount: f64) -> String {
    let decimals = if amount > 0.0 { (1.0 - amount.log10().floor()).clamp(2.0, 10.0) as usize } else { 2 };
    format!("${amount:.decimals$}")
}

/// What `show` makes of a value, or [`UNKNOWN`].
pub fn or_unknown<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| UNKNOWN.into(), show)
}

/// What follows a rating: "/5".
pub fn out_of([low, high]: [f64; 2]) -> String {
    if low < 0.0 { format!(" of {low} to {high}") } else { format!("/{high}") }
}

/// Three decimals, and never 0.
pub fn p_value(p: f64) -> String {
    if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") }
}
