//! A command's result, on standard output: as text, or as one JSON object.

use std::io::{self, Write};

use contradiv::{Error, ErrorKind, Evaluation, LogZMethod, Result};
use serde::Serialize;
use serde_json::Value;

pub(crate) struct Outcome {
    text: String,
    json: Value,
}

impl Outcome {
    pub(crate) fn new(text: impl Into<String>, json: impl Serialize) -> Self {
        Self { text: text.into(), json: serde_json::to_value(json).expect("results are plain data") }
    }

    /// For a table that went to standard output, where nothing may follow it.
    pub(crate) fn already_printed() -> Self {
        Self::new("", ())
    }

    /// Adds an object's fields to the JSON.
    pub(crate) fn and(mut self, more: impl Serialize) -> Self {
        if let (Some(own), Value::Object(more)) = (self.json.as_object_mut(), Self::new("", more).json) {
            own.extend(more);
        }
        self
    }

    pub(crate) fn and_line(mut self, line: Option<String>) -> Self {
        self.text.extend(line.map(|line| format!("\n{line}")));
        self
    }

    pub(crate) fn print(self, as_json: bool) -> Result<()> {
        if self.json.is_null() {
            return Ok(());
        }
        let text = if as_json { self.json.to_string() } else { self.text };
        match writeln!(io::stdout(), "{text}") {
            // A reader such as `head` has all that it wants.
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::new(ErrorKind::Failed, format_args!("cannot write to standard output: {cause}")))
            }
            _ => Ok(()),
        }
    }
}

/// Labels and values in two aligned columns.
pub(crate) fn aligned(lines: &[(&str, String)]) -> String {
    let width = lines.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    lines.iter().map(|(label, value)| format!("{label:width$}  {value}")).collect::<Vec<_>>().join("\n")
}

pub(crate) fn describe_evaluation(fit: &Evaluation) -> String {
    let gain = fit.log_likelihood - fit.independent_log_likelihood;
    let verdict = if gain < 0.0 { "WORSE" } else { "better" };
    let log_z = match &fit.annealing {
        None if fit.log_z_method == LogZMethod::Quadrature => format!("{:.3}, by quadrature", fit.log_z),
        None => format!("{:.3}, exact", fit.log_z),
        Some(annealing) => format!(
            "{:.3}, between {:.3} and {:.3}, by annealing {} chains over {} temperatures each way",
            fit.log_z, fit.log_z_low, fit.log_z_high, annealing.chains, annealing.temperatures
        ),
    };
    let estimated = match fit.estimated_rows {
        0 => String::new(),
        rows => format!(", {rows} of them estimated for their missing cells"),
    };
    let mut lines = vec![
        ("log-likelihood", format!("{:.3} ± {:.3} nats a row", fit.log_likelihood, fit.log_likelihood_error)),
        ("independent", format!("{:.3}; the model is {:.3} {verdict}", fit.independent_log_likelihood, gain.abs())),
        ("rows", format!("{}{estimated}", fit.rows)),
        ("log Z", log_z),
        ("reliable", if fit.reliable { "yes" } else { "NO" }.into()),
    ];
    lines.extend(fit.bits_given_both_sides.map(|bits| ("a symbol", format!("{bits:.3} bits, given both sides"))));
    aligned(&lines)
}
