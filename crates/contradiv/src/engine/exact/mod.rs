//! Sums over all rows, or over all completions of one row, with their gradients and samples: in closed form, by
//! listing the smaller layer, or by quadrature.
//!
//! What is affordable is decided by counts of work, in rough processor cycles, so that runs repeat.

mod closed_form;
mod completions;
pub(crate) mod enumeration;
mod forest_sum;
pub(crate) mod joint_states;
mod lattice;
mod quadrature;

use ndarray::Array2;

use self::{closed_form::ClosedForm, enumeration::Enumeration};
use crate::{
    model::product::Product,
    support::{
        budgets::{ANNEALED_ROW_EVALUATIONS, CHEAP_EXACT_SUM_WORK, EXACT_ROW_SUM_WORK, EXACT_SUM_WORK},
        random::Random,
    },
};

/// A layer this small is listed in training even where quadrature would do.
const FEW_STATES: usize = 4096;
/// Training stops refining a quadrature at this many points, whatever its error.
const TRAINING_POINTS: usize = 1 << 18;

/// Only for rows of fixed columns. Lines have [`JointStates`](joint_states::JointStates).
pub(crate) enum Exact<'a> {
    Closed(ClosedForm<'a>),
    Listed(Box<Enumeration<'a>>),
}

impl<'a> Exact<'a> {
    pub(crate) fn listed(states: Enumeration<'a>) -> Self {
        Self::Listed(Box::new(states))
    }

    /// The sum over all rows, if it is affordable.
    pub(crate) fn whole(product: &'a Product) -> Option<Self> {
        Self::whole_within(product, 1.0)
    }

    /// The same, for this share of the work.
    pub(crate) fn whole_within(product: &'a Product, share: f64) -> Option<Self> {
        let states = (share * EXACT_SUM_WORK / product.row_work()) as usize;
        let listed = || Enumeration::new(product, None, states).or_else(|| quadrature::settled(product, None, states));
        Self::closed(product).or_else(|| listed().map(Self::listed))
    }

    /// The same, if it takes only a moment.
    pub(crate) fn cheap(product: &'a Product) -> Option<Self> {
        let listed = || Enumeration::new(product, None, (CHEAP_EXACT_SUM_WORK / product.row_work()) as usize);
        Self::closed(product).or_else(|| listed().map(Self::listed))
    }

    pub(crate) fn closed(product: &'a Product) -> Option<Self> {
        ClosedForm::new(product).map(Self::Closed)
    }

    /// The sum over all rows by quadrature, even if there is a better way.
    pub(crate) fn whole_by_quadrature(product: &'a Product) -> Option<Self> {
        quadrature::settled(product, None, (EXACT_SUM_WORK / product.row_work()) as usize).map(Self::listed)
    }

    /// The sum over the NaN slots of one row among many, if it is affordable.
    pub(crate) fn row(product: &'a Product, given: &'a [f32]) -> Option<Self> {
        let work = EXACT_ROW_SUM_WORK.max(ANNEALED_ROW_EVALUATIONS * product.row_work());
        let states = (EXACT_ROW_SUM_WORK / product.row_work()).max(64.0) as usize;
        let listed = Enumeration::new(product, Some(given), states);
        let work = listed.as_ref().map_or(work, |sum| sum.states() as f64 * product.row_work());
        Enumeration::by_inputs(product, given, work)
            .or(listed)
            .or_else(|| quadrature::settled(product, Some(given), states))
            .map(Self::listed)
    }

    /// The cheapest sum that is good enough for a gradient. Whether there is one does not depend on the parameters.
    pub(crate) fn for_training(product: &'a Product, given: Option<&'a [f32]>) -> Option<Self> {
        if let Some(closed) = ClosedForm::new(product).filter(|_| given.is_none()) {
            return Some(Self::Closed(closed));
        }
        let points = if given.is_some() { FEW_STATES } else { TRAINING_POINTS };
        Enumeration::new(product, given, FEW_STATES)
            .or_else(|| quadrature::refined(product, given, points, quadrature::FOR_A_GRADIENT))
            .or_else(|| Enumeration::new(product, given, (EXACT_SUM_WORK / product.row_work()) as usize))
            .map(Self::listed)
    }

    /// The work of [`Self::add_sums`].
    pub(crate) fn work(&self) -> f64 {
        match self {
            Self::Closed(closed) => closed.work(),
            Self::Listed(listed) => listed.work(),
        }
    }

    /// How far the last refinement moved a quadrature's [`Self::log_sum`]. Other sums have none.
    pub(crate) fn quadrature_error(&self) -> Option<f64> {
        if let Self::Listed(listed) = self { listed.error } else { None }
    }

    /// The log of the sum: log Z, or the unnormalised log marginal of the given cells.
    pub(crate) fn log_sum(&self) -> f64 {
        match self {
            Self::Closed(closed) => closed.log_sum(),
            Self::Listed(listed) => listed.log_sum(),
        }
    }

    /// Adds the sums for `weight` times the gradient of [`Self::log_sum`].
    pub(crate) fn add_sums(&self, weight: f32, sums: &mut [f32]) {
        match self {
            Self::Closed(closed) => closed.add_sums(weight, sums),
            Self::Listed(listed) => listed.add_sums(weight, sums),
        }
    }

    /// The mean of each slot of the given row's completions.
    pub(crate) fn means(&self, product: &Product) -> Vec<f32> {
        if let Self::Listed(listed) = self
            && let Some(means) = listed.discrete_means()
        {
            return means;
        }
        let mut sums = vec![0.0; product.sums_len()];
        self.add_sums(1.0, &mut sums);
        sums[..product.layout().slots()].to_vec()
    }

    /// An exact sample for each stream. Only the first call pays for the sum.
    pub(crate) fn draw(&self, random: &mut [Random]) -> Array2<f32> {
        match self {
            Self::Closed(closed) => closed.draw(random),
            Self::Listed(listed) => listed.draw(random),
        }
    }
}
