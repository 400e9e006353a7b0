//! Restricted Boltzmann machines on a GPU, over plain slices.
//!
//! Calls only queue work, which runs in order and is waited for when something is read. So they cannot fail on the
//! spot: the first [`Fault`] stays with the [`Gpu`], later work is dropped, and reads give NaN or zero bits. Ask
//! [`Gpu::fault`] before trusting what was read.

mod device;
mod kernel;
mod learner;
mod rbm;
mod shape;
mod stream;

pub use crate::{
    device::{Fault, Gpu},
    learner::{Learner, Rule, Step, Terms},
    rbm::{Column, Layer, Rbm},
    shape::words,
};
