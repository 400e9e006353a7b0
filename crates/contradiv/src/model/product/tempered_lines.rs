//! A product of hidden Markov models at one temperature, over lines of any length.
//!
//! Such a product's layout is one position, so every position shares its base. Only a line's free symbols are
//! tempered: at beta 0 they follow the reference, and the experts account exactly for those that are clamped.

use contradiv_kernels::{
    Hmms, Kernels, Trellis,
    elementary::{exp, sum},
};

use super::Product;
use crate::{
    data::layout::lines::Line,
    model::{families::hmm::occupancies, field::factorial::Independent},
    support::{numeric::log_sum_exp_f32, random::Random},
};

pub(crate) struct TemperedLines<'a> {
    product: &'a Product,
    /// The base's logit of each code.
    base: Vec<f32>,
    banks: Vec<Hmms>,
}

/// One thread's memory for the recursions of every bank.
#[derive(Default)]
pub(crate) struct LineWorkspace(Vec<Trellis>);

impl<'a> TemperedLines<'a> {
    pub(crate) fn new(product: &'a Product, reference: &Independent, beta: f32) -> Self {
        let base = [&reference.blend(product.base(), beta).linear[..], &product.base().linear].concat();
        let tables = |(shape, _, derived)| Hmms::new(Kernels::detect(), shape, derived, beta);
        Self { product, base, banks: product.markov_banks().map(tables).collect() }
    }

    /// The product itself.
    pub(crate) fn untempered(product: &'a Product) -> Self {
        Self::new(product, product.base(), 1.0)
    }

    fn symbols(&self) -> usize {
        self.base.len() / 2
    }

    fn with<'w>(&self, workspace: &'w mut LineWorkspace) -> impl Iterator<Item = (&Hmms, &'w mut Trellis)> {
        workspace.0.resize_with(self.banks.len(), Trellis::default);
        self.banks.iter().zip(&mut workspace.0)
    }

    fn log_base(&self, line: &[u16]) -> f64 {
        line.iter().map(|&code| f64::from(self.base[usize::from(code)])).sum()
    }

    pub(crate) fn log_f(&self, line: &[u16], workspace: &mut LineWorkspace) -> f64 {
        let experts = self.with(workspace).map(|(hmms, trellis)| hmms.log_likelihood(line, trellis));
        self.log_base(line) + experts.sum::<f64>()
    }

    /// The same for each of many lines, which is faster where experts have many states.
    pub(crate) fn log_f_of_each(&self, lines: &[Line], workspace: &mut LineWorkspace) -> Vec<f64> {
        let banks: Vec<_> = self.with(workspace).map(|(hmms, trellis)| hmms.log_likelihoods(lines, trellis)).collect();
        let experts = |index: usize| banks.iter().map(|logs| logs[index]).sum::<f64>();
        lines.iter().enumerate().map(|(index, line)| self.log_base(line) + experts(index)).collect()
    }

    /// At beta 0, the log of the sum of `f` over the free symbols.
    pub(crate) fn log_sum_at_beta_zero(&self, line: &[u16], workspace: &mut LineWorkspace) -> f64 {
        let (free, total) = (&self.base[..self.symbols()], log_sum_exp_f32(&self.base[..self.symbols()]));
        let logits = line.iter().filter_map(|&code| free.get(usize::from(code)));
        self.log_f(line, workspace) + logits.map(|&logit| total - f64::from(logit)).sum::<f64>()
    }

    /// Goes along the line from left to right. At each free position, `visit` gets the probabilities of the symbols given both sides,
    /// and may change the symbol.
    pub(crate) fn scan(
        &self,
        line: &mut [u16],
        workspace: &mut LineWorkspace,
        mut visit: impl FnMut(usize, &[f32], &mut u16),
    ) {
        self.with(workspace).for_each(|(hmms, trellis)| hmms.begin_walk(line, trellis));
        let mut shares = vec![0.0; self.symbols()];
        for (position, code) in line.iter_mut().enumerate() {
            if usize::from(*code) < self.symbols() {
                shares.copy_from_slice(&self.base[..self.symbols()]);
                self.with(workspace).for_each(|(hmms, trellis)| hmms.add_logits(position, trellis, &mut shares));
                to_probabilities(&mut shares);
                visit(position, &shares, code);
            }
            self.with(workspace).for_each(|(hmms, trellis)| hmms.advance(*code, trellis));
        }
    }

    /// A Gibbs sweep with the paths summed out. Paths that were drawn would pin each symbol to what it is.
    pub(crate) fn sweep(&self, line: &mut [u16], workspace: &mut LineWorkspace, random: &mut Random) {
        self.scan(line, workspace, |_, shares, code| *code = random.choose(shares) as u16);
    }

    /// Adds the sums for the weighted lines' gradients of `log f`.
    pub(crate) fn add_sums(&self, lines: &[Line], weights: &[f32], workspace: &mut LineWorkspace, sums: &mut [f32]) {
        for (line, weight) in lines.iter().zip(weights) {
            line.iter().for_each(|&code| sums[usize::from(code) % self.symbols()] += weight);
        }
        for ((hmms, trellis), (_, range, _)) in self.with(workspace).zip(self.product.markov_banks()) {
            hmms.add_counts(lines, weights, trellis, &mut sums[range]);
        }
    }

    pub(crate) fn features(&self, line: &[u16], workspace: &mut LineWorkspace) -> Vec<f32> {
        let banks = self.with(workspace).zip(self.product.markov_banks());
        banks.flat_map(|((hmms, trellis), (shape, ..))| occupancies(hmms, shape, line, trellis)).collect()
    }
}

fn to_probabilities(logits: &mut [f32]) {
    Kernels::detect().vectorize(
        #[inline(always)]
        || {
            let peak = logits.iter().copied().fold(f32::MIN, f32::max);
            logits.iter_mut().for_each(|logit| *logit = exp(*logit - peak));
            let scale = sum(logits).recip() as f32;
            logits.iter_mut().for_each(|share| *share *= scale);
        },
    );
}
