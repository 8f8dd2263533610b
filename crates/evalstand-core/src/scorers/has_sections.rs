//! [`HasSections`]: the output names every required section.

use super::normalise::normalise;
use super::phrase::has_phrase;
use super::settings::unordered;
use super::text::{as_words, quote, quote_list, scorable_output};
use super::{Nature, Rule, Sample, attempt};
use crate::Score;
use crate::value::Value;

/// Passes when every title is in the output, as whole words in any case. Its value is the share found.
pub fn has_sections(titles: impl IntoIterator<Item = impl Into<String>>) -> HasSections {
    let section = |title: String| Section { phrase: normalise(&title), title };
    HasSections { sections: titles.into_iter().map(Into::into).map(section).collect() }
}

/// The check that [`has_sections`] returns.
#[derive(Clone, Debug)]
pub struct HasSections {
    sections: Vec<Section>,
}

#[derive(Clone, Debug)]
struct Section {
    title: String,
    phrase: String,
}

impl HasSections {
    pub(super) fn validate(&self) -> Result<(), String> {
        match self.sections.iter().find(|section| section.phrase.is_empty()) {
            Some(section) => Err(format!("the section {} has no words to look for", quote(&section.title))),
            None if self.sections.is_empty() => Err("`sections` needs at least one title".into()),
            None => Ok(()),
        }
    }
}

impl Rule for HasSections {
    fn name(&self) -> &'static str {
        "has_sections"
    }

    fn settings(&self) -> Value {
        unordered(self.sections.iter().map(|it| &it.title))
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            self.validate()?;
            let text = normalise(&as_words(&*scorable_output(sample)?));
            let absent = self.sections.iter().filter(|section| !has_phrase(&text, &section.phrase));
            let missing: Vec<&str> = absent.map(|section| section.title.as_str()).collect();
            if missing.is_empty() {
                return Ok(Score::verdict(self.name(), true));
            }
            let share = (self.sections.len() - missing.len()) as f64 / self.sections.len() as f64;
            Ok(Score { passed: Some(false), ..Score::graded(self.name(), share) }
                .because(format!("missing sections: {}", quote_list(&missing)))
                .with("missing", missing))
        })
    }

    fn nature(&self) -> Nature {
        Nature::CHECK
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scorers::testing::check;

    #[test]
    fn the_value_is_the_share_of_titles_found_as_whole_words() {
        let rule = has_sections(["Summary:", "Next steps", "Pros", "Step 1"]);
        for (output, share) in [
            ("## SUMMARY\n**Next  steps**: pros\nStep 1.", 1.0),
            ("Summary of the prosecution, step 10", 0.25),
            ("", 0.0),
        ] {
            let score = check(&rule, output);
            assert_eq!((score.value, score.passed), (Some(share), Some(share == 1.0)), "{output}");
        }
    }

    #[test]
    fn the_reason_names_the_missing_ones() {
        let score = check(&has_sections(["摘要", "Risks"]), "本文摘要如下");
        assert_eq!(score.reason(), Some("missing sections: \"Risks\""));
    }
}
