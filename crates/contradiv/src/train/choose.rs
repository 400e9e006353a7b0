//! Filling in the settings that the user left open, from the size of the data or from a checkpoint.

use super::options::TrainOptions;
use crate::{
    data::{ColumnOptions, Dataset},
    error::{Error, Result},
    expert::ExpertSpec,
    plan::{Needs, Plan, row_work, whole_sum},
    product::Product,
    settings::{Method, Optimizer, Schedule, Settings, Steps},
};

const MOST_UPDATES: f64 = 20_000.0;
const FEWEST_UPDATES: f64 = 500.0;
const MOST_EPOCHS: f64 = 1000.0;
/// What a run of our choosing may cost: about a minute of one core.
const TRAINING_WORK: f64 = 2e11;

pub(super) fn experts(options: &TrainOptions, data: &Dataset) -> Vec<ExpertSpec> {
    const MOST_WEIGHTS: usize = 2_000_000;
    if !options.experts.is_empty() {
        return options.experts.clone();
    }
    let slots = data.layout().slots();
    let most = if options.method == Some(Method::Exact) { 12 } else { 512.min(MOST_WEIGHTS / slots).max(16) };
    vec![ExpertSpec::bernoulli((4 * slots).min(data.len() / 16).clamp(2, most))]
}

pub(super) fn batch(options: &TrainOptions, data: &Dataset) -> usize {
    options.batch.unwrap_or(data.len().min(if options.method == Some(Method::Exact) { 1000 } else { 100 }))
}

pub(super) fn settings(options: &TrainOptions, product: &Product, data: &Dataset, seed: u64) -> Result<Settings> {
    let method = options.method.unwrap_or(Method::Pcd);
    let plan = Plan::new(
        product,
        Needs { sampler: options.sampler, data: Some(data), exact_gradient: method == Method::Exact },
    )?;
    let batch = batch(options, data);
    let optimizer = options.optimizer.unwrap_or(Optimizer::Adam);
    let mut settings = Settings {
        experts: experts(options, data),
        method,
        sampler: plan.sampler,
        steps: options.steps.unwrap_or(Steps::fixed(if method == Method::Pcd { 5 } else { 1 })),
        batch,
        chains: options.chains.unwrap_or(batch.min(data.len())),
        epochs: 0,
        optimizer,
        rate: options.rate.unwrap_or(rate(optimizer, method, data)),
        schedule: options.schedule.unwrap_or(Schedule::Linear),
        centering: options.centering.unwrap_or(true),
        l1: options.l1.unwrap_or(0.0),
        l2: options.l2.unwrap_or(if options.epochs.is_some() { 0.0 } else { l2(data) }),
        seed,
        column_options: options.columns.as_ref().map(ColumnOptions::typed).unwrap_or_default(),
    };
    settings.check()?;
    refuse_unused(options, &settings)?;
    settings.epochs = options.epochs.unwrap_or_else(|| epochs(&settings, plan, product, data.len()));
    Ok(settings)
}

fn rate(optimizer: Optimizer, method: Method, data: &Dataset) -> f64 {
    match optimizer {
        Optimizer::Sgd => 0.05,
        Optimizer::Momentum => 0.005,
        Optimizer::Adam if method == Method::Exact => 0.03,
        // Adam moves every weight by about the rate, so a unit's input moves with the root of the width.
        Optimizer::Adam => one_digit((0.05 / (data.layout().columns().len() as f64).sqrt()).min(0.01)),
    }
}

/// A Gaussian prior on the weights, narrower as each unit has more of them. A run whose length the user set gets none.
fn l2(data: &Dataset) -> f64 {
    one_digit((data.layout().columns().len() as f64 / 16.0).min(10.0) / data.len() as f64)
}

fn epochs(settings: &Settings, plan: Plan, product: &Product, rows: usize) -> usize {
    let model_term = match whole_sum(product).filter(|_| settings.method == Method::Exact) {
        Some(sum) => 4.0 * sum.states() as f64 * row_work(product),
        None => (settings.chains * (1 + settings.steps.at(1, 2))) as f64 * plan.step_work(product),
    };
    let update_work = model_term + settings.batch.min(rows) as f64 * row_work(product);
    let updates = (TRAINING_WORK / update_work).clamp(FEWEST_UPDATES, MOST_UPDATES);
    (updates / rows.div_ceil(settings.batch) as f64).ceil().min(MOST_EPOCHS) as usize
}

/// Rounded so that the printed options are short.
fn one_digit(value: f64) -> f64 {
    format!("{value:.0e}").parse().unwrap_or(value)
}

/// An option that would be ignored is more likely a misunderstanding than a wish.
fn refuse_unused(options: &TrainOptions, settings: &Settings) -> Result<()> {
    match settings.method {
        Method::Exact if options.steps.is_some() || options.chains.is_some() || options.sampler.is_some() => {
            Err(Error::options("--method exact runs no chains; leave out --steps, --chains and --sampler"))
        }
        Method::Cd if options.chains.is_some_and(|chains| chains != settings.batch) => {
            Err(Error::options("--method cd starts one chain at each row of the batch; leave out --chains, or use pcd"))
        }
        _ => Ok(()),
    }
}

/// A checkpoint's settings, with the changes that leave its chains and its place in the data meaningful.
pub(super) fn resumed(options: &TrainOptions, saved: &Settings, seed: Option<u64>) -> Result<Settings> {
    fn differs<T: PartialEq>(given: Option<T>, saved: T) -> bool {
        given.is_some_and(|given| given != saved)
    }
    let columns = options.columns.as_ref().map(ColumnOptions::typed).filter(|typed| !typed.is_empty());
    let fixed = [
        ("--experts", !options.experts.is_empty() && options.experts != saved.experts),
        ("--method", differs(options.method, saved.method)),
        ("--sampler", differs(options.sampler, saved.sampler)),
        ("--batch", differs(options.batch, saved.batch)),
        ("--chains", differs(options.chains, saved.chains)),
        ("--optimizer", differs(options.optimizer, saved.optimizer)),
        ("--no-centering", differs(options.centering, saved.centering)),
        ("--seed", differs(seed, saved.seed)),
        ("an option for the columns", differs(columns.as_ref(), &saved.column_options)),
    ];
    if let Some((name, _)) = fixed.into_iter().find(|(_, differs)| *differs) {
        let saved = saved.options().join(" ");
        return Err(Error::options(format_args!(
            "{name} differs from the checkpoint's run ({saved}); leave it out, or leave out --resume to start again"
        )));
    }
    let settings = Settings {
        steps: options.steps.unwrap_or(saved.steps),
        epochs: options.epochs.unwrap_or(saved.epochs),
        rate: options.rate.unwrap_or(saved.rate),
        schedule: options.schedule.unwrap_or(saved.schedule),
        l1: options.l1.unwrap_or(saved.l1),
        l2: options.l2.unwrap_or(saved.l2),
        ..saved.clone()
    };
    settings.check()?;
    refuse_unused(options, &settings).map(|()| settings)
}
