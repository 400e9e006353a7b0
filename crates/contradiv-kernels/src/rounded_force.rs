//! The force of linear filters, worked out in 16-bit whole numbers, which go twice as many to an instruction as `f32`.
//!
//! Each row of weights or of inputs is scaled to at most one length and rounded. By Cauchy and Schwarz no sum can then
//! overflow, and a sum errs by about 1e-5 of the two rows' lengths multiplied, however many terms it has.

use std::cell::RefCell;

use fearless_simd::{dispatch, f32x16, i16x32, i32x8, i32x16, prelude::*};

use crate::{Kernels, elementary::ROUNDER};

const LANES: usize = 16;
/// The rows of a tile, which go through both products while they are in the first-level cache.
const HEIGHT: usize = 5;
const ROUNDED_LENGTH: f32 = 32_000.0;
/// Shorter rows are scaled as if they had this length, so that a row of zeros has a scale too.
const LEAST_LENGTH: f32 = 1e-12;

/// Two 16-bit numbers.
type Pair = i32;

/// A pair of weights for each of 16 outputs.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Line([Pair; LANES]);

/// `weights . inputs + offsets`. It keeps its memory when it is set again.
#[derive(Clone, Debug, Default)]
pub struct RoundedMap {
    /// A panel for every 16 outputs, with a line for each pair of inputs.
    lines: Vec<Line>,
    /// What 1 stands for in each output's weights.
    units: Vec<f32>,
    offsets: Vec<f32>,
}

/// `linear(position)`, plus `backward(slopes(forward(position)))` for each bank.
#[derive(Clone, Debug, Default)]
pub struct RoundedForce {
    /// From a position to a force.
    pub linear: RoundedMap,
    /// Each bank's forward and backward map. Both are empty if it has no outputs.
    pub banks: Vec<[RoundedMap; 2]>,
}

/// A thread's working memory.
#[derive(Default)]
struct Buffers {
    /// What 1 stands for in each row of `pairs`.
    units: Vec<f32>,
    pairs: Vec<Pair>,
    outputs: Vec<f32>,
    slopes: Vec<Pair>,
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

impl RoundedMap {
    /// The numbers of inputs and of outputs must be such as this gives.
    pub fn padded(count: usize) -> usize {
        count.next_multiple_of(LANES)
    }

    fn outputs(&self) -> usize {
        self.offsets.len()
    }
}

impl Kernels {
    /// Sets a map from an offset for each output, and a row of weights for each input.
    pub fn round_map(self, weights: &[f32], offsets: &[f32], map: &mut RoundedMap) {
        let (inputs, panels) = (weights.len() / offsets.len(), offsets.len() / LANES);
        assert!(inputs > 0 && inputs.is_multiple_of(LANES) && offsets.len().is_multiple_of(LANES));
        offsets.clone_into(&mut map.offsets);
        map.units.resize(offsets.len(), 0.0);
        map.lines.resize(panels * inputs / 2, Line::default());
        let results = map.lines.chunks_exact_mut(inputs / 2).zip(map.units.as_chunks_mut().0).enumerate();
        dispatch!(self.0, simd => for (panel, (lines, units)) in results {
            round_panel(simd, &weights.as_chunks().0[panel..], panels, lines).store_array(units);
        });
    }

    /// Adds to each row of `velocities` its duration times the force at its row of `positions`.
    ///
    /// `slopes` is given a bank's number and some rows of its outputs, and replaces each by a value between -1 and 1.
    pub fn add_impulses(
        self,
        force: &RoundedForce,
        slopes: &dyn Fn(usize, &mut [f32]),
        positions: &[f32],
        durations: &[f32],
        velocities: &mut [f32],
    ) {
        let width = force.linear.outputs();
        assert!(positions.len() == durations.len() * width && velocities.len() == positions.len());
        BUFFERS.with_borrow_mut(|buffers| {
            self.round_rows(positions, width, &mut buffers.pairs, &mut buffers.units);
            let rows = buffers.pairs.chunks(HEIGHT * width / 2).zip(buffers.units.chunks(HEIGHT));
            let results = durations.chunks(HEIGHT).zip(velocities.chunks_mut(HEIGHT * width));
            for ((pairs, units), (durations, velocities)) in rows.zip(results) {
                self.apply(&force.linear, pairs, units, Some(durations), velocities);
                for (bank, [forward, backward]) in force.banks.iter().enumerate() {
                    if forward.outputs() == 0 {
                        continue;
                    }
                    let outputs = at_least(&mut buffers.outputs, units.len() * forward.outputs());
                    self.apply(forward, pairs, units, None, outputs);
                    slopes(bank, outputs);
                    // Slopes are bounded, so their length need not be measured.
                    let unit = (forward.outputs() as f32).sqrt() / ROUNDED_LENGTH;
                    let rounded = at_least(&mut buffers.slopes, outputs.len() / 2);
                    dispatch!(self.0, simd => round(simd, outputs, unit.recip(), rounded));
                    self.apply(backward, rounded, &[unit; HEIGHT][..units.len()], Some(durations), velocities);
                }
            }
        });
    }

