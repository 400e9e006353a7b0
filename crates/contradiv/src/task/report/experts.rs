//! What each expert learned, drawn in the way that suits the data.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use serde::Serialize;

use super::rounding::four_digits;
use crate::{
    data::{dataset::Dataset, layout::support::Support, schema::Schema, table::TableKind},
    model::{
        Model,
        expert::BlockRole,
        field::direct_term::DirectTerm,
        product::{Product, bank::Bank},
    },
    support::{dense::as_rows, numeric::softmax},
};

/// These limit a whole report, so that its size does not grow with the model's.
const MOST_DRAWINGS: usize = 48;
const MOST_PIXELS: usize = 1 << 19;
const MOST_SITES: usize = 4000;
const BARS: usize = 10;
const STATES: usize = 8;
const ROWS_FOR_ACTIVITY: usize = 1000;

#[derive(Clone, Debug, Serialize)]
pub(super) struct BankSummary {
    /// As in `bernoulli:500`, after any class.
    pub(super) name: String,
    /// How many units, components or filters it has. The strongest are drawn, in order.
    pub(super) units: usize,
    pub(super) drawn: Vec<UnitSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct UnitSummary {
    /// From 1, within its bank.
    pub(super) number: usize,
    #[serde(flatten)]
    pub(super) drawing: Drawing,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Drawing {
    Pixels(Vec<f64>),
    /// The weights of each site's letters.
    Logo(Vec<Vec<(String, f64)>>),
    /// The weights that move the unit most.
    Bars(Vec<(String, f64)>),
    /// The couplings that matter most, one for each pair of columns.
    Pairs(Vec<(String, f64)>),
    /// The potentials of the commonest numbers of active columns.
    Potentials(Vec<(String, f64)>),
    /// The busiest states, each by its likeliest symbols.
    Machine {
        states: Vec<String>,
        transitions: Vec<Vec<f64>>,
    },
}

/// A weight for each slot, and each slot's column and category. Real columns count in standard deviations.
struct BankWeights<'a> {
    weights: Array2<f64>,
    places: Vec<Option<(usize, Option<&'a str>)>>,
    variances: Array1<f64>,
}

pub(super) fn banks(model: &Model, data: &Dataset, shape: Option<[usize; 2]>) -> Vec<BankSummary> {
    let (schema, mut all) = (&model.schema, Vec::new());
    let variances = Array1::from_iter(
        data.slot_sums().iter().map(|[count, sum, squares]| (squares / count - (sum / count).powi(2)).max(0.0)),
    );
    let most = match schema.kind {
        _ if shape.is_some() => MOST_PIXELS / schema.columns.len(),
        TableKind::Alignment => MOST_DRAWINGS.min(MOST_SITES / schema.columns.len()),
        _ => MOST_DRAWINGS,
    };
    let most =
        most.div_ceil(model.products.iter().map(|fitted| fitted.product.banks().count()).sum::<usize>().max(1)).max(1);
    for (index, fitted) in model.products.iter().enumerate() {
        let class = model
            .classifier
            .as_ref()
            .map_or(String::new(), |classifier| format!("class {}, ", classifier.labels[index]));
        for (bank, derived) in fitted.product.banks() {
            let (units, drawn) = match filters(schema, &fitted.product, bank, derived, &variances) {
                _ if bank.expert.capabilities().properties.hmm_shape.is_some() => {
                    (bank.spec.count(), machines(schema, &fitted.product, bank, most))
                }
                Some(filters) => (filters.weights.nrows(), filters.drawn(schema, shape.is_some(), most)),
                None => {
                    let drawing = bank
                        .expert
                        .capabilities()
                        .direct
                        .map(|term| direct_term(schema, term, derived, data, &variances));
                    (bank.spec.count(), drawing.map(|drawing| UnitSummary { number: 1, drawing }).into_iter().collect())
                }
            };
            all.push(BankSummary { name: format!("{class}{}", bank.spec), units, drawn });
        }
    }
    all
}

fn blocks<'a>(product: &'a Product, bank: &'a Bank) -> impl Iterator<Item = (BlockRole, Array2<f32>)> {
    let own = product.blocks().iter().filter(|(_, range)| !range.is_empty() && bank.parameters.contains(&range.start));
    own.map(|(block, range)| (block.role, as_rows(&product.parameters()[range.clone()], block.shape[0]).to_owned()))
}

fn filters<'a>(
    schema: &'a Schema,
    product: &Product,
    bank: &Bank,
    derived: &[f32],
    variances: &Array1<f64>,
) -> Option<BankWeights<'a>> {
    let over_reals = |weights: Array2<f64>, columns: Vec<usize>| BankWeights {
        weights,
        variances: Array1::ones(columns.len()),
        places: columns.into_iter().map(|column| Some((column, None))).collect(),
    };
    if let Some(outputs) = bank.expert.capabilities().linear_filters {
        let (columns, scales): (Vec<usize>, Vec<f64>) =
            schema.reals().map(|(column, _, scale)| (column, scale)).unzip();
        return Some(over_reals(
            outputs.filters(&product.parameters()[bank.parameters.clone()], derived) * Array1::from(scales),
            columns,
        ));
    }
    let (role, weights) =
        blocks(product, bank).find(|(role, _)| [BlockRole::Weights, BlockRole::Means].contains(role))?;
    let mut weights = weights.mapv(f64::from);
    let columns = product.layout().columns().iter().zip(schema.free_columns());
    if role == BlockRole::Means {
        let reals = columns.filter(|((support, _), _)| *support == Support::Real);
        return Some(over_reals(weights, reals.map(|(_, (column, _))| column).collect()));
    }
    // A component stands out only by how it differs from the others, and a category from the others of its column.
    if bank.spec.states().is_some_and(|states| states > 1) {
        weights = &weights - weights.mean_axis(Axis(0))?;
    }
    for ((_, slots), _) in columns.filter(|((support, _), _)| matches!(support, Support::Categorical(_))) {
        let mut own = weights.slice_mut(s![.., slots.clone()]);
        own -= &own.mean_axis(Axis(1))?.insert_axis(Axis(1));
    }
    Some(BankWeights { weights, places: schema.slot_columns(), variances: variances.clone() })
}

