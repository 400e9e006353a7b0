//! A quick test for a model that has diverged.

use crate::{
    data::dataset::Dataset,
    engine::inference::inference_for,
    model::{FittedProduct, product::Product},
    support::{
        error::Result,
        random::{Purpose, Random},
    },
};

const ROWS: usize = 64;
/// Beyond this, the rounding of one parameter is itself worth a nat, and no likelihood can be computed.
const LARGEST_PARAMETER: f32 = 1e7;

/// What is wrong with a model that has diverged, in words for the user.
pub(super) type Divergence = String;

pub(super) fn overflow(product: &Product) -> Option<Divergence> {
    (!product.parameters().iter().all(|parameter| parameter.abs() < LARGEST_PARAMETER))
        .then(|| "its parameters overflowed".into())
}

/// What is wrong with the model, if it is clearly useless.
pub(super) fn diagnose(fitted: &FittedProduct, data: &Dataset) -> Result<Option<Divergence>> {
    let (product, layout, key) = (&fitted.product, data.layout(), Purpose::Health.key(0));
    if let Some(overflow) = overflow(product) {
        return Ok(Some(overflow));
    }
    let (reference, mut random) = (&fitted.reference_for(data), Random::new(key.at(2)));
    let picked: Vec<usize> = (0..ROWS).map(|_| random.below(data.len())).collect();
    inference_for(layout).shortfall(product, reference, data, &picked, key)
}
