//! The products that are worth a first try, by the kinds of the columns.

use super::trial_runner::TrialRunner;
use crate::{
    model::expert::spec::ExpertSpec,
    task::train::{defaults, options::TrainOptions},
};

pub(super) fn candidates(runner: &mut TrialRunner<'_>, given: &TrainOptions) -> Vec<Vec<ExpertSpec>> {
    if !given.experts.is_empty() {
        return vec![given.experts.clone()];
    }
    let spec = |text: String| text.parse::<ExpertSpec>().expect("it is well formed");
    let data = runner.rows();
    let (layout, rows, bernoulli) = (data.layout().clone(), data.len(), defaults::experts(given, data));
    let reals = layout.real_slots().len();
    let components = (rows / (4 * layout.slots()).min(200)).clamp(2, 24);
    let mut candidates = vec![bernoulli.clone(), vec![spec(format!("mixture:1x{components}"))]];
    // Where whitening drops a null direction, the other families' densities are over more dimensions, and unbounded.
    if reals >= 2 && runner.can_whiten() {
        candidates.retain(|_| runner.is_comparable());
        let others = if layout.is_real() { Vec::new() } else { bernoulli };
        candidates.push([vec![spec("gaussian:1".into())], others.clone()].concat());
        if layout.is_real() {
            let dimensions = runner.dimensions();
            candidates.extend([1, 2].map(|times| vec![spec(format!("student-t:{}", times * dimensions))]));
        }
    }
    candidates
}
