//! Block Gibbs sampling: every bank adds to one shared field, and the row is drawn once.

use ndarray::Array2;

use crate::{
    data::{Layout, lines, lines_mut},
    field::Field,
    product::Rung,
    random::Random,
};

pub(super) fn step(rung: &Rung<'_>, rows: &mut Array2<f32>, given: Option<&Array2<f32>>, random: &mut [Random]) {
    let mut field = rung.base.repeat(rows.nrows());
    for (bank, parameters) in rung.product.banks() {
        let hidden = bank.expert.hidden().expect("the plan chooses Gibbs only if every bank has hidden states");
        hidden.add_draw(parameters, rows.view(), rung.beta, random, &mut field);
    }
    draw_rows(rung.product.layout(), &field, given, random, rows);
}

/// Draws each row from its part of the field.
pub(crate) fn draw_rows(
    layout: &Layout,
    field: &Field,
    given: Option<&Array2<f32>>,
    random: &mut [Random],
    rows: &mut Array2<f32>,
) {
    let mut given = given.map(lines);
    for ((distribution, row), random) in field.rows(layout).zip(lines_mut(rows)).zip(random) {
        distribution.draw(given.as_mut().and_then(Iterator::next), random, row);
    }
}
