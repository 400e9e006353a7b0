//! The command as a script sees it: arguments in; files, JSON and an exit status out.

mod failures;
#[cfg(unix)]
mod signals;
mod workflow;

use std::{
    fs,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

/// A folder to work in, which starts with `bits.csv`: 400 noisy copies of two pictures of 4 x 4.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let bit = |row: usize, column: usize| u8::from((row % 2 == column % 2) != (row % 17 == column));
        let line = |row| (0..16).map(|column| bit(row, column).to_string()).collect::<Vec<_>>().join(",") + "\n";
        folder.write("bits.csv", (0..400).map(line).collect::<String>());
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_contradiv"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Runs the command in a shell, after a line that sets its limits.
    #[cfg(unix)]
    fn after(&self, limits: &str, line: &str) -> Output {
        let script = format!("{limits}; exec \"$0\" {line}");
        Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_contradiv")]).current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let value: Value = serde_json::from_slice(&self.succeed(&format!("{line} --json")).stdout).unwrap();
        assert!(value.is_object());
        value
    }

    /// The cause must be one line, and standard output must stay empty.
    #[track_caller]
    fn fail(&self, line: &str, status: i32, phrases: &[&str]) {
        let output = self.command(&format!("{line} --quiet")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            (output.status.code(), message.lines().count(), output.stdout.len()),
            (Some(status), 1, 0),
            "{line}: {message}"
        );
        assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{line}: {message}");
    }
}
