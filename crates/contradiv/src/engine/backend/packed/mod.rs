//! The backend for products whose banks all declare [linear units](crate::expert::LinearUnits). It joins them into one model
//! of two layers, whose states are bits wherever they can be.
//!
//! Three things vary apart: a state is a bit or a number ([`layer_states`]), weights are in f32 or fixed point
//! ([`chain_weights`], [`products`], [`rounded_pairs`]), and each kind of unit has its own response ([`units`], [`visible_draw`]).
//! Direct terms may join them, or stand alone. They change only how the visible layer is drawn and weighed.

pub(crate) mod backend;
mod chain_weights;
mod completion;
pub(crate) mod factory;
mod group;
mod layer_states;
pub(crate) mod learner;
mod model;
mod products;
mod rounded_pairs;
mod section;
mod single_step;
mod tiles;
mod units;
mod update;
mod update_rows;
mod visible;
mod visible_draw;
