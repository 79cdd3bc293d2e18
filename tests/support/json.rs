//! Reads values from a JSON report.
//!
//! Indexing a `Value` with a key that it lacks gives null, so a test could pass on a report that
//! has lost the key. These helpers panic instead.

use serde_json::Value;

/// The items of an array that must be there.
#[track_caller]
pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    let Value::Array(items) = array else { panic!("not an array: {:.200}", array.to_string()) };
    items.iter()
}

/// The items of an array that must have some, so that a loop over them checks something.
#[track_caller]
pub fn some_items(array: &Value) -> impl Iterator<Item = &Value> {
    assert!(items(array).next().is_some(), "the array is empty");
    items(array)
}

/// The items of an array whose key is left out when it would be empty.
pub fn optional_items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// The only method of a report whose name has `part`.
#[track_caller]
pub fn method<'a>(report: &'a Value, part: &str) -> &'a Value {
    let found: Vec<_> =
        items(&report["methods"]).filter(|m| m["name"].as_str().unwrap().contains(part)).collect();
    assert_eq!(found.len(), 1, "methods with `{part}`");
    found[0]
}

#[track_caller]
pub fn instructions(method: &Value) -> impl Iterator<Item = &Value> {
    some_items(&method["blocks"]).flat_map(|block| items(&block["instructions"]))
}

#[track_caller]
pub fn code_hash(method: &Value) -> &str {
    method["code_hash"].as_str().expect("a method has a `code_hash`")
}

/// The count of `event` in something that has `costs`, or zero if it has no samples at all. Costs
/// of other events only are taken for a misspelt `event`; [`count_or_zero`] accepts them.
#[track_caller]
pub fn count(costed: &Value, event: &str) -> u64 {
    let costs = &costed["costs"];
    let is_unsampled = costs.as_object().is_some_and(|costs| costs.is_empty());
    assert!(is_unsampled || costs.get(event).is_some(), "no `{event}` in the costs {costs}");
    count_or_zero(costed, event)
}

/// The count of `event` in something that may have been hit by other events only.
#[track_caller]
pub fn count_or_zero(costed: &Value, event: &str) -> u64 {
    let costs = costed["costs"].as_object().expect("it has `costs`");
    costs.get(event).map_or(0, |cost| cost["count"].as_u64().unwrap())
}

/// The count of the primary event in one kind of coverage.
#[track_caller]
pub fn covered(report: &Value, kind: &str) -> u64 {
    // A report has no row for a kind without samples, so only the manual can tell a misspelt one.
    let manual = include_str!("../../doc/matching.md");
    assert!(manual.contains(&format!("`{kind}`")), "doc/matching.md has no kind `{kind}`");
    let event = report["primary_event"].as_str().unwrap();
    let rows = some_items(&report["coverage"]).filter(|row| row["kind"].as_str().unwrap() == kind);
    rows.map(|row| count_or_zero(row, event)).sum()
}

/// The data that an HTML report holds under `id`.
#[track_caller]
pub fn embedded(page: &str, id: &str) -> Value {
    let (_, rest) = page.split_once(&format!("application/json\" id=\"{id}\">")).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}
