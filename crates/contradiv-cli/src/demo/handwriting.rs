//! The built-in digits, which several demos share.

use contradiv::{
    Context, Result, Table,
    io::{self, ReadOptions},
    ndarray::{ArrayView2, s},
};

const DIGITS: &[u8] = include_bytes!("../../assets/digits.csv.gz");
pub(super) const CREDIT: &str =
    "handwritten digits by E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository";
pub(super) const SIDE: usize = 8;
/// A pixel counts the inked dots in a square of 16.
const HALF_INKED: f64 = 8.0;
/// The pictures in a mosaic.
pub(super) const SHOWN: usize = 100;

/// Binary pictures, with every seventh held out.
pub(super) struct Handwriting {
    pub(super) train: Table,
    pub(super) test: Table,
    pub(super) train_labels: Table,
    pub(super) test_labels: Table,
}

impl Handwriting {
    pub(super) fn load(context: &mut Context<'_>) -> Result<Self> {
        let grey = io::read_from("digits.csv.gz", DIGITS, &ReadOptions::new(), context)?.to_array()?;
        let all = pictures(grey.slice(s![.., ..SIDE * SIDE]).mapv(|dots| f64::from(dots >= HALF_INKED)).view());
        let labels = Table::from_array(grey.slice(s![.., SIDE * SIDE..]));
        let (test, train): (Vec<usize>, Vec<usize>) = (0..all.height()).partition(|row| row % 7 == 6);
        Ok(Self {
            train: all.select_rows(&train),
            test: all.select_rows(&test),
            train_labels: labels.select_rows(&train),
            test_labels: labels.select_rows(&test),
        })
    }
}

pub(super) fn pictures(rows: ArrayView2<'_, f64>) -> Table {
    Table::from_array(rows).with_image_shape(SIDE, SIDE)
}

pub(super) fn first(table: &Table, count: usize) -> Table {
    table.select_rows(&(0..count).collect::<Vec<_>>())
}
