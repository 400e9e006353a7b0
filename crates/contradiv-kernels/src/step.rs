//! One elementwise optimiser step, which any backend may apply to any run of parameters.

use fearless_simd::dispatch;

use crate::Kernels;

const MOMENTUM: f32 = 0.9;
const ADAM_MEAN_DECAY: f32 = 0.9;
const ADAM_SQUARE_DECAY: f32 = 0.999;
const ADAM_EPSILON: f32 = 1e-8;

/// How a gradient becomes a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The rate times the gradient.
    Sgd,
    /// The rate times a velocity that keeps 0.9 of itself and adds the gradient.
    Momentum,
    /// Adam, with its usual constants.
    Adam {
        /// The updates made before this one, for the bias correction.
        updates: u64,
    },
}

/// One step of gradient ascent on the objective less `l1 |w| + l2 w^2 / 2`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// How the gradient becomes a change.
    pub rule: Rule,
    /// The learning rate.
    pub rate: f32,
    /// The L1 penalty. It shrinks towards zero and stops there, so weights become exactly zero.
    pub l1: f32,
    /// The L2 penalty.
    pub l2: f32,
}

/// What an optimiser remembers of each parameter. A slice that its rule does not use may be empty.
#[derive(Debug, Default)]
pub struct OptimizerMoments<'a> {
    /// The velocity of momentum, or Adam's mean gradient.
    pub first: &'a mut [f32],
    /// Adam's mean squared gradient.
    pub second: &'a mut [f32],
}

impl Step {
    /// The same step for parameters that the penalties spare.
    #[must_use]
    pub fn without_penalties(self) -> Self {
        Self { l1: 0.0, l2: 0.0, ..self }
    }

    pub(crate) fn corrections(self) -> [f32; 2] {
        if let Rule::Adam { updates } = self.rule { adam_corrections(updates) } else { [1.0; 2] }
    }
}

/// What Adam multiplies its two moments by after so many updates, since they started at zero.
pub fn adam_corrections(updates: u64) -> [f32; 2] {
    [ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY].map(|decay| 1.0 / (1.0 - f64::from(decay).powf(updates as f64 + 1.0)) as f32)
}

impl Kernels {
    /// Moves `parameters` by one step, and leaves in `gradient` the change that each received.
    pub fn ascend(self, step: Step, parameters: &mut [f32], gradient: &mut [f32], moments: OptimizerMoments<'_>) {
        assert_eq!(parameters.len(), gradient.len());
        let corrections = step.corrections();
        if step.l1 == 0.0 {
            dispatch!(self.0, _simd => ascend::<false>(step, corrections, |_| 0.0, parameters, gradient, moments));
        } else {
            dispatch!(self.0, _simd => ascend::<true>(step, corrections, |_| step.l1, parameters, gradient, moments));
        }
    }
}

/// `l1` gives each parameter's L1 penalty, in place of the step's.
#[inline(always)]
pub(crate) fn ascend<const SHRINK: bool>(
    step: Step,
    [mean_correction, square_correction]: [f32; 2],
    l1: impl Fn(usize) -> f32,
    parameters: &mut [f32],
    gradient: &mut [f32],
    moments: OptimizerMoments<'_>,
) {
    let Step { rule, rate, l2, .. } = step;
    let count = parameters.len();
    let pairs = parameters.iter_mut().zip(gradient).enumerate();
    match rule {
        Rule::Sgd => {
            for (index, (parameter, slope)) in pairs {
                *slope = shift::<SHRINK>(parameter, rate * (*slope - l2 * *parameter), rate * l1(index));
            }
        }
        Rule::Momentum => {
            for ((index, (parameter, slope)), velocity) in pairs.zip(&mut moments.first[..count]) {
                *velocity = flushed(MOMENTUM * *velocity + (*slope - l2 * *parameter));
                *slope = shift::<SHRINK>(parameter, rate * *velocity, rate * l1(index) / (1.0 - MOMENTUM));
            }
        }
        Rule::Adam { .. } => {
            let memory = moments.first[..count].iter_mut().zip(&mut moments.second[..count]);
            for ((index, (parameter, slope)), (mean, square)) in pairs.zip(memory) {
                let penalized = *slope - l2 * *parameter;
                *mean = flushed(ADAM_MEAN_DECAY * *mean + (1.0 - ADAM_MEAN_DECAY) * penalized);
                *square = flushed(ADAM_SQUARE_DECAY * *square + (1.0 - ADAM_SQUARE_DECAY) * penalized * penalized);
                let own_rate = rate / ((*square * square_correction).sqrt() + ADAM_EPSILON);
                *slope = shift::<SHRINK>(parameter, own_rate * *mean * mean_correction, own_rate * l1(index));
            }
        }
    }
}

/// Moves a parameter, shrinks it towards zero, and returns its net change.
#[inline(always)]
fn shift<const SHRINK: bool>(parameter: &mut f32, change: f32, shrinkage: f32) -> f32 {
    let moved = *parameter + change;
    let pull = if SHRINK { moved.max(-shrinkage).min(shrinkage) } else { 0.0 };
    *parameter = moved - pull;
    change - pull
}

/// A decaying average would otherwise settle among the subnormal numbers, which some processors handle slowly.
#[inline(always)]
fn flushed(average: f32) -> f32 {
    if average.abs() < 1e-30 { 0.0 } else { average }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Climbs `-(w - peak)^2 / 2` from zero.
    fn climb(kernels: Kernels, step_at: impl Fn(u64) -> Step, peaks: &[f32], updates: u64) -> Vec<f32> {
        let [mut parameters, mut first, mut second] = [(); 3].map(|()| vec![0.0; peaks.len()]);
        for update in 0..updates {
            let before = parameters.clone();
            let mut gradient: Vec<f32> = peaks.iter().zip(&parameters).map(|(peak, w)| peak - w).collect();
            let moments = OptimizerMoments { first: &mut first, second: &mut second };
            kernels.ascend(step_at(update), &mut parameters, &mut gradient, moments);
            for ((before, change), after) in before.iter().zip(gradient).zip(&parameters) {
                assert!((before + change - after).abs() < 1e-6);
            }
        }
        parameters
    }

    const RULES: [fn(u64) -> Rule; 3] = [|_| Rule::Sgd, |_| Rule::Momentum, |updates| Rule::Adam { updates }];

    #[test]
    fn two_steps_match_the_textbook_formulas() {
        for (rule, expected) in RULES.into_iter().zip([0.38, 0.56, 0.199_833]) {
            for kernels in Kernels::all() {
                let step_at = |update| Step { rule: rule(update), rate: 0.1, l1: 0.0, l2: 0.0 };
                let reached = climb(kernels, step_at, &[2.0; 37], 2);
                assert!(reached.iter().all(|w| (w - expected).abs() < 1e-5), "{:?}: {}", rule(0), reached[0]);
            }
        }
    }

    #[test]
    fn every_rule_finds_the_elastic_net_optimum_with_exact_zeros() {
        for rule in RULES {
            let step_at = |update| Step { rule: rule(update), rate: 0.01, l1: 0.5, l2: 1.0 };
            let reached = climb(Kernels::detect(), step_at, &[2.5, -1.5, 0.3], 3000);
            assert!((reached[0] - 1.0).abs() < 1e-3 && (reached[1] + 0.5).abs() < 1e-3, "{reached:?}");
            assert_eq!(reached[2], 0.0);
        }
    }
}
