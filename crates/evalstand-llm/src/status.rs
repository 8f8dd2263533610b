//! What a provider's error means: its kind, whether it may pass, and how long to wait.

use std::time::{Duration, SystemTime};

use evalstand_core::value::Value;

use crate::error::{ErrorKind, Failure};
use crate::json::{filled, items, text};
use crate::limits::LONGEST_WAIT;
use crate::secrets::Redactor;
use crate::wire::Format;

const EXCERPT_CHARS: usize = 500;
const BILLING_MARKS: &str = "insufficient_quota credit_balance_exhausted billing_not_active \
    _spend_limit_exceeded billing_hard_limit_reached billing_error _usage_limit_exceeded usage_limit_reached \
    enforced_spend_limit_reached exceeded_current_quota_error ServiceQuotaExceededException";

/// The status of a response and the few headers that matter.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResponseHead {
    pub status: u16,
    pub content_type: String,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
    /// Bedrock's name for an error.
    error_type: String,
    /// Bedrock's counts, for models whose body has none.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl ResponseHead {
    pub fn new<'a>(status: u16, headers: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut head = Self { status, ..Self::default() };
        let mut precise = None;
        for (name, value) in headers {
            let (is, value) = (|wanted| name.eq_ignore_ascii_case(wanted), value.trim());
            if is("content-type") {
                value.clone_into(&mut head.content_type);
            } else if is("retry-after-ms") {
                precise = seconds(value).map(|thousandfold| thousandfold / 1000);
            } else if is("retry-after") {
                head.retry_after = seconds(value).or_else(|| {
                    let date = httpdate::parse_http_date(value).ok()?;
                    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
                });
            } else if is("x-amzn-errortype") {
                value.clone_into(&mut head.error_type);
            } else if is("x-amzn-bedrock-input-token-count") {
                head.input_tokens = value.parse::<u32>().ok().map(Into::into);
            } else if is("x-amzn-bedrock-output-token-count") {
                head.output_tokens = value.parse::<u32>().ok().map(Into::into);
            } else if is("x-should-retry") {
                head.should_retry = value.parse().ok();
            }
        }
        head.retry_after = precise.or(head.retry_after);
        head
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse().ok()?).ok()
}

/// The start of `text` on one line. It is scrubbed first, so that no key is cut beyond recognition.
pub(crate) fn excerpt(text: &str, redactor: &Redactor) -> String {
    let clean = redactor.scrub(text);
    let mut chars = clean.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(EXCERPT_CHARS).filter(|char| !char.is_control()).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

/// Reads the errors of one request.
pub(crate) struct ErrorReader<'a> {
    pub wire: Format,
    pub server: &'a str,
    pub key_source: Option<&'a str>,
    pub redactor: &'a Redactor,
}

