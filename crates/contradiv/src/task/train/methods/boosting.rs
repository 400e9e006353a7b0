//! Boosting (Welling, Zemel and Hinton 2002): growing a product one expert at a time.
//!
//! Each round fits an *increment*, the base with one new expert, to tell the data from samples of the product so far.
//! The samples are reweighted as the increment changes, and drawn again once their weights grow uneven. Nothing in a
//! round but that drawing looks at the earlier experts.

use std::sync::Arc;

use contradiv_kernels::Key;
use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use crate::{
    data::dataset::Dataset,
    engine::{
        backend::{learner::UpdateOptions, updater::Updater},
        exact::Exact,
        inference::anneal::{effective_chains, log_mean_weight},
        plan::{Plan, needs::Needs},
    },
    model::{
        FittedProduct,
        checkpoint::LearnerState,
        expert::spec::ExpertSpec,
        families::registry::Registry,
        field::factorial::Independent,
        product::{Product, architecture::Architecture},
        settings::{Settings, hardware::Device, method::Method},
    },
    support::{
        dense::row_slices,
        error::{Error, Result},
        estimate::Estimate,
        message::message,
        numeric::log_sum_exp,
        parallel::add_in_parallel,
        random::{Purpose, Random},
    },
    task::train::{row_rules::RowRules, training_data::TrainingData},
};

/// The gradient steps that fit one expert.
const STEPS: usize = 200;
/// Samples are drawn again after this many steps, or sooner if they are worth under half their number.
const STEPS_BETWEEN_DRAWS: usize = 10;
/// Fresh starts of a round, before the held-out likelihood is taken to have stopped rising.
const ATTEMPTS: u64 = 3;
/// One row in this many is held out, if none were given.
const ROWS_PER_HELD_OUT_ROW: usize = 8;
const MOST_HELD_OUT: usize = 10_000;
const ROWS_AT_ONCE: usize = 256;

pub(crate) struct Boosting {
    data: Dataset,
    held_out: Dataset,
    reference: Independent,
    registry: Registry,
    settings: Settings,
    product: Product,
    /// Samples of the product.
    samples: Array2<f32>,
    /// The architecture of an increment.
    single: Arc<Architecture>,
    has_ended: bool,
}

fn log_f(product: &Product, rows: &Array2<f32>) -> Vec<f64> {
    let chunks: Vec<_> = rows.axis_chunks_iter(Axis(0), ROWS_AT_ONCE).collect();
    chunks.into_par_iter().flat_map_iter(|rows| product.log_f(&rows.to_owned())).collect()
}

fn add_sums(product: &Product, rows: &Array2<f32>, weights: &[f32], sums: &mut [f32]) {
    add_in_parallel(rows.nrows().div_ceil(ROWS_AT_ONCE), sums, |chunk, sums| {
        let own = chunk * ROWS_AT_ONCE..rows.nrows().min((chunk + 1) * ROWS_AT_ONCE);
        product.add_sums(rows.slice(s![own.clone(), ..]), &weights[own], sums);
    });
}

