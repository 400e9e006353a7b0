//! Choosing one column's coding from its values.

use super::{pattern::SharedPattern, unmodelled::formatted_number};
use crate::{
    data::{
        ingest::survey::{MOST_LISTED, Survey},
        schema::column::{Coding, ColumnKind, LARGEST_COUNT, MOST_LEVELS},
        table::{
            Table,
            cell::Cell,
            spelling::{distinct_strings, truth_labels},
            text_column::TextColumn,
        },
    },
    support::{
        error::{Result, quoted},
        message::message,
    },
};

/// A lone column of whole numbers is categorical up to this many values.
const FEW_LEVELS: usize = 12;

pub(super) fn coding_of_numbers(
    table: &Table,
    column: usize,
    survey: &Survey,
    pattern: &SharedPattern,
) -> Result<Coding> {
    let levels = survey.distinct.len();
    let few_levels = levels == 1 || (survey.whole && levels <= FEW_LEVELS && 2 * levels <= survey.count);
    Ok(match pattern {
        SharedPattern::Spins => spin_coding(),
        SharedPattern::SharedLevels(levels) => Coding::Categorical { levels: as_labels(levels) },
        SharedPattern::Counts(highest) => count_coding(*highest),
        SharedPattern::Measurements => real_coding(table, column, survey)?,
        SharedPattern::Unrelated if survey.is_within([0.0, 1.0]) => Coding::Binary { labels: None },
        SharedPattern::Unrelated if levels == 2 && survey.is_within([-1.0, 1.0]) => spin_coding(),
        SharedPattern::Unrelated if few_levels => Coding::Categorical { levels: as_labels(&survey.distinct) },
        SharedPattern::Unrelated => real_coding(table, column, survey)?,
    })
}

pub(super) fn coding_of_text(table: &Table, column: usize, strings: &TextColumn, survey: &Survey) -> Result<Coding> {
    if let Some(labels) = truth_labels(strings) {
        return Ok(Coding::Binary { labels: Some(labels) });
    }
    let rows = || 0..table.height();
    if let Some(row) = formatted_number(strings).and_then(|entry| rows().find(|&row| strings.code(row) == Some(entry)))
    {
        let cure =
            message!("save it as a plain number, or use {}", [Columns = (table.name(column), ColumnKind::Categorical)]);
        return Err(table.cell_error(row, column, message!("is a number with a unit or unusual marks; {}", cure)));
    }
    let filled = rows().filter(|&row| strings.code(row).is_some()).count();
    let is_word = |&row: &usize| strings.get(row).is_some_and(|text| Cell::Text(text).number().is_none());
    let measured = !survey.whole || survey.distinct.len() > MOST_LISTED;
    match rows().find(is_word) {
        None => coding_of_numbers(table, column, survey, &SharedPattern::Unrelated),
        Some(row) if 20 * survey.count >= 19 * filled || (measured && 2 * survey.count > filled) => {
            let name = table.name(column);
            let cure = message!(
                "correct it, empty it if it is missing, or use {}",
                [Columns = (name, ColumnKind::Categorical)]
            );
            Err(table.cell_error(row, column, message!("is text in a column of numbers; {}", cure)))
        }
        Some(_) => categorical_coding(table, column),
    }
}

pub(super) fn declared_coding(table: &Table, column: usize, survey: &Survey, kind: ColumnKind) -> Result<Coding> {
    match (kind, table.text_columns.get(&column)) {
        (ColumnKind::Real, _) => real_coding(table, column, survey),
        (ColumnKind::Count, _) => Ok(count_coding(survey.high)),
        (ColumnKind::Categorical, _) => categorical_coding(table, column),
        (ColumnKind::Binary, Some(strings)) if survey.count == 0 => {
            let labels = truth_labels(strings).or_else(|| levels(table, column).try_into().ok());
            Ok(Coding::Binary { labels })
        }
        (ColumnKind::Binary, _) if survey.low == -1.0 && survey.is_within([-1.0, 1.0]) => Ok(spin_coding()),
        // Any other value is reported with its place when the rows are coded.
        (ColumnKind::Binary, _) => Ok(Coding::Binary { labels: None }),
    }
}

/// The maximum leaves room for later rows to go well beyond the highest count seen.
fn count_coding(highest: f64) -> Coding {
    Coding::Count { maximum: ((4.0 * highest) as usize).clamp(64, LARGEST_COUNT) }
}

fn spin_coding() -> Coding {
    Coding::Binary { labels: Some(["-1".into(), "1".into()]) }
}

pub(super) fn real_coding(table: &Table, column: usize, survey: &Survey) -> Result<Coding> {
    let scale = if survey.low < survey.high { survey.standard_deviation() } else { 1.0 };
    if scale.is_normal() && survey.mean.is_finite() {
        Ok(Coding::Real { center: survey.mean, scale })
    } else {
        let name = quoted(&table.name(column));
        Err(table.error(format_args!("the numbers in column {name} are too large or small to square; rescale them")))
    }
}

fn categorical_coding(table: &Table, column: usize) -> Result<Coding> {
    coding_of_levels(table, column, table.categories.get(&column).cloned().unwrap_or_else(|| levels(table, column)))
}

pub(super) fn coding_of_levels(table: &Table, column: usize, levels: Vec<String>) -> Result<Coding> {
    if levels.len() > MOST_LEVELS {
        let (name, count) = (quoted(&table.name(column)), levels.len());
        let cure = message!("merge the rare ones, or leave it out with {}", [Drop]);
        return Err(
            table.error(message!("column {name} has {count} categories, over the {MOST_LEVELS} allowed; {}", cure))
        );
    }
    Ok(Coding::Categorical { levels })
}

/// A column's distinct cells, sorted so that the order of the rows does not matter.
fn levels(table: &Table, column: usize) -> Vec<String> {
    if let Some(strings) = table.text_columns.get(&column) {
        return distinct_strings(strings);
    }
    let mut numbers: Vec<f64> = (0..table.height()).filter_map(|row| table.cell(row, column).number()).collect();
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    as_labels(&numbers)
}

fn as_labels(numbers: &[f64]) -> Vec<String> {
    numbers.iter().map(|&number| Cell::Number(number).to_string()).collect()
}
