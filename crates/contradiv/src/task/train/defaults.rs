//! Filling in the settings that the user left open, from the size of the data.

use super::{class_split::ClassSplit, options::TrainOptions, row_rules::RowRules};
use crate::{
    data::{dataset::Dataset, ingest::options::ColumnOptions},
    engine::{
        inference::inference_for,
        plan::{Plan, needs::Needs},
    },
    model::{
        expert::{BlockRole, spec::ExpertSpec},
        product::Product,
        settings::{
            Settings,
            effort::Effort,
            hardware::Precision,
            method::Method,
            optimizer::{Optimizer, Schedule},
            sampler::Sampler,
            steps::Steps,
        },
    },
    support::{
        budgets::TRAINING_WORK,
        error::{Error, Result},
        message::message,
    },
};

const MOST_UPDATES: f64 = 120_000.0;
const FEWEST_UPDATES: f64 = 500.0;
const MOST_EPOCHS: f64 = 1500.0;
const MOST_EPOCHS_OF_A_CLASS: f64 = 200.0;
const EM_ITERATIONS: [f64; 2] = [30.0, 300.0];
const BOOSTING_CHAINS: usize = 4000;
const CHAINS_BATCH: usize = 100;
const PSEUDO_BATCH: usize = 128;
const EXACT_BATCH: usize = 1000;

pub(super) fn experts(options: &TrainOptions, data: &Dataset) -> Vec<ExpertSpec> {
    if !options.experts.is_empty() {
        return options.experts.clone();
    }
    vec![(RowRules::of(data.layout()).experts)(options.method, data)]
}

/// The most rows that an update holds in memory at once.
pub(super) fn largest_batch(options: &TrainOptions, data: &Dataset) -> usize {
    let is_summed = !data.layout().real_slots().is_empty();
    let is_summed =
        options.method.map_or(is_summed, |method| [Method::Exact, Method::Em, Method::Boost].contains(&method));
    options.batch.unwrap_or(if is_summed { EXACT_BATCH } else { CHAINS_BATCH }).min(data.len())
}

/// The settings, and the work of their run. `length` scales a run of our choosing: 1 is that of normal effort.
pub(super) fn settings(
    options: &TrainOptions,
    experts: Vec<ExpertSpec>,
    product: &Product,
    split: &ClassSplit,
    length: f64,
    seed: u64,
) -> Result<(Settings, f64)> {
    let data = &split.parts[split.typical()].0;
    let method = options.method.unwrap_or_else(|| method(options, product, data));
    let plan = Plan::new(
        product,
        Needs {
            sampler: options.sampler,
            precision: options.precision,
            data: Some(data),
            model_term: method.model_term(),
            ..Needs::default()
        },
    )?;
    let batch = options.batch.unwrap_or(data.len().min(match method {
        Method::Cd | Method::Pcd | Method::Pt | Method::Ptt | Method::UnbiasedCd => CHAINS_BATCH,
        Method::Pseudo => PSEUDO_BATCH,
        Method::Exact | Method::Boost => EXACT_BATCH,
        Method::Em => usize::MAX,
    }));
    let optimizer = options.optimizer.unwrap_or(if method == Method::Em { Optimizer::Sgd } else { Optimizer::Adam });
    let is_penalized = product.blocks().iter().any(|(block, _)| block.role.is_penalized())
        && data.labels().is_none()
        && options.epochs.is_none()
        && ![Method::Em, Method::Boost].contains(&method);
    let mut settings = Settings {
        experts,
        method,
        sampler: plan.sampler(),
        steps: options.steps.unwrap_or(Steps::fixed(match method {
            Method::Boost => 10,
            Method::Pcd | Method::Ptt if plan.sampler() == Sampler::Gibbs => {
                RowRules::of(data.layout()).persistent_gibbs_steps
            }
            Method::Pcd if plan.sampler() == Sampler::Metropolis => 5,
            _ => 1,
        })),
        batch,
        chains: options.chains.unwrap_or(match method {
            Method::Boost => BOOSTING_CHAINS,
            Method::Exact | Method::Em | Method::Pseudo => 1,
            _ => batch.min(data.len()),
        }),
        epochs: 0,
        optimizer,
        rate: options.rate.unwrap_or(rate(optimizer, method, data)),
        schedule: options.schedule.unwrap_or(Schedule::Linear),
        centering: options.centering.unwrap_or(true),
        l1: options.l1.unwrap_or(0.0),
        sparsity: options.sparsity.unwrap_or(0.0),
        l2: options.l2.unwrap_or(if is_penalized { l2(data) } else { 0.0 }),
        group_lasso: options.group_lasso.unwrap_or(0.0),
        merge_exclusive: options.merge_exclusive.unwrap_or(false),
        precision: options.precision.unwrap_or(Precision::Auto),
        seed,
        column_options: options.columns.as_ref().map(ColumnOptions::flags).unwrap_or_default(),
    };
    settings.check()?;
    refuse_unused(options, &settings)?;
    if product.banks().count() > 0 {
        refuse_unused_penalties(product, &settings)?;
    }
    let work = update_work(&settings, &plan, product, data);
    settings.epochs =
        options.epochs.unwrap_or_else(|| epochs(&settings, work, product, data, length, split.parts.len()));
    let work = work * settings.updates(data.len()) as f64;
    Ok((settings, work))
}

