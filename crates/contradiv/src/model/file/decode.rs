//! From a file's description and arrays to a model, trusting none of them.

use std::sync::Arc;

use ndarray::Array2;
use serde::Deserialize;

use super::{
    description::{FileDescription, LATEST_FORMAT, ProductDescription},
    tensors::Tensors,
};
use crate::{
    data::{
        layout::{Layout, whitening::Whitening},
        schema::{Schema, validate::schema_fault},
    },
    model::{
        Classifier, FittedProduct, Model,
        checkpoint::{CheckpointState, LearnerState, NegativePhaseState},
        classifier_head::ClassifierHead,
        families::registry::Registry,
        field::factorial::Independent,
        product::{Product, architecture::Architecture},
        product_prefix,
        settings::{Stage, method::Method},
        step_size::StepSize,
    },
    support::message::{Message, message},
};

type Decoded<T> = std::result::Result<T, String>;

fn damaged(cause: impl Into<Message>) -> Message {
    message!("the model is damaged ({}); restore it from a copy, or train it again", cause)
}

pub(super) fn decode(bytes: &[u8], registry: &Registry) -> Result<(Model, Option<CheckpointState>), Message> {
    const FOREIGN: &str = "it is not a contradiv model; give a file that `train` or `import` wrote";
    if bytes.get(8) != Some(&b'{') {
        return Err(FOREIGN.into());
    }
    let tensors = Tensors::parse(bytes).map_err(damaged)?;
    let json = tensors.metadata.as_deref().ok_or(FOREIGN)?;

    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_str(json).map_err(|cause| damaged(cause.to_string()))?;
    if !(1..=LATEST_FORMAT).contains(&version) {
        return Err(message!(
            "it is in model format {version}, and this version reads up to {LATEST_FORMAT}; upgrade contradiv"
        ));
    }
    let FileDescription { schema, products: summaries, history, curve, data_fingerprint, trials, .. } =
        serde_json::from_str(json).map_err(|cause| damaged(cause.to_string()))?;
    schema_fault(&schema).map_or(Ok(()), |fault| Err(damaged(fault)))?;
    history.iter().try_for_each(|stage| stage.settings.check()).map_err(damaged)?;

    let mut schema = schema.into_owned();
    schema.geometry.whitening = read_whitening(&tensors, &schema).map_err(damaged)?;
    let layout = Arc::new(schema.layout());
    let labels: Vec<String> = summaries.iter().filter_map(|summary| summary.class.clone()).collect();
    let has_shares = summaries.iter().all(|summary| summary.share > 0.0 && summary.share <= 1.0);
    if !has_shares || summaries.is_empty() || labels.len() != if summaries.len() == 1 { 0 } else { summaries.len() } {
        return Err(damaged("its classes are invalid"));
    }
    let own_tensors = |index: usize| tensors.under(product_prefix(summaries.len() > 1, index));
    let fitted = |(index, ProductDescription { experts, share, updates, .. }): (usize, &ProductDescription)| {
        let (architecture, tensors) = (Architecture::new(layout.clone(), experts, registry)?, own_tensors(index));
        let blocks = architecture.blocks().iter().map(|(block, _)| tensors.get(&block.name, &block.shape));
        let parameters = blocks.collect::<Decoded<Vec<_>>>().map_err(damaged)?.concat();
        let reference = read_reference(&tensors, &layout).map_err(damaged)?;
        let names = (0..).map(|index| format!("trail.{index}")).take_while(|name| tensors.shape(name).is_some());
        let trajectory =
            names.map(|name| Ok(Product::new(architecture.clone(), tensors.get(&name, &[architecture.len()])?)));
        let trajectory = trajectory.collect::<Decoded<_>>().map_err(damaged)?;
        Ok(FittedProduct {
            product: Product::new(architecture, parameters),
            reference,
            trajectory,
            share: *share,
            updates: *updates,
        })
    };
    let products = summaries.iter().enumerate().map(fitted).collect::<Result<Vec<_>, Message>>()?;
    let head_shape = [labels.len(), labels.len() + 1 + layout.row_shape().length_inputs()];
    let head = (!labels.is_empty()).then(|| tensors.matrix("head.weights", head_shape)).transpose().map_err(damaged)?;
    let classifier = head.map(|weights| Classifier { labels, head: ClassifierHead { weights } });
    let reference = read_reference(&tensors, &layout).map_err(damaged)?;
    let model =
        Model { schema, products, reference, classifier, history: history.into_owned(), curve: curve.into_owned() };

    let checkpoint_state = data_fingerprint.map(|fingerprint| {
        let stage = model.history.last().filter(|_| model.reference.is_some()).ok_or("it has no history")?;
        let data = u64::from_str_radix(&fingerprint, 16).map_err(|cause| cause.to_string())?;
        let learners = model
            .products
            .iter()
            .enumerate()
            .filter(|_| trials.is_none())
            .map(|(index, fitted)| read_learner(&own_tensors(index), &fitted.product, stage));
        Decoded::Ok(CheckpointState { learners: learners.collect::<Decoded<_>>()?, trials, data })
    });
    let checkpoint_state = checkpoint_state.transpose().map_err(damaged)?;
    Ok((model, checkpoint_state))
}

