//! The backends, so that one test can run on each.

use std::{
    io::Write,
    sync::{Arc, LazyLock},
};

use super::*;
use crate::{
    engine::backend::{
        Backend, factory::BackendFactory, general::factory::GeneralFactory, gpu::Accelerator, learner::UpdateOptions,
        packed::factory::PackedFactory,
    },
    model::settings::{hardware::Precision, method::ModelTerm, sampler::Sampler},
};

/// Set where an adapter is known to exist, so that tests fail without one where they would be skipped.
const REQUIRE_GPU: &str = "CONTRADIV_REQUIRE_GPU";

static GPU: LazyLock<Option<Accelerator>> = LazyLock::new(|| match Accelerator::open() {
    Ok(open) => Some(open),
    Err(error) if std::env::var_os(REQUIRE_GPU).is_some() => panic!("{error}"),
    Err(error) => {
        // The harness hides `eprintln!` from a test that passes.
        writeln!(std::io::stderr(), "SKIPPED: the GPU's part of each statistical test, since {error}").unwrap();
        None
    }
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BackendKind {
    General,
    Packed,
    /// The packed backend in fixed point.
    Fixed,
    Gpu,
}

impl BackendKind {
    /// Those that hold states as bits.
    pub(crate) fn bitwise() -> Vec<Self> {
        [Self::unrounded(), vec![Self::Fixed]].concat()
    }

    /// Those of them whose arithmetic is that of the general backend.
    pub(crate) fn unrounded() -> Vec<Self> {
        [Self::Packed].into_iter().chain(GPU.as_ref().map(|_| Self::Gpu)).collect()
    }

    pub(crate) fn all() -> Vec<Self> {
        [vec![Self::General], Self::bitwise()].concat()
    }

    pub(crate) fn factory(self) -> Arc<dyn BackendFactory> {
        let general = GeneralFactory { samplers: Sampler::Gibbs.into(), model_term: ModelTerm::Chains };
        match self {
            Self::General => Arc::new(general),
            Self::Packed | Self::Fixed => Arc::new(PackedFactory { precision: self.precision() }),
            Self::Gpu => gpu().factory(Arc::new(general)),
        }
    }

    pub(crate) fn backend(self, product: &Product, reference: &Independent) -> Box<dyn Backend> {
        self.factory().backend(product, reference)
    }

    pub(crate) fn learner(
        self,
        product: &Product,
        reference: &Independent,
        update_options: UpdateOptions,
        state: LearnerState,
    ) -> Box<dyn Learner> {
        self.factory().learner(product, reference, update_options, state)
    }

    /// With no centring, penalty or moments.
    pub(crate) fn plain_learner(self, product: &Product, reference: &Independent) -> Box<dyn Learner> {
        self.learner(product, reference, UpdateOptions::default(), fresh_state(product, reference, 0))
    }

    pub(crate) fn precision(self) -> Precision {
        if self == Self::Fixed { Precision::Auto } else { Precision::F32 }
    }

    /// For a backend that a public option chooses.
    pub(crate) fn device(self) -> crate::Device {
        if self == Self::Gpu { crate::Device::Gpu } else { crate::Device::Cpu }
    }
}

/// A context with the GPU open, which spares each call the compiling of its kernels.
pub(crate) fn context() -> crate::Context<'static> {
    let mut context = crate::Context::new();
    context.accelerator = GPU.clone();
    context
}

/// An earlier test's fault would otherwise show only as wrong numbers.
fn gpu() -> &'static Accelerator {
    let gpu = GPU.as_ref().expect("the GPU is listed only if there is one");
    gpu.check().unwrap();
    gpu
}
