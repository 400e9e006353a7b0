//! The step size of Hamiltonian Monte Carlo, which training adapts and a checkpoint keeps.

const TARGET_ACCEPTANCE: f32 = 0.8;

/// The longest leapfrog step, in standard deviations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StepSize(pub(crate) f32);

impl Default for StepSize {
    fn default() -> Self {
        Self(0.2)
    }
}

impl StepSize {
    /// Moves towards the size that is accepted as often as it should be, by at most a factor of `exp(rate)`.
    pub(crate) fn adapt(&mut self, acceptance: f32, rate: f32) {
        self.0 = (self.0 * (rate * (acceptance - TARGET_ACCEPTANCE)).exp()).clamp(1e-6, 2.0);
    }
}
