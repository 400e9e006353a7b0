//! How a file was read, so that a later one can be read the same way.

use serde::{Deserialize, Serialize};

/// How a file was read, in the words of the options.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReadSettings {
    /// Not saved unless it is needed to read a later file, so that the same rows make the same model in any format.
    pub(crate) format: Option<String>,
    pub(crate) header: Option<bool>,
    pub(crate) separator: Option<String>,
    pub(crate) decimal: Option<String>,
    pub(crate) patches: Option<usize>,
    /// Whether sparse indices began at 0.
    pub(crate) from_zero: bool,
}

impl ReadSettings {
    /// The options that were given, as the command takes them, each followed by a space.
    pub(crate) fn typed(&self) -> String {
        let header = self.header.map(|header| if header { "yes" } else { "no" }.into());
        let patches = self.patches.map(|side| side.to_string());
        let values = [&self.format, &header, &self.separator, &self.decimal, &patches];
        let options = ["format", "header", "separator", "decimal", "patches"].into_iter().zip(values);
        options.filter_map(|(name, value)| Some(format!("--{name} {} ", value.as_ref()?))).collect()
    }
}