fn read_whitening(tensors: &Tensors<'_>, schema: &Schema) -> Decoded<Option<Arc<Whitening>>> {
    if tensors.shape("whitening.axes").is_none() {
        return if schema.geometry.dependents.is_empty() { Ok(None) } else { Err("it lacks its whitening".into()) };
    }
    let reals = schema.layout().real_slots().len();
    let axes = Array2::from_shape_vec((reals, reals), tensors.get("whitening.axes", &[reals, reals])?);
    let (mean, spreads) = (tensors.get("whitening.mean", &[reals])?, tensors.get("whitening.spreads", &[reals])?);
    if spreads.iter().any(|&spread| spread <= 0.0) {
        return Err("a spread is not positive".into());
    }
    Ok(Some(Arc::new(Whitening::new(mean, axes.map_err(|cause| cause.to_string())?, spreads, schema.embedding()))))
}

fn read_reference(tensors: &Tensors<'_>, layout: &Layout) -> Decoded<Option<Independent>> {
    if tensors.shape("reference.linear").is_none() {
        // Only an imported RBM lacks one, and its base stands in for it.
        return if layout.is_bits() { Ok(None) } else { Err("it lacks its reference".into()) };
    }
    let shape = [layout.slots()];
    let (linear, precision) = (tensors.get("reference.linear", &shape)?, tensors.get("reference.precision", &shape)?);
    if layout.real_slots().iter().any(|&slot| precision[slot] <= 0.0) {
        return Err("a precision is not positive".into());
    }
    Ok(Some(Independent { linear, precision }))
}

fn read_learner(tensors: &Tensors<'_>, product: &Product, stage: &Stage) -> Decoded<LearnerState> {
    let stored = |name: &str| {
        tensors.matrix(name, tensors.shape(name).and_then(|shape| shape.try_into().ok()).unwrap_or_default())
    };
    let row_shape = product.layout().row_shape();
    let chains = |name: &str| {
        let chains = stored(name)?;
        if row_shape.accepts_chains(&chains) {
            Ok(chains)
        } else {
            Err("its chains do not suit its columns".to_owned())
        }
    };
    let negative_phase = tensors.shape("training.ladder").map(|shape| {
        Decoded::Ok(NegativePhaseState {
            chains: chains("training.other_chains")?,
            numbers: tensors.get("training.ladder", &shape)?,
        })
    });
    // Boosting starts its optimiser afresh for each expert.
    let moments = if stage.settings.method == Method::Boost { 0 } else { stage.settings.optimizer.moments() };
    let number = |name: &str| tensors.shape(name).map(|_| tensors.get(name, &[1]).map(|values| values[0])).transpose();
    Ok(LearnerState {
        moments: tensors.matrix("training.moments", [moments, product.parameters().len()])?,
        unit_means: tensors.get("training.unit_means", &[product.architecture().units()])?,
        step_size: number("training.stride")?.map(StepSize),
        scale: number("training.scale")?,
        negative_phase: negative_phase.transpose()?.unwrap_or_default(),
        chains: chains("training.chains")?,
        hidden: stored("training.hidden")?,
    })
}
