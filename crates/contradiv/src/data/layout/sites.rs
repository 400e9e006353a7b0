//! The binary and categorical columns of a layout, which are the ones that can depend on each other directly.

use contradiv_kernels::{SIDE, Site};
use ndarray::ArrayView2;

use super::{Layout, support::Support};
use crate::support::{bits, dense::rows_of};

#[derive(Clone, Debug)]
pub(crate) struct Sites {
    pub(crate) list: Vec<Site>,
    /// The same, with neighbouring binary columns joined.
    pub(crate) runs: Vec<Site>,
    /// The slots of each kind of site, as a bit for each slot of the layout.
    pub(crate) binary: Vec<u64>,
    pub(crate) categorical: Vec<u64>,
    /// Those of the whole layout.
    pub(crate) slots: usize,
}

/// For each of some rows, the slots of its sites that are on, in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct ActiveSlots {
    slots: Vec<u32>,
    ends: Vec<usize>,
}

impl Sites {
    pub(crate) fn of(layout: &Layout) -> Self {
        let among = |parts: &[(Support, std::ops::Range<usize>)]| -> Vec<Site> {
            let own = parts.iter().filter(|(support, _)| matches!(support, Support::Binary | Support::Categorical(_)));
            own.map(|(support, slots)| Site { slots: slots.clone(), is_binary: *support == Support::Binary }).collect()
        };
        let (list, slots) = (among(layout.columns()), layout.slots());
        let [binary, categorical] = [true, false].map(|is_binary| {
            let mut words = vec![0; slots.div_ceil(SIDE)];
            let own = list.iter().filter(|site| site.is_binary == is_binary);
            own.flat_map(|site| site.slots.clone()).for_each(|slot| bits::flip(&mut words, slot));
            words
        });
        Self { list, runs: among(layout.runs()), binary, categorical, slots }
    }

    /// How many words a row's bits take.
    pub(crate) fn words(&self) -> usize {
        self.binary.len()
    }

    /// The slots of one word that belong to sites.
    pub(crate) fn mask(&self, word: usize) -> u64 {
        self.binary[word] | self.categorical[word]
    }

    /// How many of a row's active slots are binary.
    pub(crate) fn active_bits(&self, active: &[u32]) -> usize {
        active.iter().filter(|&&slot| bits::get(&self.binary, slot as usize)).count()
    }

    pub(crate) fn active_in(&self, rows: ArrayView2<'_, f32>) -> ActiveSlots {
        let mut active = ActiveSlots::default();
        rows_of(rows).for_each(|row| active.push(self, bits::pack(row, |slot| slot > 0.5)));
        active
    }
}

/// The least change of a row that tells a slot's log odds: its bit flips, or its category replaces the row's own.
#[derive(Clone, Copy)]
pub(crate) struct Change {
    pub(crate) slot: usize,
    /// 1 if the slot turns on, and -1 if it turns off.
    pub(crate) sign: f32,
    /// The category that it replaces.
    pub(crate) replaced: Option<usize>,
}

/// A row's change for each slot of a site, but for the category that it already has.
pub(crate) fn changes(site: &Site, row: &[f32]) -> impl Iterator<Item = Change> + use<> {
    let (on, is_binary) = (site.slots.clone().find(|&slot| row[slot] > 0.5), site.is_binary);
    site.slots.clone().filter(move |&slot| is_binary || Some(slot) != on).map(move |slot| Change {
        slot,
        sign: if Some(slot) == on { -1.0 } else { 1.0 },
        replaced: on.filter(|_| !is_binary),
    })
}

/// A site's states are counted as its column's are: a binary one has 0 for off.
pub(crate) fn state_count(site: &Site) -> usize {
    site.slots.len() + usize::from(site.is_binary)
}

/// The slot that is on in a state, counted from the site's first.
pub(crate) fn slot_of_state(site: &Site, state: usize) -> Option<usize> {
    state.checked_sub(site.is_binary.into())
}

impl ActiveSlots {
    pub(crate) fn clear(&mut self) {
        self.slots.clear();
        self.ends.clear();
    }

    /// Adds a row from its bits.
    pub(crate) fn push(&mut self, sites: &Sites, words: impl Iterator<Item = u64>) {
        for (index, word) in words.enumerate() {
            bits::for_each_one(&[word & sites.mask(index)], |bit| self.slots.push((index * SIDE + bit) as u32));
        }
        self.ends.push(self.slots.len());
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &[u32]> + Clone {
        self.ends.iter().scan(0, |start, &end| Some(&self.slots[std::mem::replace(start, end)..end]))
    }
}
