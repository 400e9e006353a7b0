//! Hashes of rows by their content.

use contradiv_kernels::Key;

use super::Dataset;

/// A hash of a row's cells, as a child of `key`.
pub(crate) fn content_key(data: &Dataset, row: usize, mut key: Key) -> Key {
    data.codes.for_each_nonzero(row, |column, code| {
        key = key.at(column as u64).at(if code.is_nan() { u64::MAX } else { code.to_bits() });
    });
    key
}

/// A hash of every row and weight, by which a checkpoint knows its data.
pub(crate) fn fingerprint(data: &Dataset) -> u64 {
    let add_row = |key: Key, row| content_key(data, row, key.at(data.weight(row).to_bits().into()));
    let labels = data.labels.iter().flat_map(|labels| (0..data.len()).filter_map(|row| labels.get(row)));
    let key = labels.flat_map(str::bytes).fold(Key::new(0), |key, byte| key.at(byte.into()));
    (0..data.len()).fold(key, add_row).bits()
}
