//! Every parser of data files, chosen by the first byte, and then the inference of columns and one epoch of training.
#![no_main]

use contradiv::{Context, SplitOptions, TrainOptions, io};

const NAMES: [&str; 13] = [
    "a",
    "a.csv",
    "a.npy",
    "a.npz",
    "a.idx",
    "a.parquet",
    "a.mtx",
    "a.svm",
    "a.fa",
    "a.a3m",
    "a.sto",
    "a.lines",
    "a.png",
];

libfuzzer_sys::fuzz_target!(
    init: {
        // The fuzzer's hook aborts at once, even where the library would turn a panic into an error.
        let abort = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !io::is_panic_handled() {
                abort(panic);
            }
        }));
    },
    |bytes: &[u8]| {
        let Some((&choice, file)) = bytes.split_first() else { return };
        let (name, context) = (NAMES[usize::from(choice) % NAMES.len()], &mut Context::new().threads(1));
        let Ok(table) = io::read_from(name, file, &io::ReadOptions::new(), context) else { return };
        if table.height() * table.width() < 500 {
            io::write_to(std::io::sink(), &table, &io::WriteOptions::new()).unwrap();
            let _ = contradiv::split(&table, &SplitOptions::new(), context);
            // Training is a hundred times slower than all the rest.
            if bytes.len().is_multiple_of(128) {
                let _ = contradiv::train(&table, &TrainOptions::new().epochs(1), context);
            }
        }
    }
);
