//! Sequence logos of weights.

use maud::html;

use crate::{BLUE, GREEN, GREY, ORANGE, at, canvas, clipped, hex};

const SITE: f64 = 10.0;
const LEFT: f64 = 30.0;
const HALF: f64 = 48.0;
const AXIS: f64 = 24.0 + HALF;
/// The height of a capital at this size, in most sans-serif fonts, is ten.
const FONT_SIZE: f64 = 13.8;

/// By the usual chemical groups of amino acids, which also tell the four bases apart.
fn color(letter: &str) -> String {
    match letter {
        "K" | "R" | "H" | "C" => hex(BLUE),
        "D" | "E" | "G" => hex(ORANGE),
        "N" | "Q" | "S" | "T" | "U" => hex(GREEN),
        "F" | "W" | "Y" => "#aa4499".into(),
        "-" => hex(GREY),
        _ => "#222".into(),
    }
}

/// Each site's letters, as tall as their weights: positive ones above the axis, and negative ones below.
pub fn logo(title: &str, sites: &[Vec<(&str, f64)>]) -> String {
    let stack = |site: &[(&str, f64)], sign: f64| site.iter().map(|(_, weight)| (sign * weight).max(0.0)).sum::<f64>();
    let peak = sites.iter().flat_map(|site| [stack(site, 1.0), stack(site, -1.0)]).fold(f64::MIN_POSITIVE, f64::max);
    let mut letters = Vec::new();
    for (index, site) in sites.iter().enumerate() {
        let (mut site, mut top, mut bottom) = (site.clone(), AXIS, AXIS);
        site.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        for (letter, weight) in site {
            let height = HALF * weight.abs() / peak;
            let foot = if weight > 0.0 { top } else { bottom + height };
            (top, bottom) = if weight > 0.0 { (top - height, bottom) } else { (top, foot) };
            letters.extend((height >= 1.5).then_some((letter, LEFT + SITE * (index as f64 + 0.5), foot, height)));
        }
    }
    let right = LEFT + SITE * sites.len() as f64;
    let body = html! {
        path d={ "M" (LEFT) " " (AXIS - HALF) "v" (2.0 * HALF) "m0 " (-HALF) "H" (right) } stroke=(hex(GREY)) fill="none" {}
        @for sign in [1.0, -1.0] {
            text x=(LEFT - 3.0) y=(AXIS - sign * (HALF - 4.0) + 4.0) text-anchor="end" { (format!("{:.1}", sign * peak)) }
        }
        g text-anchor="middle" {
            @for site in (5..=sites.len()).step_by(5) {
                text x=(LEFT + SITE * (site as f64 - 0.5)) y=(AXIS + HALF + 12.0) { (site) }
            }
            g font-size=(FONT_SIZE) font-weight="bold" {
                @for (letter, x, foot, height) in letters {
                    text transform=(format!("matrix(.9 0 0 {:.2} {x} {})", height / 10.0, at(foot))) fill=(color(letter)) {
                        (clipped(letter, 2))
                    }
                }
            }
        }
    };
    canvas([(right + 8.0).max(200.0), AXIS + HALF + 18.0], title, body)
}