impl Boosting {
    /// Before the first round, only the base of the fitted product is kept.
    pub(super) fn new(
        training: &TrainingData,
        data: &Dataset,
        fitted: &FittedProduct,
        state: LearnerState,
        settings: Settings,
    ) -> Result<Self> {
        let (layout, registry) = (data.layout(), training.registry.clone());
        let refusals = [
            (settings.experts.len() != 1, message!("grows one bank; give one {}", [Experts])),
            (training.device == Some(Device::Gpu), message!("runs on the CPU; leave out {}", [Device])),
            (!training.ranks.is_alone(), message!("runs in one process; leave out {}", [Mpi])),
            (
                RowRules::of(layout).refuses(Method::Boost),
                message!("needs rows of one length; use {}", [Method = Method::Cd]),
            ),
            (
                layout.whitening().is_some() || layout.is_boxed(),
                message!("cannot grow a family that whitens or needs a box; use {}", [Method = Method::Pcd]),
            ),
            (
                fitted.product.direct().is_some(),
                message!("cannot grow a family that is one expert; use {}", [Method = Method::Pcd]),
            ),
            (
                !data.gappy_rows().is_empty()
                    || training.valid.as_ref().is_some_and(|valid| !valid.gappy_rows().is_empty()),
                message!("takes no rows with missing cells; use {}", [Method = Method::Pcd]),
            ),
            (
                data.len() < ROWS_PER_HELD_OUT_ROW,
                message!("needs more rows than these; use {}", [Method = Method::Pcd]),
            ),
        ];
        if let Some((_, refusal)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Err(Error::options(message!("{} {}", [Method = Method::Boost], refusal)));
        }
        let [empty, single] =
            [0, 1].map(|count| Architecture::new(layout.clone(), &[settings.experts[0].with_count(count)], &registry));
        let (empty, single) = (empty?, single?);
        if empty.blocks() != &single.blocks()[..empty.blocks().len()] {
            return Err(Error::options(message!(
                "{} cannot grow this family over real columns; use {}",
                [Method = Method::Boost],
                [Method = Method::Pcd]
            )));
        }

        let order = Random::new(Purpose::HeldOut.key(settings.seed)).permutation(data.len());
        let (held_out, rest) = order.split_at((data.len() / ROWS_PER_HELD_OUT_ROW).min(MOST_HELD_OUT));
        let (data, held_out) = match training.valid.as_ref().filter(|_| training.classes.is_none()) {
            Some(valid) => {
                (data.clone(), valid.select(&(0..valid.len().min(MOST_HELD_OUT)).collect::<Vec<_>>(), &training.schema))
            }
            None => (data.select(rest, &training.schema), data.select(held_out, &training.schema)),
        };
        let (reference, key) = (fitted.reference_for(&data).into_owned(), Purpose::Chains.key(settings.seed));
        let (product, samples) = match fitted.updates {
            0 => {
                let product = Product::initial(empty, &reference, data.slots(&[0]).view(), key);
                let mut backend = Plan::new(&product, Needs::default())?.backend(&product, &reference);
                backend.draw_chains(settings.chains, key);
                (product, backend.chains())
            }
            _ => (fitted.product.clone(), state.chains),
        };
        Ok(Self { data, held_out, reference, registry, settings, product, samples, single, has_ended: false })
    }

    pub(super) fn done(&self) -> usize {
        self.product.specs().iter().map(ExpertSpec::count).sum()
    }

    pub(super) fn planned(&self) -> usize {
        if self.has_ended { self.done() } else { self.settings.updates(self.data.len()) }
    }

    /// One round. Boosting ends if no attempt raises the held-out likelihood.
    pub(crate) fn add_expert(&mut self) -> Result<()> {
        for attempt in 0..ATTEMPTS {
            let (increment, samples) =
                self.fit_increment(Purpose::Update.key(self.settings.seed).at(self.done() as u64).at(attempt))?;
            let grown = self.merged(&increment)?;
            let gain = self.gain(&increment, &grown, &samples);
            if gain.value > gain.error {
                (self.product, self.samples) = (grown, samples);
                return Ok(());
            }
        }
        self.has_ended = true;
        Ok(())
    }

    pub(super) fn product(&self) -> &Product {
        &self.product
    }

    pub(super) fn state(&self) -> LearnerState {
        LearnerState { chains: self.samples.clone(), ..LearnerState::new(&self.product, 0, &self.samples) }
    }

    /// The product so far, with the increment's base and its expert.
    fn merged(&self, increment: &Product) -> Result<Product> {
        let spec: ExpertSpec = self.settings.experts[0].with_count(self.done() + 1);
        let architecture = Architecture::new(self.data.layout().clone(), &[spec], &self.registry)?;
        let mut parameters = Vec::new();
        for (index, (block, range)) in increment.blocks().iter().enumerate() {
            let earlier = self.product.blocks().get(index).filter(|_| !block.name.starts_with("base."));
            parameters.extend(earlier.into_iter().flat_map(|(_, range)| &self.product.parameters()[range.clone()]));
            parameters.extend(&increment.parameters()[range.clone()]);
        }
        if parameters.len() != architecture.len() {
            return Err(Error::options(message!(
                "{} needs a family whose experts share no parameters; use {}",
                [Method = Method::Boost],
                [Method = Method::Pcd]
            )));
        }
        Ok(Product::new(architecture, parameters))
    }

    /// Samples of a product, from those of one close to it.
    fn redraw(&self, product: &Product, samples: &Array2<f32>, key: Key) -> Result<Array2<f32>> {
        if let Some(sum) = Exact::cheap(product) {
            return Ok(sum.draw(&mut Random::for_rows(key, 0, samples.nrows())));
        }
        let needs = Needs {
            sampler: Some(self.settings.sampler),
            precision: Some(self.settings.precision),
            ..Needs::default()
        };
        let mut backend = Plan::new(product, needs)?.backend(product, &self.reference);
        backend.set_chains(
            &Dataset::from_slots(product.layout(), samples),
            &(0..samples.nrows()).collect::<Vec<_>>(),
            key.at(0),
        );
        backend.sweep(self.settings.steps.at(self.done(), self.planned()), key.at(1));
        Ok(backend.chains())
    }

