//! The model's side of a gradient: how a method brings the learner's chains to where they count.

use contradiv_kernels::Key;

use crate::{
    engine::backend::learner::{Batch, Learner},
    model::{checkpoint::NegativePhaseState, product::Product, settings::Settings},
    support::{message::Message, random::Purpose, ranks::Ranks},
};

pub(crate) trait NegativePhase: Send {
    /// It may also change the chains' number and their weights, or put the learner back to an earlier state.
    fn move_chains(&mut self, learner: &mut Box<dyn Learner>, batch: &mut Batch<'_>, inputs: NegativePhaseInputs);

    /// The share of the planned rate that the method can bear.
    fn rate_factor(&self) -> f32 {
        1.0
    }

    /// What a checkpoint must hold of it, from all the ranks.
    fn state(&self, _ranks: &Ranks) -> NegativePhaseState {
        NegativePhaseState::default()
    }

    /// The earlier products that the model keeps, for its samples and log Z to follow.
    fn trajectory(&self) -> &[Product] {
        &[]
    }

    /// Why the gradients so far should be doubted, if they should.
    fn warning(&self) -> Option<Message> {
        None
    }
}

/// What a negative phase is told of the present update.
#[derive(Clone, Copy)]
pub(crate) struct NegativePhaseInputs {
    pub(super) update: usize,
    /// The sampler's steps.
    pub(super) steps: usize,
    /// The key with which the learner completes the batch's rows.
    pub(crate) data_key: Key,
    /// The key of all the phase's other random numbers.
    pub(super) key: Key,
}

impl NegativePhaseInputs {
    pub(crate) fn new(settings: &Settings, update: usize, planned: usize) -> Self {
        let key = Purpose::Update.key(settings.seed).at(update as u64);
        Self { update, steps: settings.steps.at(update, planned), data_key: key.at(0), key: key.at(1) }
    }
}
