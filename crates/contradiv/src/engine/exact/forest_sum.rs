//! The exact sum over the sites of a forest, with its marginals, by belief propagation in `f64`.

use contradiv_kernels::{ForestNode, Site};

use crate::{
    data::layout::{
        sites::{slot_of_state, state_count},
        support::is_free,
    },
    model::field::pair_graph::PairGraph,
    support::numeric::log_sum_exp,
};

/// Every array has room for two states at each slot, so that a site's states begin at twice its first slot.
pub(super) struct ForestSum<'a> {
    nodes: &'a [ForestNode],
    couplings: &'a [f32],
    /// For each state, the log sum over the site's descendants.
    beliefs: Vec<f64>,
    /// How far the log of the sum lies above that of independent sites.
    pub(super) log_gain: f64,
}

fn states(site: &Site) -> std::ops::Range<usize> {
    2 * site.slots.start..2 * site.slots.start + state_count(site)
}

impl<'a> ForestSum<'a> {
    /// The work of one, in rough processor cycles.
    pub(super) fn work(graph: &PairGraph) -> f64 {
        50.0 * graph.len() as f64 + 250.0 * graph.sites.slots as f64
    }

    /// Over the slots that are NaN in `given`, or all.
    pub(super) fn new((graph, couplings): (&'a PairGraph, &'a [f32]), linear: &[f32], given: Option<&[f32]>) -> Self {
        let nodes = graph.nodes().unwrap_or_default();
        let mut sum = Self { nodes, couplings, beliefs: vec![0.0; 2 * linear.len()], log_gain: 0.0 };
        for ForestNode { site, .. } in nodes {
            let (own, first) = (&mut sum.beliefs[states(site)], site.slots.start);
            for (state, belief) in own.iter_mut().enumerate() {
                let slot = slot_of_state(site, state).map(|slot| first + slot);
                let is_allowed = given.is_none_or(|given| match slot {
                    Some(slot) => given[slot] != 0.0,
                    None => is_free(given, &site.slots) || given[first] == 0.0,
                });
                *belief = if is_allowed { slot.map_or(0.0, |slot| linear[slot].into()) } else { f64::NEG_INFINITY };
            }
            sum.log_gain -= log_sum_exp(own.iter().copied());
        }
        for node in nodes.iter().rev() {
            let Some(parent) = &node.parent else {
                sum.log_gain += log_sum_exp(sum.beliefs[states(&node.site)].iter().copied());
                continue;
            };
            for (state, place) in states(parent).enumerate() {
                sum.beliefs[place] += log_sum_exp(sum.terms(node, state).map(|(term, _)| term));
            }
        }
        sum
    }

    /// Each state's belief when the parent is in this state, and the place of the coupling that adds to it, if one does.
    fn terms(&self, node: &ForestNode, parent_state: usize) -> impl Iterator<Item = (f64, Option<usize>)> + Clone {
        self.beliefs[states(&node.site)].iter().enumerate().map(move |(state, belief)| {
            let place = node.parent.as_ref().and_then(|parent| {
                let line = slot_of_state(&node.site, state)? * parent.slots.len();
                Some(node.first_coupling + line + slot_of_state(parent, parent_state)?)
            });
            (belief + place.map_or(0.0, |place| f64::from(self.couplings[place])), place)
        })
    }

    /// Writes the mean of each site's slots, and adds `weight` times the gradient in the couplings.
    pub(super) fn add_moments(&self, means: &mut [f32], weight: f32, gradient: &mut [f32]) {
        let mut marginals = vec![0.0; self.beliefs.len()];
        for node in self.nodes {
            let parent_marginals = node.parent.as_ref().map_or(vec![1.0], |parent| marginals[states(parent)].to_vec());
            let own = &mut marginals[states(&node.site)];
            for (parent_state, parent_share) in parent_marginals.into_iter().enumerate() {
                let log_total = log_sum_exp(self.terms(node, parent_state).map(|(term, _)| term));
                for (marginal, (term, place)) in own.iter_mut().zip(self.terms(node, parent_state)) {
                    let share = parent_share * (term - log_total).exp();
                    *marginal += share;
                    place.into_iter().for_each(|place| gradient[place] += weight * share as f32);
                }
            }
            let of_slots = &own[usize::from(node.site.is_binary)..];
            means[node.site.slots.clone()].iter_mut().zip(of_slots).for_each(|(mean, &own)| *mean = own as f32);
        }
    }
}
