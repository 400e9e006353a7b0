//! Packing values into words, a bit for each. The first value is the lowest bit of the first word.

use std::ops::{BitOr, Shl};

/// The processor packs into `u64`, and a GPU into `u32`.
pub(crate) trait Word: Copy + From<bool> + Into<u64> + Shl<usize, Output = Self> + BitOr<Output = Self> {
    const WIDTH: usize = 8 * size_of::<Self>();
}

impl Word for u32 {}
impl Word for u64 {}

/// Any bits of the last word that are left over are zero.
#[inline]
pub(crate) fn pack<W: Word, T: Copy>(values: &[T], is_one: impl Fn(T) -> bool) -> impl Iterator<Item = W> {
    let push = move |word: W, value: T| word << 1 | W::from(is_one(value));
    values.chunks(W::WIDTH).map(move |values| values.iter().rfold(W::from(false), |word, &value| push(word, value)))
}

/// Like [`pack`], but several times as fast, for bytes that are each 0 or 1.
#[inline]
pub(crate) fn pack_bytes(bytes: &[u8]) -> impl Iterator<Item = u64> {
    // The product gathers the low bit of each of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let pack_eights =
        move |eights: &[[u8; 8]], last: u64| eights.iter().rfold(last, |word, eight| word << 8 | gather(eight));
    let (words, rest) = bytes.as_chunks::<{ u64::WIDTH }>();
    let (eights, singles) = rest.as_chunks();
    let last = pack_eights(eights, singles.iter().rfold(0, |word, &byte| word << 1 | u64::from(byte)));
    words.iter().map(move |word| pack_eights(word.as_chunks().0, 0)).chain((!rest.is_empty()).then_some(last))
}

/// A bit for each of up to 64 bytes, which is 1 unless the byte is zero.
#[inline]
pub(crate) fn not_zero(bytes: &[u8]) -> u64 {
    let mut flags = [0; u64::WIDTH];
    flags.iter_mut().zip(bytes).for_each(|(flag, &byte)| *flag = byte.min(1));
    pack_bytes(&flags).next().unwrap_or(0)
}

/// Sets each of the values to its bit.
#[inline(always)]
pub(crate) fn unpack<W: Word>(words: &[W], values: &mut [f32]) {
    zip_bits(words, values, |value, bit| *value = if bit { 1.0 } else { 0.0 });
}

/// Changes each of the values by its bit, in a way that vectorises.
#[inline(always)]
pub(crate) fn zip_bits<W: Word, T>(words: &[W], values: &mut [T], change: impl Fn(&mut T, bool)) {
    const HALF: usize = u32::WIDTH;
    let half = |index: usize| (words[index * HALF / W::WIDTH].into() >> (index * HALF % W::WIDTH)) as u32;
    let (halves, rest) = values.as_chunks_mut::<HALF>();
    for (index, values) in halves.iter_mut().enumerate() {
        let bits = half(index);
        for (place, value) in values.iter_mut().enumerate() {
            change(value, bits & (1 << place) != 0);
        }
    }
    for (place, value) in rest.iter_mut().enumerate() {
        change(value, half(halves.len()) & (1 << place) != 0);
    }
}

/// For each of the first `width` places, how many of the rows have a 1 there.
pub(crate) fn count_by_place<'a>(rows: impl Iterator<Item = &'a [u64]>, width: usize) -> Vec<usize> {
    const LOW_BITS: u64 = 0x0101_0101_0101_0101;
    let (mut rows, mut counts) = (rows.peekable(), vec![0; width]);
    while rows.peek().is_some() {
        // A word's bits are counted in eight words of eight bytes, for as many rows as a byte can count.
        let mut counters = vec![[0u64; 8]; width.div_ceil(u64::WIDTH)];
        for words in rows.by_ref().take(u8::MAX.into()) {
            for (counters, word) in counters.iter_mut().zip(words) {
                (0..8).for_each(|bit| counters[bit] += word >> bit & LOW_BITS);
            }
        }
        for (place, count) in counts.iter_mut().enumerate() {
            *count += usize::from(counters[place / u64::WIDTH][place % 8].to_le_bytes()[place / 8 % 8]);
        }
    }
    counts
}

#[inline]
pub(crate) fn get<W: Word>(words: &[W], index: usize) -> bool {
    words[index / W::WIDTH].into() >> (index % W::WIDTH) & 1 == 1
}

#[inline]
pub(crate) fn flip(words: &mut [u64], index: usize) {
    words[index / u64::WIDTH] ^= 1 << (index % u64::WIDTH);
}

/// Visits the index of each bit that is 1, in order.
#[inline]
pub(crate) fn for_each_one(words: &[u64], mut visit: impl FnMut(usize)) {
    for (index, &word) in words.iter().enumerate() {
        let mut remaining = word;
        while remaining != 0 {
            visit(index * u64::WIDTH + remaining.trailing_zeros() as usize);
            remaining &= remaining - 1;
        }
    }
}

/// Copies bits into words of half the width, until either runs out.
#[cfg(feature = "gpu")]
pub(crate) fn split_words(words: &[u64], halves: &mut [u32]) {
    let split = words.iter().flat_map(|&word| [word as u32, (word >> u32::WIDTH) as u32]);
    halves.iter_mut().zip(split).for_each(|(own, half)| *own = half);
}

/// The inverse of [`split_words`].
#[cfg(feature = "gpu")]
pub(crate) fn join_halves(halves: &[u32]) -> impl Iterator<Item = u64> {
    halves.chunks(2).map(|pair| pair.iter().rfold(0, |word, &half| word << u32::WIDTH | u64::from(half)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_packing_gives_the_same_bits() {
        let bytes: Vec<u8> = (0..131u32).map(|index| u8::from(index.count_ones() % 2 == 1)).collect();
        let words: Vec<u64> = pack(&bytes, |byte| byte == 1).collect();
        let halves: Vec<u32> = pack(&bytes, |byte| byte == 1).collect();
        assert_eq!(pack_bytes(&bytes).collect::<Vec<_>>(), words);

        let expected: Vec<f32> = bytes.iter().map(|&byte| byte.into()).collect();
        let [mut from_words, mut from_halves, mut visited] = [0; 3].map(|_| vec![0.0; bytes.len()]);
        unpack(&words, &mut from_words);
        unpack(&halves, &mut from_halves);
        for_each_one(&words, |index| visited[index] = 1.0);
        assert_eq!([&from_words, &from_halves, &visited], [&expected; 3]);
    }
}
