//! Runs that must fail, and how.

use super::*;

#[test]
fn bad_input_is_status_two_with_the_file_named() {
    let folder = Folder::new();
    folder.succeed("train bits.csv -o m --epochs 1");
    folder.write("empty.csv", "");
    folder.write("ragged.csv", "1,0\n1,1\n0\n");
    folder.write("grey.csv", "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,255\n");
    folder.write("cut", &folder.read("m")[..500]);
    folder.fail("train absent.csv -o out", 2, &["absent.csv"]);
    folder.fail("train empty.csv -o out", 2, &["empty.csv", "empty"]);
    folder.fail("train ragged.csv -o out", 2, &["ragged.csv", "line 3"]);
    folder.fail("eval m grey.csv", 2, &["grey.csv", "line 1", "column 16", "--binarize"]);
    folder.fail("eval bits.csv m", 2, &["bits.csv", "not a contradiv model"]);
    folder.fail("info cut", 2, &["cut", "damaged"]);
    folder.fail("export m -o m.txt", 2, &["m.txt", ".npz"]);
    folder.fail("train bits.csv -o out --threads 0", 2, &["--threads"]);
    folder.fail("demo nothing", 2, &["--list"]);
    assert!(!folder.has("out"));
    assert_eq!(folder.command("train bits.csv -o out --method best").output().unwrap().status.code(), Some(2));
}

#[test]
fn outputs_are_checked_first_and_never_replace_inputs() {
    let folder = Folder::new();
    let (rows, endless) = (folder.read("bits.csv"), "--epochs 100000000");
    folder.fail(&format!("train bits.csv -o no/such/m {endless}"), 2, &["no/such/m", "folder"]);
    folder.fail(&format!("train bits.csv -o . {endless}"), 2, &["folder"]);
    folder.fail(&format!("train bits.csv -o ./bits.csv {endless}"), 2, &["overwrite", "bits.csv"]);
    folder.succeed("train bits.csv -o m --epochs 1");
    folder.fail("features m bits.csv -o bits.csv", 2, &["overwrite"]);
    folder.fail("sample m -o m", 2, &["overwrite"]);
    assert!(folder.read("bits.csv") == rows);
}

#[test]
fn divergence_is_status_one_and_spares_the_earlier_model() {
    let folder = Folder::new();
    folder.succeed("train bits.csv -o m --epochs 1");
    let earlier = folder.read("m");
    folder.fail("train bits.csv -o m --epochs 20 --rate 1e30", 1, &["diverged", "--rate", "m.checkpoint"]);
    assert!(folder.read("m") == earlier);
    folder.succeed("info m.checkpoint");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status =
        folder.command("train bits.csv -o m --epochs 1").stdout(writer.try_clone().unwrap()).stderr(writer).status();
    assert!(status.unwrap().success() && folder.has("m"));
}

#[cfg(target_os = "linux")]
#[test]
fn jobs_too_large_for_memory_are_refused_before_it_is_taken() {
    let folder = Folder::new();
    folder.write("tall.mtx", "%%MatrixMarket matrix coordinate pattern general\n900000000 5 1\n1 1\n");
    for call in ["tall.mtx", "bits.csv --experts bernoulli:20000000"] {
        let output = folder.after("ulimit -v 1000000", &format!("train {call} -o m --threads 2"));
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("GB of memory"),
            "{output:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_halfway_spares_the_earlier_model() {
    let folder = Folder::new();
    folder.succeed("train bits.csv -o m --epochs 1");
    let earlier = folder.read("m");
    // A limit on the size of files fails a write just as a full disk does.
    let output = folder.after("trap '' XFSZ; ulimit -f 8", "train bits.csv -o m --epochs 1 --experts bernoulli:900");
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("cannot write m"),
        "{output:?}"
    );
    assert!(folder.read("m") == earlier && fs::read_dir(&folder.0).unwrap().count() == 2);
}

#[test]
fn without_an_adapter_the_gpu_is_refused_and_nothing_is_written() {
    let folder = Folder::new();
    let output = folder.command("train bits.csv -o model --device gpu").env("WGPU_ADAPTER_NAME", "no such").output();
    let Output { status, stderr, .. } = output.unwrap();
    let message = String::from_utf8_lossy(&stderr);
    assert!(status.code() == Some(1) && message.contains("no GPU was found") && message.contains("--device cpu"));
    assert!(!folder.has("model") && !folder.has("model.checkpoint"));
}

#[test]
fn the_native_command_sends_mpi_to_the_wheel() {
    Folder::new().fail("train bits.csv -o m --mpi", 2, &["wheel", "contradiv[mpi]"]);
}
