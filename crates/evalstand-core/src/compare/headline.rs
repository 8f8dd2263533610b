//! The one plain sentence that a comparison is reported with.

use super::options::{ALPHA, IF_MEANT};
use super::{Comparison, Difference, Options, StoppedEarly, Verdict};
use crate::metrics;
use crate::wording::count;

/// A difference, and where it was found.
#[derive(Clone, Copy)]
pub(super) struct Finding<'a> {
    category: Option<&'a str>,
    /// `None` for the pass rate.
    scorer: Option<&'a str>,
    /// Whether `scorer` names a metric instead.
    is_metric: bool,
    pub difference: &'a Difference,
}

impl Finding<'_> {
    /// The change, as a share of its scale.
    fn share(&self) -> f64 {
        let lowest = self.scorer.filter(|_| self.is_metric).and_then(|name| metrics::lowest(name).ok());
        self.difference.diff / (1.0 - lowest.unwrap_or(0.0))
    }
}

impl Comparison {
    /// The verdict and its main reason, such as
    /// "Regression: refunds fell from 90% to 30% (10 cases, p = 0.002); overall unchanged."
    pub fn headline(&self) -> String {
        let lead = self.verdict.and_then(|verdict| self.leading(verdict));
        let mut clauses = match (&self.stopped_early, self.verdict, lead) {
            (Some(stop), ..) => vec![stopped_early(stop)],
            (_, None, _) => match self.not_measured.first() {
                Some(reason) => vec![format!("Not measured: {}", as_clause(reason))],
                None => {
                    vec!["Not compared: the baseline vouches for no case, so each was judged alone".into()]
                }
            },
            (_, Some(Verdict::Regression), Some(lead)) => self.shown("Regression", lead),
            (_, Some(Verdict::Improvement), Some(lead)) => self.shown("Improvement", lead),
            (_, Some(Verdict::Inconclusive), Some(lead)) => self.inconclusive(lead),
            _ => self.passed(),
        };
        if matches!(self.verdict, Some(Verdict::Pass | Verdict::Improvement)) {
            clauses.extend(self.forgiven_drop());
        }
        if self.verdict.is_some() {
            clauses.extend(self.left_out());
        }
        // Names come from users, and a headline is one line.
        format!("{}.", clauses.join("; ")).replace(char::is_control, " ")
    }

