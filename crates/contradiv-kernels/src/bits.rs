//! Square blocks of bits.

use crate::SIDE;

/// 64 binary units of up to 64 rows: bit `j` of word `i` is unit `j` of row `i`.
pub type BitBlock = [u64; SIDE];

/// Swaps rows with units, by exchanging ever smaller off-diagonal quarters.
pub fn transpose_bits(block: &mut BitBlock) {
    swap_quarters::<32>(block, 0x0000_0000_ffff_ffff);
    swap_quarters::<16>(block, 0x0000_ffff_0000_ffff);
    swap_quarters::<8>(block, 0x00ff_00ff_00ff_00ff);
    swap_quarters::<4>(block, 0x0f0f_0f0f_0f0f_0f0f);
    swap_quarters::<2>(block, 0x3333_3333_3333_3333);
    swap_quarters::<1>(block, 0x5555_5555_5555_5555);
}

#[inline(always)]
fn swap_quarters<const HALF: usize>(block: &mut BitBlock, low_bits: u64) {
    for square in block.chunks_exact_mut(2 * HALF) {
        let (upper, lower) = square.split_at_mut(HALF);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let differing = ((*upper >> HALF) ^ *lower) & low_bits;
            *upper ^= differing << HALF;
            *lower ^= differing;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    #[test]
    fn every_bit_moves_to_its_mirror() {
        let block: BitBlock = std::array::from_fn(|row| Key::new(0).at(row as u64).bits());
        let mut transposed = block;
        transpose_bits(&mut transposed);
        for (row, word) in block.iter().enumerate() {
            for (unit, mirror) in transposed.iter().enumerate() {
                assert_eq!(word >> unit & 1, mirror >> row & 1);
            }
        }
    }
}
