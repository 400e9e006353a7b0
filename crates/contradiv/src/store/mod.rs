//! Model files and checkpoints, as `docs/model-format.md` describes them.

mod atomic;
mod tensors;

use std::{borrow::Cow, fs::File, io::Read, path::Path, sync::Arc};

use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub use self::atomic::check_writable;
#[cfg(feature = "io")]
pub(crate) use self::atomic::write_atomically;
use self::tensors::{Tensor, Tensors};
use crate::{
    backend::LearnerState,
    data::{Layout, Schema, Whitening},
    dense::flat,
    error::{Error, Result},
    expert::{ExpertSpec, Registry},
    field::Independent,
    memory,
    model::{Model, Unfinished},
    product::{Architecture, Product},
    sampler::Stride,
    settings::Stage,
};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Description<'a> {
    version: u32,
    schema: Cow<'a, Schema>,
    experts: Vec<ExpertSpec>,
    history: Cow<'a, [Stage]>,
    /// Only a checkpoint has one. It is text because many JSON readers round large integers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data_fingerprint: Option<String>,
}

impl Model {
    /// Writes the model. A failure or a crash leaves any earlier file at `path` as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), self, None)
    }

    /// Reads a model from the bytes of its file.
    pub fn from_bytes(bytes: &[u8], registry: &Registry) -> Result<Self> {
        decode(bytes, registry).map(|(model, _)| model).map_err(|message| Error::input("the model's bytes", message))
    }

    /// Reads a model, or the model in a checkpoint.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Registry::default())
    }

    /// Reads a model that may hold families of the caller's own.
    pub fn load_with(path: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        load(path.as_ref(), registry).map(|(model, _)| model)
    }
}

pub(crate) fn save(path: &Path, model: &Model, unfinished: Option<&Unfinished>) -> Result<()> {
    let Model { schema, product, reference, history } = model;
    let blocks = product.blocks().iter();
    let mut tensors: Vec<Tensor<'_>> = blocks
        .map(|(block, range)| (&block.name[..], block.shape.clone(), &product.parameters()[range.clone()]))
        .collect();
    if let Some(Independent { linear, precision }) = reference {
        tensors.push(("reference.linear", vec![linear.len()], linear));
        tensors.push(("reference.precision", vec![precision.len()], precision));
    }
    if let Some(Whitening { mean, axes, spreads, .. }) = product.layout().whitening() {
        tensors.push(("whitening.mean", vec![mean.len()], mean));
        tensors.push(("whitening.axes", axes.shape().to_vec(), flat(axes.view())));
        tensors.push(("whitening.spreads", vec![spreads.len()], spreads));
    }
    if let Some(Unfinished { learner, .. }) = unfinished {
        tensors
            .extend(learner.stride.iter().map(|stride| ("training.stride", vec![1], std::slice::from_ref(&stride.0))));
        tensors.push(("training.unit_means", vec![learner.unit_means.len()], &learner.unit_means));
        let arrays = [
            ("training.moments", &learner.moments),
            ("training.chains", &learner.chains),
            ("training.hidden", &learner.hidden),
        ];
        tensors
            .extend(arrays.map(|(name, array)| (name, array.shape().to_vec(), array.as_slice().expect("row-major"))));
    }
    let description = Description {
        version: FORMAT_VERSION,
        schema: Cow::Borrowed(schema),
        experts: product.specs(),
        history: history.into(),
        data_fingerprint: unfinished.map(|unfinished| format!("{:016x}", unfinished.data)),
    };
    tensors::write(path, serde_json::to_string(&description).expect("the description is plain data"), tensors)
}

