//! Samples that need no chains.

use contradiv_kernels::Key;
use ndarray::Array2;
use rayon::prelude::*;

use crate::{
    data::{ingest::decode::Decoder, layout::lines::lines_to_rows},
    engine::{
        backend::text::draw_lengths,
        context::Context,
        exact::{Exact, joint_states::JointStates},
        sampler::agreement::Agreement,
    },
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
    let mut draw = |source: &dyn Fn(usize, &mut [Random]) -> Array2<f32>| {
        for first in (0..count).step_by(product.rows_at_once()) {
            context.progress("sampling", first, count)?;
            decoder
                .push(&source(first, &mut Random::for_rows(key, first, product.rows_at_once().min(count - first))))?;
        }
        Ok(true)
    };
    if let Some(lengths) = product.layout().lengths() {
        let Some(joint) = JointStates::new(product, lengths[lengths.len() - 1].0) else { return Ok(false) };
        let lengths = draw_lengths(lengths, count, &mut Random::new(key.at(u64::MAX)));
        let line = |(random, &length): (&mut Random, &usize)| {
            let mut line = vec![0; length];
            joint.draw(&mut line, random);
            line
        };
        return draw(&|first, random| {
            lines_to_rows(
                &random.par_iter_mut().zip(&lengths[first..]).map(line).collect::<Vec<_>>(),
                product.layout().slots(),
            )
        });
    }
    let Some(sum) = Exact::whole(product) else { return Ok(false) };
    let sampler = sum.sampler();
    draw(&|_, random| sampler(random))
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
