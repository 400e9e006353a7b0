//! A report as one web page that needs no other file.

mod experts;
mod fit;
mod samples;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{
    support::{atomic_file::write_atomically, error::Result},
    task::report::Report,
};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

impl Report {
    /// The report as a page that works offline. Each figure can be saved from it as SVG.
    pub fn to_html(&self) -> String {
        let name = Path::new(&self.data).file_name().map_or(self.data.as_str().into(), |name| name.to_string_lossy());
        let experts = self.model.experts.iter().map(ToString::to_string).collect::<Vec<_>>().join(" × ");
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
                            (self.evaluation.rows) " rows; columns: " (self.model.summary) "; " (self.model.parameters)
                            " parameters. Made by contradiv " (env!("CARGO_PKG_VERSION")) ". Point at a figure to save it."
                        }
                    }
                    section #verdict class=(self.verdict) {
                        p { (self.headline()) }
                        @if !self.findings.is_empty() {
                            ul { @for finding in &self.findings { li { (finding.message) } } }
                        }
                    }
                    (fit::likelihood(self))
                    (fit::learning(self))
                    (experts::section(self))
                    (samples::pictures(self))
                    @if let Some(comparison) = &self.comparison {
                        (samples::moments(comparison))
                        (samples::shape(comparison))
                        (samples::neighbors(&comparison.neighbors))
                    }
                    (samples::mixing(self))
                    (fit::surprises(self))
                    script { (PreEscaped(include_str!("save.js"))) }
                }
            }
        };
        page.into_string()
    }

    /// Writes [`Self::to_html`]. A failure leaves any earlier file at `path` as it was.
    pub fn save_html(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), |file| file.write_all(self.to_html().as_bytes()))
    }
}

/// `name` is that of the file which it is saved as.
fn figure(name: &str, svg: String, caption: &str) -> Markup {
    html! { figure data-name=(name) { (PreEscaped(svg)) @if !caption.is_empty() { figcaption { (caption) } } } }
}

fn plot(name: &str, panel: contradiv_charts::Panel, caption: &str) -> Markup {
    figure(name, contradiv_charts::panels(&[panel], 1), caption)
}

fn section(heading: &str, explanation: &str, figures: Markup) -> Markup {
    html! { section { h2 { (heading) } p { (explanation) } .figures { (figures) } } }
}
