//! Binary formats, and writing.

use contradiv::ndarray::array;

use super::*;

fn npy(descriptor: &str, fortran: &str, shape: &str, body: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descriptor}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), body].concat()
}

#[test]
fn npy_arrays_of_every_type_order_and_rank_are_read() {
    let values = |bytes: Vec<u8>| read("a.npy", bytes).unwrap().to_array().unwrap();
    assert_eq!(values(npy("|b1", "False", "(2, 2)", &[1, 0, 0, 1])), array![[1.0, 0.0], [0.0, 1.0]]);
    assert_eq!(values(npy("|i1", "False", "(2,)", &[255, 3])), array![[-1.0], [3.0]]);
    assert_eq!(values(npy(">u2", "False", "(1, 1)", &[1, 2])), array![[258.0]]);
    assert_eq!(values(npy("<i8", "False", "(1, 1)", &(-5i64).to_le_bytes())), array![[-5.0]]);
    assert_eq!(values(npy("<f2", "False", "(1, 1)", &[0x00, 0x3e])), array![[1.5]]);
    assert_eq!(values(npy(">f8", "False", "(1, 1)", &0.1f64.to_be_bytes())), array![[0.1]]);
    let column_major = npy("|u1", "True", "(2, 2, 3)", &[0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11]);
    assert_eq!(values(column_major), Array2::from_shape_fn((2, 6), |(row, column)| (6 * row + column) as f64));
}

#[test]
fn idx_is_known_by_its_magic_number() {
    let bytes = [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 0, 255, 7, 9];
    assert_eq!(read("train-images-idx3-ubyte", bytes).unwrap().to_array().unwrap(), array![[0.0, 255.0], [7.0, 9.0]]);
}

#[test]
fn broken_arrays_are_refused_with_the_cause() {
    assert_refused(
        read("a.npy", npy("|u1", "False", "(1000000000000, 8)", &[0; 64])),
        &["a.npy", "1000000000000 rows", "limit"],
    );
    assert_refused(read("a.npy", npy("<f8", "True", "(1000000000, 8)", &[0; 64])), &["ends before"]);
    assert_refused(read("a.npy", npy("|u1", "False", "(2, 9999999999, 9999999999)", &[])), &["columns"]);
    assert_refused(read("a.npy", npy("|u1", "False", "(0, 8)", &[])), &["no rows"]);
    assert_refused(read("a.npy", npy("<c16", "False", "(1,)", &[0; 16])), &["<c16", "plain numbers"]);
    assert_refused(read("a.npy", b"1,2,3\n"), &["not an NPY"]);
    assert_refused(read("a.npz", b"1,2,3\n"), &["NPZ"]);
    assert_refused(read("a.csv", npy("|u1", "False", "(1,)", &[0])), &["not text"]);
    for name in ["a.csv.gz", "a.npy.gz", "a.npz", "a.idx", "a.parquet"] {
        let whole = written(name, &bits_table(300, 20, 0)).unwrap();
        assert_refused(read(name, &whole[..whole.len() - 5]), &[name]);
    }
}

#[test]
fn every_format_reads_back_what_it_wrote() {
    let tables =
        [array![[0.0, 1.0], [1.0, 1.0]], array![[0.5, f64::NAN], [-3.0, 255.0]], array![[0.1, 1e-300], [1e20, -2.0]]];
    for table in tables.map(|rows| Table::from_array(rows.view())) {
        for name in ["a.csv", "a.TSV", "a.csv.gz", "a.npy", "a.npy.gz", "a.npz", "a.idx", "a.mtx", "a.svm", "a"] {
            assert_eq!(cells_of(&read(name, written(name, &table).unwrap()).unwrap()), cells_of(&table), "{name}");
        }
    }
}

#[test]
fn text_stays_text_in_a_spreadsheet_and_is_refused_by_arrays() {
    let table = csv("=sum,b\n=1+1,-2.5\n\"say, \"\"hi\"\"\",3\n@x,4\n");
    let text = String::from_utf8(written("a.csv", &table).unwrap()).unwrap();
    assert_eq!(text, "'=sum,b\n'=1+1,-2.5\n\"say, \"\"hi\"\"\",3\n'@x,4\n");
    assert_eq!(cells_of(&csv(&text)), cells_of(&table));
    assert_refused(written("a.npy", &table), &["'=sum'", ".csv"]);
}

#[test]
fn a_mosaic_puts_each_cell_in_its_place() {
    let table = Table::from_array(array![[0u8, 9, 0, 0, 0, 0], [0, 0, 0, 9, 0, 0]].view());
    assert_refused(written("a.png", &table), &["--image-shape"]);
    let bytes = written("a.png", &table.with_image_shape(2, 3)).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    let (width, height) = (frame.width as usize, frame.height as usize);
    // The middles of the two lines of six cells that two pictures make side by side.
    let line = |y: usize| [1, 3, 5, 7, 9, 11].map(|x| pixels[y * height / 4 * width + x * width / 12]);
    assert_eq!([line(1), line(3)], [[0, 255, 0, 0, 0, 0], [0, 0, 0, 255, 0, 0]]);
}
