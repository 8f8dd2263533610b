//! [`Criteria`]: which rubrics a judge applies to a case.

use evalstand_core::{Case, suggest};
use evalstand_dataset::criteria_list;

use super::Rubric;

const USUAL: [&str; 3] = ["relevance", "accuracy", "completeness"];

#[derive(Clone, Debug, Default)]
pub(super) struct Criteria {
    /// The user's rubrics, which hide built-in ones of the same name.
    pub own: Vec<Rubric>,
    /// The criteria of cases that name none.
    pub named: Vec<String>,
    /// True when `own` applies to every case.
    is_fixed: bool,
}

impl Criteria {
    pub fn always_apply(&mut self, rubric: Rubric) {
        self.own.push(rubric);
        self.is_fixed = true;
    }

    /// The rubric, if every case gets the same single one.
    pub fn only(&self) -> Option<&Rubric> {
        self.own.first().filter(|_| self.is_fixed && self.own.len() == 1)
    }

    pub fn known(&self) -> Vec<&Rubric> {
        let is_offered = |it: &&Rubric| !self.is_fixed && self.own.iter().all(|own| own.name != it.name);
        self.own.iter().chain(Rubric::built_in().iter().filter(is_offered)).collect()
    }

    pub fn validate(&self, threshold: Option<f64>) -> Result<(), String> {
        for (index, rubric) in self.own.iter().enumerate() {
            rubric.validate()?;
            if self.own[..index].iter().any(|earlier| earlier.name == rubric.name) {
                return Err(format!("two rubrics are named `{}`; rename one", rubric.name));
            }
        }
        if self.is_fixed && !self.named.is_empty() {
            return Err("`rubric` applies to every case, so `criteria` has no effect; use `rubrics`".into());
        }
        self.of(&Case::default(), threshold).map(drop)
    }

    /// The rubrics for `case`, on each of whose scales `threshold` must lie.
    pub fn of(&self, case: &Case, threshold: Option<f64>) -> Result<Vec<&Rubric>, String> {
        let given = case.metadata.get("criteria").filter(|_| !self.is_fixed).map(criteria_list);
        let given = given.transpose().map_err(|error| error.to_string())?.unwrap_or_default();
        let names: Vec<&str> = match [&given, &self.named].into_iter().find(|names| !names.is_empty()) {
            Some(names) => names.iter().map(String::as_str).collect(),
            None if self.own.is_empty() => USUAL.into(),
            None => self.own.iter().map(|rubric| rubric.name.as_str()).collect(),
        };
        let (known, mut rubrics) = (self.known(), Vec::new());
        for name in names {
            let found = known.iter().find(|rubric| rubric.name == name);
            let found = found.or_else(|| known.iter().find(|rubric| rubric.name.eq_ignore_ascii_case(name)));
            let rubric = *found.ok_or_else(|| {
                let hint = suggest::hint(name, known.iter().map(|rubric| rubric.name.as_str()));
                format!("there is no rubric for the criterion `{name}` (add your own with `rubrics`); {hint}")
            })?;
            rubric.check_threshold(threshold)?;
            if !rubrics.contains(&rubric) {
                rubrics.push(rubric);
            }
        }
        Ok(rubrics)
    }
}
