//! The real slots of a field that couples them: a Gaussian with a dense precision, worked in `f64`.

use std::f64::consts::TAU;

use contradiv_kernels::linalg::{Cholesky, add_gram};
use ndarray::{Array1, Array2, aview1};

use crate::{
    data::layout::Layout,
    support::{dense::row_slices, random::Random},
};

/// The factor `exp(-gain (filter . v + offset)^2 / 2)` for each filter over the real slots.
#[derive(Debug)]
pub(crate) struct GaussianCoupling {
    pub(crate) filters: Array2<f32>,
    pub(crate) offsets: Vec<f32>,
    /// A row for each of the field's.
    pub(crate) gains: Array2<f32>,
}

/// Visits a field's rows, and factors a precision again only if it differs from the row before.
pub(super) struct JointGaussian<'a> {
    /// The field's natural parameters, with a row for each chain.
    linear: &'a Array2<f32>,
    precision: &'a Array2<f32>,
    couplings: &'a [GaussianCoupling],
    layout: &'a Layout,
    row: usize,
    /// Among the real slots.
    free: Vec<usize>,
    factor: Option<Cholesky>,
    /// The linear terms of the free slots, times the inverse of the factor.
    solved: Vec<f64>,
    /// What the couplings come to with the free slots at zero.
    constant: f64,
}

impl<'a> JointGaussian<'a> {
    pub(super) fn new(
        linear: &'a Array2<f32>,
        precision: &'a Array2<f32>,
        couplings: &'a [GaussianCoupling],
        layout: &'a Layout,
    ) -> Self {
        Self {
            linear,
            precision,
            couplings,
            layout,
            row: 0,
            free: Vec::new(),
            factor: None,
            solved: Vec::new(),
            constant: 0.0,
        }
    }

    /// Moves to a row, with the slots clamped that are not NaN in `given`.
    pub(super) fn at(&mut self, row: usize, given: Option<&[f32]>) -> &Self {
        let slots = self.layout.real_slots();
        let known: Vec<f32> = slots.iter().map(|&slot| given.map_or(f32::NAN, |given| given[slot])).collect();
        let free: Vec<usize> = (0..slots.len()).filter(|&real| known[real].is_nan()).collect();
        let is_factored = self.factor.is_some()
            && free == self.free
            && self.precision.row(row) == self.precision.row(self.row)
            && self.couplings.iter().all(|coupling| coupling.gains.row(row) == coupling.gains.row(self.row));
        (self.row, self.free, self.constant) = (row, free, 0.0);
        if !is_factored {
            self.factor = Cholesky::new(&self.free_precision());
        }
        self.solved = self.free.iter().map(|&real| self.linear[[row, slots[real]]].into()).collect();
        let known = aview1(&known).mapv(|value| if value.is_nan() { 0.0 } else { f64::from(value) });
        for GaussianCoupling { filters, offsets, gains } in self.couplings {
            for ((filter, &offset), &gain) in row_slices(filters).zip(offsets).zip(gains.row(row)) {
                let output = filter.iter().zip(&known).fold(f64::from(offset), |sum, (&w, v)| sum + f64::from(w) * v);
                let pull = f64::from(gain) * output;
                self.constant -= 0.5 * pull * output;
                self.solved.iter_mut().zip(&self.free).for_each(|(sum, &real)| *sum -= pull * f64::from(filter[real]));
            }
        }
        match &self.factor {
            Some(factor) => factor.solve_lower(&mut self.solved),
            None => self.solved.fill(f64::NAN),
        }
        self
    }

    fn free_precision(&self) -> Vec<f64> {
        let (side, slots) = (self.free.len(), self.layout.real_slots());
        let mut precision = vec![0.0; side * side];
        for (index, &real) in self.free.iter().enumerate() {
            precision[index * (side + 1)] = self.precision[[self.row, slots[real]]].into();
        }
        for GaussianCoupling { filters, gains, .. } in self.couplings {
            let scaled = row_slices(filters).zip(gains.row(self.row)).flat_map(|(filter, &gain)| {
                let root = f64::from(gain).sqrt();
                self.free.iter().map(move |&real| root * f64::from(filter[real]))
            });
            add_gram(&scaled.collect::<Vec<_>>(), &mut precision);
        }
        precision
    }

    /// The log integral over the free slots, of their own terms and of the couplings.
    pub(super) fn log_normalizer(&self) -> f64 {
        let log_determinant = self.factor.as_ref().map_or(f64::NEG_INFINITY, Cholesky::log_determinant);
        let square: f64 = self.solved.iter().map(|value| value * value).sum();
        self.constant + 0.5 * (square + self.free.len() as f64 * TAU.ln() - log_determinant)
    }

    fn write(&self, mut solved: Vec<f64>, row: &mut [f32]) {
        self.factor.iter().for_each(|factor| factor.solve_upper(&mut solved));
        self.free.iter().zip(solved).for_each(|(&real, value)| row[self.layout.real_slots()[real]] = value as f32);
    }

    /// Sets the free slots of a row to their means.
    pub(super) fn write_means(&self, row: &mut [f32]) {
        self.write(self.solved.clone(), row);
    }

    pub(super) fn draw(&self, random: &mut Random, row: &mut [f32]) {
        self.write(self.solved.iter().map(|value| value + random.normal()).collect(), row);
    }

    /// Adds `weight` times the covariance to a matrix over the real slots, and gives each one's variance.
    pub(super) fn add_covariance(&self, weight: f32, total: &mut Array2<f64>) -> Array1<f32> {
        let (covariance, mut variances) = (self.factor.as_ref().map(Cholesky::inverse), Array1::zeros(total.nrows()));
        for (index, value) in covariance.into_iter().flatten().enumerate() {
            let cell @ [a, b] = [self.free[index / self.free.len()], self.free[index % self.free.len()]];
            total[cell] += f64::from(weight) * value;
            variances[a] += if a == b { value as f32 } else { 0.0 };
        }
        variances
    }
}