    fn round_rows(self, values: &[f32], width: usize, pairs: &mut Vec<Pair>, units: &mut Vec<f32>) {
        units.resize(values.len() / width, 0.0);
        pairs.resize(values.len() / 2, 0);
        let (pairs, units) = (&mut pairs[..], &mut units[..]);
        dispatch!(self.0, simd => {
            for (unit, row) in units.iter_mut().zip(values.chunks_exact(width)) {
                *unit = squared_length(simd, row);
            }
            for unit in &mut *units {
                *unit = unit.sqrt().max(LEAST_LENGTH) / ROUNDED_LENGTH;
            }
            for ((pairs, row), unit) in pairs.chunks_exact_mut(width / 2).zip(values.chunks_exact(width)).zip(&*units) {
                round(simd, row, unit.recip(), pairs);
            }
        });
    }

    /// Writes a tile's outputs, or, if its rows have `scales`, adds those multiples of them.
    fn apply(self, map: &RoundedMap, pairs: &[Pair], units: &[f32], scales: Option<&[f32]>, results: &mut [f32]) {
        match units.len() {
            1 => self.apply_to::<1>(map, pairs, units, scales, results),
            2 => self.apply_to::<2>(map, pairs, units, scales, results),
            3 => self.apply_to::<3>(map, pairs, units, scales, results),
            4 => self.apply_to::<4>(map, pairs, units, scales, results),
            _ => self.apply_to::<HEIGHT>(map, pairs, units, scales, results),
        }
    }

    /// Each height is a function of its own, which leaves its loop all the registers.
    fn apply_to<const ROWS: usize>(
        self,
        map: &RoundedMap,
        pairs: &[Pair],
        units: &[f32],
        scales: Option<&[f32]>,
        results: &mut [f32],
    ) {
        let (units, scales) = (&units.as_chunks::<ROWS>().0[0], scales.map(|scales| &scales.as_chunks::<ROWS>().0[0]));
        let (results, count) = (results.as_chunks_mut::<LANES>().0, map.outputs() / LANES);
        let columns = map.units.as_chunks().0.iter().zip(map.offsets.as_chunks().0);
        let panels = map.lines.chunks_exact(pairs.len() / ROWS).zip(columns).enumerate();
        dispatch!(self.0, simd => for (index, (panel, (column_units, offsets))) in panels {
            let sums = sums::<_, ROWS>(simd, pairs, panel);
            let (column_units, offsets) =
                (f32x16::load_array_ref(simd, column_units), f32x16::load_array_ref(simd, offsets));
            for row in 0..ROWS {
                let outputs = f32x16::float_from(sums[row]).mul_add(column_units * units[row], offsets);
                let result = &mut results[row * count + index];
                let values = match scales {
                    Some(scales) => outputs.mul_add(scales[row], f32x16::load_array_ref(simd, result)),
                    None => outputs,
                };
                values.store_array(result);
            }
        });
    }
}

fn at_least<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(length), T::default());
    &mut buffer[..length]
}

#[inline(always)]
fn sums<S: Simd, const ROWS: usize>(simd: S, pairs: &[Pair], panel: &[Line]) -> [i32x16<S>; ROWS] {
    let (mut sums, mut rows) = ([i32x16::splat(simd, 0); ROWS], [pairs; ROWS]);
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &pairs[index * panel.len()..][..panel.len()];
    }
    for (index, line) in panel.iter().enumerate() {
        let weights: i16x32<S> = i32x16::load_array_ref(simd, &line.0).bitcast();
        for row in 0..ROWS {
            let inputs: i16x32<S> = i32x16::splat(simd, rows[row][index]).bitcast();
            sums[row] += weights.pairwise_dot_product(inputs);
        }
    }
    sums
}

/// Rounds the weights of 16 outputs, which lie `stride` apart, paired as by [`round`]. Returns their units.
#[inline(always)]
fn round_panel<S: Simd>(simd: S, weights: &[[f32; LANES]], stride: usize, lines: &mut [Line]) -> f32x16<S> {
    let mut squares = f32x16::splat(simd, 0.0);
    for weights in weights.iter().step_by(stride) {
        let weights = f32x16::load_array_ref(simd, weights);
        squares = weights.mul_add(weights, squares);
    }
    let units = squares.sqrt().max(LEAST_LENGTH) / ROUNDED_LENGTH;
    let scales = f32x16::splat(simd, 1.0) / units;
    for (index, line) in lines.iter_mut().enumerate() {
        let input = index / 8 * LANES + index % 8;
        let low = f32x16::load_array_ref(simd, &weights[input * stride]).mul_add(scales, ROUNDER);
        let high = f32x16::load_array_ref(simd, &weights[(input + 8) * stride]).mul_add(scales, ROUNDER);
        let (low, high): (i32x16<S>, i32x16<S>) = (low.bitcast(), high.bitcast());
        ((low & 0xffff) | (high << 16)).store_array(&mut line.0);
    }
    units
}

