//! State diagrams.

use std::f64::consts::TAU;

use maud::html;

use crate::{BLUE, at, canvas, clipped, hex};

const NODE: f64 = 27.0;
const FAINTEST: f64 = 0.08;

/// States in a ring, with arrows as wide as the probabilities of their transitions. A state's outline stands for its
/// transition to itself.
pub fn machine(title: &str, labels: &[String], transitions: &[Vec<f64>]) -> String {
    let ring = 45.0 + 11.0 * labels.len() as f64;
    let side = 2.0 * (ring + NODE + 8.0);
    let center = |state: usize| {
        let (sin, cos) = (TAU * state as f64 / labels.len() as f64).sin_cos();
        [side / 2.0 + ring * sin, side / 2.0 + 14.0 - ring * cos]
    };
    let width = |probability: f64| at(0.4 + 4.5 * probability);
    // Each arrow keeps to its right, so that two between the same states stay apart.
    let arrow = |from: usize, to: usize, half: f64| {
        let ([x, y], [far_x, far_y]) = (center(from), center(to));
        let length = (far_x - x).hypot(far_y - y);
        let [along_x, along_y] = [(far_x - x) / length, (far_y - y) / length];
        let point = |along: f64, aside: f64| {
            format!(
                "{},{}",
                at(x + along * along_x - (6.0 + aside) * along_y),
                at(y + along * along_y + (6.0 + aside) * along_x)
            )
        };
        let (tip, neck) = (length - NODE - 2.0, length - NODE - 12.0);
        let corners = [
            (NODE, -half),
            (neck, -half),
            (neck, -half - 3.0),
            (tip, 0.0),
            (neck, half + 3.0),
            (neck, half),
            (NODE, half),
        ];
        corners.map(|(along, aside)| point(along, aside)).join(" ")
    };
    let body = html! {
        @for (from, row) in transitions.iter().enumerate() {
            @for (to, &probability) in row.iter().enumerate().filter(|&(to, &own)| to != from && own >= FAINTEST) {
                polygon points=(arrow(from, to, width(probability) / 2.0)) fill=(hex(BLUE)) {}
            }
        }
        @for (state, label) in labels.iter().enumerate() {
            @let [x, y] = center(state).map(at);
            circle cx=(x) cy=(y) r=(NODE) fill="#f2f7fb" stroke=(hex(BLUE)) stroke-width=(width(transitions[state][state])) {}
            text x=(x) y=(y + 4.0) text-anchor="middle" font-family="monospace" font-size="13" { (clipped(label, 5)) }
        }
    };
    canvas([side, side + 14.0], title, body)
}
