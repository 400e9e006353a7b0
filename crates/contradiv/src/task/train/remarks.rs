//! What a user is told of the rows, and might not expect of a run.

use super::{initial_product::InitialProduct, training_data::TrainingData};
use crate::{
    data::{
        dataset::Dataset,
        schema::{
            Schema,
            summary::{column_summary, schema_remarks},
        },
    },
    engine::context::Context,
    model::{
        expert::capabilities::BankProperties,
        settings::{Settings, hardware::Device},
    },
    support::{
        error::{counted, quoted},
        message::message,
        numeric::quantile,
    },
};

/// Widths are held to a hundredth of a column's standard deviation, which is too coarse for a middle half this narrow.
const NARROW_MIDDLE: f32 = 0.02;

pub(super) fn describe_rows(schema: &Schema, data: &Dataset, context: &mut Context<'_>) {
    let gaps = match data.rows_with_missing_cells() {
        0 => String::new(),
        count => format!(" ({count} with missing cells)"),
    };
    context.note(format!("{}{gaps}; columns: {}", counted(data.len(), "row"), column_summary(schema)));
    schema_remarks(schema).into_iter().for_each(|remark| context.note(remark));
}

/// Notes the options that repeat the run. Every front end hears them as flags, as a model's history gives them.
pub(super) fn note_options(training: &TrainingData, settings: &Settings, context: &mut Context<'_>) {
    let flags = settings.flags(&training.schema.read_settings);
    context.note(match training.device {
        Some(Device::Gpu) => message!("options: {flags} {}", [Device = Device::Gpu]).with_flags(),
        _ => format!("options: {flags}"),
    });
}

pub(super) fn remark_on_run(initial: &InitialProduct, schema: &Schema, settings: &Settings, context: &mut Context<'_>) {
    let (product, layout) = (&initial.product, initial.product.layout());
    let all = |holds: fn(BankProperties) -> bool| {
        product.banks().count() > 0 && product.banks().all(|(bank, _)| holds(bank.expert.capabilities().properties))
    };
    if !layout.is_real() && all(|bank| bank.is_real_only) {
        context.note("these experts see only the real columns; add bernoulli experts to join the others to them");
    }
    if settings.epochs == 0 && all(|bank| bank.starts_fitted) {
        context.note("the fit has a closed form, so it needs no updates");
    }
    let columns = schema.free_columns().zip(layout.columns()).filter(|(_, (support, _))| support.states().is_none());
    let mut outlier_columns = columns.filter(|(_, (_, slots))| {
        let [low, high] = [0.25, 0.75].map(|share| quantile(initial.examples.column(slots.start), share));
        low < high && high - low < NARROW_MIDDLE
    });
    if let Some(((_, column), _)) = outlier_columns.next() {
        context.warn(format!(
            "a few extreme values set the scale of column {}, so the model will blur its usual ones; correct or remove \
             them, or take logarithms",
            quoted(&column.name)
        ));
    }
}
