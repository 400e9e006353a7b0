//! A base and a list of banks of experts, multiplied, with all their parameters in one flat list.
//!
//! A gradient is found in two stages. *Sums* over rows are added up in a slice of [`Product::sums_len`] numbers, and
//! [`Product::pull_back`] then turns them into the gradient, once.

pub(crate) mod architecture;
pub(crate) mod bank;
pub(crate) mod base;
pub(crate) mod linear_bank;
pub(crate) mod reference;
pub(crate) mod tempered;
pub(crate) mod tempered_lines;

use std::{iter::once, ops::Range, sync::Arc};

use contradiv_kernels::{HmmShape, Key};
use ndarray::{Array2, ArrayView2, s};

use self::{architecture::Architecture, bank::Bank, base::Base};
use crate::{
    data::layout::Layout,
    model::{
        expert::{Block, spec::ExpertSpec},
        field::{direct::DirectField, direct_term::DirectTerm, factorial::Independent},
    },
    support::{dense::row_slices, random::Random},
};

#[derive(Clone, Debug)]
pub(crate) struct Product {
    architecture: Arc<Architecture>,
    /// The parameters, and then the banks' derived parameters.
    values: Vec<f32>,
    base: Independent,
    direct: Option<Arc<DirectField>>,
}

impl Product {
    pub(crate) fn new(architecture: Arc<Architecture>, mut parameters: Vec<f32>) -> Self {
        assert_eq!(parameters.len(), architecture.len());
        parameters.resize(architecture.values, 0.0);
        let direct = DirectField::new(&Vec::from_iter(architecture.direct_banks().map(|(_, term)| term))).map(Arc::new);
        let mut product =
            Self { base: Independent::zeros(&architecture.layout), architecture, values: parameters, direct };
        product.prepare();
        product
    }

    /// Where training starts: the base at the reference, and each bank where it likes.
    pub(crate) fn initial(
        architecture: Arc<Architecture>,
        reference: &Independent,
        examples: ArrayView2<'_, f32>,
        key: Key,
    ) -> Self {
        let (Architecture { layout, base, base_range, banks, .. }, mut parameters) =
            (&*architecture, vec![0.0; architecture.len()]);
        base.initialize(layout, banks, reference, &mut parameters[base_range.clone()]);
        for (bank, mut random) in banks.iter().zip(Random::for_rows(key, 0, banks.len())) {
            bank.expert.initialize(&mut parameters[bank.parameters.clone()], examples, &mut random);
        }
        Self::new(architecture, parameters)
    }

    pub(crate) fn architecture(&self) -> &Arc<Architecture> {
        &self.architecture
    }

    pub(crate) fn layout(&self) -> &Arc<Layout> {
        &self.architecture.layout
    }

    pub(crate) fn blocks(&self) -> &[(Block, Range<usize>)] {
        self.architecture.blocks()
    }

    pub(crate) fn parameters(&self) -> &[f32] {
        &self.values[..self.architecture.len()]
    }

    /// The parameters, and then the banks' derived parameters.
    pub(crate) fn values(&self) -> &[f32] {
        &self.values
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.parameters().iter().all(|parameter| parameter.is_finite())
    }

    pub(crate) fn change(&mut self, change: impl FnOnce(&Architecture, &mut [f32])) {
        change(&self.architecture, &mut self.values[..self.architecture.len()]);
        self.prepare();
    }

    fn prepare(&mut self) {
        let Architecture { layout, base, base_range, banks, .. } = &*self.architecture;
        base.write(layout, &self.values[base_range.clone()], &mut self.base);
        for (bank, derived) in banks.iter().filter_map(|bank| Some((bank, bank.expert.capabilities().derived?))) {
            let (parameters, own) = self.values[..bank.range.end].split_at_mut(bank.range.start);
            derived.prepare(&parameters[bank.parameters.clone()], own);
        }
        if let Some(direct) = &mut self.direct {
            let terms = self.architecture.direct_banks().map(|(bank, term)| (term, &self.values[bank.range.clone()]));
            Arc::make_mut(direct).set(terms);
        }
    }

    /// Each bank with what its methods are to be given.
    pub(crate) fn banks(&self) -> impl Iterator<Item = (&Bank, &[f32])> + Clone {
        self.architecture.banks.iter().map(|bank| (bank, &self.values[bank.range.clone()]))
    }

    /// The banks that tie columns together directly, each with its term and its parameters.
    pub(crate) fn direct_banks(&self) -> impl Iterator<Item = (&Bank, &DirectTerm, &[f32])> {
        self.architecture.direct_banks().map(|(bank, term)| (bank, term, &self.values[bank.range.clone()]))
    }

    /// The other banks.
    pub(crate) fn indirect_banks(&self) -> impl Iterator<Item = (&Bank, &[f32])> + Clone {
        self.banks().filter(|(bank, _)| bank.expert.capabilities().direct.is_none())
    }

    /// The sum of the direct banks' terms, if there are any.
    pub(crate) fn direct(&self) -> Option<&Arc<DirectField>> {
        self.direct.as_ref()
    }

    /// Each bank of hidden Markov models, with its place among the sums and its derived parameters.
    pub(crate) fn markov_banks(&self) -> impl Iterator<Item = (HmmShape, Range<usize>, &[f32])> {
        self.banks().filter_map(|(bank, derived)| {
            Some((bank.expert.capabilities().properties.hmm_shape?, bank.range.clone(), derived))
        })
    }

    /// The only bank, if the real columns have no other factor.
    pub(crate) fn lone_bank(&self) -> Option<(&Bank, &[f32])> {
        self.banks().next().filter(|_| self.architecture.banks.len() == 1 && self.architecture.base == Base::Flat)
    }

