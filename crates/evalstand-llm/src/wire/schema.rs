//! Fits a JSON Schema to what a provider's constrained decoding takes.

use evalstand_core::value::{Object, Value};
use serde_json::json;

use crate::json::text;

const LARGEST_ENUM: i64 = 100;
const ANTHROPIC_KEYWORDS: &str = "type properties required additionalProperties items enum const anyOf allOf \
    $ref $defs definitions description title";
const ANTHROPIC_FORMATS: &str = "date-time time date duration email hostname uri ipv4 ipv6 uuid";

/// A short range of integers becomes an `enum`. Whatever else Anthropic does not take moves into the
/// description, where the model still reads it.
pub(super) fn for_anthropic(schema: &Value) -> Value {
    fn fit(schema: &mut Value) {
        let Value::Object(fields) = schema else { return };
        rename_one_of(fields);
        let bound = |name| fields.get(name).and_then(Value::as_i64);
        let is_plain_range = fields.get("type").is_some_and(|kind| kind == "integer")
            && !["exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
                .iter()
                .any(|it| fields.contains_key(*it));
        if let (true, Some(low), Some(high)) = (is_plain_range, bound("minimum"), bound("maximum"))
            && (0..=LARGEST_ENUM).contains(&high.saturating_sub(low))
        {
            fields.retain(|keyword, _| keyword != "minimum" && keyword != "maximum");
            fields.entry("enum").or_insert_with(|| (low..=high).collect());
        }
        let is_taken = |(keyword, value): &(String, Value)| match keyword.as_str() {
            "format" => ANTHROPIC_FORMATS.split(' ').any(|format| value == format),
            "minItems" => value.as_u64().is_some_and(|least| least <= 1),
            keyword => ANTHROPIC_KEYWORDS.split(' ').any(|taken| taken == keyword),
        };
        let others: Object;
        (*fields, others) = std::mem::take(fields).into_iter().partition(is_taken);
        if !others.is_empty() {
            let described = format!("{} {}", fields.get("description").map_or("", text), json!(others));
            fields.insert("description".into(), described.trim_start().into());
        }
        // Closed, a free-form mapping could only be empty. The provider's refusal is better than that.
        if fields.contains_key("properties")
            || (is_object(fields) && !fields.contains_key("additionalProperties"))
        {
            fields.insert("additionalProperties".into(), false.into());
        }
        inner_schemas(fields).for_each(fit);
    }
    let mut schema = schema.clone();
    fit(&mut schema);
    schema
}

/// The schema as OpenAI's strict mode wants it, or `None` if it allows keys that it does not name.
pub(crate) fn strict(root: &Value) -> Option<Value> {
    fn close(schema: &mut Value, root: &Value, mut inlined: Vec<String>) -> Option<()> {
        let Value::Object(fields) = schema else { return Some(()) };
        fields.retain(|keyword, value| keyword != "default" || !value.is_null());
        // A reference may have nothing beside it.
        if let Some(target) = fields.get("$ref").filter(|_| fields.len() > 1).map(|it| text(it).to_owned()) {
            if inlined.contains(&target) {
                fields.retain(|keyword, _| keyword == "$ref");
            } else {
                fields.shift_remove("$ref");
                for (keyword, value) in root.pointer(target.strip_prefix('#')?)?.as_object()? {
                    fields.entry(keyword).or_insert_with(|| value.clone());
                }
                inlined.push(target);
            }
        }
        rename_one_of(fields);
        if is_object(fields) && fields.entry("additionalProperties").or_insert(false.into()) != false {
            return None;
        }
        if let Some(Value::Object(properties)) = fields.get("properties") {
            fields.insert("required".into(), properties.keys().cloned().collect());
        }
        inner_schemas(fields).try_for_each(|inner| close(inner, root, inlined.clone()))
    }
    let mut schema = root.clone();
    close(&mut schema, root, Vec::new()).map(|()| schema)
}

fn is_object(fields: &Object) -> bool {
    fields.get("type").is_some_and(|kind| kind == "object")
}

fn rename_one_of(fields: &mut Object) {
    if let Some(choices) = fields.shift_remove("oneOf") {
        fields.entry("anyOf").or_insert(choices);
    }
}

fn inner_schemas(fields: &mut Object) -> impl Iterator<Item = &mut Value> {
    fields.iter_mut().flat_map(|(keyword, inner)| match (keyword.as_str(), inner) {
        ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().collect(),
        ("anyOf" | "allOf" | "prefixItems", Value::Array(list)) => list.iter_mut().collect(),
        ("items", inner) => vec![inner],
        _ => Vec::new(),
    })
}
