//! Choosing each column's kind and role from its values and the user's options.

use std::collections::{BTreeMap, HashSet};

use super::{
    alphabet::shared_levels,
    aside,
    cell::Cell,
    geometry::Geometry,
    options::ColumnOptions,
    schema::{Binarize, Coding, Column, ColumnKind, ColumnRole, GreyScale, LARGEST_COUNT, Schema, SetAside},
    spelling::{distinct_words, truth_labels},
    survey::{MOST_LISTED, Survey},
    table::{Table, TableKind},
    words::Words,
};
use crate::support::error::{Error, Result, quoted};

pub(super) const MOST_LEVELS: usize = 10_000;
/// A lone column of whole numbers is categorical up to this many values.
const FEW_LEVELS: usize = 12;
/// From this width, columns of whole numbers are taken for like measurements: pixels, words, sites.
const WIDE: usize = 32;

impl Schema {
    pub(crate) fn infer(table: &Table, options: &ColumnOptions) -> Result<Self> {
        table.require_rows()?;
        if table.kind == TableKind::Lines {
            return Self::of_lines(table, options);
        }
        let mut kinds: BTreeMap<_, _> =
            table.categories.keys().map(|&column| (column, ColumnKind::Categorical)).collect();
        for (name, kind) in &options.kinds {
            kinds.insert(table.find(name, "--columns")?, *kind);
        }
        let (surveys, alphabet, transforms) = (Survey::of_columns(table), shared_levels(table), options.transforms());
        if options.binarize.is_some() && transforms.change_values() {
            return Err(Error::options("--binarize cannot go with --returns or --remove-mean; leave one out"));
        }
        let mut roles: BTreeMap<usize, ColumnRole> = (0..table.width())
            .filter(|column| {
                alphabet.is_none() && (!kinds.contains_key(column) || is_empty(table, *column, &surveys[*column]))
            })
            .filter_map(|column| Some((column, aside::recognize(table, column, &surveys[column])?)))
            .collect();
        for name in &options.dropped {
            roles.insert(table.find(name, "--drop")?, ColumnRole::Dropped);
        }
        if let Some(name) = &options.weights {
            roles.insert(table.find(name, "--weights")?, ColumnRole::Weights);
        }
        if let Some(name) = &options.label {
            if table.labels.is_some() {
                return Err(Error::options("--label and --labels both give the classes; leave one out"));
            }
            roles.insert(table.find(name, "--label")?, ColumnRole::Label);
        }
        let modelled: Vec<usize> = (0..table.width()).filter(|column| !roles.contains_key(column)).collect();
        if modelled.is_empty() {
            return Err(table.error(
                "every column is empty, dropped, a date or an identifier; name one to model with --columns NAME=KIND, \
                 or use --format lines for text",
            ));
        }
        require_distinct_names(table, &modelled)?;

        let is_open = |column: &usize| !kinds.contains_key(column) && !table.words.contains_key(column);
        let open: Vec<&Survey> = modelled.iter().filter(|column| is_open(column)).map(|&at| &surveys[at]).collect();
        let grey =
            options.binarize.map(|binarize| grey_scale(table, binarize, options.grey_range, &open)).transpose()?;
        if options.grey_range.is_some() && grey.is_none() {
            return Err(Error::options("--grey-range is for --binarize; add that, or leave it out"));
        }
        let neighbours =
            if transforms.change_values() { Neighbours::Measurements } else { Neighbours::of(table, &open) };
        let column = |&column: &usize| {
            let survey = &surveys[column];
            let coding = match (kinds.get(&column), table.words.get(&column)) {
                (Some(&kind), _) => declared(table, column, survey, kind)?,
                (None, Some(words)) => match &alphabet {
                    Some(levels) => limited(table, column, levels.clone())?,
                    None => inferred_from_text(table, column, words, survey)?,
                },
                (None, None) if grey.is_some() => Coding::Grey,
                (None, None) => inferred_from_numbers(table, column, survey, &neighbours)?,
            };
            Ok(Column { name: table.name(column).into_owned(), coding })
        };
        let set_aside = |(position, role)| SetAside { name: table.name(position).into_owned(), position, role };
        let mut schema = Self {
            named: table.names.is_some(),
            columns: modelled.iter().map(column).collect::<Result<_>>()?,
            set_aside: roles.into_iter().map(set_aside).collect(),
            grey,
            image: table.image.filter(|[height, width]| height.checked_mul(*width) == Some(modelled.len())),
            kind: if alphabet.is_some() && modelled.len() < table.width() { TableKind::Table } else { table.kind },
            reading: table.reading.clone(),
            transforms,
            lengths: None,
            geometry: Geometry::default(),
        };
        schema.reading.format.take_if(|format| !["lines", "a3m", "libsvm"].contains(&format.as_str()));
        if transforms.change_values() {
            schema.rescale_for_transforms(table)?;
        }
        Ok(schema)
    }
}

