//! The families that tie discrete columns together with no hidden states: `f(v, beta) = exp(beta term(v))`.
//!
//! `pairwise` couples every two binary or categorical columns, and `tree` those that a forest joins. `synchrony` has a potential
//! for each number of binary columns that are on.

mod tree_fit;

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::{
    data::{
        dataset::Dataset,
        layout::{Layout, sites::Sites},
    },
    model::{
        expert::{
            Block, BlockRole, Expert, Smooth, Tail,
            capabilities::{BankProperties, Capabilities, learning::DataStart},
            spec::ExpertSpec,
        },
        field::{direct_term::DirectTerm, pair_graph::PairGraph},
    },
    support::{
        error::{Error, Result},
        random::Random,
    },
};

/// Choosing a forest compares every two slots, and a sweep keeps a coupling for each such pair.
pub(crate) const MOST_PAIRED_SLOTS: usize = 30_000;

#[derive(Debug)]
pub(super) struct DirectBank(DirectTerm);

pub(super) fn pairwise(spec: &ExpertSpec, layout: &Layout) -> Result<DirectBank> {
    Ok(DirectBank(DirectTerm::Pairs(Arc::new(PairGraph::complete(paired_sites(spec, layout)?)))))
}

pub(super) fn tree(spec: &ExpertSpec, layout: &Layout) -> Result<DirectBank> {
    Ok(DirectBank(DirectTerm::Pairs(Arc::new(PairGraph::forest(paired_sites(spec, layout)?, layout.forest())))))
}

pub(super) fn synchrony(spec: &ExpertSpec, layout: &Layout) -> Result<DirectBank> {
    let sites = sites_for_one(spec, layout)?;
    if binary_count(&sites) == 0 {
        return Err(Error::options(
            "synchrony counts the binary columns that are on, and there are none; use bernoulli",
        ));
    }
    Ok(DirectBank(DirectTerm::Synchrony(Arc::new(sites))))
}

fn sites_for_one(spec: &ExpertSpec, layout: &Layout) -> Result<Sites> {
    match (spec.count(), spec.states()) {
        (0 | 1, None) => Ok(Sites::of(layout)),
        _ => Err(Error::options(format_args!("{spec} is one expert, and takes no count; write {}", spec.kind()))),
    }
}

fn paired_sites(spec: &ExpertSpec, layout: &Layout) -> Result<Sites> {
    let sites = sites_for_one(spec, layout)?;
    if sites.list.is_empty() {
        Err(Error::options(format_args!(
            "{spec} joins binary and categorical columns, and there are none; use bernoulli"
        )))
    } else if sites.slots > MOST_PAIRED_SLOTS {
        Err(Error::options(format_args!(
            "{spec} takes at most {MOST_PAIRED_SLOTS} columns and categories together, and there are {}; use bernoulli",
            sites.slots
        )))
    } else {
        Ok(sites)
    }
}

fn binary_count(sites: &Sites) -> usize {
    sites.list.iter().filter(|site| site.is_binary).count()
}

impl DirectBank {
    fn forest(&self) -> Option<&PairGraph> {
        self.0.graph().filter(|graph| graph.nodes().is_some())
    }
}

impl Expert for DirectBank {
    /// A tree's couplings are few, and are large where they hold a rule, so they are spared the penalties.
    fn blocks(&self) -> Vec<Block> {
        vec![match &self.0 {
            DirectTerm::Pairs(graph) if self.forest().is_some() => Block::new("couplings", [graph.len()]),
            DirectTerm::Pairs(graph) => Block { role: BlockRole::Couplings, ..Block::new("couplings", [graph.len()]) },
            DirectTerm::Synchrony(sites) => Block::new("potential", [binary_count(sites) + 1]),
        }]
    }

    fn tail(&self) -> Tail {
        Tail::Bounded
    }

    fn initialize(&self, _parameters: &mut [f32], _examples: ArrayView2<'_, f32>, _random: &mut Random) {}

    fn add_log_f(&self, parameters: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        self.0.add_log_f(parameters, &self.0.sites().active_in(rows), beta.into(), totals);
    }

    fn add_gradient(&self, _parameters: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        self.0.add_gradient(&self.0.sites().active_in(rows), weights, gradient);
    }

    fn constrain(&self, parameters: &mut [f32]) {
        for node in self.forest().and_then(PairGraph::nodes).unwrap_or_default() {
            let count = node.site.slots.len() * node.parent.as_ref().map_or(0, |parent| parent.slots.len());
            let limit = node.coupling_limit();
            parameters[node.first_coupling..][..count]
                .iter_mut()
                .for_each(|coupling| *coupling = coupling.clamp(-limit, limit));
        }
    }

    fn smooth(&self) -> Option<&dyn Smooth> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let is_tree = self.forest().is_some();
        Capabilities {
            properties: BankProperties { is_on_a_forest: is_tree, starts_fitted: is_tree, ..BankProperties::default() },
            direct: Some(&self.0),
            data_start: is_tree.then_some(self),
            ..Capabilities::default()
        }
    }
}

/// No real column changes the term.
impl Smooth for DirectBank {
    fn add_slopes(&self, _: &[f32], _: ArrayView2<'_, f32>, _: f32, _: ArrayViewMut2<'_, f32>) {}
}

impl DataStart for DirectBank {
    fn fit(&self, data: &Dataset, parameters: &mut [f32], biases: &mut [f32]) {
        tree_fit::fit(self.forest().and_then(PairGraph::nodes).unwrap_or_default(), data, parameters, biases);
        self.constrain(parameters);
    }
}
