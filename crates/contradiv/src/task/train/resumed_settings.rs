//! What may change when a run goes on from a checkpoint.

use super::{defaults::refuse_unused, options::TrainOptions};
use crate::{
    data::ingest::options::ColumnOptions,
    model::settings::Settings,
    support::{
        error::{Error, Result},
        mention::OptionName,
        message::{Message, message},
    },
};

/// A checkpoint's settings, with the changes that leave its chains and its place in the data meaningful.
pub(super) fn settings(options: &TrainOptions, saved: &Settings, seed: Option<u64>) -> Result<Settings> {
    fn differs<T: PartialEq>(given: Option<T>, saved: T) -> bool {
        given.is_some_and(|given| given != saved)
    }
    let columns = options.columns.as_ref().map(ColumnOptions::flags).filter(|flags| !flags.is_empty());
    let fixed: [(Message, bool); _] = [
        (OptionName::Experts.into(), !options.experts.is_empty() && options.experts != saved.experts),
        (OptionName::Method.into(), differs(options.method, saved.method)),
        (OptionName::Sampler.into(), differs(options.sampler, saved.sampler)),
        (OptionName::Batch.into(), differs(options.batch, saved.batch)),
        (OptionName::Chains.into(), differs(options.chains, saved.chains)),
        (OptionName::Optimizer.into(), differs(options.optimizer, saved.optimizer)),
        (OptionName::NoCentering.into(), differs(options.centering, saved.centering)),
        (OptionName::MergeExclusive.into(), differs(options.merge_exclusive, saved.merge_exclusive)),
        (OptionName::Seed.into(), differs(seed, saved.seed)),
        ("an option for the columns".into(), differs(columns.as_ref(), &saved.column_options)),
    ];
    if let Some((name, _)) = fixed.into_iter().find(|(_, differs)| *differs) {
        let saved = saved.options();
        return Err(Error::options(message!(
            "{} differs from the checkpoint's run ({}); leave it out, or leave out {} to start again",
            name,
            saved,
            [Resume]
        )));
    }
    let settings = Settings {
        steps: options.steps.unwrap_or(saved.steps),
        epochs: options.epochs.unwrap_or(saved.epochs),
        rate: options.rate.unwrap_or(saved.rate),
        schedule: options.schedule.unwrap_or(saved.schedule),
        l1: options.l1.unwrap_or(saved.l1),
        l2: options.l2.unwrap_or(saved.l2),
        sparsity: options.sparsity.unwrap_or(saved.sparsity),
        group_lasso: options.group_lasso.unwrap_or(saved.group_lasso),
        precision: options.precision.unwrap_or(saved.precision),
        ..saved.clone()
    };
    settings.check()?;
    refuse_unused(options, &settings).map(|()| settings)
}