fn slot_title(schema: &Schema, (column, label): (usize, Option<&str>)) -> String {
    schema.column_title(column) + &label.map_or(String::new(), |label| format!(" = {label}"))
}

/// The couplings that move `log f` most, or the potentials of the commonest numbers of active columns.
fn direct_term(
    schema: &Schema,
    term: &DirectTerm,
    parameters: &[f32],
    data: &Dataset,
    variances: &Array1<f64>,
) -> Drawing {
    let Some(graph) = term.graph() else {
        let mut shares = vec![0.0; parameters.len()];
        let rows = Vec::from_iter((0..data.len()).step_by(data.len().div_ceil(ROWS_FOR_ACTIVITY)));
        term.add_gradient(&term.sites().active_in(data.slots(&rows).view()), &vec![1.0; rows.len()], &mut shares);
        let mut counts = largest(Array1::from_iter(shares.into_iter().map(f64::from)).view(), BARS);
        counts.sort_unstable();
        return Drawing::Potentials(
            counts.into_iter().map(|count| (format!("{count} on"), four_digits(parameters[count]))).collect(),
        );
    };
    let (places, mut strongest) = (schema.slot_columns(), Vec::new());
    graph.for_each_edge(|[site, other], lines| {
        let mut block = Array2::from_shape_fn((lines.len(), other.slots.len()), |(line, at)| {
            f64::from(parameters[lines[line].start + at])
        });
        for (axis, own) in [(Axis(0), site), (Axis(1), other)] {
            block -= &(block.sum_axis(axis) * if own.is_binary { 0.0 } else { 1.0 / own.slots.len() as f64 })
                .insert_axis(axis);
        }
        let cells = block.indexed_iter().filter_map(|((line, at), &coupling)| {
            let slots = [other.slots.start + at, site.slots.start + line];
            Some((
                coupling.powi(2) * variances[slots[0]] * variances[slots[1]],
                coupling,
                [places[slots[0]]?, places[slots[1]]?],
            ))
        });
        strongest.extend(cells.max_by(|a, b| a.0.total_cmp(&b.0)));
        if strongest.len() > 64 * BARS {
            strongest.select_nth_unstable_by(BARS, |a, b| b.0.total_cmp(&a.0));
            strongest.truncate(BARS);
        }
    });
    strongest.sort_by(|a, b| b.0.total_cmp(&a.0));
    let bar = |(_, coupling, pair): (f64, f64, [_; 2])| {
        (pair.map(|place| slot_title(schema, place)).join(", "), four_digits(coupling))
    };
    Drawing::Pairs(strongest.into_iter().take(BARS).map(bar).collect())
}

