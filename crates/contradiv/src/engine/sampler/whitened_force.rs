//! HMC's force in whitened coordinates, for a product whose banks are all made of filters.
//!
//! The whitening is multiplied into the filters once for all chains and leaps, so a leap needs no mass matrix. The
//! force is rounded to 16 bits. That biases nothing: leaps under any force that depends only on the position are
//! reversible and keep volume, and the test of acceptance uses the true density.

use contradiv_kernels::{Kernels, RoundedForce, RoundedMap, elementary::add_scaled};
use ndarray::{Array2, ArrayView2, Axis, s};

use crate::{
    data::layout::Layout,
    model::{
        expert::capabilities::sampling::{FilterBank, FilterParameters},
        product::{Product, tempered::TemperedProduct},
    },
    support::dense::{Scratch, add_product, flat, flat_mut, product, row_slices_mut, rows_of, zip_cells},
};

/// Setting the force takes time as the cube of the dimensions, and what it spares a chain only as their square.
const MOST_DIMENSIONS: usize = 256;

/// Positions and forces are padded with zeros to [`Self::width`].
#[derive(Clone)]
pub(crate) struct WhitenedForce {
    mean: Vec<f32>,
    /// The roots of the metric, with a row for each real slot.
    root: Array2<f32>,
    inverse_root: Array2<f32>,
    /// Its linear part is the force of the base and of all Gaussian filters.
    rounded: RoundedForce,
}

impl WhitenedForce {
    /// Room for the force, if this product can have it. It must be [set](Self::set) before it is used.
    pub(crate) fn new(product: &Product) -> Option<Self> {
        let mean = &product.layout().whitening()?.mean;
        let is_suited = mean.len() <= MOST_DIMENSIONS && filter_banks(product).count() == product.banks().count();
        let root = || Array2::zeros((mean.len(), RoundedMap::padded(mean.len())));
        is_suited.then(|| Self {
            mean: mean.clone(),
            root: root(),
            inverse_root: root(),
            rounded: RoundedForce { banks: vec![Default::default(); product.banks().count()], ..Default::default() },
        })
    }

    pub(super) fn width(&self) -> usize {
        self.root.ncols()
    }

    /// Follows new parameters, or a new temperature.
    pub(crate) fn set(&mut self, tempered: &TemperedProduct<'_>) {
        let metric = tempered.metric().expect("only a whitened product has this force");
        self.root.slice_mut(s![.., ..self.mean.len()]).assign(&metric.root);
        self.inverse_root.slice_mut(s![.., ..self.mean.len()]).assign(&metric.inverse_root);

        let (mut linear, base, beta) = (LinearForce::zero(self.width()), &tempered.base, tempered.beta);
        let reals = tempered.product.layout().real_slots().iter().zip(&self.mean);
        let terms = reals.map(|(&slot, mean)| (base.precision[slot], base.linear[slot] - base.precision[slot] * mean));
        linear.add_gaussians(self.root.view(), terms);

        for ((bank, derived), maps) in filter_banks(tempered.product).zip(&mut self.rounded.banks) {
            let FilterParameters { weights, at_mean, alphas } = bank.parameters(derived);
            let whitened = product(weights, self.root.view());
            let (sources, gaussians) = whitened.view().split_at(Axis(0), alphas.len());
            let (source_outputs, gaussian_outputs) = at_mean.split_at(alphas.len());
            if !alphas.is_empty() {
                round_sources(sources, source_outputs, alphas.iter().map(|alpha| -beta * alpha), maps);
            }
            linear.add_gaussians(gaussians, gaussian_outputs.iter().map(|output| (beta, -beta * output)));
        }
        Kernels::detect().round_map(flat(linear.weights.view()), flat(linear.offsets.view()), &mut self.rounded.linear);
    }

    /// The positions of rows of real slots.
    pub(super) fn whiten(&self, reals: ArrayView2<'_, f32>) -> Scratch {
        let mut centered = Scratch::repeat(reals.nrows(), &self.mean);
        zip_cells(flat_mut(&mut centered), flat(reals), |mean, value| *mean = value - *mean);
        product(centered.view(), self.inverse_root.view())
    }

    /// Moves rows by changes of their positions.
    pub(super) fn add_moves(&self, layout: &Layout, moves: &Array2<f32>, rows: &mut Array2<f32>) {
        layout.add_to_reals(moves.view(), self.root.t(), rows);
    }

