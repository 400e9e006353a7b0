//! New rows from a model, and reconstructions of given ones.

use ndarray::{Array2, s};

use crate::{
    backend::Backend,
    data::{Dataset, Decoder, Soft, Table, lines},
    error::{Error, Result},
    host::Context,
    model::Model,
    options::options,
    partition::{Direction, walk},
    plan::{Needs, Plan, whole_sum},
    random::{Key, Purpose, Random},
    sampler::Sampler,
};

const DEFAULT_STEPS: usize = 2000;
/// Mixing cannot be judged from fewer chains, so this many run even for a single sample.
const FEWEST_CHAINS: usize = 64;
const MOST_CELLS: usize = 1 << 31;

options! {
    /// How to sample.
    pub struct SampleOptions {
        /// The steps of each chain: by default 2,000 for a fresh one, and 1 for a reconstruction.
        steps: usize,
        /// How chains move.
        sampler: Sampler,
    }
}

impl Model {
    /// `count` new rows, in the columns and units of the training data.
    ///
    /// They are exact if a layer is small enough to list and no option is set. Otherwise each ends a chain of its own,
    /// which spends half of its steps annealing from the independent model. The observer is warned if the chains
    /// still remember at the end where they were halfway.
    pub fn sample(&self, count: usize, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        let most = MOST_CELLS / self.schema.columns.len();
        if !(1..=most).contains(&count) {
            return Err(Error::options(format_args!("the number of samples must be from 1 to {most}")));
        }
        context.run(|context| {
            let mut decoder = Decoder::new(&self.schema);
            let (key, at_once) = (Purpose::Sample.key(context.chosen_seed()), self.rows_at_once());
            match whole_sum(&self.product).filter(|_| options.steps.is_none() && options.sampler.is_none()) {
                Some(sum) => {
                    let sampler = sum.sampler();
                    for first in (0..count).step_by(at_once) {
                        context.progress("sampling", first, count)?;
                        decoder.push(&sampler(&mut Random::for_rows(key, first, at_once.min(count - first))));
                    }
                }
                None => self.run_chains(count, options, key, &mut decoder, context)?,
            }
            Ok(decoder.finish("the samples"))
        })
    }

    fn run_chains(
        &self,
        count: usize,
        options: &SampleOptions,
        key: Key,
        decoder: &mut Decoder<'_>,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let reference = self.reference.clone().unwrap_or_else(|| self.product.base());
        let plan = Plan::new(&self.product, Needs { sampler: options.sampler, ..Needs::default() })?;
        let (mut backend, steps) = (plan.backend(&self.product, &reference), options.steps.unwrap_or(DEFAULT_STEPS));
        let (at_once, rungs) = (self.rows_at_once(), steps / 2);
        for first in (0..count).step_by(at_once) {
            let (wanted, key) = (at_once.min(count - first), key.at(first as u64));
            let chains = if first == 0 { wanted.max(FEWEST_CHAINS) } else { wanted };
            let mut report = |step: usize| {
                context.progress(
                    "sampling",
                    first.saturating_mul(steps).saturating_add(wanted * step),
                    count.saturating_mul(steps),
                )
            };
            backend.draw_chains(chains, key.at(0));
            walk(&mut *backend, chains, rungs, Direction::Up, key.at(1), &mut report)?;
            let halfway = backend.chains();
            sweep_watched(&mut *backend, steps - rungs, key.at(2), |done| report(rungs + done))?;
            let rows = backend.chains();
            if first == 0 && remember(&halfway, &rows) {
                context.warn(format!(
                    "the chains did not mix in {steps} steps, so the samples may hold the model's modes in the wrong \
                     shares; try more --steps"
                ));
            }
            decoder.push(&rows.slice(s![..wanted, ..]).to_owned());
        }
        Ok(())
    }

    /// Each row after a few steps of a chain that starts at it: the reconstructions of contrastive divergence.
    pub fn reconstruct(&self, table: &Table, options: &SampleOptions, context: &mut Context<'_>) -> Result<Table> {
        context.run(|context| {
            let (seed, steps) = (context.chosen_seed(), options.steps.unwrap_or(1));
            let data = Dataset::new(table, &self.schema, Soft::Draw, seed)?;
            let plan =
                Plan::new(&self.product, Needs { sampler: options.sampler, data: Some(&data), ..Needs::default() })?;
            let (mut backend, mut decoder) =
                (plan.backend(&self.product, &self.reference_for(&data)), Decoder::new(&self.schema));
            for rows in (0..data.len()).collect::<Vec<_>>().chunks(self.rows_at_once()) {
                let key = Purpose::Sample.key(seed).at(rows[0] as u64);
                backend.set_chains(&data, rows, key.at(0));
                sweep_watched(&mut *backend, steps, key.at(1), |_| context.progress("sampling", rows[0], data.len()))?;
                decoder.push(&backend.chains());
            }
            Ok(decoder.finish("the reconstructions"))
        })
    }
}

fn sweep_watched(
    backend: &mut dyn Backend,
    steps: usize,
    key: Key,
    mut report: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    const STEPS_BETWEEN_REPORTS: usize = 10;
    for done in (0..steps).step_by(STEPS_BETWEEN_REPORTS) {
        report(done)?;
        backend.sweep(STEPS_BETWEEN_REPORTS.min(steps - done), key.at(done as u64));
    }
    Ok(())
}

/// Whether chains are correlated with their earlier selves beyond chance: all slots together, or any one strongly.
fn remember(earlier: &Array2<f32>, later: &Array2<f32>) -> bool {
    let count = earlier.nrows() as f64;
    let mut sums = vec![[0.0; 3]; earlier.ncols()];
    for (earlier, later) in lines(earlier).zip(lines(later)) {
        for (([mean, square, product], &a), &b) in sums.iter_mut().zip(earlier).zip(later) {
            let (a, b) = (f64::from(a), f64::from(b));
            (*mean, *square, *product) = (*mean + (a + b) / 2.0, *square + (a * a + b * b) / 2.0, *product + a * b);
        }
    }
    let spreads = sums.iter().map(|[sum, square, product]| (square - sum * sum / count, product - sum * sum / count));
    let (variance, covariance) = spreads.clone().fold((0.0, 0.0), |total, own| (total.0 + own.0, total.1 + own.1));
    // A slot that is on in only a few chains can agree with itself by luck.
    let mut common = spreads.filter(|&(variance, _)| variance >= 5.0);
    covariance > (0.1 + 3.0 / count.sqrt()) * variance
        || common.any(|(variance, covariance)| covariance > (0.2 + 5.0 / count.sqrt()) * variance)
}
