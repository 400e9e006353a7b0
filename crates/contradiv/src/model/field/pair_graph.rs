//! Which pairs of slots have a coupling, and where each coupling lies in a flat list.
//!
//! Each slot in turn has a coupling with each of its *partners*: the slots of all the earlier sites, or of its parent in a forest.

use std::{ops::Range, sync::Arc};

use contradiv_kernels::{
    ForestNode, Kernels, Site,
    elementary::{add_scaled, dot},
};

use crate::data::layout::{
    forest::Forest,
    sites::{ActiveSlots, Sites},
};

#[derive(Debug)]
pub(crate) struct PairGraph {
    pub(crate) sites: Arc<Sites>,
    runs: Vec<PairRun>,
    /// For each slot, where its couplings begin.
    firsts: Vec<usize>,
    shape: Shape,
}

/// The couplings of one slot with some neighbouring partners.
#[derive(Debug)]
pub(crate) struct PairRun {
    pub(crate) slot: usize,
    pub(crate) partners: Range<usize>,
    pub(crate) couplings: Range<usize>,
}

#[derive(Debug)]
enum Shape {
    /// With each slot's place among those of the sites.
    Complete { ranks: Vec<u32> },
    /// With parents before children, and for each slot the first slot of its own site and of any parent.
    Forest { nodes: Vec<ForestNode>, starts: Vec<(u32, Option<u32>)> },
}

impl PairGraph {
    /// Every site is coupled with every other.
    pub(crate) fn complete(sites: Sites) -> Self {
        let (mut ranks, mut stretches) = (vec![0; sites.slots], Vec::<Range<usize>>::new());
        sites.list.iter().flat_map(|site| site.slots.clone()).zip(0..).for_each(|(slot, rank)| ranks[slot] = rank);
        for site in &sites.list {
            match stretches.last_mut().filter(|last| last.end == site.slots.start) {
                Some(last) => last.end = site.slots.end,
                None => stretches.push(site.slots.clone()),
            }
        }
        let earlier = |_, site: &Site| {
            let cut = stretches.iter().map(|stretch| stretch.start..stretch.end.min(site.slots.start));
            cut.filter(|partners| !partners.is_empty()).collect()
        };
        let (runs, firsts) = lay_out(&sites, earlier);
        Self { sites: Arc::new(sites), runs, firsts, shape: Shape::Complete { ranks } }
    }

    /// Each site is coupled with its parent. Without a forest, every site is a root.
    pub(crate) fn forest(sites: Sites, forest: Option<&Forest>) -> Self {
        let roots = Forest(vec![None; sites.list.len()]);
        let forest = forest.unwrap_or(&roots);
        let parent = |site: usize| forest.0[site].map(|parent| sites.list[parent].clone());
        let (runs, firsts) = lay_out(&sites, |site, _| parent(site).map(|parent| parent.slots).into_iter().collect());
        let node = |site: usize| {
            let own = sites.list[site].clone();
            ForestNode { first_coupling: firsts[own.slots.start], site: own, parent: parent(site) }
        };
        let (nodes, mut starts) = (Vec::from_iter(forest.order().into_iter().map(node)), vec![(0, None); sites.slots]);
        for ForestNode { site, parent, .. } in &nodes {
            starts[site.slots.clone()]
                .fill((site.slots.start as u32, parent.as_ref().map(|own| own.slots.start as u32)));
        }
        Self { sites: Arc::new(sites), runs, firsts, shape: Shape::Forest { nodes, starts } }
    }

    /// The number of couplings.
    pub(crate) fn len(&self) -> usize {
        self.runs.last().map_or(0, |last| last.couplings.end)
    }

    pub(crate) fn runs(&self) -> &[PairRun] {
        &self.runs
    }

    /// If it is a forest, its sites, each after its parent.
    pub(crate) fn nodes(&self) -> Option<&[ForestNode]> {
        if let Shape::Forest { nodes, .. } = &self.shape { Some(nodes) } else { None }
    }

