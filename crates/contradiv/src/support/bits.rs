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
    bytes.chunks(u64::WIDTH).map(|bytes| {
        let mut padded = [0; u64::WIDTH];
        padded[..bytes.len()].copy_from_slice(bytes);
        // The product gathers the low bit of each of eight bytes in its top byte.
        let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        padded.as_chunks().0.iter().rfold(0, |word, eight| word << 8 | gather(eight))
    })
}

/// Sets each of the values to its bit.
#[inline]
pub(crate) fn unpack<W: Word>(words: &[W], values: &mut [f32]) {
    values.iter_mut().enumerate().for_each(|(index, value)| *value = f32::from(get(words, index)));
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
