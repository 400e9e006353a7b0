//! Squared distances from rows to the centres of axis-aligned ellipsoids.
//!
//! Expanding the square into two matrix products costs the same, but cancels badly for narrow ellipsoids.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::Kernels;

const LANES: usize = 16;

/// The scales and then the shifts of 16 ellipsoids along one axis.
type Axis = [[f32; LANES]; 2];

/// The shape of a set of ellipsoids, whose numbers lie in a slice of the caller's.
#[derive(Clone, Copy, Debug)]
pub struct Ellipsoids {
    /// How many there are.
    pub count: usize,
    /// The length of a row.
    pub dimensions: usize,
}

impl Ellipsoids {
    /// The length of the slice.
    pub fn packed_len(self) -> usize {
        self.count.next_multiple_of(LANES).saturating_mul(2 * self.dimensions)
    }

    /// Sets one ellipsoid, whose distance is the length of `scales * (row - center)`.
    #[inline]
    pub fn set(self, packed: &mut [f32], index: usize, center: &[f32], scales: &[f32]) {
        let axes = &mut bytemuck::cast_slice_mut::<_, Axis>(packed)[index / LANES * self.dimensions..];
        for ((axis, center), scale) in axes.iter_mut().zip(center).zip(scales) {
            (axis[0][index % LANES], axis[1][index % LANES]) = (*scale, -scale * center);
        }
    }
}

impl Kernels {
    /// The sum of `linear * value - precision * value^2 / 2` in f64, leaving out values that are NaN.
    pub fn quadratic_sum(self, values: &[f32], linear: &[f32], precision: &[f32]) -> f64 {
        #[inline(always)]
        fn term(value: f32, linear: f32, precision: f32) -> f64 {
            let value = f64::from(if value.is_nan() { 0.0 } else { value });
            value * (f64::from(linear) - 0.5 * f64::from(precision) * value)
        }
        dispatch!(self.0, _simd => {
            let ([values, linear, precision], mut sums) = ([values, linear, precision].map(<[f32]>::as_chunks::<8>), [0.0; 8]);
            for ((values, linear), precision) in values.0.iter().zip(linear.0).zip(precision.0) {
                for lane in 0..8 {
                    sums[lane] += term(values[lane], linear[lane], precision[lane]);
                }
            }
            for (((sum, value), linear), precision) in sums.iter_mut().zip(values.1).zip(linear.1).zip(precision.1) {
                *sum += term(*value, *linear, *precision);
            }
            sums.iter().sum()
        })
    }

    /// Takes half of each squared distance from `totals`, which has a row for each row and a column for each ellipsoid.
    pub fn subtract_half_squares(self, shape: Ellipsoids, packed: &[f32], rows: &[f32], totals: &mut [f32]) {
        if shape.dimensions > 0 {
            dispatch!(self.0, simd => subtract_half_squares(simd, shape, bytemuck::cast_slice(packed), rows, totals));
        }
    }
}

#[inline(always)]
fn subtract_half_squares<S: Simd>(simd: S, shape: Ellipsoids, axes: &[Axis], rows: &[f32], totals: &mut [f32]) {
    const HEIGHT: usize = 4;
    let Ellipsoids { count, dimensions } = shape;
    for (first, axes) in (0..).step_by(LANES).zip(axes.chunks_exact(dimensions)) {
        for (rows, totals) in rows.chunks(HEIGHT * dimensions).zip(totals.chunks_mut(HEIGHT * count)) {
            // A short last strip repeats its last row.
            let row = |index: usize| &rows[(index * dimensions).min(rows.len() - dimensions)..][..axes.len()];
            let (rows, mut sums) = ([row(0), row(1), row(2), row(3)], [f32x16::splat(simd, 0.0); HEIGHT]);
            for (index, [scales, shifts]) in axes.iter().enumerate() {
                let (scales, shifts) = (f32x16::load_array_ref(simd, scales), f32x16::load_array_ref(simd, shifts));
                for row in 0..HEIGHT {
                    let offset = scales.mul_add(rows[row][index], shifts);
                    sums[row] = offset.mul_add(offset, sums[row]);
                }
            }
            for (totals, sums) in totals.chunks_exact_mut(count).zip(sums) {
                totals[first..].iter_mut().zip(sums.to_array()).for_each(|(total, sum)| *total -= 0.5 * sum);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Key,
        blocks::tests::{random_values, seeded},
    };
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn distances_equal_scalar_sums(height in 0..11usize, count in 1..40usize, dimensions in 1..30usize) {
            let shape = Ellipsoids { count, dimensions };
            let rows = random_values(Key::new(0), height * dimensions);
            let [centers, scales] = [1, 2].map(|seed| random_values(Key::new(seed), count * dimensions));
            let ellipsoids = || centers.chunks(dimensions).zip(scales.chunks(dimensions));
            let mut packed = vec![0.0; shape.packed_len()];
            ellipsoids().zip(0..).for_each(|((center, scales), index)| shape.set(&mut packed, index, center, scales));
            for kernels in Kernels::all() {
                let mut totals = vec![1.0; height * count];
                kernels.subtract_half_squares(shape, &packed, &rows, &mut totals);
                for (row, totals) in rows.chunks(dimensions).zip(totals.chunks(count)) {
                    for ((center, scales), total) in ellipsoids().zip(totals) {
                        let square: f32 = (0..dimensions).map(|i| (scales[i] * (row[i] - center[i])).powi(2)).sum();
                        prop_assert!((total - (1.0 - 0.5 * square)).abs() < 1e-5);
                    }
                }
            }
        }
    }
}
