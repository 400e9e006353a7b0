//! Dividing work into parts that do not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

/// `0..count` cut into `parts` ranges whose lengths differ by at most one.
pub(crate) fn even_ranges(count: usize, parts: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..parts).map(move |part| even_range(count, parts, part))
}

/// One of the [`even_ranges`].
pub(crate) fn even_range(count: usize, parts: usize, part: usize) -> Range<usize> {
    part * count / parts..(part + 1) * count / parts
}

/// A parallel sum has at most this many parts, each with memory of its own.
pub(crate) const MOST_PARTS: usize = 16;

/// Adds to `total` what `add` gives for each of `items` items, in parallel but grouped the same way on any machine.
pub(crate) fn add_in_parallel(items: usize, total: &mut [f32], add: impl Fn(usize, &mut [f32]) + Sync) {
    if items == 1 {
        return add(0, total);
    }
    let ranges: Vec<_> = even_ranges(items, items.min(MOST_PARTS)).collect();
    let length = total.len();
    let sums = ranges.into_par_iter().map(|range| {
        let mut sum = vec![0.0; length];
        range.for_each(|item| add(item, &mut sum));
        sum
    });
    for sum in sums.collect::<Vec<_>>() {
        total.iter_mut().zip(sum).for_each(|(total, part)| *total += part);
    }
}
