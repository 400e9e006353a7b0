//! The pieces that every section of the page is made of.

use maud::{Markup, PreEscaped, html};

/// `name` is that of the file which it is saved as.
pub(super) fn figure(name: &str, svg: String, caption: &str) -> Markup {
    html! { figure data-name=(name) { (PreEscaped(svg)) @if !caption.is_empty() { figcaption { (caption) } } } }
}

pub(super) fn plot(name: &str, panel: contradiv_charts::Panel, caption: &str) -> Markup {
    figure(name, contradiv_charts::panels(&[panel], 1), caption)
}

pub(super) fn section(heading: &str, explanation: &str, figures: Markup) -> Markup {
    html! { section { h2 { (heading) } p { (explanation) } .figures { (figures) } } }
}
