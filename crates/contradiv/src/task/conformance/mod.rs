//! One check that a family of experts is mathematically sound.

mod derivatives;
mod fault;
pub(crate) mod grid;
mod linear_units;

use std::{fmt::Display, sync::Arc};

use contradiv_kernels::Key;
use ndarray::{Array2, Axis, s};

use self::{
    fault::require,
    grid::{Grid, MOST_SIGMAS},
};
use crate::{
    data::layout::{Layout, forest::Forest, sites::Sites, whitening::Whitening},
    engine::{
        backend::{
            AnnealStep, Backend,
            general::GeneralBackend,
            packed::{backend::PackedBackend, factory::PackedFactory},
            states::States,
        },
        exact::Exact,
        sampler::why_unusable,
    },
    model::{
        expert::spec::ExpertSpec,
        families::registry::Registry,
        field::factorial::Independent,
        product::{Product, architecture::Architecture, tempered::TemperedProduct},
        settings::{hardware::Precision, sampler::Sampler},
    },
    support::{
        dense::{row_slices, row_slices_mut},
        error::{Error, Result},
        random::Random,
    },
};

const SAMPLES: usize = 40_000;
/// Narrow enough to cut off a good part of the distribution.
const BOX: [f32; 2] = [-1.5, 2.5];

/// Tests a product of the given banks, with random parameters, against enumeration and quadrature.
///
/// It checks that `f` is constant at beta 0, that a row's `f` does not depend on its batch, that the gradients in the
/// parameters and in the real columns match finite differences, that any exact sum is right with its gradient and its
/// samples, and that a step of each sampler leaves exact samples exact at beta 0, 0.3 and 1. Any linear units must give the
/// same `log f` and gradient. The seeds are fixed, and a sound family fails fewer than once in 10,000 layouts.
///
/// Keep the layout small: a few discrete columns and at most two real ones.
///
/// ```
/// use contradiv::expert::{Layout, Registry, Support};
///
/// let layout = Layout::new([Support::Binary, Support::Categorical(3), Support::Real]);
/// contradiv::check_expert(&Registry::default(), &["bernoulli:3".parse()?], &layout)?;
/// # Ok::<(), contradiv::Error>(())
/// ```
pub fn check_expert(registry: &Registry, specs: &[ExpertSpec], layout: &Layout) -> Result<()> {
    let mut random = Random::new(Key::new(0));
    let (product, reference) = random_product(registry, specs, layout, &mut random)?;
    for (index, beta) in [0.0, 0.3, 1.0].into_iter().enumerate() {
        let (tempered, key) = (TemperedProduct::new(&product, &reference, beta), Key::new(1).at(index as u64));
        let grid = Grid::new(product.layout(), None, |rows| tempered.log_f(rows)).ok_or_else(|| {
            Error::options("the layout is too large to list; use a few discrete columns and one real one")
        })?;
        if beta == 0.0 {
            let rows = grid.draw(16, &mut random);
            check_rows(&product, &reference, &rows)?;
            derivatives::check_gradient(&product, &rows, &mut random)?;
            linear_units::check_declared(&product)?;
            if PackedFactory::takes(&product) {
                linear_units::check_terms(&product, &reference, &rows)?;
            }
            if why_unusable(Sampler::Hmc, &product).is_none() {
                derivatives::check_slopes(&TemperedProduct::new(&product, &reference, 0.3), &rows)?;
            }
        }
        let mut check_step = |name: &dyn Display, backend: &mut dyn Backend| {
            backend.set_states(&States::from_rows(&grid.draw(SAMPLES, &mut random)));
            backend.anneal(&[AnnealStep { from: beta, to: beta, key }], &mut vec![0.0; SAMPLES]);
            let misfit = grid.misfit(&backend.chains());
            require(misfit < MOST_SIGMAS, || {
                format!("a {name} step at beta {beta} distorts exact samples ({misfit:.1} sigma)")
            })
        };
        for sampler in [Sampler::Metropolis, Sampler::Gibbs, Sampler::Hmc] {
            if why_unusable(sampler, &product).is_none() {
                check_step(&sampler, &mut GeneralBackend::new(product.clone(), &reference, sampler))?;
            }
        }
        if PackedFactory::takes(&product) {
            check_step(&"packed Gibbs", &mut PackedBackend::new(&product, &reference, Precision::Auto))?;
        }
        if let Some(sum) = (beta == 1.0).then(|| Exact::whole(&product)).flatten() {
            check_sum(&product, &sum, &grid)?;
        }
    }
    Ok(())
}

