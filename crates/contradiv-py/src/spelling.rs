//! The options that the library's messages name, as Python's arguments.

use contradiv::internal::{Mention, OPTION_NAMES, OptionName, OptionValue};
use pyo3::prelude::*;

fn argument_name(option: OptionName) -> String {
    match option {
        OptionName::Labels => "y".into(),
        OptionName::Mpi => "comm".into(),
        OptionName::Seed => "random_state".into(),
        OptionName::Threads => "n_jobs".into(),
        _ => option.to_string().replace('-', "_"),
    }
}

fn string_literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

/// As in `method='pcd'`. A name alone goes in backticks, so that it does not read as a plain word.
pub(crate) fn as_argument(mention: &Mention) -> String {
    let name = argument_name(mention.name);
    let value = match &mention.value {
        None => return format!("`{name}`"),
        Some(OptionValue::Word(word)) => string_literal(word),
        Some(OptionValue::Number(number)) => number.clone(),
        Some(OptionValue::Numbers([first, second])) => format!("({first}, {second})"),
        Some(OptionValue::Truth(holds)) => if *holds { "True" } else { "False" }.into(),
        Some(OptionValue::Position(column)) => column.to_string(),
        Some(OptionValue::ColumnKind(column, kind)) => {
            format!("{{{}: {}}}", string_literal(column), string_literal(kind))
        }
    };
    format!("{name}={value}")
}

/// Every argument that a message can name, for a test to check that each exists.
#[pyfunction]
pub(crate) fn mentioned_arguments() -> Vec<String> {
    OPTION_NAMES.iter().copied().map(argument_name).collect()
}
