//! Mixtures as experts: `f(v, beta) = sum_k pi_k p_k(v)^beta`, with each `p_k` normalised and independent over columns.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, aview1, linalg::general_mat_mul};

use super::{
    Block, Expert, ExpertSpec, Field, Hidden, LOG_PRECISION_LIMIT, Layout, Random, Tail,
    listable::{Listable, Moments},
};
use crate::{
    data::{lines, lines_mut},
    error::{Error, Result},
    numeric::{log_sum_exp, log_sum_exp_f32},
};

/// The components of all the mixtures lie in one list, mixture after mixture. Each has a logit for its share, a
/// location for each slot (a logit if discrete, a mean if real), and a log precision for each real slot.
#[derive(Debug)]
pub(super) struct Mixture {
    mixtures: usize,
    states: usize,
    layout: Layout,
}

/// The components in the form that arithmetic wants.
struct Components {
    field: Field,
    log_normalizers: Vec<f64>,
    log_shares: Vec<f64>,
}

impl Mixture {
    pub(super) fn new(spec: &ExpertSpec, layout: &Layout) -> Result<Self> {
        let states = spec.states().ok_or_else(|| {
            let count = spec.count();
            Error::options(format_args!("{spec} needs a number of states; one mixture of {count} is mixture:1x{count}"))
        })?;
        Ok(Self { mixtures: spec.count(), states, layout: layout.clone() })
    }

    fn count(&self) -> usize {
        self.mixtures.saturating_mul(self.states)
    }

    /// The logits of the shares, the locations and the log precisions.
    fn split_mut<'a>(&self, parameters: &'a mut [f32]) -> [&'a mut [f32]; 3] {
        let (mixing, rest) = parameters.split_at_mut(self.count());
        let (locations, log_precisions) = rest.split_at_mut(self.count() * self.layout.slots());
        [mixing, locations, log_precisions]
    }

    /// Each component with each of its real slots, in the order of the log precisions.
    fn real_cells(&self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.count()).flat_map(|component| self.layout.real_slots().iter().map(move |&slot| [component, slot]))
    }

    fn components(&self, parameters: &[f32]) -> Components {
        let shape = (self.count(), self.layout.slots());
        let (mixing, rest) = parameters.split_at(shape.0);
        let (locations, log_precisions) = rest.split_at(shape.0 * shape.1);
        let linear = Array2::from_shape_vec(shape, locations.to_vec()).expect("sized by `blocks`");
        let mut field = Field { linear, precision: Array2::zeros(shape) };
        for (cell, log_precision) in self.real_cells().zip(log_precisions) {
            field.precision[cell] = log_precision.exp();
            field.linear[cell] *= field.precision[cell];
        }
        let log_normalizers = field.rows(&self.layout).map(|component| component.log_normalizer(None)).collect();
        let log_shares = mixing.chunks_exact(self.states).flat_map(|logits| {
            let total = log_sum_exp_f32(logits);
            logits.iter().map(move |&logit| f64::from(logit) - total)
        });
        Components { field, log_normalizers, log_shares: log_shares.collect() }
    }

    /// `log(pi_k p_k(row)^beta)` for every row and component.
    fn log_terms(&self, components: &Components, rows: ArrayView2<'_, f32>, beta: f32) -> Array2<f64> {
        let mut exponents = Array2::zeros((rows.nrows(), self.count()));
        general_mat_mul(1.0, &rows, &components.field.linear.t(), 0.0, &mut exponents);
        if !self.layout.real_slots().is_empty() {
            let halved_squares = rows.mapv(|value| -0.5 * value * value);
            general_mat_mul(1.0, &halved_squares, &components.field.precision.t(), 1.0, &mut exponents);
        }
        (exponents.mapv(f64::from) - aview1(&components.log_normalizers)) * f64::from(beta)
            + aview1(&components.log_shares)
    }

    fn responsibilities(&self, components: &Components, rows: ArrayView2<'_, f32>, beta: f32) -> Array2<f32> {
        let mut terms = self.log_terms(components, rows, beta);
        for mixture in lines_mut(&mut terms).flat_map(|row| row.chunks_exact_mut(self.states)) {
            let total = log_sum_exp(mixture.iter().copied());
            mixture.iter_mut().for_each(|term| *term = (*term - total).exp());
        }
        terms.mapv(|share| share as f32)
    }

    fn add_component(components: &Components, component: usize, beta: f32, field: &mut Field, row: usize) {
        field.linear.row_mut(row).scaled_add(beta, &components.field.linear.row(component));
        field.precision.row_mut(row).scaled_add(beta, &components.field.precision.row(component));
    }

    /// Each parameter's gradient is what the rows assigned to its component show, less what the component expects.
    fn add_mismatch(&self, components: &Components, assigned: Array2<f32>, moments: Moments<'_>, gradient: &mut [f32]) {
        let masses = assigned.sum_axis(Axis(0));
        let (sums, squares) = (assigned.t().dot(&moments.means), assigned.t().dot(&moments.squares));
        let mut means = Array2::zeros(sums.dim());
        for (component, means) in components.field.rows(&self.layout).zip(lines_mut(&mut means)) {
            component.means(None, means);
        }
        let mut excess = &sums - &means * &masses.view().insert_axis(Axis(1));
        let [mixing, locations, log_precisions] = self.split_mut(gradient);
        for (cell @ [component, _], slope) in self.real_cells().zip(log_precisions) {
            let (mass, mean, precision) = (masses[component], means[cell], components.field.precision[cell]);
            *slope += 0.5 * (mass - precision * (squares[cell] - 2.0 * mean * sums[cell] + mass * mean * mean));
            excess[cell] *= precision;
        }
        locations.iter_mut().zip(&excess).for_each(|(slope, excess)| *slope += excess);
        let total = masses.sum() / self.mixtures as f32;
        for ((slope, mass), log_share) in mixing.iter_mut().zip(masses).zip(&components.log_shares) {
            *slope += mass - total * log_share.exp() as f32;
        }
    }
}

