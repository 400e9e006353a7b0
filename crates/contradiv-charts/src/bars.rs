//! Named values, one to a line.

use maud::html;

use crate::{BLUE, GREY, ORANGE, at, canvas, clipped, hex};

const TOP: f64 = 24.0;

/// A bar for each value, on either side of zero.
pub fn bars(title: &str, values: &[(&str, f64)]) -> String {
    const LINE: f64 = 15.0;
    const ZERO: f64 = 190.0;
    const LONGEST: f64 = 52.0;
    let peak = values.iter().fold(f64::MIN_POSITIVE, |peak, (_, value)| peak.max(value.abs()));
    let height = TOP + LINE * values.len() as f64;
    let body = html! {
        @for (index, &(name, value)) in values.iter().enumerate() {
            @let (y, length) = (TOP + LINE * index as f64, LONGEST * (value / peak));
            text x="134" y=(y + 10.0) text-anchor="end" { (clipped(name, 23)) }
            rect x=(at(ZERO + length.min(0.0))) y=(y + 1.0) width=(at(length.abs())) height="11"
                fill=(hex(if value < 0.0 { BLUE } else { ORANGE })) {}
            text x="280" y=(y + 10.0) text-anchor="end" fill="#555" { (format!("{value:.2}")) }
        }
        path d={ "M" (ZERO) " " (TOP) "V" (height) } stroke=(hex(GREY)) {}
    };
    canvas([285.0, height + 6.0], title, body)
}

/// A dot for each value on one scale, with a line from its low end to its high one.
pub fn intervals(title: &str, values: &[(&str, [f64; 3])]) -> String {
    const LINE: f64 = 42.0;
    const SCALE: [f64; 2] = [190.0, 500.0];
    let ends = || values.iter().flat_map(|(_, own)| *own);
    let (lowest, highest) = (ends().fold(f64::MAX, f64::min), ends().fold(f64::MIN, f64::max));
    let x = |value: f64| at(SCALE[0] + SCALE[1] * (value - lowest) / (highest - lowest).max(1e-3));
    let body = html! {
        @for (index, &(name, [low, value, high])) in values.iter().enumerate() {
            @let (y, color) = (TOP + LINE * (index as f64 + 0.6), hex(if index == 0 { BLUE } else { GREY }));
            text x="150" y=(y + 4.0) text-anchor="end" font-size="13" { (name) }
            path d={ "M" (SCALE[0] - 25.0) " " (y) "h" (SCALE[1] + 50.0) } stroke="#e4e4e4" {}
            path d={ "M" (x(low)) " " (y) "H" (x(high)) } stroke=(color) stroke-width="3" {}
            circle cx=(x(value)) cy=(y) r="5" fill=(color) {}
            text x=(x(value)) y=(y - 10.0) text-anchor="middle" font-size="13" { (format!("{value:.2}")) }
        }
    };
    canvas([740.0, TOP + LINE * values.len() as f64], title, body)
}
