//! How an [`Exchange`] ends: as a reply or a fault, and what that means for limits, budget and cache.

use std::time::Instant;

use evalstand_core::value::Value;

use super::Exchange;
use crate::cache::Entry;
use crate::decode::{Answer, Flaw, Tokens, embeddings};
use crate::error::{ErrorKind, Fault};
use crate::prices::Listing;
use crate::size::{estimate_text_tokens, estimate_tokens};
use crate::status::{Diagnosis, excerpt};
use crate::{Error, Reply, broken};

impl Exchange {
    /// Ends the attempt: reads the body, and tells the limits, the budget and the cache.
    pub(crate) fn conclude(&mut self, interruption: Option<Fault>) -> Result<Reply, Fault> {
        let latency_ms = self.attempt.elapsed_ms();
        if let Some(head) = self.attempt.head.as_ref().filter(|head| !head.is_success()) {
            let fault = self.diagnosis().of_response(head, self.attempt.decoder.bytes());
            self.attempt.in_flight = false;
            self.server.pace.lock().settle(self.estimated_tokens, 0);
            return Err(self.slow_down_for(fault));
        }
        let read = self.attempt.decoder.finish(interruption.is_none()).and_then(|(answer, raw)| {
            let complete =
                |expected| embeddings::vectors(&raw).is_some_and(|vectors| vectors.len() == expected);
            if self.expected_vectors.is_none_or(complete) { Ok((answer, raw)) } else { Err(Flaw::Unreadable) }
        });
        let fault = match (read, interruption) {
            (Ok((answer, raw)), _) => match broken::defect(&self.subject, &answer) {
                None => return Ok(self.accept(answer, raw, latency_ms)),
                Some(defect) => self.reject(&answer.tokens, &raw, &defect),
            },
            (Err(Flaw::Empty | Flaw::Cut), Some(interruption)) => interruption,
            (Err(flaw), _) => self.explain(flaw),
        };
        self.write_off();
        Err(self.slow_down_for(fault))
    }

    fn accept(&mut self, answer: Answer, raw: Value, latency_ms: f64) -> Reply {
        let (shared, tokens) = (&self.client.0, answer.tokens);
        self.attempt.in_flight = false;
        let cost_usd = self.cost(&tokens, &raw);
        let reply = Reply {
            latency_ms,
            first_token_ms: self.attempt.first_token_ms,
            cost_usd,
            ..Reply::new(self.subject.clone(), answer, raw)
        };
        let arguments = reply.tool_calls.iter().map(|call| estimate_tokens(&call.arguments, ""));
        let input = tokens.input.unwrap_or(self.estimated_tokens);
        let output =
            tokens.output.unwrap_or_else(|| estimate_text_tokens(&reply.text) + arguments.sum::<u64>());
        if cost_usd.is_none() {
            self.halt_for_unknown_cost(&tokens);
        }
        shared.charge(cost_usd.unwrap_or_else(|| self.estimated_cost(input, output)));
        {
            let mut pace = self.server.pace.lock();
            pace.settle(self.estimated_tokens, input + output);
            pace.succeeded();
        }
        Reply { cache_key: self.store(&reply), cost_usd: cost_usd.map(|usd| usd + self.wasted_usd), ..reply }
    }

    /// A broken reply is billed like any other.
    fn reject(&mut self, tokens: &Tokens, raw: &Value, defect: &str) -> Fault {
        if let Some(usd) = self.cost(tokens, raw) {
            self.attempt.in_flight = false;
            self.wasted_usd += usd;
            self.client.0.charge(usd);
        }
        Fault::new(ErrorKind::Broken, format!("the reply from {} {defect}. Try again.", self.server.origin))
    }

    fn halt_for_unknown_cost(&self, tokens: &Tokens) {
        let shared = &self.client.0;
        let Some(budget) = shared.options.budget_usd else { return };
        let some = Tokens { input: Some(1000), output: Some(1000), ..Tokens::default() };
        let (cause, remedy) = match self.cost(&some, &Value::Null) {
            // A free model's tokens need no counting.
            Some(0.0) => return,
            _ if tokens.input.and(tokens.output).is_some() => {
                ("could not be priced", "Give the model's price under `prices` in the settings")
            }
            _ => (
                "had no token counts",
                r#"For a stream of OpenAI's chat format, pass stream_options={"include_usage": True}"#,
            ),
        };
        let message = format!(
            "a reply {cause}, so the budget of ${budget} cannot be held. {remedy}, or run without --budget."
        );
        self.error(&Fault::new(ErrorKind::Unpriced, message));
    }