#[inline(always)]
fn squared_length<S: Simd>(simd: S, row: &[f32]) -> f32 {
    let mut squares = f32x16::splat(simd, 0.0);
    for values in row.as_chunks().0 {
        let values = f32x16::load_array_ref(simd, values);
        squares = values.mul_add(values, squares);
    }
    squares.reduce_sum()
}

/// A value is paired with the eighth after it, which takes no shuffle.
#[inline(always)]
fn round<S: Simd>(simd: S, values: &[f32], scale: f32, pairs: &mut [Pair]) {
    for (pairs, values) in pairs.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0) {
        let (low, high) = f32x16::load_array_ref(simd, values).mul_add(scale, ROUNDER).split();
        let (low, high): (i32x8<S>, i32x8<S>) = (low.bitcast(), high.bitcast());
        ((low & 0xffff) | (high << 16)).store_array(pairs);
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

    struct Map {
        weights: Vec<f32>,
        offsets: Vec<f32>,
    }

    impl Map {
        /// Its rows have about length 1.
        fn random(key: Key, inputs: usize, outputs: usize) -> Self {
            let weights = random_values(key.at(0), inputs * outputs);
            let scale = (outputs as f32 / weights.iter().map(|weight| weight * weight).sum::<f32>()).sqrt();
            let weights = weights.iter().map(|weight| scale * weight).collect();
            Self { weights, offsets: random_values(key.at(1), outputs) }
        }

        fn apply(&self, inputs: &[f32]) -> Vec<f32> {
            let dot = |row: &[f32]| row.iter().zip(inputs).map(|(weight, input)| weight * input).sum::<f32>();
            self.weights.chunks(inputs.len()).zip(&self.offsets).map(|(row, offset)| dot(row) + offset).collect()
        }

        fn rounded(&self, kernels: Kernels) -> RoundedMap {
            let (mut map, inputs) = (RoundedMap::default(), self.weights.len() / self.offsets.len());
            let by_input = (0..inputs).flat_map(|input| self.weights[input..].iter().step_by(inputs).copied());
            kernels.round_map(&by_input.collect::<Vec<_>>(), &self.offsets, &mut map);
            map
        }
    }

    /// A force with an empty bank and one other.
    fn rounded_force([linear, forward, backward]: &[Map; 3], kernels: Kernels) -> RoundedForce {
        let banks = vec![Default::default(), [forward.rounded(kernels), backward.rounded(kernels)]];
        RoundedForce { linear: linear.rounded(kernels), banks }
    }

    fn slopes(bank: usize, outputs: &mut [f32]) {
        assert_eq!(bank, 1);
        outputs.iter_mut().for_each(|output| *output = output.tanh());
    }

    fn scalar_force([linear, forward, backward]: &[Map; 3], position: &[f32]) -> Vec<f32> {
        let mut outputs = forward.apply(position);
        slopes(1, &mut outputs);
        linear.apply(position).iter().zip(backward.apply(&outputs)).map(|(own, pull)| own + pull).collect()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn impulses_are_near_scalar_sums(rows in 3..14usize, width in 1..6usize, outputs in 1..9usize) {
            let (width, outputs) = (LANES * width, LANES * outputs);
            let maps = [(0, width, width), (1, width, outputs), (2, outputs, width)]
                .map(|(seed, inputs, outputs)| Map::random(Key::new(seed), inputs, outputs));
            let mut positions = random_values(Key::new(3), rows * width);
            let durations = random_values(Key::new(4), rows);
            // The largest sum that there can be, a row of zeros, and a row so long that every slope is at its bound.
            positions[..width].copy_from_slice(&maps[0].weights[..width]);
            positions[width..2 * width].fill(0.0);
            positions[2 * width..3 * width].iter_mut().for_each(|value| *value *= 1e9);
            for kernels in Kernels::all() {
                let (force, mut velocities) = (rounded_force(&maps, kernels), vec![1.0; rows * width]);
                kernels.add_impulses(&force, &slopes, &positions, &durations, &mut velocities);
                for (row, (position, velocity)) in positions.chunks(width).zip(velocities.chunks(width)).enumerate() {
                    let length = position.iter().map(|value| value * value).sum::<f32>().sqrt();
                    let tolerance = 1e-4 * (length + (outputs as f32).sqrt()) * durations[row].abs() + 1e-6;
                    for (expected, found) in scalar_force(&maps, position).iter().zip(velocity) {
                        prop_assert!((found - 1.0 - durations[row] * expected).abs() <= tolerance);
                    }
                    let mut alone = vec![1.0; width];
                    kernels.add_impulses(&force, &slopes, position, &durations[row..=row], &mut alone);
                    prop_assert_eq!(&alone[..], velocity);
                }
            }
        }
    }
}
