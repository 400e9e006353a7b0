//! Options as the command spells them. The library needs this spelling too: Rust callers get it, and model files hold it.

use super::mention::{Mention, OptionName, OptionValue};

/// As in `--method pcd`.
pub fn as_flag(mention: &Mention) -> String {
    let name = mention.name;
    let value = match &mention.value {
        None => return format!("--{name}"),
        Some(OptionValue::Word(text) | OptionValue::Number(text)) => text.clone(),
        Some(OptionValue::Numbers(numbers)) => numbers.join(if name == OptionName::ImageShape { "x" } else { ".." }),
        Some(OptionValue::Truth(holds)) => if *holds { "yes" } else { "no" }.into(),
        Some(OptionValue::Position(column)) => (column + 1).to_string(),
        Some(OptionValue::ColumnKind(column, kind)) => format!("{column}={kind}"),
    };
    let is_plain = !value.is_empty() && value.chars().all(|c| c.is_alphanumeric() || "_-.=".contains(c));
    if mention.is_for_shell && !is_plain {
        format!("--{name} '{}'", value.replace('\'', r"'\''"))
    } else {
        format!("--{name} {value}")
    }
}

/// Each flag in a line of them, with its value.
#[cfg(feature = "html")]
pub(crate) fn split_flags(line: &str) -> Vec<String> {
    format!(" {line}").split(" --").skip(1).map(|words| format!("--{words}")).collect()
}

/// An option for the columns, from the flag that a model's history holds for it.
pub(crate) fn parse_column_flag(flag: &str) -> Option<Mention> {
    let words = flag.strip_prefix("--")?;
    let Some((name, value)) = words.split_once(' ') else { return words.parse::<OptionName>().ok().map(Into::into) };
    let unquoted = value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let value = unquoted.map_or(value.into(), |inner| inner.replace(r"'\''", "'"));
    let mention = match name.parse().ok()? {
        name @ OptionName::Columns => name.with(value.rsplit_once('=')?),
        name @ OptionName::GreyRange => name.with(<[&str; 2]>::from(value.split_once("..")?)),
        name @ OptionName::Reweight => name.with(OptionValue::Number(value)),
        name => name.with(&value),
    };
    Some(mention.for_shell()).filter(|mention| as_flag(mention) == flag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_in_a_history_keep_their_bytes_and_parse_back() {
        for (mention, flag) in [
            (OptionName::RemoveMean.into(), "--remove-mean"),
            (OptionName::GreyRange.with([-1.5, 255.0]).for_shell(), "--grey-range -1.5..255"),
            (OptionName::Reweight.with(0.8).for_shell(), "--reweight 0.8"),
            (OptionName::Columns.with(("a=b c", "real")).for_shell(), "--columns 'a=b c=real'"),
            (OptionName::Drop.with("'it's'").for_shell(), r"--drop ''\''it'\''s'\'''"),
            (OptionName::Label.with("").for_shell(), "--label ''"),
        ] {
            assert_eq!(as_flag(&mention), flag);
            assert_eq!(parse_column_flag(flag), Some(mention));
        }
        assert_eq!(parse_column_flag("--unheard-of 1"), None);
    }
}
