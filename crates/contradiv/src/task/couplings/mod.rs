//! The effective coupling between each pair of binary or categorical columns.

mod differences;

use ndarray::{Array1, Array2, Axis, aview1, s};
use rayon::prelude::*;

use self::differences::{Site, WeightedRows};
use crate::{
    data::{
        dataset::Dataset,
        ingest::{encode::encode_table, grey::GreyValues},
        layout::support::Support,
        table::{Table, TableKind, builder::TableBuilder, cell::Cell},
    },
    engine::context::Context,
    model::{Model, product::Product},
    support::{
        budgets::COUPLINGS_WORK,
        error::{Error, Result},
        memory,
    },
    task::rows::complete_subsample,
};

const MOST_COLUMNS: usize = 3000;
/// The mean is exact if that can be afforded over the first of these numbers of rows.
const ROWS: [usize; 2] = [64, 2000];
const GAP: &str = "-";

impl Model {
    /// A row for each pair of binary or categorical columns, strongest first: `first`, `second` and `coupling`.
    ///
    /// For two binary columns it is the log odds ratio of the pair given the rest of a row, as a mean over the table's rows.
    /// With a categorical column it is the Frobenius norm of such ratios in the zero-sum gauge. An alignment's gaps are left
    /// out of the norm, and it also gets `contact_score`: the norm less the average-product correction. Merged columns count as
    /// one categorical column, which is named as in `red|green|blue`.
    pub fn couplings(&self, table: &Table, context: &mut Context<'_>) -> Result<Table> {
        let ([fitted], false) = (&self.products[..], self.schema.kind == TableKind::Lines) else {
            return Err(Error::options(
                "couplings need one product over columns; train without labels and hmm experts",
            ));
        };
        let (sites, columns): (Vec<Site>, Vec<_>) = sites_of(self, &fitted.product).unzip();
        if !(2..=MOST_COLUMNS).contains(&sites.len()) {
            return Err(Error::options(format_args!(
                "couplings need from 2 to {MOST_COLUMNS} binary or categorical columns, and the model has {}; train on others",
                sites.len()
            )));
        }
        context.run(|context| {
            let data = encode_table(table, &self.schema, GreyValues::Draw, context.chosen_seed())?;
            let values = pair_values(self, &fitted.product, &sites, &data, context)?;
            let is_alignment = self.schema.kind == TableKind::Alignment;
            let counts = |site: usize, state: usize| {
                !is_alignment
                    || self.schema.columns[columns[site]].coding.labels().is_none_or(|labels| labels[state] != GAP)
            };
            let mut couplings = Array2::zeros((sites.len(), sites.len()));
            let mut pairs: Vec<[usize; 2]> =
                (0..sites.len()).flat_map(|a| (a + 1..sites.len()).map(move |b| [a, b])).collect();
            for &[a, b] in &pairs {
                let block = values.slice(s![sites[a].states.clone(), sites[b].states.clone()]);
                let block = centered(centered(block.to_owned(), Axis(0)), Axis(1));
                couplings[[a, b]] = if [a, b].iter().all(|&site| sites[site].support == Support::Binary) {
                    4.0 * block[[1, 1]]
                } else {
                    let cells = block.indexed_iter().filter(|&((x, y), _)| counts(a, x) && counts(b, y));
                    cells.map(|(_, value)| value * value).sum::<f64>().sqrt()
                };
                couplings[[b, a]] = couplings[[a, b]];
            }

            let means = couplings.sum_axis(Axis(0)) / (sites.len() - 1) as f64;
            let overall = means.mean().unwrap_or(0.0).max(f64::MIN_POSITIVE);
            let contact = |[a, b]: [usize; 2]| couplings[[a, b]] - means[a] * means[b] / overall;
            let strength = |pair: [usize; 2]| if is_alignment { contact(pair) } else { f64::abs(couplings[pair]) };
            pairs.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));
            let names = &["first", "second", "coupling", "contact_score"][..3 + usize::from(is_alignment)];
            let mut builder = TableBuilder::new("the couplings", names.len());
            let site_names = Vec::from_iter(columns.iter().map(|&column| self.schema.place_name(column)));
            for pair in pairs {
                let named = pair.map(|site| Cell::from_label(&site_names[site]));
                let numbers =
                    [couplings[pair], contact(pair)].map(|value| Cell::Number((value * 1e6).round() / 1e6 + 0.0));
                (0..names.len())
                    .zip(named.into_iter().chain(numbers))
                    .for_each(|(column, cell)| builder.set(column, cell));
                builder.end_row()?;
            }
            Table::from_builder(builder).with_names(names.iter().copied())
        })
    }
}

