//! How the rows' scores are distributed, and which rows the model finds least likely.

use serde::Serialize;

use super::{pictures::pixels, rounding::four_digits};
use crate::{
    data::{
        dataset::Dataset,
        ingest::{decode::carry_over, locate::locate},
        schema::Schema,
        table::{Table, TableKind},
    },
    support::error::Result,
};

const SHOWN: usize = 12;
const MOST_BINS: usize = 40;
const LONGEST_TEXT: usize = 160;

#[derive(Clone, Debug, Serialize)]
pub(super) struct RowScores {
    /// Whether scores are for each symbol, as those of lines are.
    pub(super) by_symbol: bool,
    /// The middle of each bin of scores, and its share of the rows.
    pub(super) histogram: Vec<(f64, f64)>,
    pub(super) least_likely: Vec<UnlikelyRow>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct UnlikelyRow {
    /// As in "line 12".
    pub(super) place: String,
    pub(super) log_probability: f64,
    /// Its labels, and then the row itself or its most unusual cells.
    pub(super) text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) pixels: Vec<f64>,
}

impl RowScores {
    /// `table` has a row for each of the data's.
    pub(super) fn new(
        schema: &Schema,
        table: &Table,
        data: &Dataset,
        scores: &[f64],
        are_pictures: bool,
    ) -> Result<Self> {
        let by_symbol = data.varying_length(0).is_some();
        let scores: Vec<f64> =
            scores.iter().zip(0..).map(|(score, row)| score / data.varying_length(row).unwrap_or(1) as f64).collect();
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        // A few outliers would squeeze all the other rows into one bin.
        let (low, high) = (scores[order[order.len() / 200]], scores[order[order.len() - 1]]);
        let bins = scores.len().isqrt().min(MOST_BINS);
        let (step, mut counts) = ((high - low).max(1e-3) / bins as f64, vec![0usize; bins]);
        scores
            .iter()
            .filter(|&&score| score >= low)
            .for_each(|score| counts[(((score - low) / step) as usize).min(bins - 1)] += 1);
        let histogram = counts.iter().zip(0..).map(|(&count, bin)| {
            (low + step * (f64::from(bin) + 0.5), four_digits(count as f64 / scores.len() as f64))
        });

        order.truncate(SHOWN);
        let (worst, sums) = (table.select_rows(&order), data.slot_sums());
        let keys = carry_over(schema, &worst, worst.clone())?.keys;
        let sources = locate(schema, table)?;
        let describe = |row: usize| match schema.kind {
            _ if are_pictures => String::new(),
            TableKind::Lines => table.line(row).into(),
            TableKind::Alignment | TableKind::Positions => {
                sources.iter().map(|&column| table.cell(row, column).to_string()).collect()
            }
            TableKind::Table | TableKind::OpenEnded => {
                let slots = data.slots(&[row]);
                let squared_z_score = |slot: usize| {
                    let ([count, sum, squares], value) = (sums[slot], f64::from(slots[[0, slot]]));
                    (value - sum / count).powi(2) / (squares / count - (sum / count).powi(2)).max(1e-9)
                };
                let columns = data.layout().columns().iter().zip(schema.free_columns());
                // A group is shown by its column that is on.
                let shown = |column: usize| {
                    let members = schema.geometry.groups.of(column).map_or(&[][..], |(group, _)| &group.columns);
                    members.iter().copied().find(|&member| data.code(row, member) == 1.0).unwrap_or(column)
                };
                let mut cells: Vec<_> = columns
                    .map(|((_, slots), (column, _))| {
                        (slots.clone().map(squared_z_score).fold(0.0, f64::max), shown(column))
                    })
                    .collect();
                cells.sort_by(|a, b| b.0.total_cmp(&a.0));
                let cell = |&(_, column): &(f64, usize)| {
                    let cell = table.cell(row, sources[column]);
                    let shown = cell
                        .number()
                        .filter(|number| number.fract() != 0.0)
                        .map_or(cell.to_string(), |number| four_digits(number).to_string());
                    format!("{} = {shown}", schema.column_title(column))
                };
                cells.iter().take(6).map(cell).collect::<Vec<_>>().join(", ")
            }
        };
        let unlikely_row = |(rank, &row): (usize, &usize)| {
            let parts = keys.iter().take(2).map(|(_, words)| words.cell(rank).to_string()).chain([describe(row)]);
            UnlikelyRow {
                place: table.place(row),
                log_probability: scores[row],
                text: parts
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join("; ")
                    .chars()
                    .take(LONGEST_TEXT)
                    .collect(),
                pixels: pixels(data, row, if are_pictures { schema.columns.len() } else { 0 }),
            }
        };
        Ok(Self {
            by_symbol,
            histogram: histogram.collect(),
            least_likely: order.iter().enumerate().map(unlikely_row).collect(),
        })
    }
}
