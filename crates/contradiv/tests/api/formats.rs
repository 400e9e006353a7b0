//! Sparse matrices, alignments, lines of text, pictures and Parquet.

use contradiv::{ColumnOptions, SampleOptions, io::Format, ndarray::array};

use super::*;

fn joined(table: &Table) -> Vec<String> {
    cells_of(table).iter().map(|row| row.concat()).collect()
}

#[test]
fn the_same_rows_dense_and_sparse_give_the_same_model_and_scores() {
    let mut cells = clustered_bits(60, 9, 0);
    cells.row_mut(7).fill(0);
    for cells in [
        cells.mapv(f64::from),
        Array2::from_shape_fn((60, 9), |(row, column)| f64::from(cells[[row, column]]) * (row % 3) as f64 - 1.0),
    ] {
        let (dense, options) = (Table::from_array(cells.view()), experts(&["bernoulli:4"]).epochs(5));
        let expected = fit(&dense, &options);
        for name in ["a.mtx", "a.libsvm"] {
            let sparse = read(name, written(name, &dense).unwrap()).unwrap();
            assert_eq!(fit(&sparse, &options).arrays(), expected.arrays(), "{name}");
            assert_eq!(scores(&expected, &sparse), scores(&expected, &dense));
        }
    }
}

#[test]
fn a_huge_sparse_matrix_is_never_made_dense() {
    // As doubles this would be 16 TB, and even as bits 250 GB.
    let table =
        read("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n1000000 2000000 2\n1 1\n1000000 2000000\n")
            .unwrap();
    assert_eq!([table.cell(999_999, 1_999_999), table.cell(5, 5)].map(|cell| cell.to_string()), ["1", "0"]);
}

#[test]
fn matrix_market_layouts_are_read_and_faults_are_placed() {
    let values = |kind: &str, body: &str| {
        read("a", format!("%%MatrixMarket matrix {kind}\n% note\n{body}")).and_then(|table| table.to_array())
    };
    assert_eq!(values("array real general", "2 2\n1\n2\n3\n4.5\n"), Ok(array![[1.0, 3.0], [2.0, 4.5]]));
    assert_eq!(values("coordinate integer symmetric", "2 2 2\n2 1 5\n1 1 7\n"), Ok(array![[7.0, 5.0], [5.0, 0.0]]));
    assert_refused(values("coordinate real general", "2 2 1\n3 1 5\n"), &["line 4", "2 x 2"]);
    assert_refused(values("coordinate real general", "2 2 3\n1 1 5\n"), &["1 entries", "3"]);
    assert_refused(values("coordinate real general", "1000000000000 2 1\n1 1 5\n"), &["limit"]);
}

#[test]
fn a_later_libsvm_file_keeps_the_training_files_width_and_first_index() {
    let model =
        fit(&read("train", "+1 0:1 3:1 # note\n-1 qid:2 1:1\n+1 2:1\n").unwrap(), &TrainOptions::new().epochs(3));
    let later = io::read_from("test", &b"-1 1:1\n"[..], &ReadOptions::new().like(&model), &mut Context::new()).unwrap();
    assert_eq!(scores(&model, &later), scores(&model, &csv("0,1,0,0")));
    let samples = model.sample(3, &SampleOptions::new(), &mut Context::new()).unwrap();
    assert_eq!(read("b.svm", written("b.svm", &samples).unwrap()).unwrap().to_array(), samples.to_array());
    assert!(written("b.svm", &later).unwrap().starts_with(b"-1 0:0 1:1"));
    assert_refused(read("a.svm", "1 2:1\n1 2:x\n"), &["line 2", "'2:x'"]);
}

#[test]
fn wrapped_fasta_has_its_full_width_and_a_ragged_record_is_named() {
    let sequence = "ACDEFGHIKLMNPQRSTVWY-".repeat(4)[..73].to_owned();
    let record = |name: &str, sequence: &str| format!(">{name}\r\n{}\r\n{}\r\n\r\n", &sequence[..60], &sequence[60..]);
    let text = record("one", &sequence) + &record("two of them", &sequence.to_lowercase());
    assert_eq!(joined(&read("a.txt", &text).unwrap()), [sequence.clone(), sequence.clone()]);
    assert_refused(
        read("a.fasta", text + &record("short", &sequence[..72])),
        &["a.fasta", "line 9", "'short'", "72", "73"],
    );
}

#[test]
fn insertions_are_left_out_of_a3m_and_stockholm() {
    let expected = ["MK-LV", "MRAL-"];
    assert_eq!(joined(&read("a.a3m", ">ss_conf\n90123\n>a\nMK-LV\n>b\nMRggA.L-\n").unwrap()), expected);
    let blocks = "# STOCKHOLM 1.0\n#=GF ID x\na MK..-\nb MRggA\n\na LV\n#=GR a SS HH\nb L.\n";
    assert_eq!(joined(&read("a", format!("{blocks}//\n")).unwrap()), expected);
    assert_eq!(joined(&read("a.sto", format!("{blocks}#=GC RF x...x.x\n//\n")).unwrap()), ["M-V", "MA-"]);
    assert_refused(read("a.sto", blocks), &["closing //"]);
    let table = read("a.sto", format!("{blocks}//\n")).unwrap();
    assert_eq!(joined(&read("b.sto", written("b.sto", &table).unwrap()).unwrap()), expected);
}

