//! Lines with hidden symbols: exact while the joint states are few, and otherwise by annealed chains.

use std::sync::OnceLock;

use contradiv_kernels::{Key, elementary::add_scaled};
use rayon::prelude::*;

use crate::{
    data::{
        dataset::{Dataset, hash::content_key},
        layout::{
            lines::{Line, lines_to_rows},
            support::Support,
        },
    },
    engine::{
        context::Context,
        exact::joint_states::JointStates,
        inference::{anneal::log_mean_weight, completer::Completer},
    },
    model::{
        field::factorial::Independent,
        product::{
            Product,
            tempered_lines::{LineWorkspace, TemperedLines},
        },
    },
    support::{
        error::Result,
        random::{Purpose, Random},
    },
};

const RUNGS: usize = 30;
const CHAINS_FOR_A_MARGINAL: usize = 16;
const AVERAGED_CHAINS: usize = 4;
const AVERAGED_STEPS: usize = 30;
const ROWS_AT_ONCE: usize = 64;

pub(super) struct LineCompleter<'a> {
    product: &'a Product,
    reference: &'a Independent,
    joint: Option<JointStates>,
    ladder: OnceLock<Vec<TemperedLines<'a>>>,
    key: Key,
}

impl<'a> LineCompleter<'a> {
    /// `longest` is the length of the longest line that will be asked about.
    pub(super) fn new(product: &'a Product, reference: &'a Independent, longest: usize, seed: u64) -> Self {
        let joint = JointStates::new(product, longest);
        Self { product, reference, joint, ladder: OnceLock::new(), key: Purpose::Completion.key(seed) }
    }

    fn ladder(&self) -> &[TemperedLines<'a>] {
        let rung = |rung: usize| TemperedLines::new(self.product, self.reference, rung as f32 / RUNGS as f32);
        self.ladder.get_or_init(|| (0..=RUNGS).map(rung).collect())
    }

    /// Draws the hidden symbols by annealing. Returns the log of an unbiased estimate of the line's marginal.
    fn anneal(&self, line: &mut [u16], workspace: &mut LineWorkspace, random: &mut Random) -> f64 {
        let ladder = self.ladder();
        ladder[0].sweep(line, workspace, random);
        let mut log_weight = ladder[0].log_sum_at_beta_zero(line, workspace);
        for pair in ladder.windows(2) {
            log_weight += pair[1].log_f(line, workspace) - pair[0].log_f(line, workspace);
            pair[1].sweep(line, workspace, random);
        }
        log_weight
    }

    fn draw(&self, line: &mut [u16], workspace: &mut LineWorkspace, random: &mut Random) {
        match &self.joint {
            Some(joint) => joint.draw(line, random),
            None => {
                self.anneal(line, workspace, random);
                (0..AVERAGED_STEPS).for_each(|_| self.ladder()[RUNGS].sweep(line, workspace, random));
            }
        }
    }

    /// The probabilities of the symbols at each hidden position. They are exact if only one is hidden.
    fn marginals(&self, mut line: Line, workspace: &mut LineWorkspace, random: &mut Random) -> Vec<Vec<f32>> {
        if let Some(joint) = &self.joint {
            return joint.marginals(&line);
        }
        let symbols = self.product.layout().slots();
        let mut totals = vec![vec![0.0; symbols]; line.iter().filter(|&&code| usize::from(code) < symbols).count()];
        let (chains, steps) = if totals.len() == 1 { (1, 1) } else { (AVERAGED_CHAINS, AVERAGED_STEPS) };
        for step in 0..chains * steps {
            if steps > 1 && step % steps == 0 {
                self.anneal(&mut line, workspace, random);
            }
            let mut totals = totals.iter_mut();
            self.ladder()[RUNGS].scan(&mut line, workspace, |_, shares, code| {
                add_scaled(totals.next().expect("one for each"), 1.0 / (chains * steps) as f32, shares);
                *code = random.choose(shares) as u16;
            });
        }
        totals
    }

    fn each_row<T: Send>(
        &self,
        data: &Dataset,
        rows: &[(usize, Key)],
        context: &mut Context<'_>,
        work: impl Fn(Line, &mut LineWorkspace, &mut Random) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for chunk in rows.chunks(ROWS_AT_ONCE) {
            context.progress("hidden symbols", all.len(), rows.len())?;
            let work =
                |workspace: &mut _, &(row, key): &(usize, Key)| work(data.line(row), workspace, &mut Random::new(key));
            all.par_extend(chunk.par_iter().map_init(LineWorkspace::default, work));
        }
        Ok(all)
    }

    fn keyed(&self, data: &Dataset, rows: &[usize]) -> Vec<(usize, Key)> {
        rows.iter().map(|&row| (row, content_key(data, row, self.key))).collect()
    }

    fn to_row(&self, line: Line) -> Vec<f32> {
        lines_to_rows(&[line], self.product.layout().slots()).into_iter().collect()
    }
}

impl Completer for LineCompleter<'_> {
    fn log_marginals(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<(Vec<f64>, usize)> {
        let marginals =
            self.each_row(data, &self.keyed(data, rows), context, |mut line, workspace, random| match &self.joint {
                Some(joint) => joint.log_sums(&line)[line.len() - 1],
                None => {
                    log_mean_weight(&[(); CHAINS_FOR_A_MARGINAL].map(|()| self.anneal(&mut line, workspace, random)))
                        .value
                }
            })?;
        Ok((marginals, if self.joint.is_some() { 0 } else { rows.len() }))
    }

    fn completions(&self, data: &Dataset, rows: &[(usize, Key)], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>> {
        self.each_row(data, rows, context, |mut line, workspace, random| {
            self.draw(&mut line, workspace, random);
            self.to_row(line)
        })
    }

    fn means(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>> {
        let symbols = self.product.layout().slots();
        self.each_row(data, &self.keyed(data, rows), context, |mut line, workspace, random| {
            let marginals = self.marginals(line.clone(), workspace, random);
            for (code, shares) in line.iter_mut().filter(|code| usize::from(**code) < symbols).zip(marginals) {
                *code = Support::Categorical(symbols).read_state(&shares) as u16;
            }
            self.to_row(line)
        })
    }

    fn features(&self, data: &Dataset, rows: &[usize], context: &mut Context<'_>) -> Result<Vec<Vec<f32>>> {
        self.each_row(data, &self.keyed(data, rows), context, |mut line, workspace, random| {
            let (untempered, mut totals) = (&self.ladder()[RUNGS], vec![0.0; self.product.feature_counts().sum()]);
            self.draw(&mut line, workspace, random);
            for _ in 0..AVERAGED_STEPS {
                untempered.sweep(&mut line, workspace, random);
                add_scaled(&mut totals, 1.0 / AVERAGED_STEPS as f32, &untempered.features(&line, workspace));
            }
            totals
        })
    }
}
