//! Chains that move together, as one task. A group keeps its memory from one batch to the next.

use std::ops::Range;

use contradiv_kernels::Key;
use ndarray::{Array2, ArrayView2, Axis, aview1, s};
use rayon::prelude::*;

use crate::{
    data::{
        dataset::Dataset,
        layout::{Layout, whitening::Whitening},
    },
    engine::{
        backend::stream_ids::StreamIds,
        sampler::{
            chains::{Chains, GROUP_ROWS},
            hamiltonian::Leapfrog,
            step_chains, step_work,
        },
    },
    model::{
        expert::capabilities::sampling::BinaryUnits,
        families::binary_units::probabilities,
        field::{Clamps, Field, factorial::Independent, joint::GaussianCoupling},
        product::{Product, bank::Bank, tempered::TemperedProduct},
        settings::sampler::Sampler,
    },
    support::{
        dense::{Scratch, as_rows, flat, flat_mut},
        parallel::even_range,
        random::Random,
        spare_threads,
    },
};

/// Fewer chains would spend longer on reading the parameters than on using them.
const FEWEST_PIECE_ROWS: usize = 6;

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
    pub(super) accepted: f64,
}

pub(super) fn group_count(rows: usize) -> usize {
    rows.div_ceil(GROUP_ROWS)
}

/// The rows of one group among so many, or none if there is no such group.
pub(super) fn group_range(rows: usize, group: usize) -> Range<usize> {
    if group < group_count(rows) { even_range(rows, group_count(rows), group) } else { rows..rows }
}

/// How many of a group's chains each thread moves, when moving one takes this much work.
fn piece_rows(rows: usize, chain_work: f64) -> usize {
    rows.div_ceil(spare_threads::pieces(rows as f64 * chain_work)).max(FEWEST_PIECE_ROWS)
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

    /// A chain's moves do not depend on the others, so any spare threads each take some of the chains.
    pub(super) fn sweep(
        &mut self,
        sampler: Sampler,
        leapfrog: Leapfrog<'_>,
        tempered: &TemperedProduct<'_>,
        steps: usize,
        key: Key,
    ) {
        self.accepted = 0.0;
        if steps == 0 || self.ids.is_empty() {
            return;
        }
        self.seed(key);
        let ((count, slots), ahead) = (self.rows.dim(), &self.ahead[..]);
        let move_chains = |range: Range<usize>, mut chains: Chains<'_>| {
            if !ahead.is_empty() {
                let states = by_bank(ahead, tempered.product, count).map(|all| all.slice_move(s![range.clone(), ..]));
                finish_step(tempered, states, &mut chains);
            }
            let whole_steps = usize::from(!ahead.is_empty())..steps;
            whole_steps.map(|_| step_chains(sampler, tempered, leapfrog, &mut chains)).sum::<f64>()
        };
        let size = piece_rows(count, steps as f64 * step_work(sampler, tempered.product));
        let move_piece = |(piece, (cells, random)): (usize, (&mut [f32], &mut [Random]))| {
            let range = piece * size..piece * size + random.len();
            let given = self.given.as_ref().map(|given| Scratch::copy(given.slice(s![range.clone(), ..])));
            let mut rows = Scratch::copy(as_rows(cells, random.len()));
            let accepted = move_chains(range, Chains { rows: &mut rows, given: given.as_deref(), random });
            cells.copy_from_slice(flat(rows.view()));
            accepted
        };
        let accepted = spare_threads::without(|| {
            if size >= count {
                let chains = Chains { rows: &mut self.rows, given: self.given.as_ref(), random: &mut self.streams };
                return move_chains(0..count, chains);
            }
            let pieces = flat_mut(&mut self.rows).par_chunks_mut(size * slots).zip(self.streams.par_chunks_mut(size));
            pieces.enumerate().map(|piece| spare_threads::without(|| move_piece(piece))).sum()
        });
        self.accepted = accepted / steps as f64;
        self.ahead.clear();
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

    /// Each bank's hidden units, or nothing if they are not drawn.
    pub(super) fn drawn_ahead<'a>(&'a self, product: &'a Product) -> impl Iterator<Item = ArrayView2<'a, f32>> {
        by_bank(&self.ahead, product, self.ids.len())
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

/// The hidden units of so many rows, as an array for each bank that has them.
fn by_bank<'a>(mut states: &'a [f32], product: &'a Product, rows: usize) -> impl Iterator<Item = ArrayView2<'a, f32>> {
    product.feature_counts().map_while(move |count| Some(as_rows(states.split_off(..rows * count)?, rows)))
}

/// The second half of a Gibbs step, from each bank's hidden units.
fn finish_step<'a>(
    tempered: &TemperedProduct<'_>,
    states: impl Iterator<Item = ArrayView2<'a, f32>>,
    chains: &mut Chains<'_>,
) {
    let mut field = Field::repeat(&tempered.base, chains.rows.nrows());
    for ((_, derived, binary_units), states) in binary_unit_banks(tempered.product).zip(states) {
        binary_units.add_to_field(derived, states, &mut field);
    }
    field.draw(tempered.product.layout(), Clamps::Shared(None), chains.random, chains.rows);
}

/// The leading banks that are made of binary units.
pub(super) fn binary_unit_banks(product: &Product) -> impl Iterator<Item = (&Bank, &[f32], &dyn BinaryUnits)> {
    product.banks().map_while(|(bank, derived)| Some((bank, derived, bank.expert.capabilities().binary_units?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        data::layout::support::Support,
        tests::{on_threads, product_of},
    };

    #[test]
    fn a_hundred_chains_go_to_as_many_threads_as_their_work_deserves() {
        let pieces = |columns: usize, spec: &str, sampler: Sampler| {
            let work = step_work(sampler, &product_of(&vec![Support::Real; columns], &[spec]).0);
            let of_group = |group: usize| {
                let rows = group_range(100, group).len();
                rows.div_ceil(spare_threads::share_among(group_count(100), || piece_rows(rows, work)))
            };
            [1, 2, 8, 16].map(|threads| on_threads(threads, || (0..group_count(100)).map(of_group).sum::<usize>()))
        };
        assert_eq!(pieces(63, "student-t:126", Sampler::Hmc), [2, 2, 8, 16]);
        assert_eq!(pieces(784, "bernoulli:500", Sampler::Gibbs), [2, 2, 8, 16]);
        assert_eq!(pieces(4, "bernoulli:10", Sampler::Gibbs), [2; 4]);
    }
}
