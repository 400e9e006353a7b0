//! Model files, and parameters as arrays.

use std::fs;

use super::*;

fn mixed_model() -> Model {
    fit(&csv(&mixed_csv(60, true, 0)), &experts(&["bernoulli:3", "mixture:1x2"]).epochs(5))
}

fn load_bytes(bytes: &[u8]) -> Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.safetensors"), bytes).unwrap();
    Model::load(folder.path().join("model.safetensors"))
}

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..start], new.as_bytes(), &bytes[start + old.len()..]].concat()
}

#[test]
fn a_loaded_model_saves_the_same_bytes() {
    let bytes = bytes_of(&mixed_model());
    assert!(bytes_of(&load_bytes(&bytes).unwrap()) == bytes);
}

#[test]
fn damaged_foreign_and_newer_files_are_refused() {
    let bytes = bytes_of(&mixed_model());
    assert_refused(load_bytes(b""), &["model.safetensors", "not a contradiv model"]);
    assert_refused(load_bytes(b"a,b\n1,2\n3,4\n"), &["not a contradiv model"]);
    assert_refused(load_bytes(&bytes[..bytes.len() - 1]), &["model.safetensors", "damaged"]);
    assert_refused(load_bytes(&replaced(&bytes, "bernoulli:3", "bernoulli:4")), &["damaged", "experts.0.weights"]);
    assert_refused(load_bytes(&[&bytes[..bytes.len() - 4], &f32::NAN.to_le_bytes()].concat()), &["damaged"]);
    assert_refused(load_bytes(&replaced(&bytes, r#"version\":1"#, r#"version\":9"#)), &["format 9", "upgrade"]);
}

#[test]
fn an_rbm_survives_export_and_import() {
    let (table, folder) = (bits_table(100, 9, 0), tempfile::tempdir().unwrap());
    let (model, path) = (fit(&table, &experts(&["bernoulli:4"]).epochs(20)), folder.path().join("rbm.npz"));
    let shapes: Vec<_> =
        model.arrays().into_iter().map(|(name, array)| format!("{name} {:?}", array.shape())).collect();
    assert_eq!(shapes, ["intercept_visible_ [9]", "components_ [4, 9]", "intercept_hidden_ [4]"]);
    io::export(&path, &model).unwrap();
    let imported =
        io::import(&path).unwrap().with_training_data(&table, &Default::default(), &mut Context::new()).unwrap();
    assert_eq!(evaluate(&imported, &bits_table(50, 9, 1)), evaluate(&model, &bits_table(50, 9, 1)));

    io::export(&path, &mixed_model()).unwrap();
    assert_refused(io::import(&path), &["rbm.npz", "'base.bias'", "components_"]);
}

#[cfg(unix)]
#[test]
fn saving_follows_links_keeps_permissions_and_leaves_nothing_behind() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target"), folder.path().join("link"));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    mixed_model().save(&link).unwrap();
    assert!(link.is_symlink() && Model::load(&target).is_ok());
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
