//! Training and test rows from one table.

use crate::{
    data::{
        ingest::{
            infer::infer_schema, locate::locate_role, options::ColumnOptions, split::SplitRule, transform::prepare,
        },
        schema::{transforms::Returns, unmodelled::ColumnRole},
        table::Table,
    },
    engine::context::Context,
    support::{
        error::{Error, Result},
        message::message,
        options::options,
    },
};

options! {
    /// How to split a table.
    pub struct SplitOptions {
        /// The share of the rows to hold out: 0.2 by default.
        test: f64,
        /// The rule. By default: `identity:0.8` for an alignment, `last` for dated rows and for text, by picture for
        /// patches, and otherwise `random`.
        by: SplitRule,
        /// Turns prices into returns first, since a gap that a split leaves would make a false return.
        returns: Returns,
    }
}

/// The two parts of a table, each in its original order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Split {
    /// The rows to train on.
    pub train: Table,
    /// The rows held out.
    pub test: Table,
    /// The rule that was followed.
    pub rule: SplitRule,
}

/// Divides a table into training and test rows.
pub fn split(table: &Table, options: &SplitOptions, context: &mut Context<'_>) -> Result<Split> {
    let share = options.test.unwrap_or(0.2);
    if !(share > 0.0 && share < 1.0) {
        return Err(Error::options(message!("{} must be a share between 0 and 1, such as 0.2", [Test])));
    }
    let schema = infer_schema(table, &ColumnOptions::new().returns(options.returns))?;
    let table = &*prepare(&schema, table)?;
    let rule = options.by.clone().unwrap_or_else(|| SplitRule::default_for(table, &schema));
    if locate_role(&schema, table, ColumnRole::Date).is_some() && options.returns.is_none() && rule != SplitRule::Last {
        context.warn(message!(
            "if these rows are prices, split with {}: each gap would otherwise make a false return",
            [Returns]
        ));
    }
    let [train, test] = rule.divide(table, &schema, share, context.chosen_seed())?;
    let wanted = SplitRule::rows_wanted(table.height(), share);
    if 4 * test.len().abs_diff(wanted) > wanted {
        context.warn(format!("{rule} keeps so many rows together that {} are held out, not {wanted}", test.len()));
    }
    Ok(Split { train: table.select_rows(&train), test: table.select_rows(&test), rule })
}
