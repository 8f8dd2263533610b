//! The one plain sentence that a comparison is reported with.

use super::{Comparison, Difference, IF_MEANT, StoppedEarly, Verdict};
use crate::wording::count;

/// A difference, and where it was found.
#[derive(Clone, Copy)]
struct Finding<'a> {
    category: Option<&'a str>,
    /// `None` for the pass rate.
    scorer: Option<&'a str>,
    difference: &'a Difference,
}

impl Comparison {
    /// The verdict and its main reason, such as
    /// "Regression: refunds fell from 90% to 30% (10 cases, p = 0.002); overall unchanged."
    pub fn headline(&self) -> String {
        let lead = self.verdict.and_then(|verdict| self.leading(verdict));
        let mut clauses = match (&self.stopped_early, self.verdict, lead) {
            (Some(stop), ..) => vec![stopped_early(stop)],
            (_, None, _) => {
                let reason = self.not_measured.first().map_or("nothing was compared", String::as_str);
                vec![format!("Not measured: {}", as_clause(reason))]
            }
            (_, Some(Verdict::Regression), Some(lead)) => self.shown("Regression", lead),
            (_, Some(Verdict::Improvement), Some(lead)) => self.shown("Improvement", lead),
            (_, Some(Verdict::Inconclusive), Some(lead)) => self.inconclusive(lead),
            _ => self.passed(),
        };
        if matches!(self.verdict, Some(Verdict::Pass | Verdict::Improvement)) {
            clauses.extend(self.suspect_category());
        }
        if self.verdict.is_some() {
            clauses.extend(self.left_out());
        }
        // Names come from users, and a headline is one line.
        format!("{}.", clauses.join("; ")).replace(char::is_control, " ")
    }

