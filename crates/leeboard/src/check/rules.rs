//! The CRDs' CEL rules and patterns. Each is compiled once, since that takes far longer than to apply it.

use std::cell::RefCell;
use std::collections::HashMap;

use kube::core::cel::{CompiledSchema, Validator, compile_schema};
use leeboard_api::Invalid;
use regex::Regex;
use serde_json::Value;

thread_local! {
    static VALIDATOR: Validator = Validator::new();
    /// By the schema's address.
    static SCHEMAS: RefCell<HashMap<*const Value, CompiledSchema>> = RefCell::default();
    static PATTERNS: RefCell<HashMap<String, Option<Regex>>> = RefCell::default();
}

/// The schema's CEL rules that the object breaks.
pub(super) fn broken(schema: &'static Value, object: &Value) -> Vec<Invalid> {
    let result = SCHEMAS.with_borrow_mut(|schemas| {
        let compiled = schemas.entry(std::ptr::from_ref(schema)).or_insert_with(|| compile_schema(schema));
        VALIDATOR.with(|validator| validator.validate_compiled(compiled, object, None))
    });
    result.err().into_iter().flatten().map(|rule| Invalid::new(rule.field_path, rule.message)).collect()
}

/// Whether the text fits the schema's pattern, if it has one.
pub(super) fn matches(schema: &Value, text: &str) -> bool {
    let Some(pattern) = schema["pattern"].as_str() else { return true };
    PATTERNS.with_borrow_mut(|patterns| {
        let compiled = patterns.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
        compiled.as_ref().is_none_or(|compiled| compiled.is_match(text))
    })
}