/// The indices of the largest few, largest first.
fn largest(values: ArrayView1<'_, f64>, most: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order.truncate(most);
    order
}

impl BankWeights<'_> {
    fn drawn(&self, schema: &Schema, are_pictures: bool, most: usize) -> Vec<UnitSummary> {
        let effects = self.weights.pow2() * &self.variances;
        let draw = |unit: usize| {
            let weights = self
                .places
                .iter()
                .zip(self.weights.row(unit))
                .filter_map(|(place, weight)| Some((place.as_ref()?, weight)));
            if are_pictures {
                let mut pixels = vec![0.0; schema.columns.len()];
                weights.for_each(|(&(column, _), &weight)| pixels[column] = four_digits(weight));
                return Drawing::Pixels(pixels);
            }
            if schema.kind == TableKind::Alignment {
                let mut sites = vec![Vec::new(); schema.columns.len()];
                weights.for_each(|(&(column, letter), &weight)| {
                    sites[column].push((letter.unwrap_or("?").into(), four_digits(weight)))
                });
                return Drawing::Logo(sites);
            }
            let bar =
                |slot: usize| Some((slot_title(schema, self.places[slot]?), four_digits(self.weights[[unit, slot]])));
            Drawing::Bars(largest(effects.row(unit), usize::MAX).into_iter().filter_map(bar).take(BARS).collect())
        };
        largest(effects.sum_axis(Axis(1)).view(), most)
            .into_iter()
            .map(|unit| UnitSummary { number: unit + 1, drawing: draw(unit) })
            .collect()
    }
}

fn machines(schema: &Schema, product: &Product, bank: &Bank, most: usize) -> Vec<UnitSummary> {
    let [start, transitions, emissions] = &blocks(product, bank).map(|(_, logits)| logits).collect::<Vec<_>>()[..]
    else {
        return Vec::new();
    };
    let (states, symbols) = (start.ncols(), schema.symbols());
    let shares = |logits: &Array2<f32>, expert: usize| {
        let mut own = logits.row(expert).to_vec();
        own.chunks_mut(logits.ncols() / states).for_each(softmax);
        as_rows(&own, states).mapv(f64::from)
    };
    let machine = |expert: usize| {
        let (moves, emits) = (shares(transitions, expert), shares(emissions, expert));
        let visits = (0..50).fold(Array1::<f64>::ones(states), |visits, _| (visits.dot(&moves) + &visits) / 2.0);
        let (busiest, usual) = (largest(visits.view(), STATES), visits.dot(&emits) / states as f64);
        // In a product, a state speaks through the symbols that it favours more than its other states do.
        let label = |&state: &usize| {
            let favored = (&emits.row(state) - &usual) * (&emits.row(state) / &usual).sqrt();
            let symbol = |at: usize| symbols.get(at).map_or("?".into(), |symbol| symbol.replace(' ', "␣"));
            largest(favored.view(), 4)
                .into_iter()
                .enumerate()
                .filter(|&(rank, at)| rank == 0 || favored[at] > 0.0)
                .map(|(_, at)| symbol(at))
                .collect()
        };
        let transitions =
            busiest.iter().map(|&from| busiest.iter().map(|&to| four_digits(moves[[from, to]])).collect()).collect();
        UnitSummary {
            number: expert + 1,
            drawing: Drawing::Machine { states: busiest.iter().map(label).collect(), transitions },
        }
    };
    (0..start.nrows().min(most)).map(machine).collect()
}
