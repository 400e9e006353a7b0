//! Rows of the data as states, with their missing cells drawn by short clamped chains.

use std::ops::Range;

use contradiv_kernels::Key;
use rayon::prelude::*;

use super::{
    group::{PackedGroup, group_ranges},
    layer_states::LayerStates,
    model::TwoLayerModel,
};
use crate::{
    data::dataset::Dataset,
    engine::backend::{COMPLETION_STEPS, stream_ids::StreamIds},
};

pub(super) struct CompletedRows<'a> {
    model: &'a TwoLayerModel,
    data: &'a Dataset,
    rows: &'a [usize],
    /// The places among the rows of those that have missing cells, and a chain for each.
    gappy: Vec<usize>,
    groups: Vec<PackedGroup>,
}

impl<'a> CompletedRows<'a> {
    /// Only rows with missing cells get chains, so the work follows their number.
    pub(super) fn new(
        model: &'a TwoLayerModel,
        data: &'a Dataset,
        rows: &'a [usize],
        ids: &StreamIds,
        key: Key,
    ) -> Self {
        let places = (0..rows.len()).take_while(|_| !data.gappy_rows().is_empty());
        let gappy: Vec<usize> = places.filter(|&place| data.has_gap(rows[place])).collect();
        let complete = |chains: Range<usize>| {
            let (mut group, own) = (PackedGroup::default(), gappy[chains.clone()].iter().map(|&place| rows[place]));
            group.reset(model, chains, |chain| ids.of(gappy[chain]), data.is_soft());
            group.clamp(model, data.slots(&own.collect::<Vec<_>>()).view(), key.at(0));
            group.sweep(model, 1.0, COMPLETION_STEPS, false, key.at(1));
            group
        };
        let groups = match gappy.len() {
            0 => Vec::new(),
            count => Vec::from_iter(group_ranges(count)).into_par_iter().map(complete).collect(),
        };
        Self { model, data, rows, gappy, groups }
    }

    /// Sets the first rows of the states from those at some places.
    pub(super) fn write(&self, places: Range<usize>, states: &mut LayerStates) {
        self.model.visible.read_data(self.model.kernels, self.data, &self.rows[places.clone()], states);
        let [first, end] = [places.start, places.end].map(|end| self.gappy.partition_point(|&place| place < end));
        for chain in first..end {
            let group = &self.groups[self.groups.partition_point(|group| group.chains().end <= chain)];
            let row = chain - group.first;
            states.copy_rows(0, self.gappy[chain] - places.start, &group.visible, row..row + 1);
        }
    }
}
