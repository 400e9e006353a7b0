//! How a bank declares that it is a layer of hidden units with linear inputs.

/// A bank whose experts see a row only through inputs `w . v + b`. A product of such banks runs on the fast backend, many
/// times as fast as by the methods of [`Expert`](super::Expert). The bank must also have [`Hidden`](super::Hidden) states,
/// with a feature for each unit.
///
/// Its *terms* are one flat slice: a row of weights for each unit, with one for each slot, then a bias for each unit, and then
/// what its kind of [`Units`] adds. By default they are the bank's parameters. [`check_expert`](crate::check_expert) tests
/// that they give the bank's own `log f` and gradient.
pub trait LinearUnits {
    /// The kind and number of the units.
    fn units(&self) -> Units;

    /// Whether the parameters are the terms themselves, beginning with a [`Block::weights`](super::Block::weights) and a
    /// [`Block::bias`](super::Block::bias), and [`constrain`](super::Expert::constrain) never changes those weights. Their
    /// update is then faster still.
    fn has_plain_weights(&self) -> bool {
        false
    }

    /// Writes all of the terms.
    fn write_terms(&self, parameters: &[f32], terms: &mut [f32]) {
        terms.iter_mut().zip(parameters).for_each(|(term, parameter)| *term = *parameter);
    }

    /// Adds the gradient in the parameters, given the `slopes` in the terms.
    fn add_term_gradient(&self, _parameters: &[f32], slopes: &[f32], gradient: &mut [f32]) {
        gradient.iter_mut().zip(slopes).for_each(|(total, slope)| *total += slope);
    }
}

/// A kind of hidden unit, and how many there are. Each kind fixes `f(v, beta)` as a function of the inputs `x = w . v + b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Units {
    /// Each is a factor `1 + exp(beta x)`.
    Binary(usize),
    /// Each is the integral over `h` of `exp(beta x h - gap |h| - (h / width)^2 / 2)`, where the width is `exp(skew)` above zero
    /// and `exp(-skew)` below. The terms end with a gap for each unit, from -4 to 20, and then a skew for each, from -2 to 2.
    DoubleRelu(usize),
    /// Each group is a factor `sum exp(log_share + beta x)` over its units. The terms end with a log share for each unit.
    Categorical {
        /// How many groups there are.
        groups: usize,
        /// How many units each has.
        states: usize,
    },
}

impl Units {
    pub(crate) fn count(self) -> usize {
        match self {
            Self::Binary(count) | Self::DoubleRelu(count) => count,
            Self::Categorical { groups, states } => groups * states,
        }
    }

    /// The number of terms, over so many slots.
    pub(crate) fn terms(self, slots: usize) -> usize {
        let others = match self {
            Self::Binary(_) => 0,
            Self::Categorical { .. } => 1,
            Self::DoubleRelu(_) => 2,
        };
        self.count() * (slots + 1 + others)
    }
}
