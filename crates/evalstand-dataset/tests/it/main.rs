//! Tests of the public API, on real files in throwaway folders.

mod add;
mod columns;
mod delimited;
mod json;
mod limits;
mod public_data;
mod round_trips;
mod summary;
mod support;
mod workbook;
mod yaml;
