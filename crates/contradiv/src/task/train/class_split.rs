//! Which rows each of a model's products is trained on.

use crate::{
    data::{dataset::Dataset, schema::Schema, table::Table},
    model::{field::factorial::Independent, product::reference::fit_independent},
    support::{
        error::{Result, quoted},
        random::{Purpose, Random},
    },
};

/// One row in this many of each class is kept from its product, for the head to be fitted on.
pub(super) const ROWS_PER_HEAD_ROW: usize = 6;

/// The training rows divided by class, or left whole if they have no labels.
#[derive(Clone)]
pub(super) struct ClassSplit {
    pub(super) all: Dataset,
    /// Each product's rows, and its class's share of the whole.
    pub(super) parts: Vec<(Dataset, f64)>,
    pub(super) classes: Option<ClassifierData>,
}

/// What a classifier needs beside its products.
#[derive(Clone)]
pub(super) struct ClassifierData {
    pub(super) labels: Vec<String>,
    /// The independent model of all the rows.
    pub(super) reference: Independent,
    /// Rows that no product has seen, since a product scores its own too highly.
    pub(super) held_out: Dataset,
    /// The class and the weight of each of those.
    pub(super) targets: Vec<(usize, f64)>,
}

impl ClassSplit {
    pub(super) fn whole(all: Dataset) -> Self {
        Self { parts: vec![(all.clone(), 1.0)], all, classes: None }
    }

    pub(super) fn new(all: Dataset, schema: &Schema, table: &Table, seed: u64) -> Result<Self> {
        let Some(found) = all.labels() else { return Ok(Self::whole(all)) };
        let labels = found.classes(table, all.len())?;
        let (indices, order) =
            (found.indices(&labels, all.len()), Random::new(Purpose::Classes.key(seed)).permutation(all.len()));
        let (mut parts, mut held_out, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        for (class, label) in labels.iter().enumerate() {
            let rows: Vec<usize> = order.iter().copied().filter(|&row| indices[row] == Some(class)).collect();
            if rows.len() < 2 {
                let label = quoted(label);
                return Err(table.error(format_args!("the class {label} has only one row; give it more, or remove it")));
            }
            let (for_head, own) = rows.split_at(rows.len().div_ceil(ROWS_PER_HEAD_ROW));
            let weight = |rows: &[usize]| rows.iter().map(|&row| f64::from(all.weight(row))).sum::<f64>();
            parts.push((all.select(own, schema), weight(&rows) / all.len() as f64));
            held_out.extend(for_head);
            targets.extend(for_head.iter().map(|&row| (class, weight(&[row]))));
        }
        Ok(Self {
            parts,
            classes: Some(ClassifierData {
                labels,
                reference: fit_independent(&all),
                held_out: all.select(&held_out, schema),
                targets,
            }),
            all,
        })
    }

    /// The rows that the settings are chosen for.
    pub(super) fn typical(&self) -> usize {
        let mut order: Vec<usize> = (0..self.parts.len()).collect();
        order.sort_by_key(|&part| self.parts[part].0.len());
        order[order.len() / 2]
    }
}
