//! Chains that move together, on one thread. A group keeps its memory from one batch to the next.

use std::ops::Range;

use contradiv_kernels::Key;
use ndarray::{Array2, ArrayView2, Axis, aview1};

use crate::{
    data::{
        dataset::Dataset,
        layout::{Layout, whitening::Whitening},
    },
    engine::{
        backend::stream_ids::StreamIds,
        sampler::{
            chains::{Chains, GROUP_ROWS},
            step_chains,
        },
    },
    model::{
        expert::capabilities::sampling::BinaryUnits,
        families::binary_units::probabilities,
        field::{Clamps, Field, factorial::Independent, joint::GaussianCoupling},
        product::{Product, bank::Bank, tempered::TemperedProduct},
        settings::sampler::Sampler,
        step_size::StepSize,
    },
    support::{
        dense::{as_rows, flat},
        parallel::even_range,
        random::Random,
    },
};

#[derive(Clone, Default)]
pub(super) struct Group {
    /// Its first chain's place among all the chains, or its first row's in the batch.
    pub(super) first: usize,
    /// What each chain's random numbers are addressed by.
    ids: Vec<u64>,
    pub(super) rows: Array2<f32>,
    pub(super) given: Option<Array2<f32>>,
    streams: Vec<Random>,
    /// The binary hidden units of each bank in turn, if they have been drawn since the rows were. Otherwise it is empty.
    ahead: Vec<f32>,
    /// How many proposals HMC expected to accept, in a step of the last sweep.
    pub(super) accepted: f32,
}

pub(super) fn group_count(rows: usize) -> usize {
    rows.div_ceil(GROUP_ROWS)
}

/// The rows of one group among so many, or none if there is no such group.
pub(super) fn group_range(rows: usize, group: usize) -> Range<usize> {
    if group < group_count(rows) { even_range(rows, group_count(rows), group) } else { rows..rows }
}

impl Group {
    pub(super) fn new(first: usize, rows: ArrayView2<'_, f32>, ids: &[u64]) -> Self {
        Self { first, ids: ids.to_vec(), rows: rows.to_owned(), ..Self::default() }
    }

    /// Takes its share of a batch, gaps and all.
    pub(super) fn load(&mut self, data: &Dataset, batch: &[usize], ids: &StreamIds, range: Range<usize>) {
        let ((mut values, _), slots) =
            (std::mem::take(&mut self.rows).into_raw_vec_and_offset(), data.layout().slots());
        values.resize(range.len() * slots, 0.0);
        self.rows = Array2::from_shape_vec((range.len(), slots), values).expect("just sized");
        data.write_slots(&batch[range.clone()], &mut self.rows);
        self.ids.clear();
        self.ids.extend(range.clone().map(|row| ids.of(row)));
        self.ahead.clear();
        (self.first, self.given) = (range.start, None);
    }

    pub(super) fn set_ids(&mut self, ids: &StreamIds) {
        self.ids.iter_mut().zip(self.first..).for_each(|(id, chain)| *id = ids.of(chain));
    }

    fn seed(&mut self, key: Key) {
        self.streams.clear();
        self.streams.extend(self.ids.iter().map(|&id| Random::new(key.at(id))));
    }

    /// Clamps the cells that are not NaN, and draws the others from the reference.
    pub(super) fn clamp(&mut self, product: &Product, reference: &Independent, key: Key) {
        self.seed(key);
        let given = Clamps::by_row(Some(self.given.insert(self.rows.clone())));
        Field::repeat(reference, self.ids.len()).draw(product.layout(), given, &mut self.streams, &mut self.rows);
    }

