//! One check that a family of experts is mathematically sound.

mod grid;

use std::sync::Arc;

use ndarray::{Array2, s};

pub(crate) use self::grid::{ALARM, Grid};
use crate::{
    data::Layout,
    enumeration::Enumeration,
    error::{Error, ErrorKind, Result},
    expert::{ExpertSpec, Registry},
    field::Independent,
    product::{Architecture, Product, Rung},
    random::{Key, Random},
    sampler::Sampler,
};

const SAMPLES: usize = 40_000;

/// Tests a product of the given banks, with random parameters, against enumeration and quadrature.
///
/// It checks that `f` is constant at beta 0, that a row's `f` does not depend on its batch, that the gradient matches
/// finite differences, and that a step of each sampler leaves exact samples exact at beta 0, 0.3 and 1. The seeds are
/// fixed, and a sound family fails fewer than once in 10,000 layouts.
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
    let rows = grid_of(&Rung::new(&product, &reference, 0.0))?.draw(16, &mut random);
    check_rows(&product, &reference, &rows)?;
    check_gradient(&product, &rows, &mut random)?;
    if let Some(sum) = Enumeration::new(&product, None, 1 << 16) {
        let (listed, expected) = (sum.log_sum(), grid_of(&Rung::top(&product))?.log_sum);
        require((listed - expected).abs() < 1e-4, || {
            format!("its states sum to {listed}, but log f sums to {expected}")
        })?;
    }
    let has_gibbs = product.banks().all(|(bank, _)| bank.expert.hidden().is_some());
    for (index, beta) in [0.0, 0.3, 1.0].into_iter().enumerate() {
        let rung = Rung::new(&product, &reference, beta);
        let grid = grid_of(&rung)?;
        for sampler in [Sampler::Metropolis].into_iter().chain(has_gibbs.then_some(Sampler::Gibbs)) {
            let mut rows = grid.draw(SAMPLES, &mut random);
            sampler.step(&rung, &mut rows, None, &mut Random::for_rows(Key::new(1).at(index as u64), 0, SAMPLES));
            let misfit = grid.misfit(&rows);
            require(misfit < ALARM, || {
                format!("a {sampler} step at beta {beta} distorts exact samples ({misfit:.1} sigma)")
            })?;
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
    let mut reference = Independent { linear: vec![0.0; layout.slots()], precision: vec![0.0; layout.slots()] };
    reference.linear.fill_with(|| 0.5 * random.normal() as f32);
    layout.real_slots().iter().for_each(|&slot| reference.precision[slot] = 1.0);
    let mut examples = Array2::zeros((16, layout.slots()));
    crate::data::lines_mut(&mut examples).for_each(|row| reference.over(layout).draw(None, random, row));
    let mut product = Architecture::new(Arc::new(layout.clone()), specs, registry)?.with_zeros();
    product.initialize(&reference, examples.view(), Key::new(2));
    product.parameters.iter_mut().for_each(|parameter| *parameter += (2.0 * random.uniform() - 1.0) as f32);
    product.constrain();
    Ok((product, reference))
}

fn grid_of(rung: &Rung<'_>) -> Result<Grid> {
    Grid::new(rung.product.layout(), None, |rows| rung.log_f(rows))
        .ok_or_else(|| Error::options("the layout is too large to list; use a few discrete columns and one real one"))
}

fn check_rows(product: &Product, reference: &Independent, rows: &Array2<f32>) -> Result<()> {
    let (bottom, constant) = (Rung::new(product, reference, 0.0).log_f(rows), Rung::log_f_of_flat_experts(product));
    for (index, (row, together)) in crate::data::lines(rows).zip(product.log_f(rows)).enumerate() {
        let at_bottom = bottom[index] - reference.over(product.layout()).log_f(row);
        require((at_bottom - constant).abs() < 1e-4, || "log f is not the same for every row at beta 0".into())?;
        let alone = product.log_f(&rows.slice(s![index..=index, ..]).to_owned())[0];
        require(alone == together, || format!("a row's log f is {alone} alone, but {together} in a batch"))?;
    }
    Ok(())
}

fn check_gradient(product: &Product, rows: &Array2<f32>, random: &mut Random) -> Result<()> {
    const NUDGE: f32 = 0.01;
    let weights: Vec<f32> = (0..rows.nrows()).map(|_| (random.normal() / rows.nrows() as f64) as f32).collect();
    // Starting from ones catches a bank that overwrites the gradient.
    let mut gradient = vec![1.0; product.parameters.len()];
    product.add_gradient(rows.view(), &weights, &mut gradient);
    for (block, range) in product.blocks() {
        for index in range.clone() {
            let objective = |nudge: f32| {
                let mut nudged = product.clone();
                nudged.parameters[index] += nudge;
                nudged.log_f(rows).iter().zip(&weights).map(|(log_f, &weight)| log_f * f64::from(weight)).sum::<f64>()
            };
            let (slope, expected) =
                (f64::from(gradient[index] - 1.0), (objective(NUDGE) - objective(-NUDGE)) / f64::from(2.0 * NUDGE));
            require((slope - expected).abs() < 3e-4 + 3e-3 * expected.abs(), || {
                format!(
                    "the gradient in {}[{}] is {slope:.5}, but log f changes by {expected:.5}",
                    block.name,
                    index - range.start
                )
            })?;
        }
    }
    Ok(())
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Failed, format_args!("the expert does not conform: {}", fault())))
    }
}
