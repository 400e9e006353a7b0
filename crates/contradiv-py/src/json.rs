//! Results that are records go to Python as JSON.

pub(crate) fn json(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).expect("results are plain data")
}
