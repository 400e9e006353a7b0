//! Seeded property tests: every parser gives back what was written, and survives any damage to it.

use contradiv::{ColumnOptions, SampleOptions, expert::Registry};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() }
}

/// Edits that favour the bytes which give text its structure.
fn damage() -> impl Strategy<Value = Vec<(Index, u8, u8)>> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"\n\r\t ,;:\"#>%-.e0199x"[..])];
    vec((any::<Index>(), 0u8..8, byte), 1..4)
}

fn damaged(mut bytes: Vec<u8>, edits: &[(Index, u8, u8)]) -> Vec<u8> {
    for &(place, kind, byte) in edits {
        let place = place.index(bytes.len() + 1);
        match kind {
            0 => bytes.truncate(place),
            1 | 2 => bytes.insert(place, byte),
            3 => drop(bytes.drain(place..bytes.len().min(place + 1))),
            _ => bytes.iter_mut().skip(place).take(1).for_each(|old| *old = byte),
        }
    }
    bytes
}

static SOUND_FILES: std::sync::LazyLock<Vec<(&str, Vec<u8>)>> = std::sync::LazyLock::new(|| {
    let (bits, mixed) = (bits_table(6, 4, 0), csv(&mixed_csv(8, true, 0)));
    let alignment = read("a.fa", ">a\nMKLVW\n>b\nMK-VX\n").unwrap();
    let groups = [
        (&mixed, &["a.csv", "a.tsv", "a.csv.gz", "a.parquet"][..]),
        (&bits, &["a.txt", "a.npy", "a.npz", "a.idx", "a.mtx", "a.svm", "a.png"]),
        (&alignment, &["a.fa", "a.a3m", "a.sto"]),
    ];
    let files = groups
        .into_iter()
        .flat_map(|(table, names)| names.iter().map(move |&name| (name, written(name, table).unwrap())));
    files.chain([("a.lines", b"to be\nor not\n".to_vec())]).collect()
});

static SOUND_MODEL: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| {
    bytes_of(&fit(&csv(&mixed_csv(30, true, 0)), &experts(&["bernoulli:2", "mixture:1x2"]).epochs(1)))
});

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn a_damaged_file_is_read_or_refused_by_name(file: Index, edits in damage()) {
        let (name, bytes) = file.get(&SOUND_FILES);
        if let Err(error) = read(name, damaged(bytes.clone(), &edits)).and_then(|table| untrained(&table, ColumnOptions::new())) {
            prop_assert!(error.to_string().starts_with(name) && !error.to_string().contains('\n'), "{}", error);
        }
    }

    #[test]
    fn a_damaged_model_is_refused_or_usable(edits in damage()) {
        // Edits that keep the length get past the container, to the description and the numbers.
        let in_place: Vec<_> = edits.iter().map(|&(place, kind, byte)| (place, if kind == 0 { 0 } else { 7 }, byte)).collect();
        if let Ok(model) = Model::from_bytes(&damaged(SOUND_MODEL.clone(), &in_place), &Registry::default()) {
            let samples = model.sample(2, &SampleOptions::new(), &mut Context::new().threads(1)).unwrap();
            prop_assert_eq!(samples.width(), model.describe().columns.len());
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn numbers_come_back_exactly(width in 1usize..7, cells in vec(prop_oneof![Just(0.0), Just(1.0), -1e15..1e15, -1e-9..1e-9], 42)) {
        let cells = Array2::from_shape_vec((6, width), cells[..6 * width].to_vec()).unwrap();
        for name in ["a.csv", "a.tsv", "a.npy", "a.npz", "a.idx", "a.mtx", "a.svm", "a.parquet"] {
            let bytes = written(name, &Table::from_array(cells.view())).unwrap();
            prop_assert_eq!(read(name, bytes).and_then(|table| table.to_array()), Ok(cells.clone()), "{}", name);
        }
    }

    #[test]
    fn awkward_text_comes_back_exactly(words in vec("[=+@\"a-z][a-z ,;|\t\n\"é']{0,8}[xyz]", 2..20)) {
        let rows: String = words.iter().map(|word| format!("\"{}\",0.5,1\n", word.replace('"', "\"\""))).collect();
        let table = csv(&format!("word,x,y\n{rows}"));
        prop_assert_eq!(cells_of(&table)[1..].iter().map(|row| row[0].clone()).collect::<Vec<_>>(), words);
        for name in ["a.csv", "a.tsv", "a.parquet"] {
            prop_assert_eq!(cells_of(&read(name, written(name, &table).unwrap()).unwrap()), cells_of(&table), "{}", name);
        }
    }

    #[test]
    fn alignments_come_back_at_any_wrapping(sequences in vec("[A-Y-]{23}", 1..6), wrap in 1usize..30) {
        let wrapped = |sequence: &String| sequence.as_bytes().chunks(wrap).map(|line| String::from_utf8_lossy(line) + "\n").collect::<String>();
        let table = read("a.fa", sequences.iter().map(|sequence| format!(">same\n{}", wrapped(sequence))).collect::<String>()).unwrap();
        for name in ["a.fa", "a.a3m", "a.sto"] {
            let back = cells_of(&read(name, written(name, &table).unwrap()).unwrap());
            prop_assert_eq!(&back.iter().map(|row| row.concat()).collect::<Vec<_>>(), &sequences);
        }
    }
}
