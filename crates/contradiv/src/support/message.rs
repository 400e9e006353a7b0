//! The text of an error, a note or a warning, with its options as data, so that each front end can spell them its own way.

use std::{cell::RefCell, fmt};

use super::{
    flags::as_flag,
    mention::{Mention, OptionName},
};

/// How a front end writes an option.
pub type Spelling = fn(&Mention) -> String;

/// Text and mentions of options. It has no `Display`, so that it cannot lose its mentions in a `format!`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Message(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(String),
    Mention(Mention),
}

/// Makes a [`Message`] as `format!` makes a string. Each `{}` takes an option in brackets, or a variable that holds a message.
///
/// ```text
/// message!("{count} ranks need a chain each; raise {}, or use {}", [Chains], [Method = Method::Cd])
/// message!("{} {}", [Method = Method::Boost], refusal)
/// ```
macro_rules! message {
    ($text:literal $(, $argument:tt)* $(,)?) => {{
        let draft = $crate::support::message::Draft::default();
        draft.write(format_args!($text $(, draft.argument($crate::support::message::message!(@argument $argument)))*))
    }};
    (@argument [$name:ident $(= $value:expr)?]) => {
        $crate::support::mention::OptionName::$name$(.with($value))?
    };
    (@argument $message:ident) => {
        $message
    };
}

pub(crate) use message;

impl Message {
    /// The messages in turn, with a space between them.
    pub(crate) fn joined(messages: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let messages = messages.into_iter().map(Into::into);
        messages.reduce(|earlier, next| message!("{} {}", earlier, next)).unwrap_or_default()
    }

    pub(crate) fn spelled(&self, spelling: Spelling) -> String {
        let spell = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Mention(mention) => spelling(mention),
        };
        self.0.iter().map(spell).collect()
    }

    /// In the command's spelling, which is also that of the public API and of model files.
    pub(crate) fn with_flags(&self) -> String {
        self.spelled(as_flag)
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<fmt::Arguments<'_>> for Message {
    fn from(text: fmt::Arguments<'_>) -> Self {
        text.to_string().into()
    }
}

impl From<Mention> for Message {
    fn from(mention: Mention) -> Self {
        Self(vec![Part::Mention(mention)])
    }
}

impl From<OptionName> for Message {
    fn from(name: OptionName) -> Self {
        Mention::from(name).into()
    }
}

/// The message that [`message!`] is writing.
///
/// Formatting goes from left to right, so an argument can add its own parts in its turn. No text is searched for options.
#[derive(Default)]
pub(crate) struct Draft(RefCell<Message>);

impl Draft {
    pub(crate) fn argument(&self, message: impl Into<Message>) -> impl fmt::Display {
        DraftArgument { draft: self, message: message.into() }
    }

    pub(crate) fn write(&self, text: fmt::Arguments<'_>) -> Message {
        let mut writer = self;
        fmt::write(&mut writer, text).expect("a draft takes any text");
        self.0.take()
    }
}

impl fmt::Write for &Draft {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().0.push(Part::Text(text.into()));
        Ok(())
    }
}

struct DraftArgument<'a> {
    draft: &'a Draft,
    message: Message,
}

impl fmt::Display for DraftArgument<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.draft.0.borrow_mut().0.extend_from_slice(&self.message.0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_are_spelled_in_their_places_and_text_never_is() {
        let (column, share) = ("--batch {}", 0.25);
        let cure = message!("raise {}, or use {}", [Chains], [LogZ = "ais"]);
        let whole = message!("{column} is {share:.2}; {}.", cure);
        assert_eq!(whole.with_flags(), "--batch {} is 0.25; raise --chains, or use --log-z ais.");
        assert_eq!(
            whole.spelled(|mention| format!("<{:?}>", mention.name)),
            "--batch {} is 0.25; raise <Chains>, or use <LogZ>."
        );
    }
}
