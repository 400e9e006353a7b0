//! The sections on likelihood: the whole, its growth in training, and the rows that have least.

use contradiv_charts::{BLUE, Corner, ORANGE, Panel, Shading, intervals, tiles};
use maud::{Markup, html};

use super::markup::{figure, plot, section};
use crate::{
    model::CurvePoint,
    support::flags::split_flags,
    task::{evaluate::Evaluation, report::evidence::Evidence},
};

pub(super) fn likelihood(fit: &Evaluation) -> Markup {
    let (value, margin) = (fit.log_likelihood, 2.0 * fit.log_likelihood_error);
    let (low, high) = (value - margin.max(fit.log_z_high - fit.log_z), value + margin.max(fit.log_z - fit.log_z_low));
    let values = [("the model", [low, value, high]), ("independent columns", [fit.independent_log_likelihood; 3])];
    let log_z = match &fit.annealing {
        Some(own) => format!("{:.2} forwards and {:.2} in reverse, by annealing", own.forward, own.reverse),
        None => format!("{:.2}, {}", fit.log_z, fit.log_z_method),
    };
    let explanation = "How probable the model makes these rows. Higher is better. The interval is two standard errors, or that \
                       of log Z where it is wider. On training rows the figure flatters the model.";
    section(
        "Likelihood",
        explanation,
        html! {
            (figure("likelihood", intervals("Mean log-likelihood, nats a row", &values), ""))
            table {
                tr { th { "Interval" } td { (format!("{low:.2} to {high:.2}")) } }
                tr { th { "log Z" } td { (log_z) } }
                tr { th { "Reliable" } td { @if fit.reliable { "yes" } @else { "no" } } }
                @if let Some(bits) = fit.bits_given_both_sides {
                    tr { th { "A symbol" } td { (format!("{bits:.2} bits, given both sides")) } }
                }
            }
        },
    )
}

pub(super) fn learning(evidence: &Evidence) -> Markup {
    let points = |pick: fn(&CurvePoint) -> Option<f64>| {
        Vec::from_iter(evidence.learning_curve.iter().filter_map(|point| Some((point.update as f64, pick(point)?))))
    };
    let curves =
        [("training rows", BLUE, points(|point| point.train)), ("held-out rows", ORANGE, points(|point| point.valid))];
    let explanation = match evidence.row_scores.by_symbol {
        _ if curves[0].2.is_empty() => {
            "There is no learning curve: the model was imported, needed no updates, or had no complete row."
        }
        true => {
            "How much better than independent symbols the model predicts a symbol from the rest of its line, on a fixed sample of lines."
        }
        false => {
            "How well the model tells a true cell from one that independent columns drew, given the rest of its row. A guess \
                  scores 0. The cells are a fixed sample, so trust each curve's shape more than its level."
        }
    };
    let panel = Panel::fitted("Learning curve").axes("updates", "nats a cell").legend(Corner::LowerRight);
    let drawn = curves.iter().filter(|(.., points)| !points.is_empty());
    let panel = drawn.fold(panel, |panel, (label, color, points)| panel.line(label, *color, points.iter().copied()));
    section(
        "Training",
        explanation,
        html! {
            @if !curves[0].2.is_empty() { (plot("learning-curve", panel, "")) }
            table {
                @for stage in &evidence.model.history {
                    tr { th { "Options" } td { code { @for flag in split_flags(&stage.options) { span { (flag) } " " } } } }
                    tr { th { "Run" } td { (stage.updates) " of " (stage.planned_updates) " updates, on " (stage.rows) " rows" } }
                }
                @for remark in &evidence.model.remarks { tr { th { "Data" } td { (remark) } } }
            }
        },
    )
}

pub(super) fn row_scores(evidence: &Evidence) -> Markup {
    let (own, unit) = (&evidence.row_scores, if evidence.row_scores.by_symbol { "nats a symbol" } else { "nats" });
    let panel = Panel::fitted("Log-probability of each row").axes(unit, "share of rows").line(
        "",
        BLUE,
        own.histogram.iter().copied(),
    );
    let pixels: Vec<&[f64]> = own.least_likely.iter().map(|row| &row.pixels[..]).collect();
    let explanation = "Rare events, errors in the file, or what the model has failed to learn. A row of a table is shown by its \
                       most unusual cells.";
    section(
        "The least likely rows",
        explanation,
        html! {
            (plot("row-scores", panel, ""))
            @if let Some(pictures) = &evidence.pictures {
                (figure("least-likely", tiles("Least likely first", &pixels, pictures.shape, Shading::Grey, 4, 360.0), ""))
            }
            table {
                tr { th { "Place" } th { (unit) } th {} }
                @for row in &own.least_likely {
                    tr { td { (row.place) } td { (format!("{:.1}", row.log_probability)) } td { code { (row.text) } } }
                }
            }
        },
    )
}