fn is_empty(table: &Table, column: usize, survey: &Survey) -> bool {
    table.words.get(&column).map_or(survey.count == 0, |words| words.dictionary.is_empty())
}

fn require_distinct_names(table: &Table, columns: &[usize]) -> Result<()> {
    let Some(names) = table.names() else { return Ok(()) };
    let mut seen = HashSet::new();
    match columns.iter().find(|&&column| !seen.insert(&names[column])) {
        Some(&column) => {
            let (number, name) = (column + 1, quoted(&names[column]));
            Err(table.error(format_args!("column {number} repeats the name {name}; rename it, or use --drop {number}")))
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
        Err(Error::options("--grey-range must rise, as in 0..255"))
    } else {
        Err(table.error("--binarize needs numbers that span a range, and there are none; leave it out"))
    }
}

/// What the other columns say about one that shows too little by itself, like a pixel that is always dark.
enum Neighbours {
    Spins,
    SharedLevels(Vec<f64>),
    /// With the largest of them all.
    Counts(f64),
    Measurements,
    Unrelated,
}

impl Neighbours {
    fn of(table: &Table, surveys: &[&Survey]) -> Self {
        let graded = surveys.iter().filter(|survey| !survey.is_within([0.0, 1.0])).count();
        if graded > 0 && surveys.iter().all(|survey| survey.is_within([-1.0, 1.0])) {
            return Self::Spins;
        }
        if graded > 0 && table.image.is_some() {
            return Self::Measurements;
        }
        let are_alike = surveys.len() >= WIDE && 4 * graded > surveys.len();
        if !are_alike || !surveys.iter().all(|survey| survey.whole) {
            return Self::Unrelated;
        }
        let mut levels: Vec<f64> = surveys.iter().flat_map(|survey| survey.distinct.iter().copied()).collect();
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        let highest = surveys.iter().map(|survey| survey.high).fold(0.0, f64::max);
        let (zeros, cells) = surveys.iter().fold((0, 0), |sums, survey| (sums.0 + survey.zeros, sums.1 + survey.count));
        let filled_mean =
            surveys.iter().map(|survey| survey.mean * survey.count as f64).sum::<f64>() / (cells - zeros) as f64;
        // Counts of rare events are mostly zero and otherwise small. Genotypes have three values, and pixels are large.
        if levels[0] >= 0.0 && levels.len() > 3 && 2 * zeros > cells && filled_mean < 5.0 && highest < 10_000.0 {
            Self::Counts(highest)
        } else if levels.len() <= MOST_LISTED {
            Self::SharedLevels(levels)
        } else {
            Self::Measurements
        }
    }
}

fn inferred_from_numbers(table: &Table, column: usize, survey: &Survey, neighbours: &Neighbours) -> Result<Coding> {
    let levels = survey.distinct.len();
    let few_levels = levels == 1 || (survey.whole && levels <= FEW_LEVELS && 2 * levels <= survey.count);
    Ok(match neighbours {
        Neighbours::Spins => spins(),
        Neighbours::SharedLevels(levels) => Coding::Categorical { levels: as_labels(levels) },
        Neighbours::Counts(highest) => count(*highest),
        Neighbours::Measurements => real(table, column, survey)?,
        Neighbours::Unrelated if survey.is_within([0.0, 1.0]) => Coding::Binary { labels: None },
        Neighbours::Unrelated if levels == 2 && survey.is_within([-1.0, 1.0]) => spins(),
        Neighbours::Unrelated if few_levels => Coding::Categorical { levels: as_labels(&survey.distinct) },
        Neighbours::Unrelated => real(table, column, survey)?,
    })
}

fn inferred_from_text(table: &Table, column: usize, words: &Words, survey: &Survey) -> Result<Coding> {
    if let Some(labels) = truth_labels(words) {
        return Ok(Coding::Binary { labels: Some(labels) });
    }
    let rows = || 0..table.height();
    if let Some(row) = aside::dressed_number(words).and_then(|entry| rows().find(|&row| words.code(row) == Some(entry)))
    {
        let cure = format_args!("save it as a plain number, or use --columns {}=categorical", table.name(column));
        return Err(table.cell_error(row, column, format_args!("is a number with a unit or unusual marks; {cure}")));
    }
    let filled = rows().filter(|&row| words.code(row).is_some()).count();
    let is_word = |&row: &usize| words.get(row).is_some_and(|text| Cell::Text(text).number().is_none());
    let measured = !survey.whole || survey.distinct.len() > MOST_LISTED;
    match rows().find(is_word) {
        None => inferred_from_numbers(table, column, survey, &Neighbours::Unrelated),
        Some(row) if 20 * survey.count >= 19 * filled || (measured && 2 * survey.count > filled) => {
            let name = table.name(column);
            let cure = format_args!("correct it, empty it if it is missing, or use --columns {name}=categorical");
            Err(table.cell_error(row, column, format_args!("is text in a column of numbers; {cure}")))
        }
        Some(_) => categorical(table, column),
    }
}

fn declared(table: &Table, column: usize, survey: &Survey, kind: ColumnKind) -> Result<Coding> {
    match (kind, table.words.get(&column)) {
        (ColumnKind::Real, _) => real(table, column, survey),
        (ColumnKind::Count, _) => Ok(count(survey.high)),
        (ColumnKind::Categorical, _) => categorical(table, column),
        (ColumnKind::Binary, Some(words)) if survey.count == 0 => {
            let labels = truth_labels(words).or_else(|| levels(table, column).try_into().ok());
            Ok(Coding::Binary { labels })
        }
        (ColumnKind::Binary, _) if survey.low == -1.0 && survey.is_within([-1.0, 1.0]) => Ok(spins()),
        // Any other value is reported with its place when the rows are coded.
        (ColumnKind::Binary, _) => Ok(Coding::Binary { labels: None }),
    }
}

/// The maximum leaves room for later rows to go well beyond the highest count seen.
fn count(highest: f64) -> Coding {
    Coding::Count { maximum: ((4.0 * highest) as usize).clamp(64, LARGEST_COUNT) }
}

fn spins() -> Coding {
    Coding::Binary { labels: Some(["-1".into(), "1".into()]) }
}

pub(super) fn real(table: &Table, column: usize, survey: &Survey) -> Result<Coding> {
    let scale = if survey.low < survey.high { survey.standard_deviation() } else { 1.0 };
    if scale.is_normal() && survey.mean.is_finite() {
        Ok(Coding::Real { center: survey.mean, scale })
    } else {
        let name = quoted(&table.name(column));
        Err(table.error(format_args!("the numbers in column {name} are too large or small to square; rescale them")))
    }
}

fn categorical(table: &Table, column: usize) -> Result<Coding> {
    limited(table, column, table.categories.get(&column).cloned().unwrap_or_else(|| levels(table, column)))
}

pub(super) fn limited(table: &Table, column: usize, levels: Vec<String>) -> Result<Coding> {
    if levels.len() > MOST_LEVELS {
        let (name, count) = (quoted(&table.name(column)), levels.len());
        let cure = "merge the rare ones, or leave it out with --drop";
        return Err(
            table.error(format_args!("column {name} has {count} categories, over the {MOST_LEVELS} allowed; {cure}"))
        );
    }
    Ok(Coding::Categorical { levels })
}

/// A column's distinct cells, sorted so that the order of the rows does not matter.
fn levels(table: &Table, column: usize) -> Vec<String> {
    if let Some(words) = table.words.get(&column) {
        return distinct_words(words, table.height());
    }
    let mut numbers: Vec<f64> = (0..table.height()).filter_map(|row| table.cell(row, column).number()).collect();
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    as_labels(&numbers)
}

fn as_labels(numbers: &[f64]) -> Vec<String> {
    numbers.iter().map(|&number| Cell::Number(number).to_string()).collect()
}