    fn findings(&self) -> impl Iterator<Item = Finding<'_>> {
        let categories = self.categories.iter().map(|(name, it)| (Some(&**name), &it.scorers, &it.pass_rate));
        let groups = [(None, &self.scorers, &self.pass_rate)].into_iter().chain(categories);
        groups.flat_map(|(category, scorers, pass_rate)| {
            let named = scorers.iter().map(|(name, difference)| (Some(&**name), difference));
            let all = named.chain(pass_rate.iter().map(|difference| (None, difference)));
            all.map(move |(scorer, difference)| Finding { category, scorer, difference })
        })
    }

    /// The finding that best explains `verdict`: overall before a category, then the nearest to being
    /// settled, then the largest.
    fn leading(&self, verdict: Verdict) -> Option<Finding<'_>> {
        let rank = |finding: &Finding| {
            let Difference { diff, needed, .. } = finding.difference;
            let more_cases = needed.map(|needed| needed.more_cases);
            (finding.category.is_some(), more_cases, -(diff.abs() * 1e9).round() as i64)
        };
        self.findings().filter(|finding| finding.difference.verdict == verdict).min_by_key(rank)
    }

    fn describe(&self, finding: Finding) -> String {
        let Difference { before, after, is_rate, pairs, p, p_adjusted, verdict, .. } = *finding.difference;
        let subject = match (finding.category, finding.scorer) {
            (None, scorer) => scorer.unwrap_or(PASS_RATE).into(),
            (Some(category), Some(_)) if self.scorers.len() == 1 && is_rate => category.into(),
            (Some(category), scorer) => format!("{} in {category}", scorer.unwrap_or(PASS_RATE)),
        };
        let mut evidence = format!("{}, {}", count(pairs, "case"), p_value(p));
        if verdict == Verdict::Inconclusive && p <= 0.05 && p_adjusted > p {
            evidence += &format!(", but {} after correction", p_value(p_adjusted));
        }
        format!("{subject} {} ({evidence})", movement(before, after, is_rate))
    }

    fn shown(&self, word: &str, lead: Finding) -> Vec<String> {
        let mut clauses = vec![format!("{word}: {}", self.describe(lead))];
        let overall = lead.scorer.map_or(self.pass_rate.as_ref(), |name| self.scorers.get(name));
        if let Some(overall) = overall.filter(|_| lead.category.is_some()) {
            clauses.push(if overall.diff.abs() < 0.005 {
                "overall unchanged".into()
            } else {
                format!("overall {}", movement(overall.before, overall.after, overall.is_rate))
            });
        }
        clauses.extend(self.most_moved_category(lead));
        clauses
    }

    /// Where an overall change is largest, if it is significant there too.
    fn most_moved_category(&self, lead: Finding) -> Option<String> {
        let Difference { verdict, diff, .. } = *lead.difference;
        let alike = self.findings().filter(|it| it.scorer == lead.scorer && it.difference.verdict == verdict);
        let most = alike.min_by_key(|it| (-(it.difference.diff.abs() * 1e9).round() as i64, it.category))?;
        let Difference { before, after, is_rate, .. } = *most.difference;
        let category =
            most.category.filter(|_| lead.category.is_none() && (after - before).abs() > diff.abs())?;
        Some(format!("in {category} it {}", movement(before, after, is_rate)))
    }

    fn inconclusive(&self, lead: Finding) -> Vec<String> {
        let mut clauses = vec![format!("Inconclusive: {}, which could be noise", self.describe(lead))];
        clauses.extend(self.needed.map(|needed| {
            let repeats = needed.repeats.map(|repeats| format!(", or {repeats} repeats in both runs,"));
            let cases = count(needed.more_cases, "more case");
            format!("about {cases}{} would settle it", repeats.unwrap_or_default())
        }));
        clauses
    }

    fn passed(&self) -> Vec<String> {
        let cases = count(self.pairs, "case");
        let all_rates = self.scorers.values().all(|difference| difference.is_rate);
        let reach = match self.smallest_detectable_drop {
            None => "there are too few to detect a drop reliably".into(),
            Some(drop) if all_rates => {
                format!("the smallest drop they could detect is about {:.0} points", (drop * 100.0).max(1.0))
            }
            Some(drop) => format!("the smallest drop they could detect is about {:.2}", drop.max(0.01)),
        };
        vec![format!("Pass: no regression found in {cases}"), reach]
    }

    /// A category's drop that missed significance narrowly, which a green build should not hide.
    fn suspect_category(&self) -> Option<String> {
        let dips = self.findings().filter(|finding| finding.difference.verdict == Verdict::Inconclusive);
        let dip = dips.min_by(|a, b| a.difference.p.total_cmp(&b.difference.p))?;
        (dip.difference.p <= 0.1).then(|| format!("{}, which could be noise", self.describe(dip)))
    }

    fn left_out(&self) -> Vec<String> {
        let mut clauses = Vec::new();
        match self.now_errors.len() {
            0 => {}
            1 => clauses.push("1 case now errors".into()),
            errors => clauses.push(format!("{errors} cases now error")),
        }
        if !self.errored_before.is_empty() {
            clauses.push(format!("{} had no score before", count(self.errored_before.len(), "case")));
        }
        if !self.edited.is_empty() {
            clauses.push(format!("{} left out", count(self.edited.len(), "edited case")));
        }
        if !self.removed.is_empty() {
            clauses.push(format!("{} removed", count(self.removed.len(), "case")));
        }
        clauses.extend(self.not_measured.first().map(|reason| as_clause(reason)));
        clauses
    }
}

const PASS_RATE: &str = "the pass rate";

fn stopped_early(stop: &StoppedEarly) -> String {
    format!(
        "Regression: {} {} (stopped early after {}, {})",
        stop.scorer.as_deref().unwrap_or(PASS_RATE),
        movement(stop.before, stop.after, stop.is_rate),
        count(stop.cases, "case"),
        p_value(stop.p),
    )
}

/// "fell from 90% to 30%", with enough digits that the two differ and neither rounds to an end.
fn movement(before: f64, after: f64, is_rate: bool) -> String {
    let show = |mean: f64, extra: usize| match is_rate {
        true => format!("{:.extra$}%", mean * 100.0),
        false => format!("{mean:.*}", extra + 2),
    };
    let is_clear = |&extra: &usize| {
        let poses_as =
            |mean: f64, end: f64| (mean - end).abs() > 1e-9 && show(mean, extra) == show(end, extra);
        show(before, extra) != show(after, extra)
            && ![before, after].iter().any(|&mean| poses_as(mean, 0.0) || poses_as(mean, 1.0))
    };
    let extra = (0..4).find(is_clear).unwrap_or(4);
    let verb = if after < before { "fell" } else { "rose" };
    format!("{verb} from {} to {}", show(before, extra), show(after, extra))
}

fn p_value(p: f64) -> String {
    match p {
        ..0.001 => "p < 0.001".into(),
        ..0.1 => format!("p = {p:.3}"),
        _ => format!("p = {p:.2}"),
    }
}

fn as_clause(sentence: &str) -> String {
    let mut letters = sentence.trim_end_matches(IF_MEANT).trim_end_matches(['.', ' ']).chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
