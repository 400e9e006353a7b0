//! Files of each model format, which every later version must open whole. Never rewrite them: see `make` in their folders.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
};

use contradiv::{Effort, Stop};
use safetensors::SafeTensors;

use super::*;

const FOLDERS: [&str; 2] = ["format-1", "format-2"];

fn path_in(folder: &str, name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", folder, name].iter().collect()
}

/// No two folders have a model or rows of the same name.
fn fixture(name: &str) -> PathBuf {
    FOLDERS.map(|folder| path_in(folder, name)).into_iter().find(|path| path.exists()).unwrap()
}

fn rows_for(model: &Model, name: &str) -> Table {
    io::read(fixture(name), &ReadOptions::new().like(model), &mut Context::new()).unwrap()
}

/// Each file, its rows, and their mean log-likelihood when it was written.
fn listed() -> Vec<(String, String, f64)> {
    let entry = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [model, rows, score] => (model.into(), rows.into(), score.parse().unwrap()),
        _ => panic!("{line}"),
    };
    FOLDERS
        .map(|folder| fs::read_to_string(path_in(folder, "scores.txt")).unwrap())
        .concat()
        .lines()
        .map(entry)
        .collect()
}

/// The bytes of each array in a file.
fn arrays_in(file: &[u8]) -> BTreeMap<String, Vec<u8>> {
    SafeTensors::deserialize(file).unwrap().iter().map(|(name, array)| (name.into(), array.data().into())).collect()
}

fn updates_of_stages(model: &Model) -> Vec<usize> {
    model.describe().history.iter().map(|stage| stage.updates).collect()
}

struct Checkpoint {
    name: String,
    bytes: Vec<u8>,
    model: Model,
    rows: Table,
    score: f64,
}

impl Checkpoint {
    fn open(stem: &str) -> Self {
        let (name, rows, score) =
            listed().into_iter().find(|(name, ..)| *name == format!("{stem}.checkpoint")).unwrap();
        let (bytes, model) = (fs::read(fixture(&name)).unwrap(), Model::load(fixture(&name)).unwrap());
        Self { rows: rows_for(&model, &rows), name, bytes, model, score }
    }

    /// Resumes a copy. Gives the model and, if the run was stopped at that update, the checkpoint that it wrote.
    fn resume(&self, options: TrainOptions, stop_at: Option<u64>) -> (Model, Option<Vec<u8>>) {
        let (folder, mut listener) = (tempfile::tempdir().unwrap(), Listener { stop_at, ..Listener::default() });
        let copy = folder.path().join("copy");
        fs::write(&copy, &self.bytes).unwrap();
        let options = options.checkpoint(copy.clone()).resume(true);
        let trained = contradiv::train(&self.rows, &options, &mut Context::new().observer(&mut listener)).unwrap();
        (trained.model, (trained.stop == Stop::Interrupted).then(|| fs::read(copy).unwrap()))
    }

    /// A few more updates leave the score about where it was.
    fn assert_is_near(&self, resumed: &Model) {
        let fit = evaluate(resumed, &self.rows);
        let gain = self.score - fit.independent_log_likelihood;
        assert!((fit.log_likelihood - self.score).abs() < 0.25 * gain, "{}: {fit:?}", self.name);
    }
}

#[test]
fn every_family_opens_with_its_score() {
    let mut families = BTreeSet::new();
    for (name, rows, expected) in listed() {
        let model = Model::load(fixture(&name)).unwrap();
        let fit = evaluate(&model, &rows_for(&model, &rows));
        assert!(fit.annealing.is_none() && (fit.log_likelihood - expected).abs() < 2e-3, "{name}: {fit:?}");
        families.extend(model.describe().experts.iter().map(|spec| spec.kind().to_owned()));
    }
    let all = "bernoulli drelu gaussian hmm logistic mixture pairwise student-t synchrony tree unigauss xca";
    assert_eq!(Vec::from_iter(families).join(" "), all);
}

#[test]
fn nothing_in_a_file_is_lost_on_opening_it() {
    for (name, ..) in listed().into_iter().filter(|(name, ..)| !name.ends_with(".checkpoint")) {
        assert!(bytes_of(&Model::load(fixture(&name)).unwrap()) == fs::read(fixture(&name)).unwrap(), "{name}");
    }
}

#[test]
fn each_checkpoint_goes_on_from_where_it_stopped() {
    for name in ["pcd", "pt", "hmc", "ptt", "text", "direct", "pseudo"] {
        let saved = Checkpoint::open(name);
        let reached = saved.model.describe().history[0].updates;
        let (resumed, _) = saved.resume(TrainOptions::new().epochs(reached + 10), None);
        assert_eq!(updates_of_stages(&resumed), [reached, reached + 10], "{name}");
        saved.assert_is_near(&resumed);
    }
}