    pub(crate) fn specs(&self) -> Vec<ExpertSpec> {
        self.banks().map(|(bank, _)| bank.spec.clone()).collect()
    }

    pub(crate) fn base(&self) -> &Independent {
        &self.base
    }

    /// The work of evaluating the product at one row, in rough processor cycles.
    pub(crate) fn row_work(&self) -> f64 {
        let units = self.layout().slots() + self.feature_counts().sum::<usize>();
        let recursions = self.markov_banks().map(|(shape, ..)| 200 + shape.lengths()[1]).sum::<usize>();
        200.0
            + 4.0 * units as f64
            + self.architecture.len() as f64 / 12.0
            + self.layout().row_shape().mean_cells() * recursions as f64
    }

    /// How many rows to put in a backend at once: enough for every core, in a few megabytes.
    pub(crate) fn rows_at_once(&self) -> usize {
        let width = self.layout().slots() + self.feature_counts().sum::<usize>();
        ((1 << 21) / width).clamp(128, 2048)
    }

    /// The unnormalised log density of each row.
    pub(crate) fn log_f(&self, rows: &Array2<f32>) -> Vec<f64> {
        let mut totals = vec![0.0; rows.nrows()];
        self.add_log_f(&self.base, 1.0, rows, &mut totals);
        totals
    }

    /// Adds each row's `log f` under this base, with the experts at this inverse temperature.
    fn add_log_f(&self, base: &Independent, beta: f32, rows: &Array2<f32>, totals: &mut [f64]) {
        self.add_base_log_f(base, rows, totals);
        for (bank, derived) in self.banks() {
            bank.expert.add_log_f(derived, rows.view(), beta, totals);
        }
    }

    fn add_base_log_f(&self, base: &Independent, rows: &Array2<f32>, totals: &mut [f64]) {
        let base = base.over(self.layout());
        totals.iter_mut().zip(row_slices(rows)).for_each(|(total, row)| *total += base.log_f(row));
    }

    pub(crate) fn sums_len(&self) -> usize {
        self.values.len()
    }

    /// The sums that rows add to. The others stay zero until they are pulled back.
    pub(crate) fn summed_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        once(self.architecture.base_range.clone()).chain(self.architecture.banks.iter().map(Bank::summed_range))
    }

    /// Adds the sums for the weighted rows' gradients of [`Self::log_f`].
    pub(crate) fn add_sums(&self, rows: ArrayView2<'_, f32>, weights: &[f32], sums: &mut [f32]) {
        self.add_base_sums(rows, None, weights, sums);
        for (bank, derived) in self.banks() {
            bank.expert.add_gradient(derived, rows, weights, &mut sums[bank.range.clone()]);
        }
    }

    /// The first sums, one for each slot, are those of the slots themselves.
    pub(crate) fn add_base_sums(
        &self,
        rows: ArrayView2<'_, f32>,
        squares: Option<ArrayView2<'_, f32>>,
        weights: &[f32],
        sums: &mut [f32],
    ) {
        let Architecture { layout, base, base_range, .. } = &*self.architecture;
        base.add_sums(layout, rows, squares, weights, &mut sums[base_range.clone()]);
    }

    /// The gradient in the parameters, which is left at the start of `sums`.
    pub(crate) fn pull_back<'a>(&self, sums: &'a mut [f32]) -> &'a mut [f32] {
        let Architecture { layout, base, base_range, .. } = &*self.architecture;
        base.pull_back(layout, &self.base, &mut sums[base_range.clone()]);
        for (bank, values) in self.banks() {
            let Some(derived) = bank.expert.capabilities().derived else { continue };
            let (gradient, own) = sums[..bank.range.end].split_at_mut(bank.range.start);
            derived.pull_back(
                &self.values[bank.parameters.clone()],
                values,
                own,
                &mut gradient[bank.parameters.clone()],
            );
        }
        &mut sums[..self.architecture.len()]
    }

    /// Whether the product is one normalised density, which [`Self::maximize`] can fit.
    pub(crate) fn can_maximize(&self) -> bool {
        self.lone_bank().is_some_and(|(bank, _)| bank.expert.capabilities().maximizer.is_some())
    }

    /// EM's M step, from the sums over `rows` rows. The base is left constant.
    pub(crate) fn maximize(&mut self, sums: &[f32], rows: usize) {
        self.change(|architecture, parameters| {
            parameters[architecture.base_range.clone()].fill(0.0);
            for Bank { expert, parameters: own, range, .. } in &architecture.banks {
                let maximizer = expert.capabilities().maximizer.expect("the plan has checked");
                maximizer.maximize(&sums[range.clone()], rows, &mut parameters[own.clone()]);
            }
            architecture.constrain(parameters);
        });
    }

    /// The activity of each projection's units on some rows, which is those rows' gradient in the units' biases.
    pub(crate) fn unit_activities<'a>(&'a self, sums: &'a [f32]) -> impl Iterator<Item = f32> {
        self.architecture.projections().iter().flat_map(|projection| &sums[projection.bias.clone()]).copied()
    }

    /// How many features each bank gives.
    pub(crate) fn feature_counts(&self) -> impl Iterator<Item = usize> {
        self.architecture.banks.iter().map(Bank::feature_count)
    }

    /// Each row's expected hidden states or filter outputs, bank after bank.
    pub(crate) fn features(&self, rows: &Array2<f32>) -> Array2<f32> {
        let (mut features, mut start) = (Array2::zeros((rows.nrows(), self.feature_counts().sum())), 0);
        for bank in &self.architecture.banks {
            let end = start + bank.feature_count();
            bank.write_features(&self.values, rows.view(), features.slice_mut(s![.., start..end]));
            start = end;
        }
        features
    }
}
