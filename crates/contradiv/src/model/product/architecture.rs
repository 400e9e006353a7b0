//! All of a product but its parameters: its banks, its base, and where each one's numbers lie.

use std::{ops::Range, sync::Arc};

use super::{bank::Bank, base, base::Base};
use crate::{
    data::{
        dataset::Dataset,
        layout::{GeometryNeeds, Layout},
    },
    model::{
        expert::{Block, BlockRole, Tail, spec::ExpertSpec},
        families::registry::Registry,
        field::{direct_term::DirectTerm, pair_graph::PairGraph},
    },
    support::error::{Error, Result},
};

const MOST_PARAMETERS: usize = 1 << 30;

#[derive(Debug)]
pub(crate) struct Architecture {
    pub(super) layout: Arc<Layout>,
    pub(super) base: Base,
    pub(super) base_range: Range<usize>,
    pub(super) banks: Vec<Bank>,
    /// With names such as `experts.0.weights`.
    blocks: Vec<(Block, Range<usize>)>,
    projections: Vec<Projection>,
    /// The length of the parameters and the banks' derived parameters together.
    pub(super) values: usize,
}

/// A block of weights and the biases that follow it: what centring works on.
#[derive(Debug)]
pub(crate) struct Projection {
    pub(crate) weights: Range<usize>,
    pub(crate) bias: Range<usize>,
    /// Among the units of all projections.
    pub(crate) units: Range<usize>,
}

fn build(layout: &Layout, specs: &[ExpertSpec], registry: &Registry) -> Result<Vec<Bank>> {
    let bank = |spec: &ExpertSpec| {
        Ok(Bank { spec: spec.clone(), expert: registry.build(spec, layout)?, parameters: 0..0, range: 0..0 })
    };
    let mut banks = specs.iter().map(bank).collect::<Result<Vec<_>>>()?;
    banks.retain(|bank| bank.spec.count() > 0);
    let direct =
        || banks.iter().filter(|bank| bank.expert.capabilities().direct.is_some()).map(|bank| bank.spec.kind());
    if let Some(kind) = direct().find(|&kind| direct().filter(|&other| other == kind).count() > 1) {
        return Err(Error::options(format_args!(
            "a second {kind} expert would add nothing to the first; name it once"
        )));
    }
    Ok(banks)
}

fn wants(banks: &[Bank], layout: &Layout) -> GeometryNeeds {
    GeometryNeeds {
        bounds: !layout.real_slots().is_empty() && banks.iter().any(|bank| bank.expert.tail() == Tail::Boxed),
        whitening: banks.iter().any(|bank| bank.expert.capabilities().properties.is_whitened),
        forest: banks.iter().any(|bank| bank.expert.capabilities().properties.is_on_a_forest),
    }
}

fn read_any_length(banks: &[Bank]) -> bool {
    banks.iter().all(|bank| bank.expert.capabilities().properties.hmm_shape.is_some())
}

impl Architecture {
    /// The geometry that a layout must be given before [`Self::new`] takes it.
    pub(crate) fn wants(layout: &Layout, specs: &[ExpertSpec], registry: &Registry) -> Result<GeometryNeeds> {
        Ok(wants(&build(layout, specs, registry)?, layout))
    }

    /// Whether these experts can read lines of varying length.
    pub(crate) fn reads_lines(layout: &Layout, specs: &[ExpertSpec], registry: &Registry) -> Result<bool> {
        Ok(read_any_length(&build(layout, specs, registry)?))
    }

