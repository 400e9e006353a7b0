//! The gradient of a product of hidden Markov models over lines.

use contradiv_kernels::{Key, Step};
use ndarray::Array2;

use super::TextBackend;
use crate::{
    data::layout::lines::{Line, row_to_line},
    engine::{
        backend::{
            Backend,
            learner::{Batch, Learner, UpdateOptions},
            updater::Updater,
        },
        exact::joint_states::JointStates,
    },
    model::{
        checkpoint::LearnerState,
        product::{
            Product,
            tempered_lines::{LineWorkspace, TemperedLines},
        },
        settings::method::ModelTerm,
    },
    support::{
        dense::row_slices,
        parallel::{MOST_PARTS, add_in_parallel, even_range},
    },
};

pub(crate) struct TextLearner {
    backend: TextBackend,
    model_term: ModelTerm,
    optimizer: Updater,
}

impl TextLearner {
    pub(crate) fn new(mut backend: TextBackend, model_term: ModelTerm, state: LearnerState) -> Self {
        backend.chains = row_slices(&state.chains).map(row_to_line).collect();
        Self { backend, model_term, optimizer: Updater::new(UpdateOptions::default(), state.moments, state.unit_means) }
    }
}

fn symbols_in(lines: &[Line], weights: &[f32]) -> f32 {
    lines.iter().zip(weights).map(|(line, weight)| weight * line.len() as f32).sum()
}

impl Learner for TextLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        let (rows, TextBackend { product, chains, .. }) =
            (self.backend.completed(batch.data, batch.rows, &batch.ids, key), &mut self.backend);
        // Persistent chains are not as long as the batch's lines, so they are weighted to hold as many symbols.
        let mut symbols = [symbols_in(&rows, &batch.row_weights), symbols_in(chains, &batch.chain_weights)];
        batch.ranks.sum(&mut [&mut symbols]);
        let scale = symbols[0] / symbols[1];
        let chain_weights: Vec<f32> = batch.chain_weights.iter().map(|weight| -scale * weight).collect();
        let terms = [(&rows[..], &batch.row_weights), (&chains[..chain_weights.len()], &chain_weights)];
        let (tempered, mut sums) = (TemperedLines::untempered(product), vec![0.0; product.sums_len()]);
        let shards = (rows.len() / 8).clamp(1, MOST_PARTS / 2);
        add_in_parallel(2 * shards, &mut sums, |index, sums| {
            let (lines, weights) = terms[index % 2];
            let own = even_range(lines.len(), shards, index / 2);
            tempered.add_sums(&lines[own.clone()], &weights[own], &mut LineWorkspace::default(), sums);
        });
        if self.model_term == ModelTerm::Exact {
            let mut weights = vec![0.0; rows.iter().map(Vec::len).max().unwrap_or(0)];
            rows.iter().zip(&batch.row_weights).for_each(|(line, &own)| weights[line.len() - 1] -= f64::from(own));
            JointStates::new(product, 0).expect("the plan has checked").add_sums(&weights, &mut sums);
        }
        batch.ranks.sum_with_requests(&mut [&mut sums]);
        if self.model_term == ModelTerm::Maximized {
            return product.maximize(&sums, batch.total_rows);
        }
        let gradient = product.pull_back(&mut sums);
        self.optimizer.apply(product, step, gradient);
    }

    fn is_finite(&self) -> bool {
        self.backend.product.is_finite()
    }

    fn product(&self) -> Product {
        self.backend.product.clone()
    }

    fn state(&self) -> LearnerState {
        let (moments, chains) = (self.optimizer.moments.clone(), self.backend.chains());
        LearnerState {
            moments,
            unit_means: Vec::new(),
            chains,
            hidden: Array2::zeros((0, 0)),
            step_size: None,
            scale: None,
            negative_phase: Default::default(),
        }
    }
}
