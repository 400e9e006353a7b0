//! The JSON that describes a file's arrays.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{
    data::schema::Schema,
    model::{
        CurvePoint, Model,
        checkpoint::Trials,
        expert::spec::ExpertSpec,
        settings::{Stage, method::Method},
    },
};

pub(super) const LATEST_FORMAT: u32 = 2;

/// The earliest format that holds the model, so that earlier releases open every model that they can.
pub(super) fn format_of(model: &Model) -> u32 {
    let is_new = |Stage { settings, .. }: &Stage| settings.method == Method::Pseudo || settings.merge_exclusive;
    let has_direct_terms = model.products.iter().any(|fitted| fitted.product.direct().is_some());
    if has_direct_terms || !model.schema.geometry.groups.is_empty() || model.history.iter().any(is_new) { 2 } else { 1 }
}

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
