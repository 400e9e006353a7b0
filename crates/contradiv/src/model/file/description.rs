//! The JSON that describes a file's arrays.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{
    data::schema::Schema,
    model::{CurvePoint, checkpoint::Trials, expert::spec::ExpertSpec, settings::Stage},
};

pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct FileDescription<'a> {
    pub(super) version: u32,
    pub(super) schema: Cow<'a, Schema>,
    pub(super) products: Vec<ProductDescription>,
    pub(super) history: Cow<'a, [Stage]>,
    #[serde(default)]
    pub(super) curve: Cow<'a, [CurvePoint]>,
    /// Only a checkpoint has one. It is text because many JSON readers round large integers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) data_fingerprint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trials: Option<Trials>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ProductDescription {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) class: Option<String>,
    pub(super) experts: Vec<ExpertSpec>,
    pub(super) share: f64,
    pub(super) updates: usize,
}
