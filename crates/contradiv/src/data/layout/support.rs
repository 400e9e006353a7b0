//! The values that a column can take, and how they lie in its slots.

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
    pub(super) fn slots(self) -> usize {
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

    /// Which of the column's slots holds this state, and as what value. Any other is zero.
    #[inline(always)]
    pub(crate) fn slot_of(self, state: usize) -> (usize, f32) {
        if let Self::Categorical(_) = self { (state, 1.0) } else { (0, state as u32 as f32) }
    }

    /// Writes the value with this index among [`Self::states`] into the column's slots.
    pub(crate) fn write_state(self, state: usize, slots: &mut [f32]) {
        let (slot, value) = self.slot_of(state);
        slots.fill(0.0);
        slots[slot] = value;
    }

    /// The inverse of [`Self::write_state`]. From means, it gives the nearest state.
    pub(crate) fn read_state(self, slots: &[f32]) -> usize {
        match self {
            Self::Categorical(_) => (0..slots.len()).max_by(|&a, &b| slots[a].total_cmp(&slots[b])).unwrap_or(0),
            Self::Binary | Self::Count(_) | Self::Real => slots[0].round() as usize,
        }
    }
}

/// Whether a column is free in a row that has NaN in its free slots. A free categorical column may have 0 in some of its slots,
/// which rules those categories out.
pub(crate) fn is_free(given: &[f32], slots: &std::ops::Range<usize>) -> bool {
    given[slots.clone()].iter().any(|slot| slot.is_nan())
}
