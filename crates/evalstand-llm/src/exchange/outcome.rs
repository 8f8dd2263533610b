//! How an [`Exchange`] ends: as a reply or a failure, and what that means for limits, budget and cache.

use std::time::Instant;

use evalstand_core::value::Value;

use super::Exchange;
use crate::cache::Entry;
use crate::error::{Error, ErrorKind, Failure};
use crate::prices::SoldModel;
use crate::reply::Reply;
use crate::size::{estimate_text_tokens, estimate_tokens};
use crate::status::{ErrorReader, excerpt};
use crate::wire::{Answer, BodyError, Tokens, embeddings};

impl Exchange {
    /// Ends the attempt: reads the body, and tells the limits, the budget and the cache.
    pub(crate) fn conclude(&mut self, interruption: Option<Failure>) -> Result<Reply, Failure> {
        let latency_ms = self.attempt.elapsed_ms();
        if let Some(head) = self.attempt.head.as_ref().filter(|head| !head.is_success()) {
            let failure = self.error_reader().of_response(head, &self.attempt.decoder.bytes);
            self.attempt.in_flight = false;
            self.server.limiter.lock().settle(self.estimated_tokens, 0);
            return Err(self.slow_down_for(failure));
        }
        let read = self.attempt.decoder.finish(interruption.is_none()).and_then(|(mut answer, raw)| {
            if let Some(head) = self.attempt.head.as_ref().filter(|head| head.input_tokens.is_some()) {
                let none_out = self.info.wire.facts().embeds.then_some(0);
                answer.tokens.input = answer.tokens.input.or(head.input_tokens);
                answer.tokens.output = answer.tokens.output.or(head.output_tokens).or(none_out);
            }
            let complete =
                |expected| embeddings::vectors(&raw).is_some_and(|vectors| vectors.len() == expected);
            if self.expected_vectors.is_none_or(complete) {
                Ok((answer, raw))
            } else {
                Err(BodyError::Unreadable)
            }
        });
        let failure = match (read, interruption) {
            (Ok((answer, raw)), _) => match self.info.why_broken(&answer) {
                None => return Ok(self.accept(answer, raw, latency_ms)),
                Some(defect) => self.reject(&answer, &raw, &defect),
            },
            (Err(BodyError::Empty | BodyError::Cut), Some(interruption)) => interruption,
            (Err(body_error), _) => self.explain(body_error),
        };
        self.charge_unanswered();
        Err(self.slow_down_for(failure))
    }

    fn accept(&mut self, answer: Answer, raw: Value, latency_ms: f64) -> Reply {
        let (shared, tokens) = (&self.shared, answer.tokens);
        self.attempt.in_flight = false;
        let cost_usd = self.bill(&answer, &raw);
        let reply = Reply {
            latency_ms,
            first_token_ms: self.attempt.first_token_ms,
            cost_usd,
            ..Reply::new(self.info.clone(), answer, raw)
        };
        let arguments = reply.tool_calls.iter().map(|call| estimate_tokens(&call.arguments, ""));
        let input = tokens.input.unwrap_or(self.estimated_tokens);
        let output =
            tokens.output.unwrap_or_else(|| estimate_text_tokens(&reply.text) + arguments.sum::<u64>());
        if cost_usd.is_none() {
            self.halt_for_unknown_cost(&tokens);
        }
        shared.budget.charge(cost_usd.unwrap_or_else(|| self.estimated_cost(input, output)));
        {
            let mut limiter = self.server.limiter.lock();
            limiter.settle(self.estimated_tokens, input + output);
            limiter.succeeded();
        }
        Reply { cache_key: self.store(&reply), cost_usd: cost_usd.map(|usd| usd + self.wasted_usd), ..reply }
    }

    /// A broken reply is billed like any other.
    fn reject(&mut self, answer: &Answer, raw: &Value, defect: &str) -> Failure {
        if let Some(usd) = self.bill(answer, raw) {
            self.attempt.in_flight = false;
            self.wasted_usd += usd;
            self.shared.budget.charge(usd);
        }
        Failure::new(ErrorKind::Broken, format!("the reply from {} {defect}. Try again.", self.server.origin))
    }

    fn halt_for_unknown_cost(&self, tokens: &Tokens) {
        let shared = &self.shared;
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
        self.error(&Failure::new(ErrorKind::Unpriced, message.clone()));
        shared.budget.lose_count(message);
    }

    /// The user's own price outranks the provider's bill, and that the table.
    fn bill(&self, answer: &Answer, raw: &Value) -> Option<f64> {
        let prices = &self.shared.prices;
        let part = |(model, tokens): &(Option<String>, Tokens)| match model {
            Some(name) => {
                prices.cost(name, &SoldModel { name: name.clone(), ..self.sold.clone() }, tokens, None)
            }
            None => self.cost(tokens, raw),
        };
        match answer.cost_usd {
            Some(usd) if prices.given(&self.info.model, &self.sold).is_none() => Some(usd),
            _ if answer.billed.is_empty() => self.cost(&answer.tokens, raw),
            _ => answer.billed.iter().map(part).sum(),
        }
    }

