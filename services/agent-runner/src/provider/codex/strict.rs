//! Which JSON Schemas Codex can be given. It sends each as a strict one, and the API refuses the
//! whole request for a schema outside its subset. The others are only shown to the model.

use serde_json::Value;

/// Errs towards no: the answer is validated either way.
const KEYWORDS: [&str; 15] = [
    "$schema",
    "$defs",
    "$ref",
    "title",
    "description",
    "type",
    "enum",
    "const",
    "anyOf",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "minimum",
    "maximum",
];

pub(super) fn is_accepted(schema: &Value) -> bool {
    schema["type"] == "object" && is_strict(schema)
}

fn is_strict(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return false };
    let named = |key| schema[key].as_object().into_iter().flatten();
    let listed = |key| schema[key].as_array().into_iter().flatten();
    let may_be = |kind: &str| listed("type").chain([&schema["type"]]).any(|one| one == kind);

    let is_typed = match keywords.get("$ref") {
        Some(_) => keywords.len() == 1,
        None => keywords.contains_key("type") || keywords.contains_key("anyOf"),
    };
    let is_closed = schema["additionalProperties"] == false
        && named("properties").all(|(name, _)| listed("required").any(|one| one == name));
    let mut parts = named("properties").chain(named("$defs")).map(|(_, part)| part);

    is_typed
        && keywords.keys().all(|keyword| KEYWORDS.contains(&keyword.as_str()))
        && (is_closed || !may_be("object"))
        && (is_strict(&schema["items"]) || !may_be("array"))
        && parts.all(is_strict)
        && listed("anyOf").all(is_strict)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holding(part: &Value) -> Value {
        json!({
            "type": "object",
            "properties": {"a": part},
            "required": ["a"],
            "additionalProperties": false,
        })
    }

    #[test]
    fn every_object_must_be_closed_and_require_all_that_it_has() {
        let closed = holding(&json!({"type": ["string", "null"]}));
        let mut optional = closed.clone();
        optional["required"] = json!([]);
        for (part, expected) in [
            (json!({"type": "array", "items": closed}), true),
            (json!({"anyOf": [closed, {"type": "null"}]}), true),
            (json!({"type": "array", "items": optional}), false),
            (json!({"type": ["object", "null"]}), false),
            (json!({"oneOf": [closed]}), false),
            (json!(true), false),
        ] {
            assert_eq!(is_accepted(&holding(&part)), expected, "{part}");
        }
        assert!(!is_accepted(&json!({"type": "string"})));
    }
}
