//! The statistics behind `evalstand.stats`.

use std::collections::BTreeMap;

use evalstand::stats;
use pyo3::prelude::*;

use crate::convert::{Any, serialize, value_error};

#[pyfunction]
pub fn paired_test(py: Python<'_>, before: Vec<f64>, after: Vec<f64>) -> PyResult<Any<'_>> {
    serialize(py, &stats::paired_test(&before, &after).map_err(value_error)?)
}

#[pyfunction]
pub fn classification(py: Python<'_>, counts: Vec<Vec<u64>>, seed: u64) -> PyResult<Any<'_>> {
    serialize(py, &stats::classification(&counts, seed).map_err(value_error)?)
}

#[pyfunction]
pub fn paired_classification(
    py: Python<'_>,
    labels: usize,
    counts: BTreeMap<[usize; 3], u64>,
    seed: u64,
) -> PyResult<Any<'_>> {
    serialize(py, &stats::paired_classification(labels, &counts, seed).map_err(value_error)?)
}

#[pyfunction]
pub fn cohen_kappa(
    a: Vec<f64>,
    b: Vec<f64>,
    weights: Option<&str>,
    scale: Option<Vec<f64>>,
) -> PyResult<Option<f64>> {
    let weights = weights.map(str::parse).transpose().map_err(value_error)?.unwrap_or_default();
    stats::cohen_kappa(&a, &b, weights, scale.as_deref()).map_err(value_error)
}

#[pyfunction]
pub fn krippendorff_alpha(ratings_by_rater: Vec<Vec<Option<f64>>>, level: &str) -> PyResult<Option<f64>> {
    stats::krippendorff_alpha(&ratings_by_rater, level.parse().map_err(value_error)?).map_err(value_error)
}