pub(crate) fn load(path: &Path, registry: &Registry) -> Result<(Model, Option<Unfinished>)> {
    let read = || {
        // A look at the start spares reading a huge file of another kind.
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        (&mut file).take(9).read_to_end(&mut bytes)?;
        if bytes.get(8) == Some(&b'{') {
            memory::ensure((file.metadata()?.len() as usize).saturating_mul(3)).map_err(std::io::Error::other)?;
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    let bytes = read()
        .map_err(|cause: std::io::Error| Error::input(path.display(), format_args!("cannot read it: {cause}")))?;
    decode(&bytes, registry).map_err(|message| Error::input(path.display(), message))
}

type Decoded<T> = std::result::Result<T, String>;

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the model is damaged ({cause}); restore it from a copy, or train it again")
}

fn decode(bytes: &[u8], registry: &Registry) -> Decoded<(Model, Option<Unfinished>)> {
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
    let Versioned { version } = serde_json::from_str(json).map_err(damaged)?;
    if version != FORMAT_VERSION {
        return Err(format!(
            "it is in model format {version}, and this version reads {FORMAT_VERSION}; upgrade contradiv"
        ));
    }
    let Description { schema, experts, history, data_fingerprint, .. } = serde_json::from_str(json).map_err(damaged)?;
    schema.fault().map_or(Ok(()), |fault| Err(damaged(fault)))?;
    history.iter().try_for_each(|stage| stage.settings.check()).map_err(damaged)?;

    let mut schema = schema.into_owned();
    schema.geometry.whitening = read_whitening(&tensors, &schema).map_err(damaged)?;
    let layout = Arc::new(schema.layout());
    let architecture = Architecture::new(layout.clone(), &experts, registry).map_err(|cause| cause.to_string())?;
    let blocks = architecture.blocks().iter().map(|(block, _)| tensors.get(&block.name, &block.shape));
    let parameters = blocks.collect::<Decoded<Vec<_>>>().map_err(damaged)?.concat();
    let product = architecture.with_parameters(parameters);
    let reference = read_reference(&tensors, &layout).map_err(damaged)?;
    let model = Model { schema, product, reference, history: history.into_owned() };
    let unfinished = data_fingerprint.map(|fingerprint| {
        let stage = model.history.last().filter(|_| model.reference.is_some()).ok_or("it has no history")?;
        let data = u64::from_str_radix(&fingerprint, 16).map_err(|cause| cause.to_string())?;
        Decoded::Ok(Unfinished { learner: read_learner(&tensors, &model.product, stage)?, data })
    });
    let unfinished = unfinished.transpose().map_err(damaged)?;
    Ok((model, unfinished))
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
        return if layout.real_slots().is_empty() { Ok(None) } else { Err("it lacks its reference".into()) };
    }
    let shape = [layout.slots()];
    let (linear, precision) = (tensors.get("reference.linear", &shape)?, tensors.get("reference.precision", &shape)?);
    if layout.real_slots().iter().any(|&slot| precision[slot] <= 0.0) {
        return Err("a precision is not positive".into());
    }
    Ok(Some(Independent { linear, precision }))
}

fn read_learner(tensors: &Tensors<'_>, product: &Product, stage: &Stage) -> Decoded<LearnerState> {
    let array = |name: &str, shape: [usize; 2]| {
        Array2::from_shape_vec(shape, tensors.get(name, &shape)?).map_err(|cause| cause.to_string())
    };
    let stored_shape =
        |name: &str| tensors.shape(name).and_then(|shape| <[usize; 2]>::try_from(shape).ok()).unwrap_or_default();
    let stride = tensors.shape("training.stride").map(|_| tensors.get("training.stride", &[1])).transpose()?;
    Ok(LearnerState {
        moments: array("training.moments", [stage.settings.optimizer.moments(), product.parameters().len()])?,
        unit_means: tensors.get("training.unit_means", &[product.architecture().units()])?,
        stride: stride.map(|stride| Stride(stride[0])),
        chains: array("training.chains", [stored_shape("training.chains")[0], product.layout().slots()])?,
        hidden: array("training.hidden", stored_shape("training.hidden"))?,
    })
}
