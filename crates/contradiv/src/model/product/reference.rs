//! The reference distribution: the independent model of the data.

use crate::{
    data::{dataset::Dataset, layout::support::Support, schema::Schema},
    model::{expert::LOG_PRECISION_LIMIT, field::factorial::Independent},
};

/// The independent model of the data, with one more of each discrete value than was seen. It is where training and
/// annealing start, and the baseline that a model must beat.
pub(crate) fn fit_independent(data: &Dataset) -> Independent {
    let (layout, sums) = (data.layout(), data.slot_sums());
    let mut fitted = Independent::zeros(layout);
    for (support, slots) in layout.columns() {
        for slot in slots.clone() {
            let [count, sum, squares] = sums[slot];
            fitted.linear[slot] = match support {
                Support::Binary => ((sum + 1.0) / (count - sum + 1.0)).ln(),
                Support::Categorical(levels) => ((sum + 1.0) / (count + *levels as f64)).ln(),
                Support::Count(_) => ((sum + 1.0) / (count + 1.0)).ln(),
                Support::Real => {
                    let (mean, limit) = (sum / count, f64::from(LOG_PRECISION_LIMIT).exp());
                    let precision = 1.0 / (squares / count - mean * mean).max(1.0 / limit);
                    fitted.precision[slot] = precision as f32;
                    mean * precision
                }
            } as f32;
        }
    }
    fitted
}

/// If a schema has groups, the same without them, and the independent model in which each of their columns has the same mean.
pub(crate) fn without_groups(schema: &Schema, reference: &Independent) -> Option<(Schema, Independent)> {
    let (groups, layout) = (Some(&schema.geometry.groups).filter(|groups| !groups.is_empty())?, schema.layout());
    let mut unmerged = schema.clone();
    (unmerged.geometry.groups, unmerged.geometry.forest) = Default::default();
    let (means, mut own) =
        (reference.over(&layout.without_geometry()).means(), Independent { linear: Vec::new(), precision: Vec::new() });
    for (column, _) in unmerged.free_columns() {
        let slots = layout.columns()[schema.geometry.place(column).ok()?].1.clone();
        match groups.of(column).map(|(_, category)| means[slots.start + category]) {
            Some(mean) => (own.linear.push((mean / (1.0 - mean)).ln()), own.precision.push(0.0)),
            None => {
                (own.linear.extend(&reference.linear[slots.clone()]), own.precision.extend(&reference.precision[slots]))
            }
        };
    }
    Some((unmerged, own))
}
