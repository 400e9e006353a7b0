//! What stands for the GPU backend in a build without it: a device that never opens.

use super::{Backend, Learner, UpdateOptions};
use crate::{
    model::{checkpoint::LearnerState, field::factorial::Independent, product::Product},
    support::error::{Error, Result},
};

#[derive(Clone, Debug)]
pub(crate) enum Accelerator {}

impl Accelerator {
    pub(crate) fn open() -> Result<Self> {
        Err(Error::options("contradiv was built without its `gpu` feature; turn that on, or use --device cpu"))
    }

    pub(crate) fn name(&self) -> &str {
        match *self {}
    }

    pub(crate) fn is_software(&self) -> bool {
        match *self {}
    }

    pub(crate) fn check(&self) -> Result<()> {
        match *self {}
    }

    pub(crate) fn backend(&self, _: &Product, _: &Independent) -> Box<dyn Backend> {
        match *self {}
    }

    pub(crate) fn learner(&self, _: &Product, _: &Independent, _: UpdateOptions, _: LearnerState) -> Box<dyn Learner> {
        match *self {}
    }
}
