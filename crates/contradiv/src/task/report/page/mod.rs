//! A report as one web page that needs no other file.

mod experts;
mod fit;
mod markup;
mod samples;

use std::path::Path;

use maud::{DOCTYPE, PreEscaped, html};

use crate::task::{
    evaluate::Evaluation,
    report::{
        evidence::Evidence,
        verdict::{Finding, Verdict, headline},
    },
};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub(super) fn render(verdict: Verdict, findings: &[Finding], evaluation: &Evaluation, evidence: &Evidence) -> String {
    let name =
        Path::new(&evidence.data).file_name().map_or(evidence.data.as_str().into(), |name| name.to_string_lossy());
    let experts = evidence.model.experts.iter().map(ToString::to_string).collect::<Vec<_>>().join(" × ");
    let title = format!("{} on {name}", if experts.is_empty() { "Independent columns" } else { &experts });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { (title) }
                    p {
                        (evaluation.rows) " rows; columns: " (evidence.model.summary) "; " (evidence.model.parameters)
                        " parameters. Made by contradiv " (env!("CARGO_PKG_VERSION")) ". Point at a figure to save it."
                    }
                }
                section #verdict class=(verdict) {
                    p { (headline(verdict, evaluation)) }
                    @if !findings.is_empty() {
                        ul { @for finding in findings { li { (finding.message) } } }
                    }
                }
                (fit::likelihood(evaluation))
                (fit::learning(evidence))
                (experts::section(evidence))
                (samples::pictures(evidence))
                @if let Some(comparison) = &evidence.comparison {
                    (samples::moments(comparison))
                    (samples::shape(comparison))
                    (samples::neighbors(&comparison.neighbors))
                }
                (samples::mixing(evidence))
                (fit::row_scores(evidence))
                script { (PreEscaped(include_str!("save.js"))) }
            }
        }
    };
    page.into_string()
}
