//! Whether to search at all, and which rows the trials are scored on.

use crate::{
    data::{
        dataset::Dataset,
        ingest::{encode::encode_rows, grey::GreyValues, split::SplitRule, weights::weighted_rows},
        schema::Schema,
        table::Table,
    },
    engine::context::Context,
    model::{expert::spec::ExpertSpec, families::registry::Registry, settings::method::Method},
    support::{
        error::{Result, counted},
        message::message,
    },
    task::train::{options::TrainOptions, row_rules::RowRules},
};

const FEWEST_ROWS_TO_SEARCH: usize = 12;
/// So many rows are held out if that is within these shares of all. A small table must keep most of its rows to train on, and
/// a large one can spare more, which tell close trials apart.
const TARGET_HELD_OUT_ROWS: f64 = 300.0;
const HELD_OUT_SHARES: [f64; 2] = [0.125, 1.0 / 3.0];

/// Classes have their own defaults, and boosting holds rows out itself.
pub(crate) fn is_worth_a_search(options: &TrainOptions, data: &Dataset, registry: &Registry) -> bool {
    let is_settled = |spec: &ExpertSpec| {
        spec.count() == 0
            || registry.build(spec, data.layout()).is_ok_and(|bank| bank.capabilities().properties.starts_fitted)
    };
    let has_nothing_open = matches!(&options.experts[..], [spec] if is_settled(spec));
    options.epochs.is_none()
        && options.method != Some(Method::Boost)
        && !has_nothing_open
        && data.labels().is_none()
        && RowRules::of(data.layout()).affords_search
        && data.len() >= FEWEST_ROWS_TO_SEARCH
}

/// The rows that a search trains on, and those that it scores.
pub(super) fn hold_out(
    table: &Table,
    schema: &Schema,
    data: &Dataset,
    options: &TrainOptions,
    context: &mut Context<'_>,
) -> Result<[Dataset; 2]> {
    if let Some(valid) = options.encode_valid(schema, context)? {
        let rows = counted(valid.len(), "row");
        context.note(message!("choosing settings on the {rows} of {}", [Valid]));
        return Ok([data.clone(), valid]);
    }
    let (table, share) = (
        weighted_rows(schema, table)?,
        (TARGET_HELD_OUT_ROWS / data.len() as f64).clamp(HELD_OUT_SHARES[0], HELD_OUT_SHARES[1]),
    );
    let seed = context.chosen_seed();
    let divide = |rule: SplitRule| rule.divide(&table, schema, share, seed).map(|rows| (rule, rows));
    let ([rows, held_out], rule) = match divide(SplitRule::default_for(&table, schema))
        .ok()
        .filter(|(_, [rows, held_out])| (2..rows.len()).contains(&held_out.len()))
    {
        Some((rule, rows)) => (rows, rule),
        None => divide(SplitRule::Random).map(|(rule, rows)| (rows, rule))?,
    };
    context.note(format!("choosing settings on {}, held out by the rule {rule}", counted(held_out.len(), "row")));
    let drawn = if data.is_soft() {
        encode_rows(&table, schema, GreyValues::Draw, context.chosen_seed())?
    } else {
        data.clone()
    };
    Ok([data.select(&rows, schema), drawn.select(&held_out, schema)])
}
