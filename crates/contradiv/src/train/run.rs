//! The updates that train one product.

use std::sync::Arc;

use ndarray::Array2;

use super::phase::{self, Phase, Turn};
use crate::{
    backend::{Batch, Learner, LearnerState},
    data::Dataset,
    dense::lines_mut,
    error::Result,
    field::Independent,
    model::Member,
    plan::Plan,
    product::{Architecture, Product, fit_independent},
    random::{Purpose, Random},
    settings::{Method, Settings},
};

/// Examples are at most this many cells, within these numbers of rows.
const EXAMPLE_CELLS: usize = 1 << 18;
const EXAMPLE_ROWS: [usize; 2] = [64, 1024];

const STRETCHES_BETWEEN_CHECKS: usize = 6;

/// What a run begins from.
pub(super) struct Start {
    pub(super) product: Product,
    pub(super) reference: Independent,
    pub(super) examples: Array2<f32>,
}

impl Start {
    pub(super) fn new(data: &Dataset, architecture: Arc<Architecture>, seed: u64) -> Self {
        let (reference, key) = (fit_independent(data), Purpose::Initialize.key(seed));
        let (mut random, count) = (Random::new(key.at(0)), EXAMPLE_CELLS / data.layout().slots());
        let rows: Vec<usize> =
            (0..count.clamp(EXAMPLE_ROWS[0], EXAMPLE_ROWS[1])).map(|_| random.below(data.len())).collect();
        let is_lines = data.layout().is_lines();
        let mut examples =
            if is_lines { Array2::from_elem((rows.len(), data.layout().slots()), f32::NAN) } else { data.slots(&rows) };
        for example in lines_mut(&mut examples).filter(|_| is_lines || !data.gappy_rows().is_empty()) {
            let given = example.to_vec();
            reference.over(data.layout()).draw(Some(&given), &mut random, example);
        }
        Self { product: architecture.initialize(&reference, examples.view(), key.at(1)), reference, examples }
    }
}

/// How one product is trained: a sequence of updates, which can be put down and picked up at any one of them.
pub(super) trait Course: Send {
    fn done(&self) -> usize;

    /// It may fall, if the course finds that it can end early.
    fn planned(&self) -> usize;

    fn update(&mut self) -> Result<()>;

    /// Whether the parameters are seen to have overflowed.
    fn has_overflowed(&mut self) -> bool;

    fn product(&self) -> Product;

    fn state(&self) -> Result<LearnerState>;

    /// See [`Member::trail`].
    fn trail(&self) -> &[Product] {
        &[]
    }

    /// Why the updates so far should be doubted, if they should.
    fn doubt(&self) -> Option<String> {
        None
    }
}

/// Gradient steps on all the parameters together.
pub(super) struct Run {
    data: Dataset,
    settings: Settings,
    plan: Plan,
    learner: Box<dyn Learner>,
    phase: Box<dyn Phase>,
    done: usize,
    /// The rows in the order of the present epoch, or none before its first update.
    order: Vec<usize>,
    /// The memory of the last batch's weights.
    weights: [Vec<f32>; 2],
}

impl Run {
    pub(super) fn new(
        data: Dataset,
        member: &Member,
        mut state: LearnerState,
        settings: Settings,
        plan: Plan,
    ) -> Result<Self> {
        let is_persistent = settings.method.has_chains() && !settings.method.starts_at_rows();
        let (needs_chains, tempering) =
            (is_persistent && state.chains.nrows() != settings.chains, std::mem::take(&mut state.tempering));
        let reference = member.reference_for(&data).into_owned();
        let mut learner = plan.learner(&member.product, &reference, settings.centering, state);
        if needs_chains {
            learner.backend().draw_chains(settings.chains, Purpose::Chains.key(settings.seed));
        }
        let phase = phase::new(&settings, &plan, member, &reference, &mut *learner, &tempering)?;
        Ok(Self {
            data,
            plan,
            settings,
            learner,
            phase,
            done: member.updates,
            order: Vec::new(),
            weights: Default::default(),
        })
    }

    /// The parameters are not looked at after every update, since that reads them all, and waits for a GPU.
    fn is_check_due(&mut self) -> bool {
        self.done.is_multiple_of(STRETCHES_BETWEEN_CHECKS * self.learner.backend().steps_at_once())
    }
}

impl Course for Run {
    fn done(&self) -> usize {
        self.done
    }

    fn planned(&self) -> usize {
        self.settings.updates(self.data.len())
    }

    fn update(&mut self) -> Result<()> {
        if self.is_check_due() {
            self.plan.require_hope(|| self.learner.product())?;
        }
        let (planned, Self { data, settings, learner, phase, done, order, weights, .. }) = (self.planned(), self);
        let batches = data.len().div_ceil(settings.batch);
        let (epoch, index) = (*done / batches, *done % batches);
        if index == 0 || order.is_empty() {
            order.resize(data.len(), 0);
            Random::new(Purpose::Shuffle.key(settings.seed).at(epoch as u64)).permute(order);
        }
        let rows = order.chunks(settings.batch).nth(index).expect("the index is below the number of batches");
        let mut batch = weigh(data, rows, settings, std::mem::take(weights));

        let key = Purpose::Update.key(settings.seed).at(*done as u64);
        let turn =
            Turn { update: *done, steps: settings.steps.at(*done, planned), data_key: key.at(0), key: key.at(1) };
        phase.run(learner, &mut batch, turn);
        let mut step = settings.step_at(*done, planned);
        step.rate *= phase.brake();
        learner.learn(&batch, step, turn.data_key);
        *weights = [batch.row_weights, batch.chain_weights];
        *done += 1;
        Ok(())
    }

    fn has_overflowed(&mut self) -> bool {
        self.is_check_due() && !self.learner.is_finite()
    }

    fn product(&self) -> Product {
        self.learner.product()
    }

    fn state(&self) -> Result<LearnerState> {
        let state = LearnerState { tempering: self.phase.state(), ..self.learner.state() };
        self.plan.check().map(|()| state)
    }

    fn trail(&self) -> &[Product] {
        self.phase.trail()
    }

    fn doubt(&self) -> Option<String> {
        self.phase.doubt()
    }
}

/// Each term is averaged over its own rows. Both are then scaled by the batch's mean weight, since normalising each
/// batch by itself would bias small batches towards light rows.
fn weigh<'a>(data: &'a Dataset, rows: &'a [usize], settings: &Settings, spare: [Vec<f32>; 2]) -> Batch<'a> {
    let [mut row_weights, mut chain_weights] = spare;
    row_weights.clear();
    row_weights.extend(rows.iter().map(|&row| data.weight(row) / rows.len() as f32));
    chain_weights.clear();
    match settings.method {
        Method::Cd | Method::UnbiasedCd => chain_weights.extend(&row_weights),
        Method::Pcd | Method::Pt | Method::Ptt => {
            chain_weights.resize(settings.chains, row_weights.iter().sum::<f32>() / settings.chains as f32)
        }
        Method::Exact | Method::Em | Method::Boost => {}
    }
    Batch { data, rows, row_weights, chain_weights }
}
