//! Turning slots back into the columns, labels and units of the training file.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::{
    layout::Layout,
    matrix::Matrix,
    schema::{Coding, Schema},
    table::{Cell, Table, Words},
};

/// Collects rows of slots into a table.
pub(crate) struct Decoder<'a> {
    schema: &'a Schema,
    layout: Layout,
    numbers: Matrix,
    words: BTreeMap<usize, Words>,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(schema: &'a Schema) -> Self {
        let is_number =
            |label: &String| Cell::Text(label).number().is_some_and(|n| Cell::Number(n).to_string() == *label);
        let is_text = |coding: &Coding| coding.labels().is_some_and(|labels| !labels.iter().all(is_number));
        let text_columns = (0..schema.columns.len()).filter(|&column| is_text(&schema.columns[column].coding));
        let words = text_columns.map(|column| (column, Words::default())).collect();
        Self { schema, layout: schema.layout(), numbers: Matrix::dense(schema.columns.len()), words }
    }

    pub(crate) fn push(&mut self, rows: &Array2<f32>) {
        let mut values = vec![0.0; self.schema.columns.len()];
        for row in super::lines(rows) {
            for (index, (column, (support, slots))) in self.schema.columns.iter().zip(self.layout.columns()).enumerate()
            {
                let slots = &row[slots.clone()];
                let label = column.coding.labels().map(|labels| labels[support.read_state(slots)].as_str());
                values[index] = match (&column.coding, self.words.get_mut(&index), self.schema.grey) {
                    (_, Some(words), _) => {
                        words.push(label);
                        0.0
                    }
                    (&Coding::Real { center, scale }, ..) => rounded(center + scale * f64::from(slots[0]), scale),
                    (Coding::Grey, _, Some(grey)) => {
                        if slots[0] < 0.5 {
                            grey.low
                        } else {
                            grey.high
                        }
                    }
                    _ => label.and_then(|label| label.parse().ok()).unwrap_or(slots[0].into()),
                };
            }
            self.numbers.push(&values);
        }
    }

    pub(crate) fn finish(self, source: &str) -> Table {
        let names = self.schema.named.then(|| self.schema.columns.iter().map(|column| column.name.clone()).collect());
        Table { names, words: self.words, image: self.schema.image, ..Table::from_matrix(source, self.numbers) }
    }
}

/// Drops the digits below a millionth of the column's spread, which are f32 noise.
fn rounded(value: f64, scale: f64) -> f64 {
    let shift = 10f64.powi((6 - scale.log10().floor() as i32).max(0));
    if (value * shift).is_finite() { (value * shift).round() / shift } else { value }
}
