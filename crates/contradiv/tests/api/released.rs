//! Files of model format 1, which every later version must open whole. Never rewrite them: see `format-1/make`.

use std::{collections::BTreeSet, fs, path::PathBuf};

use super::*;

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "format-1", name].iter().collect()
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
    fs::read_to_string(fixture("scores.txt")).unwrap().lines().map(entry).collect()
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
    let all = ["bernoulli", "drelu", "gaussian", "hmm", "logistic", "mixture", "student-t", "unigauss", "xca"];
    assert_eq!(Vec::from_iter(families), all);
}

#[test]
fn nothing_in_a_file_is_lost_on_opening_it() {
    for (name, ..) in listed().into_iter().filter(|(name, ..)| !name.ends_with(".checkpoint")) {
        assert!(bytes_of(&Model::load(fixture(&name)).unwrap()) == fs::read(fixture(&name)).unwrap(), "{name}");
    }
}

#[test]
fn each_checkpoint_goes_on_from_where_it_stopped() {
    let checkpoints: Vec<_> = listed().into_iter().filter(|(name, ..)| name.ends_with(".checkpoint")).collect();
    assert_eq!(checkpoints.len(), 3);
    for (name, rows, score) in checkpoints {
        let (folder, saved) = (tempfile::tempdir().unwrap(), Model::load(fixture(&name)).unwrap());
        let (copy, rows, reached) =
            (folder.path().join("copy"), rows_for(&saved, &rows), saved.describe().history[0].updates);
        fs::copy(fixture(&name), &copy).unwrap();
        let resumed = fit(&rows, &TrainOptions::new().checkpoint(copy).resume(true).epochs(reached + 10));
        let updates: Vec<usize> = resumed.describe().history.iter().map(|stage| stage.updates).collect();
        assert_eq!(updates, [reached, reached + 10], "{name}");
        let fit = evaluate(&resumed, &rows);
        assert!(
            (fit.log_likelihood - score).abs() < 0.25 * (score - fit.independent_log_likelihood),
            "{name}: {fit:?}"
        );
    }
}

#[test]
fn a_file_from_a_newer_version_asks_for_an_upgrade() {
    let mut bytes = fs::read(fixture("bernoulli.safetensors")).unwrap();
    let version = bytes.windows(11).position(|text| text == br#"version\":1"#).unwrap();
    bytes[version + 10] = b'9';
    assert_refused(Model::from_bytes(&bytes, &Default::default()), &["format 9", "upgrade contradiv"]);
}
