//! The two instructions that kernels need and portable vectors lack. Other processors get plain code, or nothing.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256i, __m512i, _MM_HINT_T1, _mm_prefetch, _mm256_mulhrs_epi16, _mm512_mulhrs_epi16};

use fearless_simd::{i16x32, prelude::*};

/// Each product over 2^15, to the nearest whole number. The factors must not be negative.
#[inline(always)]
pub(crate) fn fraction_product<S: Simd>(left: i16x32<S>, right: i16x32<S>) -> i16x32<S> {
    #[cfg(target_arch = "x86_64")]
    {
        use fearless_simd::{Avx2, Avx512, i16x16};

        fearless_simd::kernel!(
            #[inline(always)]
            fn of_32(avx512: Avx512, left: __m512i, right: __m512i) -> __m512i {
                _mm512_mulhrs_epi16(left, right)
            }
        );
        fearless_simd::kernel!(
            #[inline(always)]
            fn of_16(avx2: Avx2, left: __m256i, right: __m256i) -> __m256i {
                _mm256_mulhrs_epi16(left, right)
            }
        );
        if let Some(avx512) = left.simd.level().as_avx512() {
            let (a, b) = (i16x32::load_array(avx512, left.to_array()), i16x32::load_array(avx512, right.to_array()));
            let product: i16x32<Avx512> = of_32(avx512, a.into(), b.into()).simd_into(avx512);
            return i16x32::load_array(left.simd, product.to_array());
        }
        if let Some(avx2) = left.simd.level().as_avx2() {
            let (a, b) =
                (i16x32::load_array(avx2, left.to_array()).split(), i16x32::load_array(avx2, right.to_array()).split());
            let low: i16x16<Avx2> = of_16(avx2, a.0.into(), b.0.into()).simd_into(avx2);
            let high: i16x16<Avx2> = of_16(avx2, a.1.into(), b.1.into()).simd_into(avx2);
            return i16x32::load_array(left.simd, low.combine(high).to_array());
        }
    }
    let (low, high) = left.widening_mul(right);
    ((low + (1 << 14)) >> 15).narrow((high + (1 << 14)) >> 15)
}

/// Asks for the cache line that a value begins in to be brought to the second-level cache.
#[inline(always)]
#[allow(unsafe_code, unused_unsafe, reason = "older versions of Rust mark the instruction unsafe")]
pub(crate) fn prefetch<T>(_value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it neither faults nor changes memory.
    unsafe {
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(_value).cast());
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::{Kernels, Key};

    #[test]
    fn fraction_products_equal_scalar_ones() {
        let [left, right]: [[i16; 32]; 2] =
            [0, 1].map(|seed| std::array::from_fn(|lane| Key::new(seed).at(lane as u64).bits() as i16 & i16::MAX));
        let expected: [i16; 32] =
            std::array::from_fn(|lane| ((i32::from(left[lane]) * i32::from(right[lane]) + (1 << 14)) >> 15) as i16);
        for kernels in Kernels::all() {
            let found = dispatch!(kernels.0, simd => {
                fraction_product(i16x32::load_array(simd, left), i16x32::load_array(simd, right)).to_array()
            });
            assert_eq!(found, expected);
        }
    }
}
