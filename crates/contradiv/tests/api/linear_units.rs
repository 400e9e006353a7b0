//! A family of the user's own reaches the fast backend by declaring its linear units.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use contradiv::{
    Method, check_expert,
    expert::{Block, Expert, Field, Hidden, Layout, LinearUnits, Random, Registry, Support, Tail, Units},
    ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis},
};

use super::*;

/// Binary units that are all the turns of one filter around the row, and share one bias.
#[derive(Debug)]
struct Circular {
    slots: usize,
    fault: Fault,
    /// How many rows it has drawn hidden states for by its own method.
    own_draws: &'static AtomicUsize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Terms,
    TermGradient,
    Count,
}

impl Circular {
    /// The parameter that is a unit's weight on a slot.
    fn tap(&self, unit: usize, slot: usize) -> usize {
        (unit + slot) % self.slots
    }

    fn weights(&self, parameters: &[f32]) -> Array2<f32> {
        Array2::from_shape_fn((self.slots, self.slots), |(unit, slot)| parameters[self.tap(unit, slot)])
    }

    fn odds(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32) -> Array2<f32> {
        let weights = self.weights(parameters);
        let input = |(row, unit)| parameters[self.slots] + rows.row(row).dot(&weights.row(unit));
        (beta * Array2::from_shape_fn(rows.dim(), input)).exp()
    }

    fn probabilities(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32) -> Array2<f32> {
        self.odds(parameters, rows, beta).mapv(|odds| odds / (1.0 + odds))
    }
}

impl Expert for Circular {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::new("filter", [self.slots]), Block::new("bias", [1])]
    }

    fn tail(&self) -> Tail {
        Tail::Linear
    }

    fn initialize(&self, parameters: &mut [f32], _: ArrayView2<'_, f32>, random: &mut Random) {
        parameters.fill_with(|| 0.1 * random.normal() as f32);
    }

    fn add_log_f(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        let logs = self.odds(parameters, rows, beta).mapv(|odds| f64::from(odds).ln_1p());
        totals.iter_mut().zip(logs.rows()).for_each(|(total, logs)| *total += logs.sum());
    }

    fn add_gradient(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        let on = self.probabilities(parameters, rows, 1.0) * contradiv::ndarray::aview1(weights).insert_axis(Axis(1));
        on.t().dot(&rows).indexed_iter().for_each(|((unit, slot), slope)| gradient[self.tap(unit, slot)] += slope);
        gradient[self.slots] += on.sum();
    }

    fn hidden(&self) -> Option<&dyn Hidden> {
        Some(self)
    }

    fn linear_units(&self) -> Option<&dyn LinearUnits> {
        Some(self)
    }
}

impl Hidden for Circular {
    fn add_draw(
        &self,
        parameters: &[f32],
        rows: ArrayView2<'_, f32>,
        beta: f32,
        random: &mut [Random],
        field: &mut Field,
    ) {
        self.own_draws.fetch_add(rows.nrows(), Relaxed);
        let mut states = self.probabilities(parameters, rows, beta);
        for (mut row, random) in states.rows_mut().into_iter().zip(random) {
            row.mapv_inplace(|on| if random.uniform() < on.into() { beta } else { 0.0 });
        }
        field.linear_mut().scaled_add(1.0, &states.dot(&self.weights(parameters)));
    }

    fn features(&self) -> usize {
        self.slots
    }

    fn expect(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, mut features: ArrayViewMut2<'_, f32>) {
        features.assign(&self.probabilities(parameters, rows, 1.0));
    }
}

impl LinearUnits for Circular {
    fn units(&self) -> Units {
        Units::Binary(self.slots + usize::from(self.fault == Fault::Count))
    }

    fn write_terms(&self, parameters: &[f32], terms: &mut [f32]) {
        let (weights, biases) = terms.split_at_mut(self.slots * self.slots);
        weights.copy_from_slice(self.weights(parameters).as_slice().unwrap());
        biases.fill(if self.fault == Fault::Terms { 0.0 } else { parameters[self.slots] });
    }

    fn add_term_gradient(&self, _: &[f32], slopes: &[f32], gradient: &mut [f32]) {
        let (weights, biases) = slopes.split_at(self.slots * self.slots);
        (0..)
            .zip(weights)
            .for_each(|(index, slope)| gradient[self.tap(index / self.slots, index % self.slots)] += slope);
        gradient[self.slots] += if self.fault == Fault::TermGradient { 0.0 } else { biases.iter().sum() };
    }
}

fn registry(fault: Fault, own_draws: &'static AtomicUsize) -> Registry {
    Registry::default().with("circular", move |_, layout| Ok(Circular { slots: layout.slots(), fault, own_draws }))
}

#[test]
fn a_sound_declaration_passes_the_check_and_each_false_one_is_named() {
    static DRAWS: AtomicUsize = AtomicUsize::new(0);
    let specs = ["circular:1", "drelu:2"].map(|spec| spec.parse().unwrap());
    let check = |fault| check_expert(&registry(fault, &DRAWS), &specs, &Layout::new([Support::Binary; 5]));
    check(Fault::None).unwrap();
    assert_refused(check(Fault::Terms), &["linear units", "log f"]);
    assert_refused(check(Fault::TermGradient), &["linear units", "gradient"]);
    assert_refused(check(Fault::Count), &["feature for each linear unit"]);
}

#[test]
fn the_family_trains_without_its_own_draws() {
    static DRAWS: AtomicUsize = AtomicUsize::new(0);
    // A run of three ones, anywhere around the row.
    let table = Table::from_array(Array2::from_shape_fn((400, 8), |(row, slot)| u8::from((row + slot) % 8 < 3)).view());
    let options = experts(&["circular:1"]).registry(registry(Fault::None, &DRAWS)).method(Method::Pcd);
    let fit = evaluate(&fit(&table, &options.epochs(300).rate(0.03)), &table);
    assert!(fit.log_likelihood > fit.independent_log_likelihood + 1.5, "{fit:?}");
    assert_eq!(DRAWS.load(Relaxed), 0);
}

#[test]
fn every_kind_of_unit_resumes_exactly_on_rows_with_gaps() {
    let mut rows = clustered_bits(130, 70, 0).mapv(f32::from);
    rows.iter_mut().step_by(23).for_each(|cell| *cell = f32::NAN);
    let table = Table::from_array(rows.view());
    for method in [Method::Cd, Method::Pcd, Method::Pt, Method::Ptt] {
        let options =
            experts(&["mixture:1x3", "drelu:5", "bernoulli:70"]).method(method).epochs(6).batch(40).sparsity(0.01);
        assert!(bytes_of(&fit_in_two_parts(&table, &options, 9)) == bytes_of(&fit(&table, &options)), "{method}");
    }
}
