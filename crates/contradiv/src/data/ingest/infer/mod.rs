//! Choosing each column's kind and role from its values and the user's options.

mod alphabet;
mod coding;
mod lines;
mod pattern;
mod unmodelled;

use std::collections::{BTreeMap, HashSet};

use self::{
    alphabet::shared_levels,
    coding::{coding_of_levels, coding_of_numbers, coding_of_text, declared_coding, real_coding},
    lines::schema_of_lines,
    pattern::SharedPattern,
    unmodelled::unmodelled_role,
};
use crate::{
    data::{
        ingest::{locate::locate, options::ColumnOptions, survey::Survey, transform::prepare},
        schema::{
            Schema,
            column::{Binarize, Coding, Column, ColumnKind, GreyScale},
            geometry::Geometry,
            unmodelled::{ColumnRole, UnmodelledColumn},
        },
        table::{Table, TableKind},
    },
    support::{
        error::{Error, Result, quoted},
        mention::{OptionName, OptionValue},
        message::message,
    },
};

pub(crate) fn infer_schema(table: &Table, options: &ColumnOptions) -> Result<Schema> {
    table.require_rows()?;
    if table.kind == TableKind::Lines {
        return schema_of_lines(table, options);
    }
    let mut kinds: BTreeMap<_, _> = table.categories.keys().map(|&column| (column, ColumnKind::Categorical)).collect();
    for (name, kind) in &options.kinds {
        kinds.insert(table.find(name, OptionName::Columns)?, *kind);
    }
    let (surveys, alphabet, transforms) = (Survey::of_columns(table), shared_levels(table), options.transforms());
    if options.binarize.is_some() && transforms.change_values() {
        return Err(Error::options(message!(
            "{} cannot go with {} or {}; leave one out",
            [Binarize],
            [Returns],
            [RemoveMean]
        )));
    }
    let roles = unmodelled_roles(table, options, &kinds, &surveys, alphabet.is_some())?;
    let modelled: Vec<usize> = (0..table.width()).filter(|column| !roles.contains_key(column)).collect();
    if modelled.is_empty() {
        return Err(table.error(message!(
            "every column is empty, dropped, a date or an identifier; name one to model with {}, \
             or use {} for text",
            [Columns = ("NAME", "KIND")],
            [Format = "lines"]
        )));
    }
    require_distinct_names(table, &modelled)?;

    let is_open = |column: &usize| !kinds.contains_key(column) && !table.text_columns.contains_key(column);
    let open: Vec<&Survey> = modelled.iter().filter(|column| is_open(column)).map(|&at| &surveys[at]).collect();
    let grey = options.binarize.map(|binarize| grey_scale(table, binarize, options.grey_range, &open)).transpose()?;
    if options.grey_range.is_some() && grey.is_none() {
        return Err(Error::options(message!("{} is for {}; add that, or leave it out", [GreyRange], [Binarize])));
    }
    let pattern =
        if transforms.change_values() { SharedPattern::Measurements } else { SharedPattern::of(table, &open) };
    let column = |&column: &usize| {
        let survey = &surveys[column];
        let coding = match (kinds.get(&column), table.text_columns.get(&column)) {
            (Some(&kind), _) => declared_coding(table, column, survey, kind)?,
            (None, Some(strings)) => match &alphabet {
                Some(levels) => coding_of_levels(table, column, levels.clone())?,
                None => coding_of_text(table, column, strings, survey)?,
            },
            (None, None) if grey.is_some() => Coding::Grey,
            (None, None) => coding_of_numbers(table, column, survey, &pattern)?,
        };
        Ok(Column { name: table.name(column).into_owned(), coding })
    };
    let unmodelled = |(position, role)| UnmodelledColumn { name: table.name(position).into_owned(), position, role };
    let mut schema = Schema {
        named: table.names.is_some(),
        columns: modelled.iter().map(column).collect::<Result<_>>()?,
        unmodelled: roles.into_iter().map(unmodelled).collect(),
        grey,
        image: table.image.filter(|[height, width]| height.checked_mul(*width) == Some(modelled.len())),
        kind: if alphabet.is_some() && modelled.len() < table.width() { TableKind::Table } else { table.kind },
        read_settings: table.read_settings.clone(),
        transforms,
        lengths: None,
        geometry: Geometry::default(),
    };
    schema.read_settings.format.take_if(|format| !["lines", "a3m", "libsvm"].contains(&format.as_str()));
    if transforms.change_values() {
        rescale_for_transforms(&mut schema, table)?;
    }
    Ok(schema)
}

