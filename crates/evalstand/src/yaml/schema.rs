//! [`schema`]: the JSON Schema of eval files, for editors.

use evalstand_core::DatasetSpec;
use evalstand_core::value::{Object, Value};
use evalstand_engine::scoring::catalog::descriptions;
use evalstand_engine::scoring::promptfoo;
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::json;

use super::spec::{EvalSpec, FileSpec, TracesSpec};

/// The JSON Schema of `*_eval.yaml` files.
pub fn schema() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<EvalSpec>().to_value()
}

pub(super) fn cases(generator: &mut SchemaGenerator) -> Schema {
    let scorer = json!({"$ref": "#/definitions/Scorer"});
    let own = json!({"description": "The case's own scorers.", "anyOf": [{"type": "array", "items": scorer}, scorer]});
    let case = json!({"type": "object", "properties": {"scorers": own, "assert": own}});
    let inline = json!({"type": "array", "items": case, "minItems": 1});
    json_schema!({"anyOf": [{"type": "string"}, inline, generator.subschema_for::<DatasetSpec>()]})
}

pub(super) fn text_or_file(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<FileSpec>()]})
}

pub(super) fn messages(generator: &mut SchemaGenerator) -> Schema {
    let message = json!({"type": ["object", "string"], "required": ["role"]});
    json_schema!({"anyOf": [{"type": "array", "items": message}, text_or_file(generator)]})
}

pub(super) fn traces(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "boolean"}, generator.subschema_for::<TracesSpec>()]})
}

pub(super) fn number_or_template(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["number", "string"]})
}

pub(super) fn scorers(generator: &mut SchemaGenerator) -> Schema {
    let scorer = json!({"$ref": "#/definitions/Scorer"});
    let (mut forms, mut configured) = (Vec::new(), Object::new());
    for entry in descriptions() {
        if entry.required.is_empty() {
            forms.push(json!({"const": entry.name, "description": entry.summary}));
        }
        let mut settings = closed(entry.settings.iter().map(|key| (key.to_string(), json!({}))).collect());
        settings["additionalProperties"] = entry.takes_others.into();
        settings["description"] = entry.summary.into();
        settings["required"] = entry.required.into();
        settings["type"] = match entry.positional {
            [_] if entry.required.is_empty() => json!(["object", "array", "string", "null"]),
            [_] => json!(["object", "array", "string", "number"]),
            _ => json!(["object", "null"]),
        };
        configured.insert(entry.name.into(), settings);
    }
    let threshold = json!({"type": "number", "minimum": 0, "maximum": 1});
    let mut with_threshold =
        closed(Object::from_iter([("scorer".into(), scorer.clone()), ("threshold".into(), threshold)]));
    with_threshold["required"] = json!(["scorer"]);
    let required = json!({"description": "Makes a scorer a check.", "anyOf": [scorer, with_threshold]});
    configured.insert("required".into(), required);
    configured.insert("not".into(), json!({"description": "Passes what a scorer fails.", "allOf": [scorer]}));
    for (name, turns) in
        [("each_turn", "each of the assistant's turns"), ("last_turn", "the assistant's last turn")]
    {
        let description = format!("Applies a scorer to {turns}.");
        configured.insert(name.into(), json!({"description": description, "allOf": [scorer]}));
    }
    let mut one_key = closed(configured);
    (one_key["minProperties"], one_key["maxProperties"]) = (1.into(), 1.into());
    forms.push(one_key);
    let types = promptfoo::TYPES.iter().flat_map(|kind| [kind.to_string(), format!("not-{kind}")]);
    let mut assertion = closed(promptfoo::KEYS.iter().map(|key| (key.to_string(), json!({}))).collect());
    assertion["properties"]["type"] = json!({"enum": types.collect::<Vec<_>>()});
    assertion["description"] = "An assertion as promptfoo spells it.".into();
    assertion["required"] = json!(["type"]);
    forms.push(assertion);
    generator.definitions_mut().insert("Scorer".into(), json!({"anyOf": forms}));
    json_schema!({"type": "array", "items": scorer, "minItems": 1})
}

fn closed(properties: Object) -> Value {
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}