/// How much longer than normal the runs are.
pub(super) fn length(options: &TrainOptions) -> f64 {
    match options.effort {
        Some(Effort::Quick) => 1.0 / 6.0,
        None | Some(Effort::Normal) => 1.0,
        Some(Effort::Thorough) => 5.0,
    }
}

pub(super) fn sets_chains(options: &TrainOptions) -> bool {
    options.steps.is_some() || options.chains.is_some() || options.sampler.is_some()
}

fn sets_steps(options: &TrainOptions) -> bool {
    let TrainOptions { batch, optimizer, rate, schedule, centering, l1, l2, sparsity, group_lasso, .. } = options;
    batch.is_some()
        || optimizer.is_some()
        || schedule.is_some()
        || centering.is_some()
        || rate.or(*l1).or(*l2).or(*sparsity).or(*group_lasso).is_some()
}

/// The method with the least bias among those that are affordable, and that use every option that was given.
fn method(options: &TrainOptions, product: &Product, data: &Dataset) -> Method {
    let is_affordable = |work: f64| work * FEWEST_UPDATES <= TRAINING_WORK;
    if sets_chains(options) {
        Method::Pcd
    } else if product.can_maximize() && !sets_steps(options) {
        Method::Em
    } else if starts_fitted(product)
        || (!product.layout().real_slots().is_empty()
            && inference_for(product.layout())
                .exact_gradient_work(product, data, largest_batch(options, data))
                .is_some_and(is_affordable))
    {
        Method::Exact
    } else if data.labels().is_some() {
        Method::Cd
    } else {
        RowRules::of(product.layout()).chain_method
    }
}

fn starts_fitted(product: &Product) -> bool {
    // A direct term leaves the real columns to the base, which starts at their fit too.
    let lone_direct = product.banks().next().filter(|_| product.banks().count() == 1 && product.direct().is_some());
    product.lone_bank().or(lone_direct).is_some_and(|(bank, _)| bank.expert.capabilities().properties.starts_fitted)
}

fn rate(optimizer: Optimizer, method: Method, data: &Dataset) -> f64 {
    let root_of_width = (data.layout().columns().len() as f64).sqrt();
    if let (Optimizer::Adam, Some(rate)) = (optimizer, RowRules::of(data.layout()).adam_rate) {
        return rate;
    }
    match optimizer {
        Optimizer::Sgd => 0.05,
        Optimizer::Momentum => 0.005,
        // Adam moves every weight by about the rate, so a unit's input moves with the root of the width.
        Optimizer::Adam if method == Method::Boost => one_digit((0.6 / root_of_width).min(0.2)),
        Optimizer::Adam if method == Method::Exact => one_digit((0.15 / root_of_width).min(0.1)),
        Optimizer::Adam if data.labels().is_some() => one_digit((0.16 / root_of_width).min(0.01)),
        Optimizer::Adam => one_digit((0.05 / root_of_width).min(0.01)),
    }
}

/// A Gaussian prior on the weights, narrower as each unit has more of them. A run whose length the user set gets none.
fn l2(data: &Dataset) -> f64 {
    one_digit((data.layout().columns().len() as f64 / 16.0).min(10.0) / data.len() as f64)
}