impl Expert for Mixture {
    fn blocks(&self) -> Vec<Block> {
        vec![
            Block::new("mixing", [self.mixtures, self.states]),
            Block::weights("locations", self.count(), &self.layout),
            Block::new("log_precisions", [self.count(), self.layout.real_slots().len()]),
        ]
    }

    fn tail(&self) -> Tail {
        Tail::Bounded
    }

    /// Each component leans towards one example, so gently that the product starts near the independent model.
    fn initialize(&self, parameters: &mut [f32], examples: ArrayView2<'_, f32>, random: &mut Random) {
        let slots = self.layout.slots();
        let lean = 1.0 / (self.mixtures as f32 * slots as f32).sqrt();
        let typical = examples.sum_axis(Axis(0)) / examples.nrows() as f32;
        let [_, locations, log_precisions] = self.split_mut(parameters);
        log_precisions.fill(lean.ln());
        for location in locations.chunks_exact_mut(slots) {
            let example = examples.row(random.below(examples.nrows()));
            for (slot, value) in location.iter_mut().enumerate() {
                *value = lean * (example[slot] - typical[slot] + 0.1 * random.normal() as f32);
            }
            self.layout.real_slots().iter().for_each(|&slot| location[slot] /= lean);
        }
    }

    fn add_log_f(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        let terms = self.log_terms(&self.components(parameters), rows, beta);
        for (total, row) in totals.iter_mut().zip(lines(&terms)) {
            *total += row.chunks_exact(self.states).map(|mixture| log_sum_exp(mixture.iter().copied())).sum::<f64>();
        }
    }

    fn add_gradient(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        let components = self.components(parameters);
        let assigned = self.responsibilities(&components, rows, 1.0) * aview1(weights).insert_axis(Axis(1));
        let squares = rows.mapv(|value| value * value);
        self.add_mismatch(&components, assigned, Moments { means: rows.reborrow(), squares: squares.view() }, gradient);
    }

    fn constrain(&self, parameters: &mut [f32]) {
        let [_, _, log_precisions] = self.split_mut(parameters);
        log_precisions.iter_mut().for_each(|log| *log = log.clamp(-LOG_PRECISION_LIMIT, LOG_PRECISION_LIMIT));
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn listable(&self) -> Option<&dyn Listable> {
        Some(self)
    }
}

impl Hidden for Mixture {
    fn add_draw(
        &self,
        parameters: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        let components = self.components(parameters);
        for (row, (shares, random)) in lines(&self.responsibilities(&components, rows, beta)).zip(random).enumerate() {
            for (mixture, shares) in shares.chunks_exact(self.states).enumerate() {
                Self::add_component(&components, mixture * self.states + random.choose(shares), beta, field, row);
            }
        }
    }

    fn features(&self) -> usize {
        self.count()
    }

    fn expect(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, mut features: ArrayViewMut2<'_, f32>) {
        features.assign(&self.responsibilities(&self.components(parameters), rows, 1.0));
    }
}

impl Listable for Mixture {
    fn radices(&self) -> Vec<usize> {
        vec![self.states; self.mixtures]
    }

    fn add_states(&self, parameters: &[f32], states: ArrayView2<'_, usize>, field: &mut Field, constants: &mut [f64]) {
        let components = self.components(parameters);
        for ((row, mixture), state) in states.indexed_iter() {
            let component = mixture * self.states + state;
            Self::add_component(&components, component, 1.0, field, row);
            constants[row] += components.log_shares[component] - components.log_normalizers[component];
        }
    }

    fn add_state_gradient(
        &self,
        parameters: &[f32],
        states: ArrayView2<'_, usize>,
        moments: Moments<'_>,
        weights: &[f32],
        gradient: &mut [f32],
    ) {
        let mut assigned = Array2::zeros((states.nrows(), self.count()));
        for ((row, mixture), state) in states.indexed_iter() {
            assigned[[row, mixture * self.states + state]] = weights[row];
        }
        self.add_mismatch(&self.components(parameters), assigned, moments, gradient);
    }
}