    /// What a user can do about an inconclusive verdict.
    pub fn how_to_settle(&self) -> &'static str {
        match self.leading(Verdict::Inconclusive).map(|lead| lead.difference.noise) {
            Some(noise) if noise.is_steady[0] && !noise.is_measured() => {
                "to settle it, run the evals with --repeat 3 or more"
            }
            Some(noise) if noise.is_steady[0] => "to settle it, run the evals with --repeat 10",
            Some(noise) if noise.is_steady[1] => {
                "to settle it, compare with a file from `evalstand baseline save`"
            }
            _ => "to settle it, run the evals with --repeat 10 against a file from `evalstand baseline save`",
        }
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = Finding<'_>> {
        let categories = self.categories.iter().map(|(name, it)| (Some(&**name), &it.scorers, &it.pass_rate));
        let groups = [(None, &self.scorers, &self.pass_rate)].into_iter().chain(categories);
        let means = groups.flat_map(|(category, scorers, pass_rate)| {
            let named = scorers.iter().map(|(name, difference)| (Some(&**name), difference));
            let all = named.chain(pass_rate.iter().map(|difference| (None, difference)));
            all.map(move |(scorer, difference)| Finding { category, scorer, is_metric: false, difference })
        });
        let metrics = self.metrics.iter().map(|(name, difference)| (Some(&**name), difference));
        means.chain(metrics.map(|(scorer, difference)| Finding {
            category: None,
            scorer,
            is_metric: true,
            difference,
        }))
    }

    /// The finding that best explains `verdict`: one that decides, overall before a category, then the
    /// nearest to being settled, then the largest.
    fn leading(&self, verdict: Verdict) -> Option<Finding<'_>> {
        let rank = |finding: &Finding| {
            let Difference { needed, in_doubt, .. } = finding.difference;
            let more_cases = needed.map(|needed| needed.more_cases);
            let decides = *in_doubt == (verdict == Verdict::Inconclusive);
            (!decides, finding.category.is_some(), more_cases, -(finding.share().abs() * 1e9).round() as i64)
        };
        self.findings().filter(|finding| finding.difference.verdict == verdict).min_by_key(rank)
    }

    fn describe(&self, finding: Finding) -> String {
        let Difference { before, after, is_rate, pairs, p, p_adjusted, verdict, noise, .. } =
            *finding.difference;
        let subject = match (finding.category, finding.scorer) {
            (None, scorer) => scorer.unwrap_or(PASS_RATE).into(),
            (Some(category), Some(_)) if self.scorers.len() == 1 && is_rate => category.into(),
            (Some(category), scorer) => format!("{} in {category}", scorer.unwrap_or(PASS_RATE)),
        };
        let by_repeats = match verdict {
            Verdict::Regression => p_adjusted > ALPHA,
            Verdict::Inconclusive => p_adjusted <= ALPHA && noise.repeats[1] > 1,
            _ => self.is_forgiven_as_noise(finding),
        };
        let mut evidence = match by_repeats {
            true => format!("{}, over {} repeats", count(pairs, "case"), noise.repeats[1]),
            false => format!("{}, {}", count(pairs, "case"), p_value(p)),
        };
        if verdict == Verdict::Inconclusive && p <= ALPHA && p_adjusted > ALPHA {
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
        let alike = self.findings().filter(|it| {
            (it.scorer, it.is_metric) == (lead.scorer, lead.is_metric) && it.difference.verdict == verdict
        });
        let most = alike.min_by_key(|it| (-(it.difference.diff.abs() * 1e9).round() as i64, it.category))?;
        let Difference { before, after, is_rate, .. } = *most.difference;
        let category =
            most.category.filter(|_| lead.category.is_none() && (after - before).abs() > diff.abs())?;
        Some(format!("in {category} it {}", movement(before, after, is_rate)))
    }

    fn inconclusive(&self, lead: Finding) -> Vec<String> {
        let repeats = match lead.difference.noise {
            noise if noise.is_steady[0] => "more repeats of this run",
            noise if noise.is_measured() && noise.is_steady[1] => "a steadier baseline",
            _ => "more repeats of both runs",
        };
        let cases =
            self.needed.map(|needed| format!(", or about {},", count(needed.more_cases, "more case")));
        vec![
            format!("Inconclusive: {}, which could be noise", self.describe(lead)),
            format!("{repeats}{} would settle it", cases.unwrap_or_default()),
        ]
    }

    fn passed(&self) -> Vec<String> {
        let cases = count(self.pairs, "case");
        let all_rates = self.scorers.values().all(|difference| difference.is_rate);
        let reach = match self.smallest_detectable_drop {
            _ if self.passed_early => "they rule out a drop beyond the tolerance".into(),
            None => "there are too few to detect a drop reliably".into(),
            Some(drop) if all_rates => {
                format!("the smallest drop they could detect is about {:.0} points", (drop * 100.0).max(1.0))
            }
            Some(drop) => format!("the smallest drop they could detect is about {:.2}", drop.max(0.01)),
        };
        // Whether errors or lost cases are allowed is for the gate to say.
        let is_whole = self.now_errors.is_empty() && self.not_measured.is_empty();
        let opening = if is_whole { "Pass: no" } else { "No" };
        vec![format!("{opening} regression found in {cases}"), reach]
    }

    fn is_forgiven_as_noise(&self, it: Finding) -> bool {
        it.difference.verdict == Verdict::Pass
            && Options::with_tolerance(self.tolerance).is_beyond_tolerance(it.share())
    }

    /// The drop that a green build should least hide.
    fn forgiven_drop(&self) -> Option<String> {
        let excuse = |finding @ Finding { difference: it, .. }: Finding| match it.verdict {
            _ if self.is_forgiven_as_noise(finding) => Some("which noise can explain"),
            Verdict::Pass if it.diff < 0.0 && it.p_adjusted <= ALPHA => {
                Some("which is significant but inside the tolerance")
            }
            Verdict::Inconclusive if it.p <= 0.1 => Some("which could be noise"),
            _ => None,
        };
        let drops = self.findings().filter_map(|finding| Some((finding, excuse(finding)?)));
        let (drop, excuse) =
            drops.min_by_key(|(it, _)| (it.category.is_some(), it.difference.p.to_bits()))?;
        Some(format!("{}, {excuse}", self.describe(drop)))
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
        if !self.new_scorers.is_empty() {
            clauses.push(format!("{} left out", count(self.new_scorers.len(), "new scorer")));
        }
        if !self.new_metrics.is_empty() && self.not_measured.is_empty() {
            clauses.push("the baseline has no metrics to compare".into());
        }
        if !self.added.is_empty() {
            clauses.push(format!("{} left out", count(self.added.len(), "new case")));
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
    let mut letters =
        sentence.split(IF_MEANT).next().unwrap_or_default().trim_end_matches(['.', ' ']).chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
