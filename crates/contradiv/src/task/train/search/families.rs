//! The products that are worth a first try, by the kinds of the columns.

use super::trial_runner::TrialRunner;
use crate::{
    model::expert::spec::ExpertSpec,
    task::train::{defaults, options::TrainOptions},
};

/// The first mixture has a component for every so many rows: a few for each parameter of it, up to a limit for wide tables.
const COMPONENT_ROWS_PER_SLOT: usize = 4;
const MOST_COMPONENT_ROWS: usize = 200;
/// It starts small, since tuning adds components if they help.
const COMPONENTS: [usize; 2] = [2, 24];
/// A complete set of filters, and an overcomplete one.
const STUDENT_T_PER_DIMENSION: [usize; 2] = [1, 2];

pub(super) fn candidates(runner: &mut TrialRunner<'_>, given: &TrainOptions) -> Vec<Vec<ExpertSpec>> {
    if !given.experts.is_empty() {
        return vec![given.experts.clone()];
    }
    let spec = |text: String| text.parse::<ExpertSpec>().expect("it is well formed");
    let data = runner.rows();
    let (layout, rows, bernoulli) = (data.layout().clone(), data.len(), defaults::experts(given, data));
    let reals = layout.real_slots().len();
    let components = (rows / (COMPONENT_ROWS_PER_SLOT * layout.slots()).min(MOST_COMPONENT_ROWS))
        .clamp(COMPONENTS[0], COMPONENTS[1]);
    let mut candidates = vec![bernoulli.clone(), vec![spec(format!("mixture:1x{components}"))]];
    // Where whitening drops a null direction, the other families' densities are over more dimensions, and unbounded.
    if reals >= 2 && runner.can_whiten() {
        candidates.retain(|_| runner.is_comparable());
        let others = if layout.is_real() { Vec::new() } else { bernoulli };
        candidates.push([vec![spec("gaussian:1".into())], others.clone()].concat());
        if layout.is_real() {
            let dimensions = runner.dimensions();
            candidates
                .extend(STUDENT_T_PER_DIMENSION.map(|times| vec![spec(format!("student-t:{}", times * dimensions))]));
        }
    }
    candidates
}
