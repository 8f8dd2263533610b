//! The sizes beyond which a file is refused.

/// The most text in one row.
pub const ROW_BYTES: usize = 64 << 20;

/// The depth of lists and objects at which a value is refused. It is also serde_json's own limit.
pub const NESTING: usize = 128;

/// The most that aliases may add to a YAML document, unless [`ALIAS_GROWTH`] allows more.
pub const ALIAS_BYTES: usize = 64 << 20;

/// How many times its own size aliases may add to a large YAML document.
pub const ALIAS_GROWTH: usize = 20;

/// The most that a workbook may unpack to, or a compressed file that is held in memory.
pub const UNPACKED_BYTES: u64 = 2 << 30;
