//! Draws a [`Report`] as a pull-request comment: the verdict and the means, with the rest folded.

use std::io;

use evalstand_core::result_name;
use evalstand_history::store::Run;

use super::details::{self, Field};
use super::figures::{self, count, decimal};
use super::screen::clip;
use super::{Compared, Report, Table, early};

/// GitHub refuses a comment of more than 65,536 characters.
const SIZE_LIMIT: usize = 60_000;
/// With more runs than this, one table stands for them all.
const RUNS_IN_FULL: usize = 2;
const MOST_ROWS: usize = 60;
const MOST_RESULTS: usize = 10;
const MOST_CAUSES: usize = 5;
const MOST_FINDINGS: usize = 8;
const LONGEST_TEXT: usize = 300;

#[doc(hidden)]
impl Report {
    /// The report as GitHub-flavoured markdown.
    pub fn write_markdown(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let mut blocks = vec![match self.exit_code {
            _ if self.awaits_merge() => "### evalstand: shard measured\n".into(),
            _ if self.had_no_bar() => "### evalstand: measured, and no bar was set\n".into(),
            Some(exit) if self.is_picked() => {
                format!("### evalstand: {}, on picked cases only\n", exit.as_str().to_lowercase())
            }
            Some(exit) => format!("### evalstand: {}\n", exit.as_str().to_lowercase()),
            None => "### evalstand\n".into(),
        }];
        let headlines = self.comparisons.iter().map(|it| {
            let variant = it.variant.as_ref().map(|name| format!(" ({})", text(name))).unwrap_or_default();
            format!("**{}{variant}**: {}", text(&it.eval), text(&it.headline))
        });
        let findings = self.findings.iter().map(|finding| text(&finding.message));
        let problems =
            self.problems.iter().map(|it| format!("{}: {}", text(&it.place), text(&it.failure.message)));
        let skipped = self.skipped.iter().map(|it| text(&it.to_string()));
        blocks.push(list(
            headlines
                .chain(findings)
                .chain(problems)
                .chain(self.notes.iter().map(|it| text(it)))
                .chain(skipped),
            MOST_FINDINGS,
        ));

        for race in &self.races {
            let (eval, headline) = (text(&race.eval), text(&early::race_headline(race)));
            blocks.push(format!("**{eval}**: {headline}\n\n{}", table(&early::race_table(race))));
        }
        let in_full = self.runs.len() <= RUNS_IN_FULL && self.comparisons.is_empty();
        if in_full {
            blocks.extend(self.runs.iter().map(|run| self.means(run)));
        } else if self.comparisons.len() == 1 && self.runs.len() <= RUNS_IN_FULL {
            blocks.push(table(&figures::differences(&self.comparisons[0].comparison, true, false)));
        } else {
            blocks.push(table(&Table::of_runs(&self.runs)));
        }
        let mut causes = Vec::new();
        for run in &self.runs {
            let digest = self.digest(run, MOST_CAUSES)?;
            if !digest.causes.rows.is_empty() {
                let title = format!("**{}**: what went wrong\n", text(&run.info.title()));
                causes.push(joined(&[title, table(&digest.causes)]));
            }
        }
        blocks.push(if causes.len() > RUNS_IN_FULL {
            folded("What went wrong", &causes)
        } else {
            joined(&causes)
        });
        blocks.extend(self.comparisons.iter().map(comparison));
        for run in &self.runs {
            let means = if in_full { String::new() } else { self.means(run) };
            blocks.push(folded(&format!("{}: details", run.info.title()), &[means, self.run_details(run)?]));
        }

        let mut room = SIZE_LIMIT;
        for block in blocks.iter().filter(|block| !block.is_empty()) {
            let Some(left) = room.checked_sub(block.len() + 1) else {
                return writeln!(out, "The rest is left out to fit a comment; `evalstand show` has it.");
            };
            room = left;
            writeln!(out, "{block}")?;
        }
        Ok(())
    }

    fn means(&self, run: &Run) -> String {
        let (title, outcome) = (text(&run.info.title()), figures::outcome(&run.summary.overall));
        let about = figures::about(run, self.store.is_saved());
        let tables = [figures::scorers(&run.summary.overall), figures::metrics(&run.summary.whole)];
        format!("**{title}**: {outcome} · {about}\n\n{}", joined(&tables.each_ref().map(table)))
    }

