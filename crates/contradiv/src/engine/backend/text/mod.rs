//! The backend for products of hidden Markov models over lines of varying length. A chain keeps its length.

pub(crate) mod factory;
pub(crate) mod learner;

use contradiv_kernels::Key;
use ndarray::Array2;
use rayon::prelude::*;

use crate::{
    data::{
        dataset::Dataset,
        layout::lines::{Lengths, Line, lines_to_rows, row_to_line},
    },
    engine::backend::{AnnealStep, Backend, Scorer, states::States, stream_ids::StreamIds},
    model::{
        field::factorial::Independent,
        product::{
            Product,
            tempered_lines::{LineWorkspace, TemperedLines},
        },
    },
    support::{dense::row_slices, random::Random},
};

/// Hidden symbols forget their start within a few sweeps, since their neighbours pin them.
const COMPLETION_STEPS: usize = 5;

pub(crate) struct TextBackend {
    product: Product,
    reference: Independent,
    /// Those of fresh chains.
    lengths: Lengths,
    chains: Vec<Line>,
    ids: StreamIds,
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

fn log_f_changes(
    from: &TemperedLines<'_>,
    to: &TemperedLines<'_>,
    lines: &[Line],
    workspace: &mut LineWorkspace,
) -> Vec<f64> {
    let [from, to] = [from, to].map(|tempered| tempered.log_f_of_each(lines, workspace));
    to.iter().zip(from).map(|(to, from)| to - from).collect()
}

impl TextBackend {
    pub(crate) fn new(product: Product, reference: &Independent) -> Self {
        let lengths = product.layout().lengths().expect("the plan sends only lines here").clone();
        Self { product, reference: reference.clone(), lengths, chains: Vec::new(), ids: StreamIds::default() }
    }

    /// The same, with every chain of one length. Longer rows are cut.
    pub(crate) fn of_length(self, length: usize) -> Self {
        Self { lengths: [(length, 1)].into(), ..self }
    }

    pub(crate) fn cut_chains(&mut self, length: usize) {
        self.chains.iter_mut().for_each(|chain| chain.truncate(length));
    }

    /// How many chains are scored together: many for dense products, but a few groups for each thread. A line's score
    /// does not depend on its group.
    fn group_size(&self) -> usize {
        self.chains.len().div_ceil(4 * rayon::current_num_threads()).max(1)
    }

    /// The rows with every symbol free, and the hidden ones drawn given the others.
    fn completed(&self, data: &Dataset, rows: &[usize], ids: &StreamIds, key: Key) -> Vec<Line> {
        let tempered = rows.iter().any(|&row| data.has_gap(row)).then(|| TemperedLines::untempered(&self.product));
        let symbols = self.product.layout().slots() as u16;
        let complete = |workspace: &mut LineWorkspace, (index, &row): (usize, &usize)| {
            let (mut line, mut random) = (data.line(row), Random::new(key.at(ids.of(index))));
            if let Some(tempered) = tempered.as_ref().filter(|_| data.has_gap(row)) {
                (0..COMPLETION_STEPS).for_each(|_| tempered.sweep(&mut line, workspace, &mut random));
            }
            line.iter_mut().for_each(|code| *code = code.checked_sub(symbols).unwrap_or(*code));
            line
        };
        rows.par_iter().enumerate().map_init(LineWorkspace::default, complete).collect()
    }
}

impl Backend for TextBackend {
    fn set_ids(&mut self, ids: StreamIds) {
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
        let tempered = TemperedLines::untempered(&self.product);
        self.chains.par_iter_mut().enumerate().for_each_init(LineWorkspace::default, |workspace, (index, line)| {
            let mut random = Random::new(key.at(self.ids.of(index)));
            (0..steps).for_each(|_| tempered.sweep(line, workspace, &mut random));
        });
    }

    fn anneal(&mut self, steps: &[AnnealStep], log_weights: &mut [f64]) {
        let rungs = |step: &AnnealStep| {
            [step.from, step.to].map(|beta| TemperedLines::new(&self.product, &self.reference, beta))
        };
        let rungs: Vec<_> = steps.par_iter().map(rungs).collect();
        let size = self.group_size();
        let groups = self.chains.par_chunks_mut(size).zip(log_weights.par_chunks_mut(size)).enumerate();
        groups.for_each_init(LineWorkspace::default, |workspace, (group, (lines, log_weights))| {
            for ([from, to], step) in rungs.iter().zip(steps) {
                let changes = log_f_changes(from, to, lines, workspace);
                log_weights.iter_mut().zip(changes).for_each(|(log_weight, change)| *log_weight += change);
                for (index, line) in (group * size..).zip(&mut *lines) {
                    to.sweep(line, workspace, &mut Random::new(step.key.at(self.ids.of(index))));
                }
            }
        });
    }

    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64> {
        let [from, to] = [from, to].map(|beta| TemperedLines::new(&self.product, &self.reference, beta));
        let groups = self.chains.par_chunks(self.group_size());
        groups.flat_map_iter(|lines| log_f_changes(&from, &to, lines, &mut LineWorkspace::default())).collect()
    }

    fn set_states(&mut self, states: &States) {
        self.chains = row_slices(&states.to_rows()).map(row_to_line).collect();
    }

    /// Each length has a log Z of its own, which is part of its chains' weights.
    fn resample(&mut self, _: &[f64], _: Key) -> bool {
        false
    }

    fn chains(&self) -> Array2<f32> {
        lines_to_rows(&self.chains, self.product.layout().slots())
    }
}

impl Scorer for TextBackend {
    fn log_f(&self) -> Vec<f64> {
        let (tempered, groups) = (TemperedLines::untempered(&self.product), self.chains.par_chunks(self.group_size()));
        groups.flat_map_iter(|lines| tempered.log_f_of_each(lines, &mut LineWorkspace::default())).collect()
    }

    fn features(&self) -> Array2<f32> {
        let tempered = TemperedLines::untempered(&self.product);
        let features = |workspace: &mut LineWorkspace, line: &Line| tempered.features(line, workspace);
        let flat = self.chains.par_iter().map_init(LineWorkspace::default, features).collect::<Vec<_>>().concat();
        Array2::from_shape_vec((self.chains.len(), self.product.feature_counts().sum()), flat).expect("whole rows")
    }
}
