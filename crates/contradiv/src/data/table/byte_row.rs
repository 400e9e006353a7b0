//! A row of numbers on its way into a matrix of bits or bytes.

use contradiv_kernels::Kernels;

/// `f32` or `f64`.
pub(crate) trait Float: Copy + Into<f64> + From<u8> + PartialEq {
    /// The number itself, if it is a byte. A cast would saturate, which does not vectorise.
    fn low_byte(self) -> u8;

    fn is_nan(self) -> bool;
}

macro_rules! float {
    ($type:ty) => {
        impl Float for $type {
            #[inline(always)]
            fn low_byte(self) -> u8 {
                // The sum has no digits after the point, so the whole number is in its lowest bits.
                (self + (1u64 << (<$type>::MANTISSA_DIGITS - 1)) as $type).to_bits() as u8
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                self.is_nan()
            }
        }
    };
}

float!(f32);
float!(f64);

#[derive(Clone, Debug, Default)]
pub(super) struct ByteRow {
    /// Zero where a cell is missing.
    pub(super) bytes: Vec<u8>,
    /// 1 where a cell is missing, and otherwise 0.
    pub(super) gaps: Vec<u8>,
}

impl ByteRow {
    /// Takes a row, and says whether each of its cells is a byte or missing.
    pub(super) fn set<T: Float>(&mut self, row: &[T]) -> bool {
        self.bytes.resize(row.len(), 0);
        self.gaps.resize(row.len(), 0);
        Kernels::detect().vectorize(
            #[inline(always)]
            || {
                let mut fits = true;
                for ((byte, gap), &value) in self.bytes.iter_mut().zip(&mut self.gaps).zip(row) {
                    let known = if value.is_nan() { T::from(0) } else { value };
                    (*byte, *gap) = (known.low_byte(), value.is_nan().into());
                    fits &= T::from(known.low_byte()) == known;
                }
                fits
            },
        )
    }
}
