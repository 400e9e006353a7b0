//! The choice of a backend and its samplers, or the reason why none will do.

use std::sync::Arc;

use super::needs::Needs;
use crate::{
    data::{dataset::Dataset, schema::column::Binarize},
    engine::{
        backend::{
            factory::BackendFactory,
            general::{factory::GeneralFactory, transition::Samplers},
            packed::factory::PackedFactory,
            text::factory::TextFactory,
        },
        exact::{Exact, joint_states::JointStates},
        sampler::{agreement, why_unusable},
    },
    model::{
        product::{Product, linear_bank::LinearBank},
        settings::{
            hardware::Precision,
            method::{Method, ModelTerm},
            sampler::Sampler,
        },
    },
    support::{
        error::{Error, Result},
        message::{Message, message},
    },
};

/// The backend on the CPU, and the sampler of its free chains.
pub(super) fn choose_backend(product: &Product, needs: Needs<'_>) -> Result<(Arc<dyn BackendFactory>, Sampler)> {
    let model_term = needs.model_term;
    if product.layout().lengths().is_some() {
        check_text_needs(product, needs)?;
        return Ok((Arc::new(TextFactory { model_term }), Sampler::Gibbs));
    }
    let samplers = choose_samplers(product, needs.sampler)?;
    check_cells(product, needs)?;
    if model_term == ModelTerm::Exact && Exact::for_training(product, None).is_none() {
        return Err(Error::options(message!(
            "{} needs a closed form, at most two real columns, or a layer of about 20 units or \
             fewer, and this product has none of them; use {}",
            [Method = Method::Exact],
            [Method = Method::Pcd]
        )));
    }
    if model_term == ModelTerm::Chains && samplers.free == Sampler::Gibbs && PackedFactory::takes(product) {
        return Ok((Arc::new(PackedFactory { precision: needs.precision.unwrap_or(Precision::Auto) }), samplers.free));
    }
    Ok((Arc::new(GeneralFactory { samplers, model_term }), samplers.free))
}

/// Direct terms and conditionals read each cell as one state.
fn check_cells(product: &Product, needs: Needs<'_>) -> Result<()> {
    let is_pseudo = needs.model_term == ModelTerm::Conditionals;
    if is_pseudo && !product.layout().is_bits() {
        return Err(refuse_pseudo());
    }
    let direct = product.direct_banks().next().map(|(bank, ..)| Message::from(bank.spec.to_string()));
    match direct.or(is_pseudo.then(|| message!("{}", [Method = Method::Pseudo]))) {
        Some(name) if needs.data.is_some_and(Dataset::is_soft) => {
            Err(Error::options(message!("{} takes no soft cells; use {}", name, [Binarize = Binarize::Sample])))
        }
        _ => Ok(()),
    }
}

fn refuse_pseudo() -> Error {
    Error::options(message!(
        "{} needs rows of binary and categorical columns alone; use {}",
        [Method = Method::Pseudo],
        [Method = Method::Pcd]
    ))
}

/// The backend for text has only Gibbs sweeps, and sums exactly only over few joint states.
fn check_text_needs(product: &Product, needs: Needs<'_>) -> Result<()> {
    let reason = match needs.sampler {
        None | Some(Sampler::Gibbs) => None,
        Some(Sampler::Hmc) => why_unusable(Sampler::Hmc, product),
        Some(Sampler::Metropolis) => Some("metropolis needs rows of one length".into()),
        Some(Sampler::Agreement) => Some(agreement::UNSUITABLE_COLUMNS.into()),
    };
    if let Some(reason) = reason {
        return Err(refuse_sampler(&reason, Sampler::Gibbs));
    }
    if needs.model_term == ModelTerm::Conditionals {
        return Err(refuse_pseudo());
    }
    if needs.model_term == ModelTerm::Exact
        && JointStates::new(product, needs.data.map_or(0, Dataset::longest)).is_none()
    {
        return Err(Error::options(message!(
            "{} needs at most about 1,000 joint states; use fewer experts, or {}",
            [Method = Method::Exact],
            [Method = Method::Cd]
        )));
    }
    Ok(())
}

fn refuse_sampler(reason: &str, instead: Sampler) -> Error {
    Error::options(message!("{reason}; use {}", [Sampler = instead]))
}

/// A Gibbs step on coupled columns factors a matrix for each row. That is dearer than HMC, unless most are clamped.
fn choose_samplers(product: &Product, wanted: Option<Sampler>) -> Result<Samplers> {
    let first_of = |order: [Sampler; 2]| {
        order.into_iter().find(|sampler| why_unusable(*sampler, product).is_none()).unwrap_or(Sampler::Metropolis)
    };
    let clamped = first_of([Sampler::Gibbs, Sampler::Hmc]);
    let free = if product.layout().whitening().is_some() { first_of([Sampler::Hmc, Sampler::Gibbs]) } else { clamped };
    match wanted.map(|wanted| (wanted, why_unusable(wanted, product))) {
        Some((_, Some(reason))) => Err(refuse_sampler(&reason, free)),
        Some((Sampler::Metropolis, None)) => Ok(Sampler::Metropolis.into()),
        Some((free, None)) => Ok(Samplers { free, clamped }),
        None => Ok(Samplers { free, clamped }),
    }
}

/// Why the job is not one RBM whose states are all bits, as a GPU and coupled chains need, if it is not.
pub(super) fn why_not_bitwise(product: &Product, sampler: Sampler, needs: Needs<'_>) -> Option<Message> {
    Some(if !product.layout().is_bits() {
        message!(
            "takes only binary and categorical columns; for grey values use {}, or else",
            [Binarize = Binarize::Sample]
        )
    } else if LinearBank::rbm_shape(product).is_none() {
        "takes only one bank of bernoulli experts;".into()
    } else if needs.model_term != ModelTerm::Chains {
        message!("runs chains, and this method has none; use {}, or else", [Method = Method::Pcd])
    } else if sampler != Sampler::Gibbs {
        message!("samples only by Gibbs steps; leave out {}, or else", [Sampler])
    } else if needs.data.is_some_and(Dataset::is_soft) {
        message!("holds cells as bits; use {}, or else", [Binarize = Binarize::Sample])
    } else if needs.data.is_some_and(|data| !data.gappy_rows().is_empty()) {
        "takes no rows with missing cells;".into()
    } else {
        return None;
    })
}