    fn run_details(&self, run: &Run) -> io::Result<String> {
        let digest = self.digest(run, MOST_RESULTS)?;
        let explained = digest.examples.iter().map(|result| {
            let name = result_name(&result.case.id, result.repeat, run.info.repeat);
            item(&name, result.status().as_str(), &details::result_fields(result))
        });
        let [labels, confusion] = figures::labels(&run.summary.whole, false).each_ref().map(table);
        let parts = [
            labels,
            confusion,
            table(&figures::categories(&run.summary)),
            remarks(figures::remarks(&run.summary)),
        ];
        let more = digest.more.as_ref().map(|more| format!("{more}.\n")).unwrap_or_default();
        Ok(joined(&[&parts[..], &[list(explained, MOST_RESULTS), more]].concat()))
    }
}

fn comparison(compared: &Compared) -> String {
    let comparison = &compared.comparison;
    let flips = comparison.flips.worst.iter().zip(&compared.flip_outputs).map(|(flip, outputs)| {
        let change = format!("{} {} → {}", flip.scorer, decimal(flip.before), decimal(flip.after));
        item(&flip.case_id, &change, &details::flip_fields(outputs))
    });
    let differences = table(&figures::differences(comparison, true, true));
    folded(
        &compared.title(),
        &[differences, remarks(figures::comparison_remarks(comparison)), list(flips, MOST_RESULTS)],
    )
}

fn item(name: &str, outcome: &str, fields: &[Field]) -> String {
    let lines = details::without_minor(fields).into_iter().take(32).map(|field| {
        let colon = if field.label.is_empty() { "" } else { ": " };
        format!("\n  - {}{colon}{}", text(field.label.trim_start()), text(field.text.trim_end()))
    });
    format!("**{}** {}{}", text(name), text(outcome), lines.collect::<String>())
}

fn remarks(remarks: Vec<(&str, String)>) -> String {
    list(remarks.iter().map(|(label, remark)| format!("{label}: {}", text(remark))), usize::MAX)
}

fn list(items: impl Iterator<Item = String>, most: usize) -> String {
    let mut items: Vec<String> = items.collect();
    if items.len() > most {
        let rest = items.split_off(most).len();
        items.push(format!("and {rest} more"));
    }
    items.iter().map(|item| format!("- {item}\n")).collect()
}

fn joined(parts: &[String]) -> String {
    parts.iter().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join("\n")
}

fn folded(title: &str, parts: &[String]) -> String {
    match joined(parts) {
        body if body.is_empty() => body,
        body => format!("<details><summary>{}</summary>\n\n{body}\n</details>\n", text(title)),
    }
}

fn table(table: &Table) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut lines = line(table.header.iter().map(|title| text(title)).collect())
        + &line(vec!["---".into(); table.header.len()]);
    lines.extend(
        table.rows.iter().take(MOST_ROWS).map(|row| line(row.iter().map(|cell| text(&cell.text)).collect())),
    );
    if table.rows.len() > MOST_ROWS {
        lines += &format!("\nand {}\n", count(table.rows.len() - MOST_ROWS, "more row"));
    }
    lines
}

/// A user's text that stays text, in markdown and in HTML alike: no markup, link, mention or emoji code.
fn text(raw: &str) -> String {
    const BREAK: &str = "&#8203;";
    let letters: Vec<char> = clip(raw, LONGEST_TEXT).chars().collect();
    let is_word =
        |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|letter| letter.is_alphanumeric());
    let mut escaped = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let (before, after) = (is_word(at.checked_sub(1)), is_word(Some(at + 1)));
        let ends_www = at >= 3 && letters[at - 3..at].iter().all(|letter| letter.eq_ignore_ascii_case(&'w'));
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '_' if before && after => escaped.push('_'),
            '@' => escaped += &format!("@{BREAK}"),
            '#' => escaped += &format!("&#35;{BREAK}"),
            ':' if after || letters.get(at + 1) == Some(&'/') => escaped += &format!(":{BREAK}"),
            '.' if ends_www => escaped += &format!("{BREAK}."),
            '$' if after && letters.iter().filter(|letter| **letter == '$').count() == 1 => escaped.push('$'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                escaped += &format!("&#{};", u32::from(letter))
            }
            '-' | '+' if at == 0 && !after => escaped += &format!("&#{};", u32::from(letter)),
            _ => escaped.push(letter),
        }
    }
    escaped
}
