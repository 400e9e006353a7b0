//! Samples that need no chains.

use contradiv_kernels::Key;
use ndarray::Array2;
use rayon::prelude::*;

use crate::{
    data::ingest::decode::Decoder,
    engine::{context::Context, inference::inference_for, sampler::agreement::Agreement},
    model::product::Product,
    support::{
        dense::flat_mut,
        error::{Error, Result},
        random::Random,
    },
};

/// The share of its tries that agreement sampling must keep.
const LEAST_RATE: f64 = 1e-5;
const AGREED_AT_ONCE: usize = 64;

/// Draws them if the sum over all rows is affordable, and says whether it was.
pub(super) fn by_sums(
    product: &Product,
    count: usize,
    key: Key,
    decoder: &mut Decoder<'_>,
    context: &mut Context<'_>,
) -> Result<bool> {
    let Some(draw) = inference_for(product.layout()).exact_sampler(product, count, key) else { return Ok(false) };
    for first in (0..count).step_by(product.rows_at_once()) {
        context.progress("sampling", first, count)?;
        decoder.push(&draw(first, &mut Random::for_rows(key, first, product.rows_at_once().min(count - first))))?;
    }
    Ok(true)
}

pub(super) fn by_agreement(
    product: &Product,
    count: usize,
    key: Key,
    decoder: &mut Decoder<'_>,
    context: &mut Context<'_>,
) -> Result<()> {
    let (agreement, slots, mut tries) = (Agreement::new(product).map_err(Error::options)?, product.layout().slots(), 0);
    agreement.require_rate(LEAST_RATE)?;
    for first in (0..count).step_by(AGREED_AT_ONCE) {
        context.progress("sampling", first, count)?;
        let mut rows = Array2::zeros((AGREED_AT_ONCE.min(count - first), slots));
        let streams = Random::for_rows(key, first, rows.nrows());
        let draws = flat_mut(&mut rows).par_chunks_mut(slots).zip(streams);
        tries += draws.filter_map(|(row, mut random)| agreement.draw(usize::MAX, &mut random, row)).sum::<usize>();
        decoder.push(&rows)?;
    }
    context.note(format!(
        "the experts agreed {count} times in {tries} tries, a rate of {:.2e}",
        count as f64 / tries as f64
    ));
    Ok(())
}
