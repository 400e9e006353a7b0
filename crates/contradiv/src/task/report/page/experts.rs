//! The section on what the experts learned.

use contradiv_charts::{Shading, bars, logo, machine, tiles};
use maud::{Markup, html};

use super::markup::figure;
use crate::task::report::{
    evidence::Evidence,
    experts::{BankSummary, Drawing, UnitSummary},
};

/// The others are a click away.
const OPEN: usize = 8;

fn borrowed(values: &[(String, f64)]) -> Vec<(&str, f64)> {
    values.iter().map(|(name, value)| (name.as_str(), *value)).collect()
}

fn unit(UnitSummary { number, drawing }: &UnitSummary) -> Markup {
    let title = format!("Expert {number}");
    let svg = match drawing {
        Drawing::Pixels(_) => return html! {},
        Drawing::Logo(sites) => logo(&title, &sites.iter().map(|site| borrowed(site)).collect::<Vec<_>>()),
        Drawing::Bars(values) => bars(&title, &borrowed(values)),
        Drawing::Pairs(values) => bars("The couplings that matter most", &borrowed(values)),
        Drawing::Potentials(values) => bars("The term for each number of active columns", &borrowed(values)),
        Drawing::Machine { states, transitions } => machine(&title, states, transitions),
    };
    figure(&format!("expert-{number}"), svg, "")
}

fn bank(BankSummary { name, units, drawn }: &BankSummary, shape: Option<[usize; 2]>) -> Markup {
    let pixels =
        drawn.iter().filter_map(|unit| if let Drawing::Pixels(own) = &unit.drawing { Some(&own[..]) } else { None });
    let (pixels, (open, more)) = (Vec::from_iter(pixels), drawn.split_at(drawn.len().min(OPEN)));
    html! {
        h3 { (name) @if drawn.len() < *units { ": " (drawn.len()) " of " (units) } }
        @if let Some(shape) = shape.filter(|_| !pixels.is_empty()) {
            @let across = pixels.len().min(25);
            (figure("filters", tiles("Strongest first", &pixels, shape, Shading::Signed, across, 46.0 * across.max(3) as f64), ""))
        } @else {
            .figures { @for own in open { (unit(own)) } }
            @if !more.is_empty() {
                details { summary { (more.len()) " more" } .figures { @for own in more { (unit(own)) } } }
            }
        }
    }
}

pub(super) fn section(evidence: &Evidence) -> Markup {
    let drawings = || evidence.experts.iter().flat_map(|bank| &bank.drawn).map(|unit| &unit.drawing);
    let is_direct = |drawing: &Drawing| matches!(drawing, Drawing::Pairs(_) | Drawing::Potentials(_));
    let explanation = match drawings().min_by_key(|drawing| is_direct(drawing)) {
        None => "The model has no experts that can be drawn.",
        Some(Drawing::Pairs(_) | Drawing::Potentials(_)) => {
            "Each bar is what a row's log-probability gains when its condition holds."
        }
        Some(Drawing::Pixels(_)) => {
            "Each expert's weights, on a scale of its own: orange is positive, and blue is negative."
        }
        Some(Drawing::Logo(_)) => {
            "The strongest experts come first. A letter is as tall as its weight, and lies below the line if that is negative."
        }
        Some(Drawing::Bars(_)) => {
            "The strongest experts come first, each with the weights that move it most. Real columns count in standard deviations."
        }
        Some(Drawing::Machine { .. }) => {
            "Each state shows the symbols that it favours. Arrows are as wide as their probabilities, and an outline as that of staying."
        }
    };
    html! {
        section {
            h2 { "What the experts learned" }
            p { (explanation) }
            @for own in &evidence.experts { (bank(own, evidence.pictures.as_ref().map(|pictures| pictures.shape))) }
        }
    }
}
