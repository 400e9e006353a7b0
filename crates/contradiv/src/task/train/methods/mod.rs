//! The model's side of a gradient: how each method brings the learner's chains to where they count.

pub(crate) mod boosting;
pub(crate) mod gradient_ascent;
mod parallel_tempering;
#[cfg(test)]
mod tests;
mod trajectory_tempering;
mod unbiased_cd;

use contradiv_kernels::Key;

use self::{parallel_tempering::Tempered, trajectory_tempering::Trajectory, unbiased_cd::Coupled};
use crate::{
    engine::{
        backend::learner::{Batch, Learner},
        plan::Plan,
    },
    model::{
        FittedProduct,
        checkpoint::TemperingState,
        field::factorial::Independent,
        product::Product,
        settings::{Method, Settings},
    },
    support::{
        error::{Error, Result},
        ranks::Ranks,
    },
};

/// What an update knows before its gradient.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) update: usize,
    pub(super) steps: usize,
    /// That with which the learner completes the batch's rows.
    pub(super) data_key: Key,
    pub(super) key: Key,
}

pub(super) trait NegativePhase: Send {
    /// Moves the chains. It may change their number and their weights, or put the learner back to an earlier state.
    fn run(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, turn: Turn);

    /// The share of the planned rate that the method can bear.
    fn brake(&self) -> f32 {
        1.0
    }

    /// That of all the ranks.
    fn state(&self, _ranks: &Ranks) -> TemperingState {
        TemperingState::default()
    }

    fn trajectory(&self) -> &[Product] {
        &[]
    }

    /// Why the gradients so far should be doubted, if they should.
    fn doubt(&self) -> Option<String> {
        None
    }
}

struct PlainChains(Method);

impl NegativePhase for PlainChains {
    fn run(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, turn: Turn) {
        if self.0.starts_at_rows() {
            learner.backend().set_chains(batch.data, batch.rows, turn.data_key);
        }
        if self.0.has_chains() {
            learner.backend().sweep(turn.steps, turn.key);
        }
    }
}

/// The learner must already have any persistent chains.
pub(super) fn new(
    settings: &Settings,
    plan: &Plan,
    member: &FittedProduct,
    reference: &Independent,
    learner: &mut dyn Learner,
    saved: &TemperingState,
    ranks: &Ranks,
) -> Result<Box<dyn NegativePhase>> {
    let damaged = || Error::options("the checkpoint's ladder is damaged; leave out --resume");
    Ok(match settings.method {
        Method::Pt => Box::new(Tempered::new(learner.backend(), settings.chains, saved, ranks).ok_or_else(damaged)?),
        Method::Ptt if member.product.layout().is_lines() || member.product.layout().whitening().is_some() => {
            return Err(Error::options("--method ptt takes neither lines nor families that whiten; use --method pt"));
        }
        Method::Ptt => Box::new(Trajectory::new(settings, plan, member, reference, saved, ranks).ok_or_else(damaged)?),
        Method::UnbiasedCd if !plan.is_bitwise() => {
            return Err(Error::options(
                "--method unbiased-cd needs an RBM on complete rows of binary or categorical columns; use --method pcd",
            ));
        }
        Method::UnbiasedCd => Box::new(Coupled::default()),
        method => Box::new(PlainChains(method)),
    })
}