#[test]
fn resuming_takes_up_every_array_of_a_checkpoint() {
    for name in ["pcd", "pt", "hmc", "ptt", "text", "classes", "boost", "direct", "pseudo"] {
        let saved = Checkpoint::open(name);
        let reached = saved.model.describe().history[0].updates;
        let (_, written_again) = saved.resume(TrainOptions::new(), Some(reached as u64));
        let after = arrays_in(&written_again.expect("the stop should leave a new checkpoint"));
        // The head is fitted again, so its last bits may depend on the processor. Swaps void hidden states drawn ahead.
        let is_remade = |array: &str| array == "head.weights" || (array == "training.hidden" && name == "pt");
        for (array, before) in arrays_in(&saved.bytes).iter().filter(|(array, _)| !is_remade(array)) {
            assert!(after.get(array) == Some(before), "{name}: {array}");
        }
    }
}

#[test]
fn ptt_keeps_its_earlier_checkpoints() {
    let saved = Checkpoint::open("ptt");
    let epochs = saved.model.describe().history[0].updates + 10;
    let (resumed, _) = saved.resume(TrainOptions::new().epochs(epochs), None);
    let (before, after) = (arrays_in(&saved.bytes), arrays_in(&bytes_of(&resumed)));
    for array in ["trail.0", "trail.1", "trail.2"] {
        assert_eq!(after.get(array), Some(&before[array]), "{array}");
    }
}

#[test]
fn boosting_adds_to_the_experts_that_it_has() {
    let saved = Checkpoint::open("boost");
    let (resumed, _) = saved.resume(TrainOptions::new().valid(saved.rows.clone()), None);
    assert_eq!([&saved.model, &resumed].map(|model| model.describe().experts[0].count()), [1, 2]);
    let (before, after) = (arrays_in(&saved.bytes), arrays_in(&bytes_of(&resumed)));
    assert!(after["experts.0.weights"].starts_with(&before["experts.0.weights"]));
    assert!(evaluate(&resumed, &saved.rows).log_likelihood > saved.score + 0.3);

    // A run that began again would grow the same first expert, but would pass through update 0.
    let (resumed, _) = saved.resume(TrainOptions::new().valid(saved.rows.clone()), Some(0));
    assert_eq!(resumed.describe().experts[0].count(), 2);
}

#[test]
fn the_product_of_every_class_goes_on() {
    let saved = Checkpoint::open("classes");
    // Each of the two products makes one update in an epoch.
    let reached = saved.model.describe().history[0].updates;
    let epochs = reached / 2 + 20;
    let (resumed, _) = saved.resume(TrainOptions::new().epochs(epochs), None);
    assert_eq!(updates_of_stages(&resumed), [reached, 2 * epochs]);
    assert_eq!(resumed.describe().classes, ["elm", "oak"]);
    let (before, after) = (arrays_in(&saved.bytes), arrays_in(&bytes_of(&resumed)));
    for array in ["classes.0.experts.0.weights", "classes.1.experts.0.weights"] {
        assert_ne!(after[array], before[array], "{array}");
    }
    saved.assert_is_near(&resumed);
}

#[test]
fn a_search_goes_on_after_its_trials() {
    let (mut saved, options) = (Checkpoint::open("search"), experts(&["bernoulli:3"]).effort(Effort::Quick));
    let (resumed, _) = saved.resume(options.clone(), None);
    // It chooses settings that no recorded trial had, and they do better.
    let chosen = &resumed.describe().history[0].options;
    assert!(!["0.01", "0.03", "0.09"].iter().any(|rate| chosen.contains(&format!("--rate {rate} "))), "{chosen}");
    assert!(evaluate(&resumed, &saved.rows).log_likelihood > saved.score);

    // With a gain that no run can reach, the last recorded trial must win, unless it is run again.
    let gain = saved.bytes.windows(8).position(|text| text == b"[0.14300").unwrap();
    saved.bytes[gain + 1] = b'9';
    let (resumed, _) = saved.resume(options, None);
    let chosen = &resumed.describe().history[0].options;
    assert!(["--method pcd ", "--rate 0.09 "].iter().all(|option| chosen.contains(option)), "{chosen}");
}

#[test]
fn a_file_from_a_newer_version_asks_for_an_upgrade() {
    let mut bytes = fs::read(fixture("bernoulli.safetensors")).unwrap();
    let version = bytes.windows(11).position(|text| text == br#"version\":1"#).unwrap();
    bytes[version + 10] = b'9';
    assert_refused(Model::from_bytes(&bytes, &Default::default()), &["format 9", "upgrade contradiv"]);
}
