//! The one place that decides how a product is run: its backend, its sampler, and what is summed exactly.
//!
//! Choices rest on counts of work, in rough processor cycles, and never on timing, so that runs repeat.

use crate::{
    backend::{Backend, General, GeneralLearner, Learner, LearnerState, ModelTerm, Packed, PackedLearner},
    data::Dataset,
    enumeration::Enumeration,
    error::{Error, Result},
    field::Independent,
    product::Product,
    sampler::Sampler,
};

/// A few seconds: enough for a layer of 20 units facing a few thousand.
const WHOLE_SUM_WORK: f64 = 1.7e10;
/// About what annealing a gappy row would cost.
const ROW_SUM_WORK: f64 = 2e7;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) sampler: Sampler,
    packed: bool,
    model_term: ModelTerm,
}

/// What a task asks of a plan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs<'a> {
    pub(crate) sampler: Option<Sampler>,
    /// Rows that will be put in the backend as they are, gaps and probabilities included.
    pub(crate) data: Option<&'a Dataset>,
    pub(crate) exact_gradient: bool,
}

impl Plan {
    pub(crate) fn new(product: &Product, needs: Needs<'_>) -> Result<Self> {
        let without_hidden = product.banks().find(|(bank, _)| bank.expert.hidden().is_none());
        let sampler = match (needs.sampler, without_hidden) {
            (Some(Sampler::Gibbs), Some((bank, _))) => {
                let spec = &bank.spec;
                return Err(Error::options(format_args!("{spec} has no Gibbs step; use --sampler metropolis")));
            }
            (Some(sampler), _) => sampler,
            (None, Some(_)) => Sampler::Metropolis,
            (None, None) => Sampler::Gibbs,
        };
        if needs.exact_gradient && whole_sum(product).is_none() {
            return Err(Error::options(
                "--method exact lists every state of the columns or of the hidden units, and both are too many; \
                 use about 20 hidden units or fewer, or --method pcd",
            ));
        }
        let rows_are_bits = needs.data.is_none_or(|data| data.gappy_rows().is_empty() && !data.is_soft());
        let packed =
            product.rbm_shape().is_some() && sampler == Sampler::Gibbs && rows_are_bits && !needs.exact_gradient;
        Ok(Self {
            sampler,
            packed,
            model_term: if needs.exact_gradient { ModelTerm::Enumeration } else { ModelTerm::Chains },
        })
    }

    pub(crate) fn backend(self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        if self.packed {
            Box::new(Packed::new(product, reference))
        } else {
            Box::new(self.clampable(product, reference))
        }
    }

    /// The backend for chains with clamped cells.
    pub(crate) fn clampable(self, product: &Product, reference: &Independent) -> General {
        General::new(product.clone(), reference, self.sampler)
    }

    pub(crate) fn learner(
        self,
        product: &Product,
        reference: &Independent,
        centered: bool,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        let means = centered.then(|| {
            let mut means = vec![0.0; product.layout().slots()];
            reference.over(product.layout()).means(None, &mut means);
            means
        });
        if self.packed {
            Box::new(PackedLearner::new(Packed::new(product, reference), means, state))
        } else {
            Box::new(GeneralLearner::new(self.clampable(product, reference), self.model_term, means, state))
        }
    }

    /// The work of one step of one chain.
    pub(crate) fn step_work(self, product: &Product) -> f64 {
        match self.sampler {
            _ if self.packed => row_work(product) / 2.0,
            Sampler::Gibbs => 5.0 * row_work(product),
            Sampler::Metropolis => (2 + product.layout().columns().len()) as f64 * row_work(product),
        }
    }
}

/// The work of evaluating the product at one row.
pub(crate) fn row_work(product: &Product) -> f64 {
    let units = product.layout().slots() + product.feature_counts().sum::<usize>();
    200.0 + 4.0 * units as f64 + product.parameters.len() as f64 / 12.0
}

/// The exact sum over all rows, if it is affordable.
pub(crate) fn whole_sum(product: &Product) -> Option<Enumeration<'_>> {
    Enumeration::new(product, None, (WHOLE_SUM_WORK / row_work(product)) as usize)
}

/// The exact sum over the NaN slots of one row among many, if it is affordable.
pub(crate) fn row_sum<'a>(product: &'a Product, given: &'a [f32]) -> Option<Enumeration<'a>> {
    Enumeration::new(product, Some(given), (ROW_SUM_WORK / row_work(product)).max(64.0) as usize)
}