#[test]
fn protein_columns_have_every_symbol_and_x_is_missing() {
    let model = fit(&read("a.fa", ">a\nMKLX\n>b\nMEL-\n>c\nMKFW\n").unwrap(), &experts(&["bernoulli:2"]).epochs(100));
    assert!(
        model
            .describe()
            .columns
            .iter()
            .all(|column| column.levels.as_ref().unwrap().concat() == "-ACDEFGHIKLMNPQRSTVWY")
    );
    let each: String = "-ACDEFGHIKLMNPQRSTVWY".chars().map(|symbol| format!(">{symbol}\n{symbol}KLW\n")).collect();
    let total: f64 = scores(&model, &read("b.fa", each).unwrap()).iter().map(|score| score.exp()).sum();
    let gappy = read("c.fa", ">first one\nXKLW\n").unwrap();
    assert!((scores(&model, &gappy)[0] - total.ln()).abs() < 1e-5);
    assert_eq!(written("filled", &model.fill(&gappy, &mut Context::new()).unwrap()).unwrap(), b">first one\nMKLW\n");
    assert!(
        written("new.fasta", &model.sample(2, &SampleOptions::new(), &mut Context::new()).unwrap())
            .unwrap()
            .starts_with(b">sample_1\n")
    );

    let nucleic = untrained(&read("a.fa", ">a\nACGTN\n>b\nAC-TA\n").unwrap(), ColumnOptions::new()).unwrap();
    assert_eq!(nucleic.describe().columns[0].levels.as_ref().unwrap().concat(), "-ACGT");
}

#[test]
fn lines_of_text_are_sequences_and_later_files_are_read_the_same_way() {
    let as_lines = ReadOptions::new().format(Format::Lines);
    let table = io::read_from("a.txt", "to be,\n\nor né\nno\n".as_bytes(), &as_lines, &mut Context::new()).unwrap();
    assert_eq!((table.height(), table.width(), written("b", &table).unwrap()), (3, 1, "to be,\nor né\nno\n".into()));
    let model = untrained(&table, ColumnOptions::new()).unwrap();
    let later = io::read_from("b.txt", &b"no\n"[..], &ReadOptions::new().like(&model), &mut Context::new()).unwrap();
    assert_eq!(scores(&model, &later)[0], scores(&model, &table)[2]);

    let prose = "It was late, and the rain had not stopped.\nShe waited\nfor a sign of him on the road\n".repeat(5);
    assert_eq!(written("b", &read("a.txt", &prose).unwrap()).unwrap(), prose.as_bytes());
}

#[test]
fn a_folder_of_pictures_is_read_whole_or_as_patches() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, [height, width]: [u32; 2], color, samples: &[u8]| {
        let mut encoder = png::Encoder::new(std::fs::File::create(folder.path().join(name)).unwrap(), width, height);
        encoder.set_color(color);
        encoder.write_header().unwrap().write_image_data(samples).unwrap();
    };
    let values = |options: ReadOptions| {
        io::read(folder.path(), &options, &mut Context::new()).map(|table| cells_of(&table.with_keys_as_columns()))
    };
    assert_refused(values(ReadOptions::new()), &["no PNG"]);
    save("b.PNG", [2, 2], png::ColorType::Rgb, &[9, 9, 9, 0, 0, 0, 255, 255, 255, 100, 0, 0]);
    std::fs::write(folder.path().join("._b.png"), "junk").unwrap();
    assert_eq!(values(ReadOptions::new()).unwrap(), [["b.PNG", "9", "0", "255", "29.9"]]);
    save("a.png", [2, 5], png::ColorType::Grayscale, &[1, 2, 3, 4, 99, 5, 6, 7, 8, 99]);
    assert_refused(values(ReadOptions::new()), &["b.PNG", "--patches"]);
    assert_eq!(
        values(ReadOptions::new().patches(2)).unwrap()[..2],
        [["a.png", "1", "2", "5", "6"], ["a.png", "3", "4", "7", "8"]]
    );
}

#[test]
fn parquet_gives_the_same_model_as_text() {
    let table = csv(&mixed_csv(50, true, 0));
    let parquet = read("a", written("a.parquet", &table).unwrap()).unwrap();
    assert_eq!(cells_of(&parquet), cells_of(&table));
    assert!(
        bytes_of(&fit(&parquet, &TrainOptions::new().epochs(3)))
            == bytes_of(&fit(&table, &TrainOptions::new().epochs(3)))
    );
}
