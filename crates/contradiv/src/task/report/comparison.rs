//! Every figure that sets samples against rows.

use serde::Serialize;

use super::{
    components::PrincipalComponents,
    distributions::Distributions,
    moments::MomentComparison,
    neighbors::Neighbors,
    rows::{ComparisonSets, SlotRows},
};
use crate::{
    data::dataset::Dataset,
    engine::context::Context,
    model::Model,
    support::{
        error::Result,
        random::{Purpose, Random},
    },
    task::rows::complete_subsample,
};

/// Rows against samples.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Comparison {
    /// In each half of the rows, and of the samples that are set against them.
    pub(super) rows_each: usize,
    pub(super) moments: MomentComparison,
    pub(super) components: PrincipalComponents,
    pub(super) activity: Option<Distributions>,
    pub(super) tails: Option<Distributions>,
    pub(super) neighbors: Neighbors,
}

impl Comparison {
    /// There is none if too few rows are complete.
    pub(super) fn new(
        model: &Model,
        data: &Dataset,
        samples: &Dataset,
        training: Option<&Dataset>,
        context: &mut Context<'_>,
    ) -> Result<Option<Self>> {
        let (whole, weights) = complete_subsample(model, data, 2 * samples.len(), context)?;
        let (all, drawn) =
            (SlotRows::of(&whole, 0..whole.len()).weighted(weights), SlotRows::of(samples, 0..samples.len()));
        let Some(sets) = ComparisonSets::new(&all, &drawn) else { return Ok(None) };
        let mut random = Random::new(Purpose::Report.key(context.chosen_seed()).at(1));
        let independent = SlotRows::independent(&model.reference_for(data), data, drawn.len(), &mut random);
        let compared = [&all, &drawn, &independent];
        Ok(Some(Self {
            rows_each: sets.first.len(),
            moments: MomentComparison::new(&sets, &mut random),
            components: PrincipalComponents::new(&all, &drawn, &mut random),
            activity: Distributions::of_activity(data.layout(), compared),
            tails: Distributions::of_tails(data.layout(), compared),
            neighbors: Neighbors::new(&all, &drawn, training.unwrap_or(data), training.is_some(), context)?,
        }))
    }
}
