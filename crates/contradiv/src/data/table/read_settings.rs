//! How a file was read, so that a later one can be read the same way.

use serde::{Deserialize, Serialize};

use crate::support::mention::{Mention, OptionName};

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
    /// The options that were given, each with its value.
    pub(crate) fn given(&self) -> impl Iterator<Item = Mention> {
        let options = [
            self.format.as_ref().map(|format| OptionName::Format.with(format)),
            self.header.map(|header| OptionName::Header.with(header)),
            self.separator.as_ref().map(|separator| OptionName::Separator.with(separator)),
            self.decimal.as_ref().map(|decimal| OptionName::Decimal.with(decimal)),
            self.patches.map(|side| OptionName::Patches.with(side)),
        ];
        options.into_iter().flatten()
    }
}