/// A product with parameters far enough from their start to exercise every term, and a reference unlike its base.
pub(crate) fn random_product(
    registry: &Registry,
    specs: &[ExpertSpec],
    layout: &Layout,
    random: &mut Random,
) -> Result<(Product, Independent)> {
    let (wants, reals) = (Architecture::wants(layout, specs, registry)?, layout.real_slots().len());
    let whiten = || {
        let covariance = Array2::from_shape_fn((reals, reals), |(a, b)| if a == b { 0.8 } else { 0.3 });
        let embedding = Array2::from_diag(&(0..reals).map(|real| 1.5 + real as f64).collect::<ndarray::Array1<_>>());
        Whitening::of(vec![0.2; reals], covariance.view(), embedding).map(Arc::new)
    };
    let (bounds, whitening) = (wants.bounds.then(|| vec![BOX; reals]), wants.whitening.then(whiten).flatten());
    // A binary tree whose root is the middle site, so that some parents come after their children.
    let sites = Sites::of(layout).list.len();
    let parent = |site: usize| Some((((site + sites.div_ceil(2)) % sites).checked_sub(1)? / 2 + sites / 2) % sites);
    let forest = wants.forest.then(|| Forest((0..sites).map(parent).collect()));
    let layout = layout.clone().with_geometry(bounds.as_deref(), whitening).with_forest(forest);

    let mut reference = Independent::zeros(&layout);
    reference.linear.fill_with(|| 0.5 * random.normal() as f32);
    layout.real_slots().iter().for_each(|&slot| reference.precision[slot] = 1.0);
    let mut examples = Array2::zeros((16, layout.slots()));
    row_slices_mut(&mut examples).for_each(|row| reference.over(&layout).draw(None, random, row));
    let architecture = Architecture::new(Arc::new(layout), specs, registry)?;
    let mut product = Product::initial(architecture, &reference, examples.view(), Key::new(2));
    product.change(|architecture, parameters| {
        // A full turn could make a bank's filters parallel, and its density too long and thin for the grid.
        let reach = if wants.whitening { 0.4 } else { 1.0 };
        parameters.iter_mut().for_each(|parameter| *parameter += reach * (2.0 * random.uniform() - 1.0) as f32);
        architecture.constrain(parameters);
    });
    Ok((product, reference))
}

fn check_rows(product: &Product, reference: &Independent, rows: &Array2<f32>) -> Result<()> {
    let (bottom, constant) =
        (TemperedProduct::new(product, reference, 0.0).log_f(rows), TemperedProduct::log_f_of_flat_experts(product));
    for (index, (row, together)) in row_slices(rows).zip(product.log_f(rows)).enumerate() {
        let at_bottom = bottom[index] - reference.over(product.layout()).log_f(row);
        require((at_bottom - constant).abs() < 1e-4, || "log f is not the same for every row at beta 0".into())?;
        let alone = product.log_f(&rows.slice(s![index..=index, ..]).to_owned())[0];
        require(alone == together, || format!("a row's log f is {alone} alone, but {together} in a batch"))?;
    }
    Ok(())
}

fn check_sum(product: &Product, sum: &Exact<'_>, grid: &Grid) -> Result<()> {
    const ROWS_AT_ONCE: usize = 1024;
    let tolerance = 1e-4 + sum.quadrature_error().unwrap_or(0.0);
    let (found, expected) = (sum.log_sum(), grid.log_sum);
    require((found - expected).abs() < tolerance, || format!("its log Z is {found}, but log f sums to {expected}"))?;

    let mut sums = vec![0.0; product.sums_len()];
    sum.add_sums(-1.0, &mut sums);
    for (rows, shares) in
        grid.points.axis_chunks_iter(Axis(0), ROWS_AT_ONCE).zip(grid.probabilities.chunks(ROWS_AT_ONCE))
    {
        product.add_sums(rows, &shares.iter().map(|&share| share as f32).collect::<Vec<_>>(), &mut sums);
    }
    let miss = product.pull_back(&mut sums).iter().map(|slope| slope.abs()).max_by(f32::total_cmp).unwrap_or(0.0);
    require(f64::from(miss) < 10.0 * tolerance, || format!("the gradient of its log Z is wrong by {miss}"))?;

    let misfit = grid.misfit(&sum.draw(&mut Random::for_rows(Key::new(3), 0, SAMPLES)));
    require(misfit < MOST_SIGMAS, || format!("its exact samples do not follow log f ({misfit:.1} sigma)"))
}