/// The columns to leave out: those that the options name, and those that neither a kind nor an alphabet claims and that
/// look unfit to model.
fn unmodelled_roles(
    table: &Table,
    options: &ColumnOptions,
    kinds: &BTreeMap<usize, ColumnKind>,
    surveys: &[Survey],
    has_alphabet: bool,
) -> Result<BTreeMap<usize, ColumnRole>> {
    let mut roles: BTreeMap<usize, ColumnRole> = (0..table.width())
        .filter(|column| !has_alphabet && (!kinds.contains_key(column) || is_empty(table, *column, &surveys[*column])))
        .filter_map(|column| Some((column, unmodelled_role(table, column, &surveys[column])?)))
        .collect();
    for name in &options.dropped {
        roles.insert(table.find(name, OptionName::Drop)?, ColumnRole::Dropped);
    }
    if let Some(name) = &options.weights {
        roles.insert(table.find(name, OptionName::Weights)?, ColumnRole::Weights);
    }
    if let Some(name) = &options.label {
        if table.labels.is_some() {
            return Err(Error::options(message!("{} and {} both give the classes; leave one out", [Label], [Labels])));
        }
        roles.insert(table.find(name, OptionName::Label)?, ColumnRole::Label);
    }
    Ok(roles)
}

fn is_empty(table: &Table, column: usize, survey: &Survey) -> bool {
    table.text_columns.get(&column).map_or(survey.count == 0, |strings| strings.dictionary.is_empty())
}

fn require_distinct_names(table: &Table, columns: &[usize]) -> Result<()> {
    let Some(names) = table.names() else { return Ok(()) };
    let mut seen = HashSet::new();
    match columns.iter().find(|&&column| !seen.insert(&names[column])) {
        Some(&column) => {
            let (number, name) = (column + 1, quoted(&names[column]));
            Err(table.error(message!(
                "column {number} repeats the name {name}; rename it, or use {}",
                [Drop = OptionValue::Position(column)]
            )))
        }
        None => Ok(()),
    }
}

fn grey_scale(table: &Table, binarize: Binarize, range: Option<[f64; 2]>, surveys: &[&Survey]) -> Result<GreyScale> {
    let low = surveys.iter().map(|survey| survey.low).fold(f64::INFINITY, f64::min);
    let high = surveys.iter().map(|survey| survey.high).fold(f64::NEG_INFINITY, f64::max);
    let [low, high] = range.unwrap_or([low, high]);
    if low < high && (high - low).is_finite() {
        Ok(GreyScale { binarize, low, high })
    } else if range.is_some() {
        Err(Error::options(message!("{} must rise, as in 0..255", [GreyRange])))
    } else {
        Err(table.error(message!("{} needs numbers that span a range, and there are none; leave it out", [Binarize])))
    }
}

/// Takes each real column's centre and scale from its transformed values.
fn rescale_for_transforms(schema: &mut Schema, table: &Table) -> Result<()> {
    let table = prepare(schema, table)?;
    let (surveys, sources) = (Survey::of_columns(&table), locate(schema, &table)?);
    for (column, source) in schema.columns.iter_mut().zip(sources) {
        if let Coding::Real { .. } = column.coding {
            column.coding = real_coding(&table, source, &surveys[source])?;
        }
    }
    Ok(())
}
