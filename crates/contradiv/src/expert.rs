//! The trait that adds a family of experts.
//!
//! A model's density is `base(v) * f_1(v) * f_2(v) * ... / Z`. An [`Expert`] is a *bank*: any number of factors from
//! one family, evaluated together on a batch of rows. To add a family, implement the trait, put it in a
//! [`Registry`], and run [`check_expert`](crate::check_expert) on it. `examples/own_expert.rs` does all three.

pub use crate::{
    data::layout::{Layout, support::Support},
    model::{
        expert::{
            Block, Expert, Hidden, Smooth, Tail,
            linear_units::{LinearUnits, Units},
            spec::ExpertSpec,
        },
        families::registry::Registry,
        field::Field,
    },
    support::random::Random,
};