fn update_work(settings: &Settings, plan: &Plan, product: &Product, data: &Dataset) -> f64 {
    let (batch, steps) = (settings.batch.min(data.len()), settings.steps.at(1, 2) as f64);
    let steps = match settings.method {
        Method::Exact | Method::Em => {
            return plan.gradient_work(product, batch)
                + inference_for(product.layout()).exact_gradient_work(product, data, batch).unwrap_or(0.0);
        }
        Method::Cd | Method::Pcd | Method::Boost => steps,
        Method::Pseudo => 0.0,
        // With the usual number of rungs, the swaps and the snapshots, or the steps until a pair meets.
        Method::Pt => 10.0 * (steps + 1.0),
        Method::Ptt => steps + 12.0,
        Method::UnbiasedCd => 2.0 * steps + 50.0,
    };
    let gaps = (batch * data.gappy_rows().len()) as f64 / data.len() as f64;
    plan.gradient_work(product, batch + settings.chains)
        + (settings.chains as f64 * steps + 10.0 * gaps) * plan.step_work(product)
}

fn epochs(
    settings: &Settings,
    update_work: f64,
    product: &Product,
    data: &Dataset,
    length: f64,
    classes: usize,
) -> usize {
    let updates = length * TRAINING_WORK / (classes as f64).sqrt() / update_work;
    match settings.method {
        // The closed form is that of all the rows, which each class must then move away from.
        Method::Exact if starts_fitted(product) && classes == 1 => 0,
        _ if product.banks().count() == 0 => 0,
        Method::Boost => 0,
        Method::Em => updates.clamp(EM_ITERATIONS[0], EM_ITERATIONS[1]) as usize,
        _ => {
            let updates = updates.min(length * MOST_UPDATES).max(FEWEST_UPDATES * length.sqrt());
            let most = if classes > 1 { MOST_EPOCHS_OF_A_CLASS } else { MOST_EPOCHS };
            (updates / data.len().div_ceil(settings.batch) as f64).min(length * most).ceil() as usize
        }
    }
}

/// Rounded so that the printed options are short.
pub(super) fn two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

fn one_digit(value: f64) -> f64 {
    format!("{value:.0e}").parse().unwrap_or(value)
}

fn refuse_unused_penalties(product: &Product, settings: &Settings) -> Result<()> {
    let has = |role: BlockRole| product.blocks().iter().any(|(block, _)| block.role == role);
    let (has_weights, has_couplings) = (has(BlockRole::Weights), has(BlockRole::Couplings));
    let refusal = if settings.l1 + settings.l2 > 0.0 && !has_weights && !has_couplings {
        message!(
            "{} and {} act on bernoulli, drelu, mixture and pairwise experts, and there are none; leave them out",
            [L1],
            [L2]
        )
    } else if settings.sparsity > 0.0 && !has_weights {
        message!("{} acts on bernoulli, drelu and mixture experts, and there are none; leave it out", [Sparsity])
    } else if settings.group_lasso > 0.0 && !has_couplings {
        message!(
            "{} acts on the pairwise expert, and there is none; leave it out, or add {}",
            [GroupLasso],
            [Experts = "pairwise"]
        )
    } else {
        return Ok(());
    };
    Err(Error::options(refusal))
}

/// An option that would be ignored is more likely a misunderstanding than a wish.
pub(super) fn refuse_unused(options: &TrainOptions, settings: &Settings) -> Result<()> {
    match settings.method {
        method @ (Method::Exact | Method::Em | Method::Pseudo) if sets_chains(options) => Err(Error::options(
            message!("{} runs no chains; leave out {}, {} and {}", [Method = method], [Steps], [Chains], [Sampler]),
        )),
        Method::Em if sets_steps(options) => Err(Error::options(message!(
            "{} uses all rows at once and takes no gradient steps; leave out {}, {}, {}, {}, {} and any penalty",
            [Method = Method::Em],
            [Batch],
            [Optimizer],
            [Rate],
            [Schedule],
            [NoCentering]
        ))),
        Method::Boost if options.epochs.is_some() => Err(Error::options(message!(
            "{} ends by itself, at most at the count in {}; leave out {}",
            [Method = Method::Boost],
            [Experts],
            [Epochs]
        ))),
        method if method.starts_at_rows() && options.chains.is_some_and(|chains| chains != settings.batch) => {
            Err(Error::options(message!(
                "{} starts one chain at each row of the batch; leave out {}, or use pcd",
                [Method = method],
                [Chains]
            )))
        }
        _ => Ok(()),
    }
}
