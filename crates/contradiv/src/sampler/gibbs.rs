//! Block Gibbs sampling: every bank adds to one shared field, and the row is drawn once.

use super::Chains;
use crate::{
    field::{Field, Given},
    product::{Bank, Product, Rung},
};

pub(super) fn step(rung: &Rung<'_>, chains: &mut Chains<'_>) {
    let field = field(rung, chains, |_| true);
    field.draw(rung.product.layout(), Given::by_row(chains.given), chains.random, chains.rows);
}

/// Whether [`step_discrete`] is possible.
pub(super) fn can_step_discrete(product: &Product) -> bool {
    product.banks().all(|(bank, _)| bank.expert.internals().is_real_only() || bank.expert.hidden().is_some())
}

/// Draws the discrete columns, given the real ones.
pub(super) fn step_discrete(rung: &Rung<'_>, chains: &mut Chains<'_>) {
    let field = field(rung, chains, |bank| !bank.expert.internals().is_real_only());
    field.draw_discrete(rung.product.layout(), Given::by_row(chains.given), chains.random, chains.rows);
}

fn field(rung: &Rung<'_>, chains: &mut Chains<'_>, matters: impl Fn(&Bank) -> bool) -> Field {
    let mut field = Field::repeat(&rung.base, chains.rows.nrows());
    for (bank, form) in rung.product.banks().filter(|(bank, _)| matters(bank)) {
        let hidden = bank.expert.hidden().expect("the plan chooses Gibbs only if the banks have hidden states");
        hidden.add_draw(form, chains.rows.view(), rung.beta, chains.random, &mut field);
    }
    field
}