    /// The increment, and samples of the product with it.
    fn fit_increment(&self, key: Key) -> Result<(Product, Array2<f32>)> {
        let (Self { data, settings, .. }, mut random) = (self, Random::new(key.at(0)));
        let mut batch = || (0..settings.batch).map(|_| random.below(data.len())).collect::<Vec<_>>();
        let examples = data.slots(&batch());
        let mut increment = Product::initial(self.single.clone(), &self.reference, examples.view(), key.at(1));
        let base = self
            .product
            .blocks()
            .iter()
            .take_while(|(block, _)| block.name.starts_with("base."))
            .last()
            .map_or(0, |(_, range)| range.end);
        increment.change(|_, parameters| parameters[..base].copy_from_slice(&self.product.parameters()[..base]));
        let state = LearnerState::new(&increment, settings.optimizer.moments(), &examples);
        let slot_means = settings.centering.then(|| self.reference.over(data.layout()).means());
        let mut optimizer = Updater::new(
            UpdateOptions { slot_means, sparsity: settings.sparsity as f32, group_lasso: 0.0 },
            state.moments,
            state.unit_means,
        );

        let (mut samples, mut drawn_at) = (self.samples.clone(), Vec::new());
        for step in 0..STEPS {
            let mut log_weights: Vec<f64> =
                log_f(&increment, &samples).iter().zip(&drawn_at).map(|(now, then)| now - then).collect();
            if step % STEPS_BETWEEN_DRAWS == 0 || 2.0 * effective_chains(&log_weights) < samples.nrows() as f64 {
                samples = self.redraw(&self.merged(&increment)?, &samples, key.at(2).at(step as u64))?;
                (drawn_at, log_weights) = (log_f(&increment, &samples), vec![0.0; samples.nrows()]);
            }
            let (rows, mut sums) = (batch(), vec![0.0; increment.sums_len()]);
            let weights: Vec<f32> = rows.iter().map(|&row| data.weight(row) / rows.len() as f32).collect();
            let (total, log_total) = (weights.iter().sum::<f32>(), log_sum_exp(log_weights.iter().copied()));
            add_sums(&increment, &data.slots(&rows), &weights, &mut sums);
            let activities: Vec<f32> = increment.unit_activities(&sums).collect();
            let weights: Vec<f32> = log_weights.iter().map(|log| -total * (log - log_total).exp() as f32).collect();
            add_sums(&increment, &samples, &weights, &mut sums);
            let gradient = increment.pull_back(&mut sums);
            optimizer.apply(&mut increment, settings.step_at(step, STEPS), gradient);
            optimizer.track(&activities, total);
        }
        let samples = self.redraw(&self.merged(&increment)?, &samples, key.at(3))?;
        Ok((increment, samples))
    }

    /// What the held-out likelihood gains from an increment. `samples` are those of the `grown` product.
    fn gain(&self, increment: &Product, grown: &Product, samples: &Array2<f32>) -> Estimate {
        let base = self.product.base().over(self.data.layout());
        let log_ratios = |rows: &Array2<f32>, power: f64| -> Vec<f64> {
            log_f(increment, rows)
                .into_iter()
                .zip(row_slices(rows))
                .map(|(log_f, row)| power * (log_f - base.log_f(row)))
                .collect()
        };
        let log_z = match Exact::cheap(grown).zip(Exact::cheap(&self.product)) {
            Some((after, before)) => Estimate { value: after.log_sum() - before.log_sum(), error: 0.0 },
            // Both sets of samples are weighted to the product halfway between them.
            None => {
                let [up, down] = [(&self.samples, 0.5), (samples, -0.5)]
                    .map(|(rows, power)| log_mean_weight(&log_ratios(rows, power)));
                Estimate { value: up.value - down.value, error: up.error.hypot(down.error) }
            }
        };
        let rows = self.held_out.slots(&self.held_out.complete_rows());
        let log_ratio = Estimate::weighted_mean(&log_ratios(&rows, 1.0), |row| self.held_out.weight(row).into());
        Estimate { value: log_ratio.value - log_z.value, error: log_ratio.error.hypot(log_z.error) }
    }
}
