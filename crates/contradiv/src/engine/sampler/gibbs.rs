//! Block Gibbs sampling: every bank adds to one shared field, and the row is drawn once.

use super::chains::Chains;
use crate::model::{
    field::{Clamps, Field},
    product::{Product, bank::Bank, tempered::TemperedProduct},
};

pub(super) fn step(tempered: &TemperedProduct<'_>, chains: &mut Chains<'_>) {
    let field = field(tempered, chains, |_| true);
    field.draw(tempered.product.layout(), Clamps::by_row(chains.given), chains.random, chains.rows);
}

/// Whether [`step_discrete`] is possible.
pub(super) fn can_step_discrete(product: &Product) -> bool {
    product
        .banks()
        .all(|(bank, _)| bank.expert.capabilities().properties.is_real_only || bank.expert.hidden().is_some())
}

/// Draws the discrete columns, given the real ones.
pub(super) fn step_discrete(tempered: &TemperedProduct<'_>, chains: &mut Chains<'_>) {
    let field = field(tempered, chains, |bank| !bank.expert.capabilities().properties.is_real_only);
    field.draw_discrete(tempered.product.layout(), Clamps::by_row(chains.given), chains.random, chains.rows);
}

fn field(tempered: &TemperedProduct<'_>, chains: &mut Chains<'_>, matters: impl Fn(&Bank) -> bool) -> Field {
    let mut field = Field::repeat(&tempered.base, chains.rows.nrows());
    for (bank, derived) in tempered.product.banks().filter(|(bank, _)| matters(bank)) {
        let hidden = bank.expert.hidden().expect("the plan chooses Gibbs only if the banks have hidden states");
        hidden.add_draw(derived, chains.rows.view(), tempered.beta, chains.random, &mut field);
    }
    field
}
