//! A schema in words.

use super::{
    Schema,
    column::{Column, ColumnKind, GreyScale},
    transforms::Transforms,
};
use crate::{
    data::table::TableKind,
    support::{
        error::{counted, quoted},
        message::{Message, message},
    },
};

/// The columns in a line or two, as in "3 binary (a, b, c), 784 real".
pub(crate) fn column_summary(schema: &Schema) -> String {
    const MOST_NAMED: usize = 8;
    if let Some([(shortest, _), .., (longest, _)] | [(shortest @ longest, _)]) = schema.lengths.as_deref() {
        return format!("lines of {shortest} to {longest} symbols, from an alphabet of {}", schema.symbols().len());
    }
    let describe = |kind: ColumnKind| {
        let of_kind = schema.columns.iter().filter(|column| column.coding.kind() == kind);
        let names: Vec<&str> = of_kind.map(|column| column.name.as_str()).collect();
        match names.len() {
            0 => None,
            count if count > MOST_NAMED || (!schema.named && count == schema.file_width()) => {
                Some(format!("{count} {kind}"))
            }
            count => Some(format!("{count} {kind} ({})", names.join(", "))),
        }
    };
    let kinds = [ColumnKind::Binary, ColumnKind::Categorical, ColumnKind::Count, ColumnKind::Real];
    kinds.into_iter().filter_map(describe).collect::<Vec<_>>().join(", ")
}

/// What was done to the file beyond taking its columns as they are, a sentence each.
pub(crate) fn schema_remarks(schema: &Schema) -> Vec<Message> {
    const MOST_NAMED: usize = 8;
    let mut remarks = Vec::new();
    if let Some(GreyScale { binarize, low, high }) = schema.grey {
        remarks.push(message!("values from {low} to {high} are made binary by {}", [Binarize = binarize]));
    }
    let Transforms { returns, remove_mean, reweight } = schema.transforms;
    remarks.extend(returns.map(|returns| message!("prices are turned into {returns} returns")));
    remarks.extend(remove_mean.then(|| "each row's mean is removed".into()));
    remarks.extend(
        reweight.map(|identity| message!("rows that are at least {identity} identical share one row's weight")),
    );
    remarks
        .extend(schema.read_settings.patches.map(|side| message!("pictures are cut into patches of {side} x {side}")));
    if let (TableKind::Alignment, Some(levels)) = (schema.kind, schema.columns[0].coding.labels()) {
        let symbols = levels.concat();
        remarks.push(message!("each column has the symbols {symbols}, and any other letter is missing"));
    }
    if !schema.unmodelled.is_empty() {
        let named = schema.unmodelled.iter().take(MOST_NAMED);
        let mut names: Vec<String> =
            named.map(|column| format!("{} ({})", quoted(&column.name), column.role)).collect();
        names.extend(
            (schema.unmodelled.len() > MOST_NAMED).then(|| format!("{} more", schema.unmodelled.len() - MOST_NAMED)),
        );
        let names = names.join(", ");
        remarks.push(message!("columns set aside, not modelled: {names}"));
    }
    if let [first, rest @ ..] = &schema.geometry.dependents[..] {
        let (name, dimensions) = (quoted(&schema.columns[first.column].name), schema.reals().count() - 1 - rest.len());
        let others = if rest.is_empty() { "is".into() } else { format!("and {} more are", rest.len()) };
        let (dropped, left) = (counted(1 + rest.len(), "null direction"), counted(dimensions, "real dimension"));
        remarks.push(message!(
            "whitening dropped {dropped}: column {name} {others} constant or given by the others, so densities are \
             over {left}"
        ));
    }
    if let groups @ [first, ..] = schema.geometry.groups.list() {
        let columns = counted(groups.iter().map(|group| group.columns.len()).sum(), "binary column");
        let (count, example) = (counted(groups.len(), "group"), quoted(&schema.place_name(first.columns[0])));
        remarks.push(message!(
            "{columns} exclude each other in {count}, as in {example}; each group is modelled as one column"
        ));
    }
    let is_real = |column: &Column| column.coding.kind() == ColumnKind::Real;
    if schema.image.is_some() && schema.read_settings.patches.is_none() && schema.columns.iter().all(is_real) {
        remarks.push(message!(
            "the pixels are modelled as real numbers; for ink on paper, {} fits far better",
            [Binarize]
        ));
    }
    remarks
}