    fn cost(&self, tokens: &Tokens, raw: &Value) -> Option<f64> {
        let (prices, model, tier) = (
            &self.shared.prices,
            &self.info.model,
            raw["service_tier"].as_str().or(raw["serviceTier"]["type"].as_str()),
        );
        prices.cost(model, &self.sold, tokens, tier).or_else(|| {
            // An Azure deployment has any name its owner likes; the reply says which model it is.
            let name = raw["model"].as_str().filter(|_| self.sold.seller == Some("azure"))?;
            prices.cost(name, &SoldModel { name: name.into(), ..self.sold.clone() }, tokens, tier)
        })
    }

    /// What the budget is charged for a call whose tokens nobody counted.
    fn estimated_cost(&self, input: u64, output: u64) -> f64 {
        let tokens = Tokens { input: Some(input), output: Some(output), ..Tokens::default() };
        self.cost(&tokens, &Value::Null).unwrap_or(0.0)
    }

    /// Accounts for an attempt that went out and brought no reply.
    pub(super) fn charge_unanswered(&mut self) {
        if std::mem::take(&mut self.attempt.in_flight) {
            self.cost_is_unknown = true;
            let output = estimate_text_tokens(&self.attempt.decoder.progress.text);
            self.shared.budget.charge(self.estimated_cost(self.estimated_tokens, output));
        }
    }

    fn store(&mut self, reply: &Reply) -> Option<u128> {
        let (occurrence, redactor) = (self.occurrence.take()?, &self.shared.redactor);
        // A stream may split a key between events, so the sum of its events is searched too.
        if !reply.is_worth_keeping()
            || redactor.finds_in_bytes(&self.attempt.decoder.bytes)
            || redactor.finds_in_value(&reply.raw)
        {
            return None;
        }
        let entry = Entry {
            content_type: self.attempt.head.take().unwrap_or_default().content_type,
            body: std::mem::take(&mut self.attempt.decoder.bytes),
            latency_ms: reply.latency_ms,
            first_token_ms: reply.first_token_ms,
            cost_usd: reply.cost_usd,
        };
        let key = occurrence.cache_key();
        occurrence.keep();
        self.kept.iter().for_each(|(replies, key)| replies.put(*key, Some(&entry)));
        let is_cached = self.uses_cache && self.shared.cache.put(key, &entry);
        (is_cached || self.kept.is_some()).then_some(key)
    }

    fn slow_down_for(&self, failure: Failure) -> Failure {
        if failure.kind == ErrorKind::RateLimited {
            let first = self.shared.options.retry_delay;
            self.server.limiter.lock().slow_down(
                self.attempt.slot,
                failure.retry_after,
                first,
                Instant::now(),
            );
        }
        failure
    }

    fn error_reader(&self) -> ErrorReader<'_> {
        let (wire, key_source) = (self.info.wire, self.key_source);
        ErrorReader { wire, server: &self.server.origin, key_source, redactor: &self.shared.redactor }
    }

    fn explain(&self, body_error: BodyError) -> Failure {
        let server = &self.server.origin;
        match body_error {
            BodyError::Reported(error) => self.error_reader().of_error_object(&error),
            BodyError::Cut => Failure::new(
                ErrorKind::Cut,
                format!("the reply from {server} ended before it was complete. Try again."),
            ),
            BodyError::Empty => {
                let message = format!("{server} sent an empty reply. Try again, and check the base URL.");
                Failure::new(ErrorKind::Broken, message)
            }
            BodyError::Unreadable => {
                let bytes = &self.attempt.decoder.bytes;
                let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]);
                let start = excerpt(&start, &self.shared.redactor);
                let message = format!(
                    "{server} sent something other than the reply asked for: {start}. Check the base URL."
                );
                Failure::new(ErrorKind::Unreadable, message)
            }
        }
    }

    /// Gives up with `failure`, and halts the run if it calls for that.
    pub(crate) fn error(&self, failure: &Failure) -> Error {
        let shared = &self.shared;
        let message =
            shared.redactor.scrub(&format!("{}: {}", self.info.model, failure.message)).into_owned();
        shared.halt_if_lasting(failure, &message, &self.server, &self.sold);
        if !self.was_sent {
            return Error::new(failure.kind, failure.status, message, self.info.unsent());
        }
        let mut trace = self.info.unsent();
        trace.call.model = Some(self.info.model.clone());
        trace.duration_ms = Some(self.attempt.elapsed_ms());
        trace.call.first_token_ms = self.attempt.first_token_ms;
        if !self.text().is_empty() {
            trace.output = shared.redactor.scrub(self.text()).into();
        }
        // A request that was turned away is free, but a 0 must not make an unpriced model look free.
        let free = !self.cost_is_unknown && shared.prices.knows(&self.info.model, &self.sold);
        trace.call.cost_usd = free.then_some(self.wasted_usd);
        Error::new(failure.kind, failure.status, message, trace)
    }
}