    /// Draws the free real slots again, given the clamped ones, from the Gaussian of the whitening. Between close columns
    /// the reference's draws lie hundreds of deviations out, which HMC would take long to cross.
    pub(super) fn draw_from_whitening(&mut self, layout: &Layout, reference: &Independent) {
        let Some(Whitening { mean, metric, .. }) = layout.whitening() else { return };
        let (mut field, filters) = (Field::repeat(reference, self.ids.len()), metric.inverse_root.clone());
        field.precision.fill(0.0);
        layout.real_slots().iter().for_each(|&slot| field.linear.column_mut(slot).fill(0.0));
        let (offsets, gains) = ((-filters.dot(&aview1(mean))).to_vec(), Array2::ones((self.ids.len(), mean.len())));
        field.couplings.push(GaussianCoupling { filters, offsets, gains });
        field.draw(layout, Clamps::by_row(self.given.as_ref()), &mut self.streams, &mut self.rows);
    }

    /// The change in each chain's `log f` from one rung to another.
    pub(super) fn log_f_change(&self, from: &TemperedProduct<'_>, to: &TemperedProduct<'_>) -> Vec<f64> {
        to.log_f(&self.rows).into_iter().zip(from.log_f(&self.rows)).map(|(after, before)| after - before).collect()
    }

    pub(super) fn sweep(
        &mut self,
        sampler: Sampler,
        step_size: StepSize,
        tempered: &TemperedProduct<'_>,
        mut steps: usize,
        key: Key,
    ) {
        self.seed(key);
        if steps > 0 && !self.ahead.is_empty() {
            self.finish_step(tempered);
            steps -= 1;
        }
        let mut chains = Chains { rows: &mut self.rows, given: self.given.as_ref(), random: &mut self.streams };
        self.accepted = (0..steps).map(|_| step_chains(sampler, tempered, step_size, &mut chains) / steps as f32).sum();
    }

    /// Adds the rows' sums, and from the same probabilities takes the first half of the next Gibbs step.
    pub(super) fn add_sums_and_draw_ahead(&mut self, product: &Product, weights: &[f32], key: Key, sums: &mut [f32]) {
        self.seed(key);
        self.ahead.clear();
        product.add_base_sums(self.rows.view(), None, weights, sums);
        for (bank, derived, binary_units) in binary_unit_banks(product) {
            let (on, start) = (probabilities(binary_units.logits(derived, self.rows.view()), 1.0), self.ahead.len());
            self.ahead.extend_from_slice(flat(on.view()));
            let states = self.ahead[start..].chunks_exact_mut(on.ncols());
            states.zip(&mut self.streams).for_each(|(states, random)| random.turn_on(states, 1.0));
            binary_units.add_sums(on, self.rows.view(), weights, &mut sums[bank.range.clone()]);
        }
    }

    fn finish_step(&mut self, tempered: &TemperedProduct<'_>) {
        let mut field = Field::repeat(&tempered.base, self.ids.len());
        for ((_, derived, binary_units), states) in
            binary_unit_banks(tempered.product).zip(self.drawn_ahead(tempered.product))
        {
            binary_units.add_to_field(derived, states, &mut field);
        }
        field.draw(tempered.product.layout(), Clamps::Shared(None), &mut self.streams, &mut self.rows);
        self.ahead.clear();
    }

    /// Each bank's hidden units, or nothing if they are not drawn.
    pub(super) fn drawn_ahead<'a>(&'a self, product: &'a Product) -> impl Iterator<Item = ArrayView2<'a, f32>> {
        let (mut rest, rows) = (&self.ahead[..], self.ids.len());
        product.feature_counts().map_while(move |count| Some(as_rows(rest.split_off(..rows * count)?, rows)))
    }

    /// `states` has a column for each hidden unit.
    pub(super) fn restore_ahead(&mut self, product: &Product, mut states: ArrayView2<'_, f32>) {
        for count in product.feature_counts() {
            let (own, rest) = states.split_at(Axis(1), count);
            self.ahead.extend(own);
            states = rest;
        }
    }
}

/// The leading banks that are made of binary units.
pub(super) fn binary_unit_banks(product: &Product) -> impl Iterator<Item = (&Bank, &[f32], &dyn BinaryUnits)> {
    product.banks().map_while(|(bank, derived)| Some((bank, derived, bank.expert.capabilities().binary_units?)))
}
