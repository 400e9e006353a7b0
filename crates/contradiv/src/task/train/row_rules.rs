//! Where training differs between rows of fixed columns and lines of text: a table of values for each.

use crate::{
    data::{dataset::Dataset, layout::Layout},
    model::{expert::spec::ExpertSpec, settings::method::Method},
};

/// The defaults and limits of training for one shape of row.
pub(super) struct RowRules {
    /// The default bank, given any method that the user chose.
    pub(super) experts: fn(Option<Method>, &Dataset) -> ExpertSpec,
    /// The default among the methods that run chains.
    pub(super) chain_method: Method,
    /// The default number of Gibbs steps of a persistent chain, for each update.
    pub(super) persistent_gibbs_steps: u32,
    /// Whether persistent chains are watched for getting stuck, which needs each slot to keep its meaning.
    pub(super) watches_chains: bool,
    /// Adam's default rate, if it need not depend on the number of columns.
    pub(super) adam_rate: Option<f64>,
    /// Whether settings can be compared by their held-out likelihoods in a fair time.
    pub(super) affords_search: bool,
    pub(super) unsupported_methods: &'static [Method],
}

const COLUMNS: RowRules = RowRules {
    experts: bernoulli_bank,
    chain_method: Method::Pcd,
    persistent_gibbs_steps: 5,
    watches_chains: true,
    adam_rate: None,
    affords_search: true,
    unsupported_methods: &[],
};

const LINES: RowRules = RowRules {
    experts: hmm_bank,
    chain_method: Method::Cd,
    persistent_gibbs_steps: 1,
    watches_chains: false,
    adam_rate: Some(0.1),
    // One likelihood of lines costs as much as a run.
    affords_search: false,
    unsupported_methods: &[Method::Ptt, Method::Boost],
};

impl RowRules {
    pub(super) fn of(layout: &Layout) -> &'static Self {
        match layout.lengths() {
            None => &COLUMNS,
            Some(_) => &LINES,
        }
    }

    pub(super) fn refuses(&self, method: Method) -> bool {
        self.unsupported_methods.contains(&method)
    }
}

fn bernoulli_bank(method: Option<Method>, data: &Dataset) -> ExpertSpec {
    const MOST_WEIGHTS: usize = 2_000_000;
    let slots = data.layout().slots();
    let most = if method == Some(Method::Exact) { 12 } else { 256.min(MOST_WEIGHTS / slots).max(16) };
    // A product that fits its own class too closely still tells it from the others, and the head allows for that.
    let affordable = if data.labels().is_some() { (data.len() / 2).min(256) } else { data.len() / 16 };
    ExpertSpec::bernoulli((4 * slots).min(affordable).clamp(2, most))
}

fn hmm_bank(method: Option<Method>, data: &Dataset) -> ExpertSpec {
    let slots = data.layout().slots();
    let symbols = data.len() as f64 * data.layout().row_shape().mean_cells();
    let most = if method == Some(Method::Exact) { 3 } else { 40 };
    match method {
        Some(Method::Em) => ExpertSpec::hmm(1, ((symbols / (20 * slots) as f64) as usize).clamp(2, 64)),
        _ => ExpertSpec::hmm(((symbols / (80 * slots) as f64) as usize).clamp(2, most), 4),
    }
}
