//! The sections that set samples against rows.

use contradiv_charts::{BLUE, Corner, GREY, ORANGE, Panel, Point, Shading, tiles};
use maud::{Markup, html};

use super::markup::{figure, plot, section};
use crate::{
    support::message::{Message, message},
    task::report::{
        comparison::Comparison,
        distributions::Distributions,
        evidence::Evidence,
        moments::ComparedStatistics,
        neighbors::{Distances, Neighbors},
    },
};

fn points<'a>(x: &'a [f64], y: &'a [f64]) -> impl ExactSizeIterator<Item = Point> + 'a {
    x.iter().copied().zip(y.iter().copied())
}

fn diagonal(values: &[f64]) -> [Point; 2] {
    [values.iter().copied().fold(f64::MAX, f64::min), values.iter().copied().fold(f64::MIN, f64::max)]
        .map(|end| (end, end))
}

pub(super) fn pictures(evidence: &Evidence) -> Markup {
    let Some(own) = &evidence.pictures else { return html! {} };
    section(
        "Rows and samples",
        "Samples are single draws from chains that did not start at rows. None was picked.",
        html! {
            @for (name, title, pictures) in [("rows", "Rows", &own.rows), ("samples", "Samples", &own.samples)] {
                @let pictures = Vec::from_iter(pictures.iter().map(Vec::as_slice));
                (figure(name, tiles(title, &pictures, own.shape, Shading::Grey, pictures.len().isqrt(), 440.0), ""))
            }
        },
    )
}

pub(super) fn moments(Comparison { moments, rows_each, .. }: &Comparison) -> Markup {
    let scatter = |name: &str, title: &str, own: &ComparedStatistics| {
        let panel = (Panel::fitted(title).axes("one half of the rows", "samples, or the other half"))
            .line("", GREY, diagonal(&own.first_half))
            .cloud("the other half", GREY, points(&own.first_half, &own.second_half))
            .cloud("samples", ORANGE, points(&own.first_half, &own.samples));
        let caption =
            format!("Root mean square error {:.3}, against a noise floor of {:.3}.", own.error, own.noise_floor);
        html! { @if !own.samples.is_empty() { (plot(name, panel, &caption)) } }
    };
    let explanation = format!(
        "Each dot is one statistic, in sets of {rows_each}. A perfect model's orange dots would lie as near the line as the grey \
         ones, which show the noise between two halves of the rows."
    );
    section(
        "Moments",
        &explanation,
        html! {
            (scatter("means", "Means", &moments.means))
            (scatter("pairs", "Pair correlations", &moments.pairs))
            (scatter("triples", "Third-order moments", &moments.triples))
        },
    )
}

fn spread(panel: Panel, own: &Distributions) -> Panel {
    (panel.logarithmic(false, true).legend(Corner::UpperRight))
        .line("independent", GREY, points(&own.values, &own.independent))
        .line("rows", BLUE, points(&own.values, &own.rows))
        .line("samples", ORANGE, points(&own.values, &own.samples))
}

pub(super) fn shape(Comparison { components, activity, tails, .. }: &Comparison) -> Markup {
    let overlay = |first: usize, [x, y]: [&'static str; 2]| {
        let places =
            |own: &[Vec<f64>]| Vec::from_iter(own.iter().map(|place| (place[first], place[first + 1]))).into_iter();
        let panel = (Panel::fitted("Principal components").axes(x, y))
            .cloud("rows", BLUE, places(&components.rows))
            .cloud("samples", ORANGE, places(&components.samples));
        let [a, b] = [first, first + 1].map(|at| 100.0 * components.explained[at]);
        plot(
            &format!("components-{}", first + 1),
            panel,
            &format!("They hold {a:.1}% and {b:.1}% of the rows' variance."),
        )
    };
    let shares = || components.clusters.iter().map(|cluster| (100.0 * cluster.rows, 100.0 * cluster.samples));
    let clusters = (Panel::fitted("Clusters").axes("% of rows", "% of samples"))
        .line("", GREY, diagonal(&Vec::from_iter(shares().flat_map(|(rows, samples)| [0.0, rows, samples]))))
        .discs(ORANGE, shares());
    section(
        "Modes and extremes",
        "Samples should reach wherever the rows do, and as often.",
        html! {
            @if components.explained.len() >= 2 { (overlay(0, ["first", "second"])) }
            @if components.explained.len() >= 4 { (overlay(2, ["third", "fourth"])) }
            (plot("clusters", clusters, "By k-means on the rows' leading components. A dot far below the line is a lost mode."))
            @if let Some(own) = activity {
                (plot("activity", spread(Panel::fitted("Population activity").axes("sum of a row", "probability"), own), ""))
            }
            @if let Some(own) = tails {
                @let panel = Panel::fitted("Tails").axes("standard deviations from the mean", "share of cells beyond");
                (plot("tails", spread(panel, own), ""))
            }
        },
    )
}

pub(super) fn neighbors(own: &Neighbors) -> Markup {
    let curves = |title: &str, Distances { from_rows, from_samples }: &Distances| {
        let within = |sorted: &[f64]| {
            Vec::from_iter(sorted.iter().zip(1..).map(|(&far, rank)| (far, f64::from(rank) / sorted.len() as f64)))
        };
        (Panel::fitted(title).axes("distance", "share within it").legend(Corner::LowerRight))
            .line("from rows", BLUE, within(from_rows))
            .line("from samples", ORANGE, within(from_samples))
    };
    let (title, caption) = match own.has_training_rows {
        true => ("To the nearest training row", Message::default()),
        false => (
            "To the nearest other row",
            message!("If these rows are held out, {} checks against the training rows.", [Train]),
        ),
    };
    section(
        "Memorising",
        "If the orange curve lies far to the left of the blue one, samples are copies.",
        html! {
            (plot("nearest-row", curves(title, &own.to_rows), &caption.with_flags()))
            (plot("nearest-of-own-kind", curves("To the nearest of their own kind", &own.to_own_kind), ""))
        },
    )
}

pub(super) fn mixing(evidence: &Evidence) -> Markup {
    let own = &evidence.mixing;
    let curve = Vec::from_iter(own.steps.iter().map(|&steps| steps as f64).zip(own.correlations.iter().copied()));
    let panel = (Panel::fitted("Memory of the starting row").axes("steps", "correlation").logarithmic(true, false))
        .line("", GREY, curve.iter().map(|&(steps, _)| (steps, 0.0)))
        .line("", BLUE, curve);
    let explanation = format!(
        "Chains that start at rows have mixed once they forget them. The {} samples on this page {}.",
        evidence.samples,
        match own.samples_are_sound {
            true => "are exact, or come from chains that mixed or whose annealing weights set their modes' shares",
            false => "come from chains that did not",
        }
    );
    section("Mixing", &explanation, plot("mixing", panel, ""))
}