    pub(crate) fn new(layout: Arc<Layout>, specs: &[ExpertSpec], registry: &Registry) -> Result<Arc<Self>> {
        let mut banks = build(&layout, specs, registry)?;
        if wants(&banks, &layout) != layout.geometry() {
            return Err(Error::options("its box, its whitening or its forest does not suit its experts"));
        }
        layout.row_shape().check_experts(read_any_length(&banks))?;
        let (base, mut blocks, mut end) = (Base::choose(&layout, &banks)?, Vec::new(), 0usize);
        let mut take = |length: usize| {
            let start = end;
            end = end.saturating_add(length);
            start..end
        };
        let mut place = |prefix: &str, own: Vec<Block>| {
            let start = take(0).start;
            let named = |block: Block| Block { name: format!("{prefix}.{}", block.name), ..block };
            blocks.extend(
                own.into_iter().map(|block| (take(block.len()), named(block))).map(|(range, block)| (block, range)),
            );
            start..take(0).end
        };
        let base_range = place("base", base.blocks(&layout).into());
        for (index, bank) in banks.iter_mut().enumerate() {
            bank.parameters = place(&format!("experts.{index}"), bank.expert.blocks());
        }
        if take(0).end > MOST_PARAMETERS {
            let message =
                format_args!("the model would have more than {MOST_PARAMETERS} parameters; use fewer experts");
            return Err(Error::options(message));
        }
        for bank in &mut banks {
            bank.range =
                bank.expert.capabilities().derived.map_or(bank.parameters.clone(), |derived| take(derived.length()));
        }
        let projections = projections(&blocks);
        Ok(Arc::new(Self { layout, base, base_range, banks, blocks, projections, values: end }))
    }

    /// The number of parameters.
    pub(crate) fn len(&self) -> usize {
        self.blocks.last().map_or(0, |(_, range)| range.end)
    }

    pub(crate) fn blocks(&self) -> &[(Block, Range<usize>)] {
        &self.blocks
    }

    pub(crate) fn projections(&self) -> &[Projection] {
        &self.projections
    }

    /// The number of parameters and derived parameters together.
    pub(crate) fn values(&self) -> usize {
        self.values
    }

    /// How many units the projections have.
    pub(crate) fn units(&self) -> usize {
        self.projections.last().map_or(0, |last| last.units.end)
    }

    /// The banks that tie columns together directly, each with its term.
    pub(crate) fn direct_banks(&self) -> impl Iterator<Item = (&Bank, &DirectTerm)> + Clone {
        self.banks.iter().filter_map(|bank| Some((bank, bank.expert.capabilities().direct?)))
    }

    /// The graph of each bank of pair terms, and where its couplings lie.
    pub(crate) fn pair_graphs(&self) -> impl Iterator<Item = (&PairGraph, Range<usize>)> {
        self.direct_banks().filter_map(|(bank, term)| Some((term.graph()?, bank.parameters.clone())))
    }

    /// Lets the banks that can do so start from a fit to the rows.
    pub(crate) fn fit_start(&self, data: &Dataset, parameters: &mut [f32]) {
        for (bank, start) in self.banks.iter().filter_map(|bank| Some((bank, bank.expert.capabilities().data_start?))) {
            let (before, own) = parameters[..bank.parameters.end].split_at_mut(bank.parameters.start);
            start.fit(data, own, &mut before[..self.layout.slots()]);
        }
    }

    pub(crate) fn shorten_step(&self, parameters: &mut [f32], changes: &[f32], power: f32) {
        for Bank { expert, parameters: own, .. } in &self.banks {
            if let Some(scaling) = expert.capabilities().step_scaling {
                scaling.shorten_step(&mut parameters[own.clone()], &changes[own.clone()], power);
            }
        }
    }

    pub(crate) fn constrain(&self, parameters: &mut [f32]) {
        base::constrain(&self.layout, &mut parameters[self.base_range.clone()]);
        self.banks.iter().for_each(|bank| bank.expert.constrain(&mut parameters[bank.parameters.clone()]));
    }
}

fn projections(blocks: &[(Block, Range<usize>)]) -> Vec<Projection> {
    let mut units = 0..0;
    let pairs = blocks.windows(2).filter_map(|pair| {
        let [(first, weights), (second, bias)] = pair else { return None };
        let is_pair =
            (first.role, second.role) == (BlockRole::Weights, BlockRole::Bias) && first.shape[0] == bias.len();
        is_pair.then(|| {
            units = units.end..units.end + bias.len();
            Projection { weights: weights.clone(), bias: bias.clone(), units: units.clone() }
        })
    });
    pairs.collect()
}
