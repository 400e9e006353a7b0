//! The update loop allocates nothing. This is a program of its own, since it counts every thread's allocations.

use std::{alloc::System, ops::ControlFlow};

use contradiv::{Context, Method, Observer, Progress, Table, TrainOptions, ndarray::Array2};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The allocations made by each of these updates. The first lets every buffer reach its size, and both lie between two points
/// of the learning curve.
const WATCHED: [u64; 2] = [85, 100];

#[derive(Default)]
struct Counter([usize; 2]);

impl Observer for Counter {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        if let Some(index) = WATCHED.iter().position(|&update| update == progress.done) {
            self.0[index] = ALLOCATOR.stats().allocations + ALLOCATOR.stats().reallocations;
        }
        ControlFlow::Continue(())
    }
}

#[test]
fn updates_of_real_valued_families_allocate_nothing() {
    let rows = Array2::from_shape_fn((230, 6), |(row, column)| ((row * (column + 2)) as f64).powf(1.1).sin());
    for spec in ["unigauss:20", "student-t:9", "logistic:4", "bernoulli:30", "mixture:2x3"] {
        for method in [Method::Cd, Method::Pcd] {
            let (options, mut counter) = (TrainOptions::new().experts(spec.parse().unwrap()), Counter::default());
            let context = &mut Context::new().threads(1).observer(&mut counter);
            contradiv::train(Table::from_array(rows.view()), &options.method(method).epochs(40), context).unwrap();
            assert!(counter.0[0] > 0 && counter.0[0] == counter.0[1], "{spec} by {method}: {:?}", counter.0);
        }
    }
}
