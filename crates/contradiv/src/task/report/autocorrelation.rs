//! How soon chains that start at rows forget them.

use ndarray::{Array2, Axis};
use serde::Serialize;

use super::rounding::four_digits;
use crate::{
    data::dataset::Dataset,
    engine::{
        context::Context,
        plan::{Plan, needs::Needs},
    },
    model::Model,
    support::{
        budgets::AUTOCORRELATION_WORK,
        error::Result,
        random::{Purpose, Random},
    },
    task::{classes::rows_by_class, sample::chains::sweep_with_progress},
};

const CHAINS: usize = 200;
const MOST_STEPS: usize = 4096;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Autocorrelation {
    /// False if the samples' own chains neither mixed nor could be reweighted.
    pub(super) samples_are_sound: bool,
    pub(super) steps: Vec<usize>,
    /// Between the chains then and at their start.
    pub(super) correlations: Vec<f64>,
}

impl Autocorrelation {
    /// With classes, it is that of the commonest one's product.
    pub(super) fn new(model: &Model, data: &Dataset, is_unmixed: bool, context: &mut Context<'_>) -> Result<Self> {
        let key = Purpose::Report.key(context.chosen_seed()).at(2);
        let mut random = Random::new(key);
        let picked: Vec<usize> = (0..CHAINS * model.products.len()).map(|_| random.below(data.len())).collect();
        let classes = model.products.iter().zip(rows_by_class(model, data, &picked, None, context)?);
        let (fitted, rows) = classes.max_by_key(|(_, rows)| rows.len()).expect("a model has a product");
        let (product, plan) =
            (&fitted.product, Plan::new(&fitted.product, Needs { data: Some(data), ..Needs::default() })?);
        let mut backend = plan.backend(product, &fitted.reference_for(data));
        backend.set_chains(data, &rows, key.at(0));
        let centered = |chains: Array2<f32>| {
            let slots = product.layout().row_shape().chain_windows(&chains).mapv(f64::from);
            &slots - slots.sum_axis(Axis(0)) / rows.len() as f64
        };

        let (start, mut done) = (centered(backend.chains()), 0);
        let most = ((AUTOCORRELATION_WORK / plan.step_work(product)) as usize / rows.len()).clamp(16, MOST_STEPS);
        let mut found = Self { samples_are_sound: !is_unmixed, steps: Vec::new(), correlations: Vec::new() };
        for steps in (0..=most.ilog2()).map(|power| 1 << power) {
            sweep_with_progress(&mut *backend, steps - done, key.at(steps as u64), |step| {
                context.progress("mixing", done + step, most)
            })?;
            let now = centered(backend.chains());
            found
                .correlations
                .push(four_digits((&start * &now).sum() / (start.pow2().sum() * now.pow2().sum()).sqrt().max(1e-12)));
            found.steps.push(steps);
            done = steps;
        }
        Ok(found)
    }
}
