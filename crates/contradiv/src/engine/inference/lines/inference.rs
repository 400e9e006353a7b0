//! Sums and samples over lines of text.

use contradiv_kernels::Key;
use rayon::prelude::*;

use super::{LineInference, completer::LineCompleter, log_z};
use crate::{
    data::{dataset::Dataset, layout::lines::lines_to_rows},
    engine::{
        backend::text::draw_lengths,
        context::Context,
        exact::joint_states::JointStates,
        inference::{
            completer::Completer,
            interface::{ExactSampler, Imputer, Inference},
            log_z::{LogZ, LogZOptions, Target},
        },
        plan::Plan,
    },
    model::{field::factorial::Independent, product::Product},
    support::{error::Result, random::Random},
};

impl Inference for LineInference {
    fn log_z(
        &self,
        _: &Plan,
        target: Target<'_>,
        data: &Dataset,
        _: &[usize],
        options: &LogZOptions,
        context: &mut Context<'_>,
    ) -> Result<(Vec<f64>, LogZ)> {
        log_z::find(target.product, target.reference, data, options, context)
    }

    fn unnormalized_caveat(&self) -> Option<&'static str> {
        Some("log Z grows with the length, so these scores rank only lines of one length")
    }

    fn completer<'a>(
        &self,
        product: &'a Product,
        reference: &'a Independent,
        data: &Dataset,
        seed: u64,
    ) -> Result<Box<dyn Completer + 'a>> {
        let longest = data.gappy_rows().iter().map(|&row| data.length(row)).max().unwrap_or(0);
        Ok(Box::new(LineCompleter::new(product, reference, longest, seed)))
    }

    fn imputer(&self) -> Option<Imputer> {
        None
    }

    fn exact_sampler<'a>(&self, product: &'a Product, count: usize, key: Key) -> Option<ExactSampler<'a>> {
        let lengths = product.layout().lengths()?;
        let joint = JointStates::new(product, lengths[lengths.len() - 1].0)?;
        let lengths = draw_lengths(lengths, count, &mut Random::new(key.at(u64::MAX)));
        Some(Box::new(move |first, random| {
            let line = |(random, &length): (&mut Random, &usize)| {
                let mut line = vec![0; length];
                joint.draw(&mut line, random);
                line
            };
            let lines: Vec<_> = random.par_iter_mut().zip(&lengths[first..]).map(line).collect();
            lines_to_rows(&lines, product.layout().slots())
        }))
    }

    fn exact_gradient_work(&self, product: &Product, data: &Dataset, _: usize) -> Option<f64> {
        Some(JointStates::new(product, data.longest())?.position_work() * data.longest() as f64)
    }
}
