//! Where each column's numbers lie in the rows that experts see.

use std::ops::Range;

/// The values that one column can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// 0 or 1, in one slot.
    Binary,
    /// One of this many categories, as one slot for each: 1 in the category's own and 0 in the others.
    Categorical(usize),
    /// A whole number from 0 to this maximum, in one slot. The base holds a factor `1 / count!`, so that a linear
    /// field gives a Poisson distribution.
    Count(usize),
    /// A real number in one slot, scaled to mean 0 and variance 1 on the training rows.
    Real,
}

impl Support {
    fn slots(self) -> usize {
        match self {
            Self::Categorical(levels) => levels,
            Self::Binary | Self::Count(_) | Self::Real => 1,
        }
    }

    /// How many values there are, if they can be listed.
    pub(crate) fn states(self) -> Option<usize> {
        match self {
            Self::Binary => Some(2),
            Self::Categorical(levels) => Some(levels),
            Self::Count(maximum) => Some(maximum + 1),
            Self::Real => None,
        }
    }

    /// Writes the value with this index among [`Self::states`] into the column's slots.
    pub(crate) fn write_state(self, state: usize, slots: &mut [f32]) {
        if let Self::Categorical(_) = self {
            slots.fill(0.0);
            slots[state] = 1.0;
        } else {
            slots[0] = state as f32;
        }
    }

    /// The inverse of [`Self::write_state`]. From means, it gives the nearest state.
    pub(crate) fn read_state(self, slots: &[f32]) -> usize {
        match self {
            Self::Categorical(_) => (0..slots.len()).max_by(|&a, &b| slots[a].total_cmp(&slots[b])).unwrap_or(0),
            Self::Binary | Self::Count(_) | Self::Real => slots[0].round() as usize,
        }
    }
}

/// The columns of a model, each with its run of *slots*. Experts see a row as one `f32` for each slot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    columns: Vec<(Support, Range<usize>)>,
    runs: Vec<(Support, Range<usize>)>,
    real_slots: Vec<usize>,
    count_slots: Vec<usize>,
}

impl Layout {
    /// The layout of these columns, in order.
    pub fn new(supports: impl IntoIterator<Item = Support>) -> Self {
        let mut layout =
            Self { columns: Vec::new(), runs: Vec::new(), real_slots: Vec::new(), count_slots: Vec::new() };
        for support in supports {
            let slots = layout.slots()..layout.slots() + support.slots();
            match support {
                Support::Real => layout.real_slots.push(slots.start),
                Support::Count(_) => layout.count_slots.push(slots.start),
                Support::Binary | Support::Categorical(_) => {}
            }
            match layout.runs.last_mut() {
                Some((Support::Binary, run)) if support == Support::Binary => run.end = slots.end,
                _ => layout.runs.push((support, slots.clone())),
            }
            layout.columns.push((support, slots));
        }
        layout
    }

    /// The length of a row.
    pub fn slots(&self) -> usize {
        self.columns.last().map_or(0, |(_, slots)| slots.end)
    }

    /// Each column's support and slots.
    pub fn columns(&self) -> &[(Support, Range<usize>)] {
        &self.columns
    }

    /// The slots of the real columns.
    pub fn real_slots(&self) -> &[usize] {
        &self.real_slots
    }

    pub(crate) fn count_slots(&self) -> &[usize] {
        &self.count_slots
    }

    /// The columns, with neighbouring binary ones joined so that a kernel can take them at once.
    pub(crate) fn runs(&self) -> &[(Support, Range<usize>)] {
        &self.runs
    }

    pub(crate) fn is_binary(&self) -> bool {
        matches!(self.runs[..], [(Support::Binary, _)])
    }
}
