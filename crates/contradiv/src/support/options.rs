//! The macro behind every builder of options.

/// Defines a struct of private, optional fields, and a chainable setter for each that takes a value or an `Option`.
macro_rules! options {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$field_meta:meta])* $field:ident: $type:ty,)*
        }
        $(and { $($other:ident: $other_type:ty,)* })?
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default)]
        #[must_use]
        pub struct $name {
            $(pub(crate) $field: Option<$type>,)*
            $($(pub(crate) $other: $other_type,)*)?
        }

        impl $name {
            /// Options that leave every choice open.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[$field_meta])*
                pub fn $field(mut self, $field: impl Into<Option<$type>>) -> Self {
                    self.$field = $field.into();
                    self
                }
            )*
        }
    };
}

/// Defines a public enum of choices with one kebab-case name each, shared by the command line, JSON and model files.
macro_rules! choices {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::IntoStaticStr)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
        }

        impl crate::support::mention::IntoOptionValue for $name {
            fn into_option_value(self) -> crate::support::mention::OptionValue {
                crate::support::mention::OptionValue::Word(self.to_string())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::support::error::Error;

            fn from_str(text: &str) -> crate::support::error::Result<Self> {
                let choices = [$(Self::$variant),*];
                let found = choices.into_iter().find(|&choice| text.eq_ignore_ascii_case(choice.into()));
                found.ok_or_else(|| {
                    let names = choices.map(<&str>::from).join(", ");
                    crate::support::error::Error::options(format_args!("'{text}' is not one of {names}"))
                })
            }
        }
    };
}

pub(crate) use choices;
pub(crate) use options;
