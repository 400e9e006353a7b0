//! The training methods, and the one place where a [`Method`] picks its code.
//!
//! Boosting is a procedure of its own. The others share one loop, and those with chains differ only in their negative phase. A new
//! one needs a variant of `Method`, a file here that implements [`NegativePhase`], and an arm in [`choose_negative_phase`].
//! The compiler then points to its defaults and its cost, in `defaults`.

mod boosting;
mod chain_watch;
mod contrastive_divergence;
pub(super) mod gradient_ascent;
pub(super) mod negative_phase;
mod no_chains;
mod parallel_tempering;
mod persistent_cd;
pub(super) mod procedure;
mod trajectory_tempering;
mod unbiased_cd;

#[cfg(test)]
mod tests;

use self::{
    boosting::Boosting,
    chain_watch::ChainWatch,
    contrastive_divergence::ContrastiveDivergence,
    gradient_ascent::{GradientAscent, start_learner},
    negative_phase::NegativePhase,
    no_chains::NoChains,
    parallel_tempering::ParallelTempering,
    persistent_cd::PersistentCd,
    procedure::Procedure,
    trajectory_tempering::TrajectoryTempering,
    unbiased_cd::UnbiasedCd,
};
use crate::{
    engine::{
        backend::learner::Learner,
        context::Context,
        plan::{Plan, needs::Needs},
    },
    model::{
        FittedProduct,
        checkpoint::{LearnerState, NegativePhaseState},
        field::factorial::Independent,
        settings::{Settings, method::Method},
    },
    support::{
        error::{Error, Result},
        message::message,
        ranks::Ranks,
    },
    task::train::{
        batch_order::BatchOrder,
        rank_shard::{BatchBuffers, RankShard},
        row_rules::RowRules,
        training_data::TrainingData,
    },
};

/// The procedure that trains one product on all its rows. `state` holds the chains of all the ranks.
pub(super) fn start_procedure(
    training: &TrainingData,
    rows: &RankShard,
    fitted: &FittedProduct,
    state: LearnerState,
    settings: Settings,
    context: &mut Context<'_>,
) -> Result<Procedure> {
    if settings.method == Method::Boost {
        return Ok(Procedure::Boosting(Box::new(Boosting::new(training, &rows.data, fitted, state, settings)?)));
    }
    let plan = Plan::new(&fitted.product, Needs::for_training(&settings, &rows.data))?.on(training.device, context)?;
    start_gradient_ascent(rows.clone(), BatchOrder::shuffled(), fitted, state, settings, plan)
}

pub(super) fn start_gradient_ascent(
    rows: RankShard,
    order: BatchOrder,
    fitted: &FittedProduct,
    mut state: LearnerState,
    settings: Settings,
    plan: Plan,
) -> Result<Procedure> {
    let (saved, reference) = (std::mem::take(&mut state.negative_phase), fitted.reference_for(&rows.data).into_owned());
    let mut learner = start_learner(&fitted.product, &reference, state, &settings, &plan, &rows.ranks)?;
    let negative_phase =
        choose_negative_phase(&settings, &plan, fitted, &reference, &mut *learner, &saved, &rows.ranks)?;
    let (buffers, done) = (BatchBuffers::default(), fitted.updates);
    let ascent = GradientAscent { rows, order, buffers, settings, plan, learner, negative_phase, done };
    Ok(Procedure::GradientAscent(Box::new(ascent)))
}

/// The learner must already have any persistent chains.
fn choose_negative_phase(
    settings: &Settings,
    plan: &Plan,
    fitted: &FittedProduct,
    reference: &Independent,
    learner: &mut dyn Learner,
    saved: &NegativePhaseState,
    ranks: &Ranks,
) -> Result<Box<dyn NegativePhase>> {
    let damaged = || Error::options(message!("the checkpoint's ladder is damaged; leave out {}", [Resume]));
    Ok(match settings.method {
        Method::Cd => Box::new(ContrastiveDivergence),
        Method::Pcd if RowRules::of(fitted.product.layout()).watches_chains => {
            let means = reference.over(fitted.product.layout()).means();
            Box::new(PersistentCd::watched(ChainWatch::new(means, settings.chains, saved, ranks)))
        }
        Method::Pcd => Box::new(PersistentCd::default()),
        Method::Pt => {
            Box::new(ParallelTempering::new(learner.backend(), settings.chains, saved, ranks).ok_or_else(damaged)?)
        }
        Method::Ptt
            if RowRules::of(fitted.product.layout()).refuses(Method::Ptt)
                || fitted.product.layout().whitening().is_some() =>
        {
            return Err(Error::options(message!(
                "{} takes neither lines nor families that whiten; use {}",
                [Method = Method::Ptt],
                [Method = Method::Pt]
            )));
        }
        Method::Ptt => {
            Box::new(TrajectoryTempering::new(settings, plan, fitted, reference, saved, ranks).ok_or_else(damaged)?)
        }
        Method::UnbiasedCd if !plan.is_bitwise() => {
            return Err(Error::options(message!(
                "{} needs an RBM on complete rows of binary or categorical columns; use {}",
                [Method = Method::UnbiasedCd],
                [Method = Method::Pcd]
            )));
        }
        Method::UnbiasedCd => Box::new(UnbiasedCd::default()),
        Method::Exact | Method::Em | Method::Pseudo => Box::new(NoChains),
        Method::Boost => unreachable!("boosting is a procedure of its own"),
    })
}