impl ErrorReader<'_> {
    /// The failure behind an error status.
    pub fn of_response(&self, head: &ResponseHead, body: &[u8]) -> Failure {
        let parsed: Value = serde_json::from_slice(body).unwrap_or_default();
        let document = items(&parsed).first().unwrap_or(&parsed);
        let error = document.get("error").filter(|error| !error.is_null()).unwrap_or(document);
        self.explain(head, error, &String::from_utf8_lossy(body))
    }

    /// The failure behind an error in a body or stream that began with status 200.
    pub fn of_error_object(&self, error: &Value) -> Failure {
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let labels = format!("{} {}", text(&error["type"]), text(&error["code"]));
        let by_label = [
            ("rate_limit|throttling", 429),
            ("authentication|invalid_api_key", 401),
            ("invalid|validation|context_length|content_filter", 400),
            ("overloaded", 529),
        ];
        let labelled = by_label.iter().find(|(words, _)| words.split('|').any(|word| labels.contains(word)));
        let status = code.filter(|code| (400..600).contains(code)).or(labelled.map(|(_, status)| *status));
        let head = ResponseHead { status: status.unwrap_or(500), ..ResponseHead::default() };
        Failure { status: None, ..self.explain(&head, error, &error.to_string()) }
    }

    fn explain(&self, head: &ResponseHead, error: &Value, body: &str) -> Failure {
        let (server, status) = (self.server, head.status);
        let words = [&error["message"], &error["Message"], error, &error["detail"]]
            .into_iter()
            .find_map(filled)
            .unwrap_or(body);
        // Only these count, and how a message starts, since it may go on to quote the prompt.
        let labels = [&error["code"], &error["type"], &error["details"]["error_code"], error].map(text);
        let labels = format!("{} {}", labels.join(" "), head.error_type);
        let lacks_model = lacks_model(status, &labels, words);
        let kind =
            if lacks_model { ErrorKind::Rejected } else { kind_of(status, error, &labels, words, body) };
        let retry_after = head.retry_after.or_else(|| {
            let delay = items(&error["details"]).iter().find_map(|detail| detail["retryDelay"].as_str())?;
            seconds(delay.trim_end_matches('s'))
        });
        let too_long = retry_after.filter(|wait| *wait > LONGEST_WAIT);
        let passing = match status {
            408 | 429 | 500 | 502..=504 | 529 => true,
            409 | 500.. => self.wire.facts().vendor != "google",
            _ => false,
        };
        let hopeless = matches!(kind, ErrorKind::Billing | ErrorKind::KeyRefused) || too_long.is_some();

        let (what, next_step) = match (kind, too_long) {
            (ErrorKind::KeyRefused, _) => (
                "refused the key",
                format!("Check {}.", self.key_source.unwrap_or("the key that the code passes")),
            ),
            (ErrorKind::Billing, _) => (
                "reports a billing problem",
                "Add credit or raise the account's limit, then run again.".into(),
            ),
            (_, Some(wait)) => {
                ("is not serving", format!("It asks for a wait of {} s; run again then.", wait.as_secs()))
            }
            (ErrorKind::RateLimited, _) => {
                ("is limiting requests", "Lower --concurrency, or set --rpm or --tpm.".into())
            }
            (ErrorKind::Server | ErrorKind::Timeout, _) => ("failed", "Try again later.".into()),
            _ if status < 400 => (
                "redirects the request",
                "A key is never sent on to another server: set the base URL to the final address.".into(),
            ),
            _ if lacks_model => (
                "does not serve this model",
                "Check the model's name, the account's access to it, and the base URL.".into(),
            ),
            _ if status == 404 => {
                ("found no such model or path", "Check the model's name and the base URL.".into())
            }
            _ => ("rejected the request", "Check its messages and parameters.".into()),
        };
        let said = excerpt(words, self.redactor);
        let said = if said.is_empty() { said } else { format!(": {}", said.trim_end_matches('.')) };
        let code = filled(&error["code"]).map(|code| format!(", {}", excerpt(code, self.redactor)));
        Failure {
            kind,
            message: format!(
                "{server} {what} (status {status}{}){said}. {next_step}",
                code.unwrap_or_default()
            ),
            status: Some(status),
            provider_words: format!("{words} {} {}", text(&error["param"]), text(&error["code"]))
                .to_ascii_lowercase(),
            retryable: !hopeless && head.should_retry.unwrap_or(passing),
            retry_after,
            lacks_model,
        }
    }
}

/// A 404 may also be about a file or an earlier response, which only one request names.
fn lacks_model(status: u16, labels: &str, words: &str) -> bool {
    let names_one = words.to_ascii_lowercase().contains("model");
    match status {
        400 | 403 | 404 if labels.contains("model_not_found") || labels.contains("DeploymentNotFound") => {
            true
        }
        400 => words.starts_with("The provided model identifier is invalid"),
        403 => {
            names_one && (labels.contains("AccessDeniedException") || words.contains("access to the model"))
        }
        404 => names_one && !words.contains("image"),
        _ => false,
    }
}

fn kind_of(status: u16, error: &Value, labels: &str, words: &str, body: &str) -> ErrorKind {
    let body = body.to_ascii_lowercase();
    let mentions = |marks: &[&str]| marks.iter().any(|mark| body.contains(mark));
    let starts = |starts: &[&str]| starts.iter().any(|start| words.starts_with(start));
    let details = items(&error["details"]);
    let mut quotas = details.iter().flat_map(|detail| items(&detail["violations"]));
    match status {
        _ if BILLING_MARKS.split(' ').any(|mark| labels.contains(mark)) => ErrorKind::Billing,
        402 => ErrorKind::Billing,
        400 if starts(&["Your credit balance is too low", "You have reached your specified"]) => {
            ErrorKind::Billing
        }
        429 if quotas.any(|quota| text(&quota["quotaId"]).contains("PerDay")) => ErrorKind::Billing,
        429 if mentions(&["prepayment"]) => ErrorKind::Billing,
        401 => ErrorKind::KeyRefused,
        400 if details.iter().any(|detail| detail["reason"] == "API_KEY_INVALID") => ErrorKind::KeyRefused,
        400 if starts(&["API key not valid", "Incorrect API key"]) => ErrorKind::KeyRefused,
        // Firewalls and moderation also answer 403, but to one prompt only.
        403 if !error.is_null() && !mentions(&["moderation", "flagged", "guardrail", "content_policy"]) => {
            ErrorKind::KeyRefused
        }
        408 => ErrorKind::Timeout,
        429 => ErrorKind::RateLimited,
        409 | 500.. => ErrorKind::Server,
        _ => ErrorKind::Rejected,
    }
}