fn centered(block: Array2<f64>, axis: Axis) -> Array2<f64> {
    let means = (block.sum_axis(axis) / block.len_of(axis) as f64).insert_axis(axis);
    block - means
}

/// The binary and categorical columns, each with its index among the schema's columns.
fn sites_of(model: &Model, product: &Product) -> impl Iterator<Item = (Site, usize)> {
    let (columns, mut states) = (product.layout().columns().iter().zip(model.schema.free_columns()), 0..0);
    columns.filter(|((support, _), _)| matches!(support, Support::Binary | Support::Categorical(_))).map(
        move |((support, slots), (column, _))| {
            states = states.end..states.end + support.states().unwrap_or(0);
            (Site { support: *support, slots: slots.clone(), states: states.clone() }, column)
        },
    )
}

/// A value for each pair of states, above the diagonal.
fn pair_values(
    model: &Model,
    product: &Product,
    sites: &[Site],
    data: &Dataset,
    context: &mut Context<'_>,
) -> Result<Array2<f64>> {
    let states = sites[sites.len() - 1].states.end;
    memory::check_available(16 * states * states)
        .map_err(|need| Error::options(format_args!("{need}; train on fewer columns")))?;
    let affordable = |evaluations: usize| (COUPLINGS_WORK / product.row_work()) as usize / evaluations;
    // Direct terms are linear in each column, so alone they are exact to first order.
    let is_direct = product.indirect_banks().count() == 0;
    let is_by_pairs = !is_direct
        && (affordable(states * states / 2) >= ROWS[0].min(data.len())
            || differences::feature_weights(product).is_none());
    let most = affordable(if is_by_pairs { states * states / 2 } else { states }).clamp(8, ROWS[1]);
    let (rows, weights) = complete_subsample(model, data, most, context)?;
    let over = WeightedRows {
        rows: rows.slots(&Vec::from_iter(0..rows.len())),
        weights: &aview1(&weights) / weights.iter().sum::<f32>(),
    };
    let how = if is_by_pairs || is_direct { "exact" } else { "to first order, since the model is large" };
    context.note(format!("the couplings are means over {} rows, and {how}", rows.len()));

    let (mut values, difference) =
        (Array2::zeros((states, states)), if is_by_pairs { differences::exact } else { differences::linear });
    for (index, site) in sites.iter().enumerate() {
        context.progress("couplings", index, sites.len())?;
        let found: Vec<_> = (0..site.states.len())
            .into_par_iter()
            .map(|state| difference(product, &over, sites, index, state))
            .collect();
        site.states.clone().zip(found).for_each(|(state, own)| values.row_mut(state).assign(&Array1::from(own)));
    }
    Ok(if is_by_pairs { values } else { (&values + &values.t()) / 2.0 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{TrainOptions, data::ingest::encode::encode_rows, task::train::train};

    #[test]
    fn first_order_couplings_follow_the_exact_ones_in_every_family_with_weights() {
        let bit =
            |(row, column): (usize, usize)| u8::from((row % 3 == column % 3) != ((row * 7 + column * column) % 5 == 0));
        let table = Table::from_array(Array2::from_shape_fn((300, 9), bit).view());
        for spec in ["bernoulli:12", "drelu:4", "mixture:2x3"] {
            let options = TrainOptions::new().experts(spec.parse().unwrap()).epochs(100).l2(0.02);
            let model = train(&table, &options, &mut Context::new()).unwrap().model;
            let (product, data) =
                (&model.products[0].product, encode_rows(&table, &model.schema, GreyValues::Draw, 0).unwrap());
            let sites: Vec<Site> = sites_of(&model, product).map(|(site, _)| site).collect();
            let over = WeightedRows {
                rows: data.slots(&Vec::from_iter(0..300)),
                weights: Array1::from_elem(300, 1.0 / 300.0),
            };
            let [exact, linear] = [differences::exact, differences::linear].map(|difference| {
                let [off, on] = [0, 1].map(|state| difference(product, &over, &sites, 0, state));
                Array1::from_iter(
                    (1..9).map(|site| on[2 * site + 1] - on[2 * site] - off[2 * site + 1] + off[2 * site]),
                )
            });
            let [own, both, other] = [exact.dot(&exact), exact.dot(&linear), linear.dot(&linear)];
            // A unit that switches sharply has less slope at either end than between, so the size is looser than the pattern.
            let (cosine, size) = (both / (own * other).sqrt(), (other / own).sqrt());
            assert!(own > 0.01 && cosine > 0.95 && (0.4..1.3).contains(&size), "{spec}: {exact} {linear}");
        }
    }
}
