//! Block Gibbs sampling: every bank adds to one shared field, and the row is drawn once.
//!
//! Under direct terms the binary and categorical columns are then drawn again, along a forest or by a sweep.

use ndarray::Array2;

use super::chains::Chains;
use crate::{
    data::layout::Layout,
    model::{
        field::{Clamps, Field, direct_draw::draw_sites},
        product::{Product, bank::Bank, tempered::TemperedProduct},
    },
    support::{dense::Scratch, random::Random},
};

pub(super) fn step(tempered: &TemperedProduct<'_>, chains: &mut Chains<'_>) {
    let field = field(tempered, chains, |_| true);
    draw(tempered, &field, chains, Field::draw);
}

/// Whether [`step_discrete`] is possible.
pub(super) fn can_step_discrete(product: &Product) -> bool {
    product
        .indirect_banks()
        .all(|(bank, _)| bank.expert.capabilities().properties.is_real_only || bank.expert.hidden().is_some())
}

/// Draws the discrete columns, given the real ones.
pub(super) fn step_discrete(tempered: &TemperedProduct<'_>, chains: &mut Chains<'_>) {
    let field = field(tempered, chains, |bank| !bank.expert.capabilities().properties.is_real_only);
    draw(tempered, &field, chains, Field::draw_discrete);
}

fn draw(
    tempered: &TemperedProduct<'_>,
    field: &Field,
    Chains { rows, given, random }: &mut Chains<'_>,
    draw_independently: fn(&Field, &Layout, Clamps<'_>, &mut [Random], &mut Array2<f32>),
) {
    let (direct, given) =
        (tempered.product.direct().map(|direct| (direct, Scratch::copy(rows.view()))), Clamps::by_row(*given));
    draw_independently(field, tempered.product.layout(), given, random, rows);
    if let Some((direct, before)) = direct {
        draw_sites((direct, tempered.beta), &field.linear, &before, given, random, rows);
    }
}

fn field(tempered: &TemperedProduct<'_>, chains: &mut Chains<'_>, matters: impl Fn(&Bank) -> bool) -> Field {
    let mut field = Field::repeat(&tempered.base, chains.rows.nrows());
    for (bank, derived) in tempered.product.indirect_banks().filter(|(bank, _)| matters(bank)) {
        let hidden = bank.expert.hidden().expect("the plan chooses Gibbs only if the banks have hidden states");
        hidden.add_draw(derived, chains.rows.view(), tempered.beta, chains.random, &mut field);
    }
    field
}
