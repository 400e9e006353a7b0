//! The completions of one row, weighed through the banks' inputs without writing any of them out.
//!
//! A completion adds one column of weights to the inputs for each free cell. So it costs the same however many slots
//! the row has, where a row of its own would cost more for every category.

use std::ops::Range;

use contradiv_kernels::{Kernels, elementary::add_scaled};
use ndarray::{Array2, Axis, s};

use crate::{
    data::layout::support::Support,
    model::{expert::capabilities::exact::LinearInputs, product::Product},
    support::{
        dense::{Scratch, flat, row_slices, row_slices_mut},
        numeric::log_factorial,
    },
};

pub(super) struct Completions<'a> {
    product: &'a Product,
    /// The free columns.
    columns: Vec<&'a (Support, Range<usize>)>,
    /// The part of `log f` that no free cell changes.
    constant: f64,
    banks: Vec<BankInputs<'a>>,
}

struct BankInputs<'a> {
    bank: &'a dyn LinearInputs,
    derived: &'a [f32],
    /// The inputs from the given cells.
    given: Scratch,
    /// For each free column, a row of weights for each of its slots.
    weights: Vec<Scratch>,
}

impl<'a> Completions<'a> {
    /// The work of one completion of this many free columns, if every bank allows the shortcut.
    pub(super) fn work(product: &Product, free_columns: usize) -> Option<f64> {
        let inputs = product.banks().map(|(bank, derived)| {
            let capabilities = bank.expert.capabilities();
            let inputs = capabilities.linear_inputs.map(|bank| bank.input_weights(derived).nrows());
            inputs.or(capabilities.properties.is_real_only.then_some(0))
        });
        Some(200.0 + inputs.sum::<Option<usize>>()? as f64 * (4.0 + free_columns as f64 / 4.0))
    }

    /// For a product that has a [`Self::work`], and a row whose free columns are these discrete ones.
    pub(super) fn new(product: &'a Product, given: &[f32], columns: &[usize]) -> Self {
        let layout = product.layout();
        let columns: Vec<_> = columns.iter().map(|&column| &layout.columns()[column]).collect();
        let mut row = ndarray::aview1(given).insert_axis(Axis(0)).to_owned();
        columns.iter().for_each(|(_, slots)| row.slice_mut(s![.., slots.clone()]).fill(0.0));
        let (mut constant, mut banks) = ([product.base().over(layout).log_f(flat(row.view()))], Vec::new());
        for (bank, derived) in product.banks() {
            let Some(bank) = bank.expert.capabilities().linear_inputs else {
                bank.expert.add_log_f(derived, row.view(), 1.0, &mut constant);
                continue;
            };
            let all = bank.input_weights(derived);
            let own = |(_, slots): &&(Support, Range<usize>)| {
                let mut weights = Scratch::zeros(slots.len(), all.nrows());
                weights.assign(&all.slice(s![.., slots.clone()]).t());
                weights
            };
            let (given, weights) = (bank.inputs(derived, row.view()), columns.iter().map(own).collect());
            banks.push(BankInputs { bank, derived, given, weights });
        }
        Self { product, columns, constant: constant[0], banks }
    }

    /// `log f` of each completion, from a row of the free columns' states.
    pub(super) fn log_f(&self, states: &Array2<usize>) -> Vec<f64> {
        let of_cell = |((support, slots), &state): (&&(Support, Range<usize>), &usize)| {
            let (slot, value) = support.slot_of(state);
            let log_factorial = if let Support::Count(_) = support { log_factorial(state as f64) } else { 0.0 };
            f64::from(self.product.base().linear[slots.start + slot]) * f64::from(value) - log_factorial
        };
        let mut totals = vec![self.constant; states.nrows()];
        for (total, states) in totals.iter_mut().zip(row_slices(states)) {
            *total += self.columns.iter().zip(states).map(of_cell).sum::<f64>();
        }
        for BankInputs { bank, derived, given, weights } in &self.banks {
            let mut inputs = Scratch::repeat(states.nrows(), flat(given.view()));
            let weights: Vec<&[f32]> = weights.iter().map(|weights| flat(weights.view())).collect();
            Kernels::detect().vectorize(
                #[inline(always)]
                || {
                    for (inputs, states) in row_slices_mut(&mut inputs).zip(row_slices(states)) {
                        for (((support, _), weights), &state) in self.columns.iter().zip(&weights).zip(states) {
                            let (slot, value) = support.slot_of(state);
                            add_scaled(inputs, value, &weights[slot * inputs.len()..]);
                        }
                    }
                },
            );
            bank.add_log_f_of_inputs(derived, inputs, &mut totals);
        }
        totals
    }
}
