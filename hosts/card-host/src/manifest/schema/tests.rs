use serde_json::{Value, json};

use super::{check, validate};

fn faults(schema: &Value, value: &Value) -> Vec<String> {
    assert_eq!(check(schema), [], "{schema}");
    validate(schema, value).iter().map(|fault| format!("{} {}", fault.path, fault.keyword)).collect()
}

#[test]
fn each_keyword_takes_one_value_and_refuses_another() {
    let one_of = json!({"oneOf": [{"type": "integer"}, {"minimum": 2}]});
    for (schema, good, bad, fault) in [
        (json!({"type": ["integer", "null"]}), json!(2.0), json!(2.5), " type"),
        (json!({"enum": [[1], "a"]}), json!([1.0]), json!("b"), " enum"),
        (json!({"const": [1, 2]}), json!([1, 2]), json!(1), " const"),
        (json!({"required": ["a/b"]}), json!({"a/b": 1}), json!({}), "/a~1b required"),
        (json!({"additionalProperties": false}), json!({}), json!({"x": 1}), "/x additionalProperties"),
        (json!({"additionalProperties": {"type": "null"}}), json!({"x": null}), json!({"x": 1}), "/x type"),
        (json!({"maxProperties": 1}), json!({"a": 1}), json!({"a": 1, "b": 1}), " maxProperties"),
        (json!({"items": {"minimum": 1}}), json!([1]), json!([1, 0]), "/1 minimum"),
        (json!({"minItems": 1}), json!([0]), json!([]), " minItems"),
        (json!({"uniqueItems": true}), json!([1, "1"]), json!([{"a": 1}, {"a": 1.0}]), "/1 uniqueItems"),
        (json!({"maxLength": 2}), json!("😀😀"), json!("abc"), " maxLength"),
        (json!({"exclusiveMaximum": 1}), json!(0.9), json!(1), " exclusiveMaximum"),
        (json!({"multipleOf": 0.1}), json!(0.3), json!(0.35), " multipleOf"),
        (json!({"anyOf": [{"type": "null"}, {"type": "string"}]}), json!(""), json!(1), " anyOf"),
        (one_of, json!(1), json!(3), " oneOf"),
        (json!({"type": "array", "items": {"$ref": "#"}}), json!([[[]]]), json!([[1]]), "/0/0 type"),
        (json!({"format": "uri"}), json!("mailto:a@b.c"), json!("example.org"), " format"),
        (json!({"format": "date"}), json!("2024-02-29"), json!("2023-02-29"), " format"),
        (json!({"format": "date-time"}), json!("2024-02-29T10:00:00Z"), json!("2024-02-29"), " format"),
        (json!({"format": "email"}), json!("a@b.org"), json!("a b@c.org"), " format"),
        (json!({"format": "color"}), json!("#00ffAA"), json!("red"), " format"),
        (json!({"format": "uuid"}), json!("123e4567-e89b-12d3-a456-426614174000"), json!("1-2"), " format"),
    ] {
        assert_eq!(faults(&schema, &good), [""; 0], "{schema}");
        assert_eq!(faults(&schema, &bad), [fault], "{schema}");
    }
}

#[test]
fn a_schema_outside_the_subset_is_refused_at_its_place() {
    let deep = (0..16).fold(json!({}), |inner, _| json!({"items": inner}));
    let wide: Value = (0..500).map(|n| (n.to_string(), json!({}))).collect();
    for (schema, path) in [
        (json!({"properties": {"a": {"pattern": "x"}}}), "/properties/a/pattern".to_owned()),
        (json!({"allOf": []}), "/allOf".into()),
        (json!({"items": true}), "/items".into()),
        (json!({"$ref": "https://example.org/s"}), "/$ref".into()),
        (json!({"format": "ipv4"}), "/format".into()),
        (json!({"enum": []}), "/enum".into()),
        (json!({"const": "x".repeat(4096)}), "/const".into()),
        (deep, "/items".repeat(16)),
        (json!({"properties": wide}), String::new()),
    ] {
        assert_eq!(check(&schema).iter().map(|fault| &fault.path).collect::<Vec<_>>(), [&path]);
    }
}

#[test]
fn a_schema_that_loops_or_multiplies_gives_a_fault() {
    assert_eq!(faults(&json!({"anyOf": [{"$ref": "#"}, {}]}), &json!(1)), [" $ref"]);
    let level = |n: usize| json!({"oneOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 16]});
    let mut levels: Value = (0..20).map(|n| (n.to_string(), level(n))).collect();
    levels["20"] = json!({});
    assert_eq!(faults(&json!({"$ref": "#/$defs/0", "$defs": levels}), &json!(1)), [" schema"]);
}
