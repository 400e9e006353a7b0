//! Runs that are stopped from outside.

use std::{process::Stdio, thread::sleep, time::Duration};

use super::*;

/// The rate is constant, so the length of the run can be set when it is resumed.
const RUN: &str = "train bits.csv -o m --experts bernoulli:20 --schedule constant --l2 0.01 --quiet";

/// Starts an endless run, signals it once it has a checkpoint, and returns its exit status.
fn stopped_by(folder: &Folder, signal: &str, checkpoint_every: &str) -> Option<i32> {
    let mut command = folder.command(&format!("{RUN} --epochs 100000000 --checkpoint-every {checkpoint_every}"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !folder.has("m.checkpoint") {
        assert!(child.try_wait().unwrap().is_none());
        sleep(Duration::from_millis(5));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).status().unwrap().success());
    child.wait().unwrap().code()
}

#[test]
fn a_stopped_run_resumes_to_the_parameters_of_an_unbroken_one() {
    for (signal, checkpoint_every, status) in
        [("INT", "200ms", Some(130)), ("TERM", "200ms", Some(130)), ("KILL", "1ms", None)]
    {
        let folder = Folder::new();
        assert_eq!(stopped_by(&folder, signal, checkpoint_every), status);
        assert!(!folder.has("m"));
        let reached = folder.json("info m.checkpoint")["history"][0]["updates"].as_u64().unwrap();
        let epochs = reached / 4 + 20;
        folder.succeed(&format!("{RUN} --epochs {epochs} --resume --threads 3"));
        assert!(!folder.has("m.checkpoint"));
        assert_eq!(folder.json("info m")["history"][0]["updates"], reached);
        folder.succeed("export m -o resumed.npz");
        folder.succeed(&format!("{RUN} --epochs {epochs}"));
        folder.succeed("export m -o unbroken.npz");
        assert!(folder.read("resumed.npz") == folder.read("unbroken.npz"), "{signal}");
    }
}