    fn cost(&self, tokens: &Tokens, raw: &Value) -> Option<f64> {
        let (prices, model, tier) =
            (&self.client.0.prices, &self.subject.model, raw["service_tier"].as_str());
        prices.cost(model, &self.listing, tokens, tier).or_else(|| {
            // An Azure deployment has any name its owner likes; the reply says which model it is.
            let name = raw["model"].as_str().filter(|_| self.listing.seller == Some("azure"))?;
            prices.cost(name, &Listing { name: name.into(), ..self.listing.clone() }, tokens, tier)
        })
    }

    /// What the budget is charged for a call whose tokens nobody counted.
    fn estimated_cost(&self, input: u64, output: u64) -> f64 {
        let tokens = Tokens { input: Some(input), output: Some(output), ..Tokens::default() };
        self.cost(&tokens, &Value::Null).unwrap_or(0.0)
    }

    /// Accounts for an attempt that went out and brought no reply.
    pub(super) fn write_off(&mut self) {
        if std::mem::take(&mut self.attempt.in_flight) {
            self.cost_is_unknown = true;
            let output = estimate_text_tokens(self.attempt.decoder.text());
            self.client.0.charge(self.estimated_cost(self.estimated_tokens, output));
        }
    }

    fn store(&mut self, reply: &Reply) -> Option<u128> {
        let (occurrence, redactor) = (self.occurrence.take()?, self.client.redactor());
        // A stream may split a key between events, so the sum of its events is searched too.
        if !reply.is_worth_keeping()
            || redactor.finds_in_bytes(self.attempt.decoder.bytes())
            || redactor.finds_in_value(&reply.raw)
        {
            return None;
        }
        let entry = Entry {
            content_type: self.attempt.head.take().unwrap_or_default().content_type,
            body: self.attempt.decoder.take_bytes(),
            latency_ms: reply.latency_ms,
            first_token_ms: reply.first_token_ms,
            cost_usd: reply.cost_usd,
        };
        let key = occurrence.cache_key();
        occurrence.keep();
        self.client.0.cache.put(key, &entry).then_some(key)
    }

    fn slow_down_for(&self, fault: Fault) -> Fault {
        if fault.kind == ErrorKind::RateLimited {
            let first = self.client.0.options.retry_delay;
            self.server.pace.lock().slow_down(self.attempt.booking, fault.retry_after, first, Instant::now());
        }
        fault
    }

    fn diagnosis(&self) -> Diagnosis<'_> {
        let (wire, key_source) = (self.subject.wire, self.key_source);
        Diagnosis { wire, server: &self.server.origin, key_source, redactor: self.client.redactor() }
    }

    fn explain(&self, flaw: Flaw) -> Fault {
        let server = &self.server.origin;
        match flaw {
            Flaw::Reported(error) => self.diagnosis().of_error_object(&error),
            Flaw::Cut => Fault::new(
                ErrorKind::Cut,
                format!("the reply from {server} ended before it was complete. Try again."),
            ),
            Flaw::Empty => {
                let message = format!("{server} sent an empty reply. Try again, and check the base URL.");
                Fault::new(ErrorKind::Broken, message)
            }
            Flaw::Unreadable => {
                let bytes = self.attempt.decoder.bytes();
                let start = excerpt(
                    &String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]),
                    self.client.redactor(),
                );
                let message = format!(
                    "{server} sent something other than the reply asked for: {start}. Check the base URL."
                );
                Fault::new(ErrorKind::Unreadable, message)
            }
        }
    }

    /// Gives up with `fault`, and halts the run if it calls for that.
    pub(crate) fn error(&self, fault: &Fault) -> Error {
        let shared = &self.client.0;
        let message =
            shared.redactor.scrub(&format!("{}: {}", self.subject.model, fault.message)).into_owned();
        shared.note(fault, &message, &self.server);
        if !self.was_let_go {
            return Error::new(fault.kind, fault.status, message, self.subject.unsent());
        }
        let mut trace = self.subject.trace();
        trace.duration_ms = Some(self.attempt.elapsed_ms());
        trace.call.first_token_ms = self.attempt.first_token_ms;
        if !self.attempt.decoder.text().is_empty() {
            trace.output = shared.redactor.scrub(self.attempt.decoder.text()).into();
        }
        // A request that was turned away is free, but a 0 must not make an unpriced model look free.
        let free = !self.cost_is_unknown && shared.prices.knows(&self.subject.model, &self.listing);
        trace.call.cost_usd = free.then_some(self.wasted_usd);
        Error::new(fault.kind, fault.status, message, trace)
    }
}