    /// Adds to each velocity its duration times the force at its position.
    pub(super) fn kick(
        &self,
        product: &Product,
        positions: &Array2<f32>,
        durations: &[f32],
        velocities: &mut Array2<f32>,
    ) {
        let slopes = |bank: usize, outputs: &mut [f32]| {
            filter_banks(product).nth(bank).expect("the force has the product's banks").0.energy_slopes(outputs);
        };
        Kernels::detect().add_impulses(&self.rounded, &slopes, flat(positions.view()), durations, flat_mut(velocities));
    }
}

/// Sets the maps from a position to the sources' outputs, and from their slopes, each with a gain, to the force.
fn round_sources(
    filters: ArrayView2<'_, f32>,
    offsets: &[f32],
    gains: impl Iterator<Item = f32>,
    [forward, backward]: &mut [RoundedMap; 2],
) {
    let (kernels, count, width) = (Kernels::detect(), RoundedMap::padded(filters.nrows()), filters.ncols());
    let (mut weights, mut padded_offsets) = (Scratch::zeros(width, count), Scratch::zeros(1, count));
    for (source, filter) in rows_of(filters).enumerate() {
        row_slices_mut(&mut weights).zip(filter).for_each(|(weights, &weight)| weights[source] = weight);
    }
    flat_mut(&mut padded_offsets)[..offsets.len()].copy_from_slice(offsets);
    kernels.round_map(flat(weights.view()), flat(padded_offsets.view()), forward);

    let mut pulls = Scratch::zeros(count, width);
    for ((pulls, filter), gain) in row_slices_mut(&mut pulls).zip(rows_of(filters)).zip(gains) {
        add_scaled(pulls, gain, filter);
    }
    kernels.round_map(flat(pulls.view()), flat(Scratch::zeros(1, width).view()), backward);
}

/// The force of any number of Gaussian factors: `weights . position + offsets`, with symmetric weights.
struct LinearForce {
    weights: Scratch,
    offsets: Scratch,
}

impl LinearForce {
    fn zero(width: usize) -> Self {
        Self { weights: Scratch::zeros(width, width), offsets: Scratch::zeros(1, width) }
    }

    /// A filter's term `(precision, linear)` gives its output `u` the factor `exp(linear u - precision u^2 / 2)`.
    fn add_gaussians(&mut self, filters: ArrayView2<'_, f32>, terms: impl Iterator<Item = (f32, f32)>) {
        let mut scaled = Scratch::copy(filters);
        for (filter, (precision, linear)) in row_slices_mut(&mut scaled).zip(terms) {
            add_scaled(flat_mut(&mut self.offsets), linear, filter);
            filter.iter_mut().for_each(|weight| *weight *= -precision);
        }
        add_product(filters.t(), scaled.view(), flat_mut(&mut self.weights));
    }
}

fn filter_banks(product: &Product) -> impl Iterator<Item = (&dyn FilterBank, &[f32])> {
    product.banks().filter_map(|(bank, derived)| Some((bank.expert.capabilities().filter_bank?, derived)))
}

#[cfg(test)]
mod tests {
    use contradiv_kernels::Key;

    use super::*;
    use crate::{data::layout::support::Support, model::field::Field, support::random::Random, tests::product_of};

    /// A wrong force would pass every test of exactness, and only slow the chains.
    #[test]
    fn it_is_the_gradient_of_the_tempered_product() {
        let mut columns = [Support::Real; 20];
        columns[3] = Support::Binary;
        let alone = ["student-t:40", "student-t:5", "logistic:19", "gaussian:2", "xca:3"];
        for (specs, beta) in alone.chunks(1).chain([&alone[..]]).flat_map(|specs| [(specs, 0.3), (specs, 1.0)]) {
            let (model, reference) = product_of(&columns, specs);
            let (tempered, layout) = (TemperedProduct::new(&model, &reference, beta), model.layout());
            let (mut force, mut rows) = (WhitenedForce::new(&model).unwrap(), Array2::zeros((7, columns.len())));
            Random::new(Key::new(0)).fill_normal(flat_mut(&mut rows));
            force.set(&tempered);
            let mut found = Array2::zeros((7, force.width()));
            force.kick(&model, &force.whiten(layout.reals(rows.view()).view()), &[1.0; 7], &mut found);

            let base = Field::repeat(&tempered.base, 7);
            let mut slopes = layout.reals((&*base.linear - &*base.precision * &rows).view()).view().to_owned();
            tempered.add_expert_slopes(&rows, &mut slopes);
            let expected = slopes.dot(&force.root);
            let [error, size] = [&found - &expected, expected].map(|values| values.pow2().sum().sqrt());
            assert!(error < 1e-3 * size, "{specs:?} at {beta}: {error} of {size}");
        }
    }
}
