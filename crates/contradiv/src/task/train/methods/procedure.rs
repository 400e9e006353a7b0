//! The two ways in which a product is trained.

use super::{boosting::Boosting, gradient_ascent::GradientAscent};
use crate::{
    model::{checkpoint::LearnerState, product::Product},
    support::{error::Result, message::Message},
};

/// The training of one product: a sequence of updates, which can be saved and resumed at any one of them.
pub(crate) enum Procedure {
    /// Each update moves all the parameters.
    GradientAscent(Box<GradientAscent>),
    /// Each update adds one expert.
    Boosting(Box<Boosting>),
}

impl Procedure {
    pub(crate) fn done(&self) -> usize {
        match self {
            Self::GradientAscent(ascent) => ascent.done,
            Self::Boosting(boosting) => boosting.done(),
        }
    }

    /// It falls if boosting ends early.
    pub(crate) fn planned(&self) -> usize {
        match self {
            Self::GradientAscent(ascent) => ascent.planned(),
            Self::Boosting(boosting) => boosting.planned(),
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.done() >= self.planned()
    }

    /// Whether the parameters are seen to have overflowed.
    pub(crate) fn has_overflowed(&mut self) -> bool {
        match self {
            Self::GradientAscent(ascent) => ascent.has_overflowed(),
            // An increment that overflows gains nothing, so it is never kept.
            Self::Boosting(_) => false,
        }
    }

    pub(crate) fn product(&self) -> Product {
        match self {
            Self::GradientAscent(ascent) => ascent.learner.product(),
            Self::Boosting(boosting) => boosting.product().clone(),
        }
    }

    /// What a checkpoint must hold beside the product.
    pub(crate) fn state(&self) -> Result<LearnerState> {
        match self {
            Self::GradientAscent(ascent) => ascent.state(),
            Self::Boosting(boosting) => Ok(boosting.state()),
        }
    }

    /// The earlier products that the model keeps, for its samples and log Z to follow.
    pub(crate) fn trajectory(&self) -> &[Product] {
        match self {
            Self::GradientAscent(ascent) => ascent.negative_phase.trajectory(),
            Self::Boosting(_) => &[],
        }
    }

    /// Why the updates so far should be doubted, if they should.
    pub(crate) fn warning(&self) -> Option<Message> {
        match self {
            Self::GradientAscent(ascent) => ascent.negative_phase.warning(),
            Self::Boosting(_) => None,
        }
    }
}
