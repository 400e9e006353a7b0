//! An option as a message names it, before any front end has spelled it.

/// The options that a message can name. Each is a flag of the command and an argument in Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "the command's help describes each under this name")]
pub enum OptionName {
    Array,
    Batch,
    Binarize,
    By,
    Chains,
    Columns,
    Decimal,
    Device,
    Drop,
    Effort,
    Epochs,
    Experts,
    Format,
    GreyRange,
    GroupLasso,
    Header,
    ImageShape,
    L1,
    L2,
    Label,
    Labels,
    LogZ,
    MergeExclusive,
    Method,
    Missing,
    Mpi,
    NoCentering,
    Optimizer,
    Patches,
    Precision,
    Rate,
    RemoveMean,
    Resume,
    Returns,
    Reweight,
    Sampler,
    Samples,
    Schedule,
    Seed,
    Separator,
    Sparsity,
    Steps,
    Temperatures,
    Test,
    Threads,
    Train,
    Unnormalized,
    Valid,
    Weights,
}

impl OptionName {
    pub(crate) fn with(self, value: impl IntoOptionValue) -> Mention {
        Mention { value: Some(value.into_option_value()), ..self.into() }
    }
}

/// An option, alone or with a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    /// Which option.
    pub name: OptionName,
    /// What it is set to, if the message says.
    pub value: Option<OptionValue>,
    /// Whether the command's spelling quotes a value that a shell would misread.
    pub(super) is_for_shell: bool,
}

impl Mention {
    pub(crate) fn for_shell(self) -> Self {
        Self { is_for_shell: true, ..self }
    }
}

impl From<OptionName> for Mention {
    fn from(name: OptionName) -> Self {
        Self { name, value: None, is_for_shell: false }
    }
}

/// The sorts of value that front ends spell differently. Any text in one may be a placeholder, such as `NAME`.
#[derive(Clone, Debug, PartialEq)]
pub enum OptionValue {
    /// A choice or a name.
    Word(String),
    /// A number.
    Number(String),
    /// The ends of a range, or a picture's height and width.
    Numbers([String; 2]),
    /// Yes or no.
    Truth(bool),
    /// A column by its place, from 0.
    Position(usize),
    /// A column's name and its kind.
    ColumnKind(String, String),
}

pub(crate) trait IntoOptionValue {
    fn into_option_value(self) -> OptionValue;
}

impl IntoOptionValue for OptionValue {
    fn into_option_value(self) -> OptionValue {
        self
    }
}

impl IntoOptionValue for bool {
    fn into_option_value(self) -> OptionValue {
        OptionValue::Truth(self)
    }
}

impl<Column: ToString, Kind: ToString> IntoOptionValue for (Column, Kind) {
    fn into_option_value(self) -> OptionValue {
        OptionValue::ColumnKind(self.0.to_string(), self.1.to_string())
    }
}

impl<Number: ToString> IntoOptionValue for [Number; 2] {
    fn into_option_value(self) -> OptionValue {
        OptionValue::Numbers(self.map(|number| number.to_string()))
    }
}

macro_rules! displayed_as {
    ($variant:ident: $($type:ty),*) => {$(
        impl IntoOptionValue for $type {
            fn into_option_value(self) -> OptionValue {
                OptionValue::$variant(self.to_string())
            }
        }
    )*};
}

displayed_as!(Word: &str, &String);
displayed_as!(Number: usize, u64, f64);
