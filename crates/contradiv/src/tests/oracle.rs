//! The density of a product of `bernoulli` experts, mixtures and direct terms, written from its formulas in `f64` and sharing no
//! arithmetic with the library.

use std::f64::consts::TAU;

use ndarray::Array2;

use crate::{
    data::layout::{Layout, support::Support},
    model::{expert::spec::ExpertSpec, product::Product},
    support::dense::row_slices,
    task::conformance::grid::Grid,
};

#[derive(Clone)]
pub(crate) struct Oracle {
    layout: Layout,
    banks: Vec<ExpertSpec>,
    parameters: Vec<f64>,
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

impl Oracle {
    pub(crate) fn of(product: &Product) -> Self {
        Self {
            layout: (**product.layout()).clone(),
            banks: product.specs(),
            parameters: product.parameters().iter().map(|&parameter| parameter.into()).collect(),
        }
    }

    pub(crate) fn log_f(&self, row: &[f32]) -> f64 {
        let (slots, reals) = (self.layout.slots(), self.layout.real_slots());
        let v: Vec<f64> = row.iter().map(|&value| value.into()).collect();
        let dot = |weights: &[f64]| weights.iter().zip(&v).map(|(w, v)| w * v).sum::<f64>();
        let mut rest = &self.parameters[..];
        let mut take = |count: usize| rest.split_off(..count).unwrap();

        let mut log_f = dot(take(slots));
        log_f -= self
            .layout
            .count_slots()
            .iter()
            .flat_map(|&slot| 1..=v[slot] as u32)
            .map(|k| f64::from(k).ln())
            .sum::<f64>();
        log_f -=
            reals.iter().zip(take(reals.len())).map(|(&slot, log)| 0.5 * log.exp() * v[slot] * v[slot]).sum::<f64>();
        let sites = self
            .layout
            .columns()
            .iter()
            .filter(|(support, _)| matches!(support, Support::Binary | Support::Categorical(_)));
        let sites: Vec<_> = sites.collect();
        for spec in &self.banks {
            if spec.kind() == "synchrony" {
                let bits = || sites.iter().filter(|(support, _)| *support == Support::Binary);
                log_f += take(bits().count() + 1)[bits().map(|(_, slots)| v[slots.start] as usize).sum::<usize>()];
                continue;
            }
            if ["pairwise", "tree"].contains(&spec.kind()) {
                for (site, slot) in
                    sites.iter().enumerate().flat_map(|(site, (_, slots))| slots.clone().map(move |slot| (site, slot)))
                {
                    let parent = self.layout.forest().and_then(|forest| forest.0[site]);
                    let partners = (0..sites.len())
                        .filter(|&other| if spec.kind() == "tree" { Some(other) == parent } else { other < site });
                    log_f += partners
                        .flat_map(|other| sites[other].1.clone())
                        .map(|other| take(1)[0] * v[slot] * v[other])
                        .sum::<f64>();
                }
                continue;
            }
            let count = spec.count();
            let Some(states) = spec.states() else {
                let units = take(count * slots).chunks(slots).zip(take(count));
                log_f += units.map(|(weights, bias)| softplus(dot(weights) + bias)).sum::<f64>();
                continue;
            };
            let (mixing, locations) = (take(count * states), take(count * states * slots));
            let log_precisions = take(count * states * reals.len());
            for mixture in 0..count {
                let components = mixture * states..(mixture + 1) * states;
                let total: f64 = mixing[components.clone()].iter().map(|logit| logit.exp()).sum();
                let term = |k: usize| {
                    mixing[k].exp() / total
                        * self.density(&v, &locations[k * slots..], &log_precisions[k * reals.len()..])
                };
                log_f += components.map(term).sum::<f64>().ln();
            }
        }
        log_f
    }

    fn density(&self, v: &[f64], locations: &[f64], log_precisions: &[f64]) -> f64 {
        let mut precisions = log_precisions.iter().map(|log| log.exp());
        let factors = self.layout.columns().iter().map(|(support, slots)| {
            let (value, location) = (v[slots.start], locations[slots.start]);
            match support {
                Support::Binary => (value * location).exp() / (1.0 + location.exp()),
                Support::Categorical(_) => {
                    let total: f64 = slots.clone().map(|slot| locations[slot].exp()).sum();
                    slots.clone().map(|slot| v[slot] * locations[slot].exp() / total).sum()
                }
                Support::Count(maximum) => {
                    let term = |count: usize| (1..=count).map(|k| location.exp() / k as f64).product::<f64>();
                    (value * location).exp() / (0..=*maximum).map(term).sum::<f64>()
                }
                Support::Real => {
                    let precision = precisions.next().unwrap();
                    (precision / TAU).sqrt() * (-0.5 * precision * (value - location).powi(2)).exp()
                }
            }
        });
        factors.product()
    }

    /// The whole distribution, or that of the NaN slots of `given`.
    pub(crate) fn grid(&self, given: Option<&[f32]>) -> Grid {
        Grid::new(&self.layout, given, |rows| row_slices(rows).map(|row| self.log_f(row)).collect()).unwrap()
    }

    /// Rows may have missing cells.
    pub(crate) fn mean_log_likelihood(&self, rows: &Array2<f32>) -> f64 {
        row_slices(rows).map(|row| self.grid(Some(row)).log_sum).sum::<f64>() / rows.nrows() as f64
            - self.grid(None).log_sum
    }

    /// The sum over columns of each cell's log-probability given the rest, as a mean over rows.
    pub(crate) fn mean_pseudo_likelihood(&self, rows: &Array2<f32>) -> f64 {
        let cell = |row: &[f32], slots: &std::ops::Range<usize>| {
            let mut others = row.to_vec();
            others[slots.clone()].fill(f32::NAN);
            self.log_f(row) - self.grid(Some(&others)).log_sum
        };
        let of_row = |row| self.layout.columns().iter().map(|(_, slots)| cell(row, slots)).sum::<f64>();
        row_slices(rows).map(of_row).sum::<f64>() / rows.nrows() as f64
    }

    /// The gradient of [`Self::mean_log_likelihood`].
    pub(crate) fn gradient(&self, rows: &Array2<f32>) -> Vec<f64> {
        self.gradient_of(|oracle| oracle.mean_log_likelihood(rows))
    }

    /// By central differences.
    pub(crate) fn gradient_of(&self, objective: impl Fn(&Self) -> f64) -> Vec<f64> {
        let nudged = |index: usize, nudge: f64| {
            let mut nudged = self.clone();
            nudged.parameters[index] += nudge;
            objective(&nudged)
        };
        (0..self.parameters.len()).map(|index| (nudged(index, 1e-5) - nudged(index, -1e-5)) / 2e-5).collect()
    }
}
