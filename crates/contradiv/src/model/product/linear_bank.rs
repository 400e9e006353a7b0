//! A product's banks as layers of linear units, where they declare those.

use super::{Product, architecture::Projection, bank::Bank};
use crate::model::expert::linear_units::{LinearUnits, Units};

#[derive(Clone, Copy)]
pub(crate) struct LinearBank<'a> {
    product: &'a Product,
    pub(crate) bank: &'a Bank,
    pub(crate) linear: &'a dyn LinearUnits,
    pub(crate) units: Units,
    /// What the bank's methods are given.
    pub(crate) values: &'a [f32],
}

impl<'a> LinearBank<'a> {
    /// Those banks that declare linear units, in order.
    pub(crate) fn each(product: &'a Product) -> impl Iterator<Item = Self> + Clone {
        product.banks().filter_map(move |(bank, values)| {
            let linear = bank.expert.linear_units()?;
            Some(Self { product, bank, linear, units: linear.units(), values })
        })
    }

    /// Whether the product has banks, and all but the direct ones are layers of linear units.
    pub(crate) fn make_up(product: &Product) -> bool {
        let is_sound = |own: &LinearBank<'_>| own.units.count() > 0 && own.units.count() == own.bank.feature_count();
        product.banks().count() > 0
            && LinearBank::each(product).filter(is_sound).count() == product.indirect_banks().count()
    }

    /// The numbers of slots and hidden units, if the product is one `bernoulli` bank whose slots are all 0 or 1. Its parameters
    /// are then the visible biases, the weights unit by unit, and the hidden biases.
    pub(crate) fn rbm_shape(product: &Product) -> Option<[usize; 2]> {
        let own = LinearBank::each(product).next().filter(|_| product.banks().count() == 1)?;
        let is_rbm =
            own.bank.spec.kind() == "bernoulli" && own.plain_projection().is_some() && product.layout().is_bits();
        matches!(own.units, Units::Binary(_) if is_rbm).then(|| [product.layout().slots(), own.units.count()])
    }

    fn term_count(self) -> usize {
        self.units.terms(self.product.layout().slots())
    }

    /// Its weights and biases as centring sees them, if its parameters have a row of each for every unit.
    pub(crate) fn projection(self) -> Option<&'a Projection> {
        let is_own = |projection: &&Projection| self.bank.parameters.contains(&projection.weights.start);
        self.product
            .architecture()
            .projections()
            .iter()
            .find(is_own)
            .filter(|own| own.units.len() == self.units.count())
    }

    /// The same, if its weights are plain.
    pub(crate) fn plain_projection(self) -> Option<&'a Projection> {
        let is_plain = self.linear.has_plain_weights() && self.bank.parameters.len() == self.term_count();
        self.projection().filter(|projection| is_plain && projection.weights.start == self.bank.range.start)
    }

    /// They are written into `buffer` unless they are the parameters.
    pub(crate) fn terms<'b>(self, buffer: &'b mut Vec<f32>) -> &'b [f32]
    where
        'a: 'b,
    {
        if self.plain_projection().is_some() {
            return self.values;
        }
        buffer.resize(self.term_count(), 0.0);
        self.linear.write_terms(self.values, buffer);
        buffer
    }
}
