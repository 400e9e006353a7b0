//! Adds a family of experts, checks it, and trains it beside a built-in one.

use contradiv::{
    Context, LogZOptions, Result, Table, TrainOptions,
    expert::{Block, Expert, Layout, Random, Registry, Support, Tail},
    ndarray::{Array2, ArrayView2},
};

/// A learned preference for each number of active binary columns, as models of neural populations use:
/// `log f(v, beta) = beta * potential[number of ones in v]`.
#[derive(Debug)]
struct Synchrony {
    columns: usize,
}

impl Expert for Synchrony {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::new("potential", [self.columns + 1])]
    }

    fn tail(&self) -> Tail {
        Tail::Bounded
    }

    fn initialize(&self, _potential: &mut [f32], _examples: ArrayView2<'_, f32>, _random: &mut Random) {}

    fn add_log_f(&self, potential: &[f32], rows: ArrayView2<'_, f32>, beta: f32, totals: &mut [f64]) {
        for (row, total) in rows.rows().into_iter().zip(totals) {
            *total += f64::from(beta * potential[row.sum() as usize]);
        }
    }

    fn add_gradient(&self, _potential: &[f32], rows: ArrayView2<'_, f32>, weights: &[f32], gradient: &mut [f32]) {
        for (row, weight) in rows.rows().into_iter().zip(weights) {
            gradient[row.sum() as usize] += weight;
        }
    }
}

fn main() -> Result<()> {
    let registry = Registry::default().with("synchrony", |_spec, layout| Ok(Synchrony { columns: layout.slots() }));
    contradiv::check_expert(&registry, &["synchrony:1".parse()?], &Layout::new([Support::Binary; 5]))?;

    // Every row of eight bits with an even number of ones: a rule that pairs of columns cannot see.
    let even: Vec<usize> = (0..256).filter(|bits: &usize| bits.count_ones().is_multiple_of(2)).collect();
    let table = Table::from_array(Array2::from_shape_fn((128, 8), |(row, bit)| (even[row] >> bit) as u8 & 1).view());
    let options =
        TrainOptions::new().registry(registry).experts("synchrony:1".parse()?).experts("bernoulli:2".parse()?);
    let context = &mut Context::new();
    let model = contradiv::train(&table, &options.epochs(300), context)?.model;

    let fit = model.evaluate(&table, &LogZOptions::new(), context)?;
    println!(
        "{:.3} nats a row, against {:.3} for independent columns",
        fit.log_likelihood, fit.independent_log_likelihood
    );
    assert!(fit.log_likelihood > fit.independent_log_likelihood + 0.5);
    Ok(())
}

#[test]
fn the_example_runs() -> Result<()> {
    main()
}