    /// Visits each row's number with the place of each coupling whose two slots are on in it.
    #[inline(always)]
    pub(crate) fn for_each_active(&self, rows: &ActiveSlots, mut visit: impl FnMut(usize, usize)) {
        match &self.shape {
            Shape::Complete { ranks } => {
                let mut earlier = Vec::new();
                for (row, active) in rows.rows().enumerate() {
                    earlier.clear();
                    for &slot in active {
                        let first = self.firsts[slot as usize];
                        earlier.iter().for_each(|&rank| visit(row, first + rank as usize));
                        earlier.push(ranks[slot as usize]);
                    }
                }
            }
            Shape::Forest { starts, .. } => {
                // At each site's first slot, the last row in which it had a slot on, and which one.
                let mut states = vec![(u32::MAX, 0); starts.len()];
                for (row, active) in (0..).zip(rows.rows()) {
                    for &slot in active {
                        let (start, _) = starts[slot as usize];
                        states[start as usize] = (row, slot - start);
                    }
                    for &slot in active {
                        let parent = starts[slot as usize].1.map(|start| states[start as usize]);
                        if let Some((_, state)) = parent.filter(|&(last, _)| last == row) {
                            visit(row as usize, self.firsts[slot as usize] + state as usize);
                        }
                    }
                }
            }
        }
    }

    /// Visits each coupled pair of sites, with the place of the couplings of each slot of the first with the second.
    pub(crate) fn for_each_edge(&self, mut visit: impl FnMut([&Site; 2], &[Range<usize>])) {
        let mut lines = Vec::new();
        let mut edge = |site: &Site, other: &Site, offset: usize| {
            lines.clear();
            lines.extend(
                self.firsts[site.slots.clone()].iter().map(|first| first + offset..first + offset + other.slots.len()),
            );
            visit([site, other], &lines);
        };
        match &self.shape {
            Shape::Complete { ranks } => {
                for (index, site) in self.sites.list.iter().enumerate() {
                    self.sites.list[..index]
                        .iter()
                        .for_each(|other| edge(site, other, ranks[other.slots.start] as usize));
                }
            }
            Shape::Forest { nodes, .. } => {
                nodes.iter().for_each(|node| node.parent.iter().for_each(|parent| edge(&node.site, parent, 0)))
            }
        }
    }

    /// Adds to each slot's total the couplings times its partners' values, whichever of the two slots holds each coupling.
    pub(crate) fn add_product(&self, couplings: &[f32], scale: f32, values: &[f32], totals: &mut [f32]) {
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for PairRun { slot, partners, couplings: own } in &self.runs {
                    totals[*slot] += scale * dot(&couplings[own.clone()], &values[partners.clone()]);
                    add_scaled(&mut totals[partners.clone()], scale * values[*slot], &couplings[own.clone()]);
                }
            },
        );
    }

    /// The transpose of [`Self::add_product`]: adds `left[a] right[b] + left[b] right[a]` to the total of each pair.
    pub(crate) fn add_outer_product(&self, scale: f32, left: &[f32], right: &[f32], totals: &mut [f32]) {
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                for PairRun { slot, partners, couplings } in &self.runs {
                    let (own_left, own_right) = (scale * left[*slot], scale * right[*slot]);
                    let others = left[partners.clone()].iter().zip(&right[partners.clone()]);
                    for (total, (left, right)) in totals[couplings.clone()].iter_mut().zip(others) {
                        *total += own_left * right + own_right * left;
                    }
                }
            },
        );
    }
}

/// The runs, and where each slot's couplings begin, from each site's partners.
fn lay_out(sites: &Sites, partners: impl Fn(usize, &Site) -> Vec<Range<usize>>) -> (Vec<PairRun>, Vec<usize>) {
    let (mut runs, mut firsts, mut end) = (Vec::new(), vec![0; sites.slots], 0);
    for (index, site) in sites.list.iter().enumerate() {
        let own = partners(index, site);
        for slot in site.slots.clone() {
            firsts[slot] = end;
            for partners in &own {
                runs.push(PairRun { slot, partners: partners.clone(), couplings: end..end + partners.len() });
                end += partners.len();
            }
        }
    }
    (runs, firsts)
}
