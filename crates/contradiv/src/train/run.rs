//! A training run as a sequence of updates, which can be put down and picked up at any one of them.

use crate::{
    backend::{Batch, Learner, LearnerState},
    data::{Dataset, Schema},
    error::Result,
    field::Independent,
    model::{Model, Unfinished},
    plan::{Needs, Plan},
    product::{Product, fit_independent},
    random::{Purpose, Random},
    settings::{Method, Settings, Stage},
};

const EXAMPLE_ROWS: usize = 64;

pub(super) struct Run<'a> {
    data: &'a Dataset,
    schema: Schema,
    reference: Independent,
    earlier_stages: Vec<Stage>,
    settings: Settings,
    learner: Box<dyn Learner>,
    done: usize,
    /// The rows in the order of the present epoch, or none before its first update.
    order: Vec<usize>,
}

impl<'a> Run<'a> {
    /// A run at its beginning. `product` gives only the architecture.
    pub(super) fn start(data: &'a Dataset, schema: Schema, mut product: Product, settings: Settings) -> Result<Self> {
        let (reference, key) = (fit_independent(data), Purpose::Initialize.key(settings.seed));
        let mut random = Random::new(key.at(0));
        let mut examples = data.slots(&(0..EXAMPLE_ROWS).map(|_| random.below(data.len())).collect::<Vec<_>>());
        for example in crate::data::lines_mut(&mut examples).filter(|_| !data.gappy_rows().is_empty()) {
            let given = example.to_vec();
            reference.over(data.layout()).draw(Some(&given), &mut random, example);
        }
        product.initialize(&reference, examples.view(), key.at(1));
        let state = LearnerState::new(&product, settings.optimizer.moments(), &examples);
        Self::resume(data, Model { schema, product, reference: Some(reference), history: Vec::new() }, state, settings)
    }

    pub(super) fn resume(data: &'a Dataset, model: Model, state: LearnerState, settings: Settings) -> Result<Self> {
        let Model { schema, product, reference, history: mut earlier_stages } = model;
        let reference = reference.unwrap_or_else(|| fit_independent(data));
        let done = earlier_stages.last().map_or(0, |stage| stage.updates);
        earlier_stages.pop_if(|stage| stage.settings == settings || stage.updates == 0);
        let exact_gradient = settings.method == Method::Exact;
        let plan = Plan::new(&product, Needs { sampler: Some(settings.sampler), data: Some(data), exact_gradient })?;
        let needs_chains = settings.method == Method::Pcd && state.chains.nrows() != settings.chains;
        let mut learner = plan.learner(&product, &reference, settings.centering, state);
        if needs_chains {
            learner.backend().draw_chains(settings.chains, Purpose::Chains.key(settings.seed));
        }
        Ok(Self { data, schema, reference, earlier_stages, settings, learner, done, order: Vec::new() })
    }

    pub(super) fn data(&self) -> &'a Dataset {
        self.data
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn done(&self) -> usize {
        self.done
    }

    pub(super) fn planned(&self) -> usize {
        self.settings.updates(self.data.len())
    }

    pub(super) fn is_finite(&self) -> bool {
        self.learner.is_finite()
    }

    pub(super) fn update(&mut self) {
        let (planned, Self { data, settings, learner, done, order, .. }) = (self.planned(), self);
        let batches = data.len().div_ceil(settings.batch);
        let (epoch, index) = (*done / batches, *done % batches);
        if index == 0 || order.is_empty() {
            *order = Random::new(Purpose::Shuffle.key(settings.seed).at(epoch as u64)).permutation(data.len());
        }
        let rows = order.chunks(settings.batch).nth(index).expect("the index is below the number of batches");
        let batch = weigh(data, rows, settings);

        let key = Purpose::Update.key(settings.seed).at(*done as u64);
        let (data_key, chain_key) = (key.at(0), key.at(1));
        if settings.method == Method::Cd {
            learner.backend().set_chains(data, rows, data_key);
        }
        if settings.method != Method::Exact {
            learner.backend().sweep(settings.steps.at(*done, planned), chain_key);
        }
        learner.learn(&batch, settings.step_at(*done, planned), data_key);
        *done += 1;
    }

    pub(super) fn model(&self) -> Model {
        let mut history = self.earlier_stages.clone();
        history.push(Stage { settings: self.settings.clone(), rows: self.data.len(), updates: self.done });
        Model {
            schema: self.schema.clone(),
            product: self.learner.product(),
            reference: Some(self.reference.clone()),
            history,
        }
    }

    pub(super) fn unfinished(&self, fingerprint: u64) -> Unfinished {
        Unfinished { learner: self.learner.state(), data: fingerprint }
    }
}

/// Each term is averaged over its own rows. Both are then scaled by the batch's mean weight, since normalising each
/// batch by itself would bias small batches towards light rows.
pub(super) fn weigh<'a>(data: &'a Dataset, rows: &'a [usize], settings: &Settings) -> Batch<'a> {
    let row_weights: Vec<f32> = rows.iter().map(|&row| data.weight(row) / rows.len() as f32).collect();
    let chain_weights = match settings.method {
        Method::Cd => row_weights.clone(),
        Method::Pcd => vec![row_weights.iter().sum::<f32>() / settings.chains as f32; settings.chains],
        Method::Exact => Vec::new(),
    };
    Batch { data, rows, row_weights, chain_weights }
}
