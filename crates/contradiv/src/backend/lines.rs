//! The backend for products of hidden Markov models over lines of varying length. A chain keeps its length.

use contradiv_kernels::Step;
use ndarray::Array2;
use rayon::prelude::*;

use super::{
    Backend, Batch, Ids, Learner, LearnerState, ModelTerm, Rise, Scorer, Shaping, States, optimizer::Optimizer,
};
use crate::{
    data::{Dataset, Lengths, Line, lines_to_rows, row_to_line},
    dense::lines,
    exact::JointStates,
    field::Independent,
    numeric::{MOST_SHARDS, add_in_parallel, even_range},
    product::{LineRung, Product, Workspace},
    random::{Key, Random},
};

/// Hidden symbols forget their start within a few sweeps, since their neighbours pin them.
const COMPLETION_STEPS: usize = 5;

pub(crate) struct Lines {
    product: Product,
    reference: Independent,
    /// Those of fresh chains.
    lengths: Lengths,
    chains: Vec<Line>,
    ids: Ids,
}

/// `count` lengths in random order, spread as evenly as they can be over the given ones.
pub(crate) fn draw_lengths(lengths: &Lengths, count: usize, random: &mut Random) -> Vec<usize> {
    let ends = lengths.iter().scan(0.0, |end, &(_, lines)| {
        *end += lines as f64;
        Some(*end)
    });
    let (ends, offset): (Vec<f64>, _) = (ends.collect(), random.uniform());
    let length = |rank: usize| {
        let point = (rank as f64 + offset) / count as f64 * ends[ends.len() - 1];
        lengths[ends.partition_point(|&end| end <= point).min(ends.len() - 1)].0
    };
    random.permutation(count).into_iter().map(length).collect()
}

impl Lines {
    pub(crate) fn new(product: Product, reference: &Independent) -> Self {
        let lengths = product.layout().lengths().expect("the plan sends only lines here").clone();
        Self { product, reference: reference.clone(), lengths, chains: Vec::new(), ids: Ids::default() }
    }

    /// The same, with every chain of one length. Longer rows are cut.
    pub(crate) fn of_length(self, length: usize) -> Self {
        Self { lengths: [(length, 1)].into(), ..self }
    }

    pub(crate) fn cut_chains(&mut self, length: usize) {
        self.chains.iter_mut().for_each(|chain| chain.truncate(length));
    }

    /// The rows with every symbol free, and the hidden ones drawn given the others.
    fn completed(&self, data: &Dataset, rows: &[usize], ids: &Ids, key: Key) -> Vec<Line> {
        let rung = rows.iter().any(|&row| data.has_gap(row)).then(|| LineRung::top(&self.product));
        let symbols = self.product.layout().slots() as u16;
        let complete = |workspace: &mut Workspace, (index, &row): (usize, &usize)| {
            let (mut line, mut random) = (data.line(row), Random::new(key.at(ids.of(index))));
            if let Some(rung) = rung.as_ref().filter(|_| data.has_gap(row)) {
                (0..COMPLETION_STEPS).for_each(|_| rung.sweep(&mut line, workspace, &mut random));
            }
            line.iter().map(|code| code % symbols).collect()
        };
        rows.par_iter().enumerate().map_init(Workspace::default, complete).collect()
    }

    fn each_chain<T: Send>(&self, look: impl Fn(&LineRung<'_>, &Line, &mut Workspace) -> T + Sync) -> Vec<T> {
        let rung = LineRung::top(&self.product);
        self.chains.par_iter().map_init(Workspace::default, |workspace, line| look(&rung, line, workspace)).collect()
    }
}

impl Backend for Lines {
    fn set_ids(&mut self, ids: Ids) {
        self.ids = ids;
    }

    fn draw_chains(&mut self, count: usize, key: Key) {
        let (shares, mut random) = (self.reference.over(self.product.layout()).means(), Random::new(key));
        let lengths = draw_lengths(&self.lengths, count, &mut random).into_iter();
        self.chains = lengths.map(|length| (0..length).map(|_| random.choose(&shares) as u16).collect()).collect();
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], key: Key) {
        self.chains = self.completed(data, rows, &self.ids, key);
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        let rung = LineRung::top(&self.product);
        self.chains.par_iter_mut().enumerate().for_each_init(Workspace::default, |workspace, (index, line)| {
            let mut random = Random::new(key.at(self.ids.of(index)));
            (0..steps).for_each(|_| rung.sweep(line, workspace, &mut random));
        });
    }

    fn anneal(&mut self, rises: &[Rise], log_weights: &mut [f64]) {
        let rungs = |rise: &Rise| [rise.from, rise.to].map(|beta| LineRung::new(&self.product, &self.reference, beta));
        let rungs: Vec<_> = rises.par_iter().map(rungs).collect();
        let chains = self.chains.par_iter_mut().zip(log_weights).enumerate();
        chains.for_each_init(Workspace::default, |workspace, (index, (line, log_weight))| {
            for ([from, to], rise) in rungs.iter().zip(rises) {
                *log_weight += to.log_f(line, workspace) - from.log_f(line, workspace);
                to.sweep(line, workspace, &mut Random::new(rise.key.at(self.ids.of(index))));
            }
        });
    }

    fn weigh(&mut self, from: f32, to: f32) -> Vec<f64> {
        let [from, to] = [from, to].map(|beta| LineRung::new(&self.product, &self.reference, beta));
        self.chains
            .par_iter()
            .map_init(Workspace::default, |workspace, line| to.log_f(line, workspace) - from.log_f(line, workspace))
            .collect()
    }

    fn set_states(&mut self, states: &States) {
        self.chains = lines(&states.to_rows()).map(row_to_line).collect();
    }

    fn chains(&self) -> Array2<f32> {
        lines_to_rows(&self.chains, self.product.layout().slots())
    }
}

impl Scorer for Lines {
    fn log_f(&self) -> Vec<f64> {
        self.each_chain(|rung, line, workspace| rung.log_f(line, workspace))
    }

    fn features(&self) -> Array2<f32> {
        let flat = self.each_chain(|rung, line, workspace| rung.features(line, workspace)).concat();
        Array2::from_shape_vec((self.chains.len(), self.product.feature_counts().sum()), flat).expect("whole rows")
    }
}

pub(crate) struct LinesLearner {
    backend: Lines,
    model_term: ModelTerm,
    optimizer: Optimizer,
}

impl LinesLearner {
    pub(crate) fn new(mut backend: Lines, model_term: ModelTerm, state: LearnerState) -> Self {
        backend.chains = lines(&state.chains).map(row_to_line).collect();
        Self { backend, model_term, optimizer: Optimizer::new(Shaping::default(), state.moments, state.unit_means) }
    }
}

fn symbols_in(lines: &[Line], weights: &[f32]) -> f32 {
    lines.iter().zip(weights).map(|(line, weight)| weight * line.len() as f32).sum()
}

impl Learner for LinesLearner {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.backend
    }

    fn learn(&mut self, batch: &Batch<'_>, step: Step, key: Key) {
        let (rows, Lines { product, chains, .. }) =
            (self.backend.completed(batch.data, batch.rows, &batch.ids, key), &mut self.backend);
        // Persistent chains are not as long as the batch's lines, so they are weighted to hold as many symbols.
        let mut symbols = [symbols_in(&rows, &batch.row_weights), symbols_in(chains, &batch.chain_weights)];
        batch.ranks.sum(&mut [&mut symbols]);
        let scale = symbols[0] / symbols[1];
        let chain_weights: Vec<f32> = batch.chain_weights.iter().map(|weight| -scale * weight).collect();
        let terms = [(&rows[..], &batch.row_weights), (&chains[..chain_weights.len()], &chain_weights)];
        let (rung, mut sums) = (LineRung::top(product), vec![0.0; product.sums_len()]);
        let shards = (rows.len() / 8).clamp(1, MOST_SHARDS / 2);
        add_in_parallel(2 * shards, &mut sums, |index, sums| {
            let (lines, weights) = terms[index % 2];
            let own = even_range(lines.len(), shards, index / 2);
            rung.add_sums(&lines[own.clone()], &weights[own], &mut Workspace::default(), sums);
        });
        if self.model_term == ModelTerm::Exact {
            let mut weights = vec![0.0; rows.iter().map(Vec::len).max().unwrap_or(0)];
            rows.iter().zip(&batch.row_weights).for_each(|(line, &own)| weights[line.len() - 1] -= f64::from(own));
            JointStates::new(product, 0).expect("the plan has checked").add_sums(&weights, &mut sums);
        }
        batch.ranks.sum_and_vote(&mut [&mut sums]);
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
            stride: None,
            scale: None,
            tempering: Default::default(),
        }
    }
}
