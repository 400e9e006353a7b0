//! Figures as SVG text that stands alone, and in which every label is escaped.
//!
//! This crate is internal to contradiv, and its API may change in any version.

mod bars;
mod logo;
mod machine;
mod panel;
mod tiles;

use maud::{Markup, html};
use plotters::style::RGBColor;

pub use self::{
    bars::{bars, intervals},
    logo::logo,
    machine::machine,
    panel::{Corner, Panel, Point, panels},
    tiles::{Shading, tiles},
};

/// This and the other colours are Okabe and Ito's, which stay apart for colour-blind readers.
pub const BLUE: RGBColor = RGBColor(0, 114, 178);
/// To set against blue.
pub const ORANGE: RGBColor = RGBColor(213, 94, 0);
/// A third colour.
pub const GREEN: RGBColor = RGBColor(0, 158, 115);
/// For baselines.
pub const GREY: RGBColor = RGBColor(150, 150, 150);

fn hex(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// A coordinate, short enough that thousands take little room.
fn at(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// A label of at most this many characters, without the control characters that XML forbids.
fn clipped(text: &str, most: usize) -> String {
    let kept = if text.chars().count() > most { most - 1 } else { most };
    let shown = text.chars().take(kept).map(|symbol| if symbol.is_control() { '·' } else { symbol });
    shown.chain((kept < most).then_some('…')).collect()
}

fn canvas([width, height]: [f64; 2], title: &str, body: Markup) -> String {
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(at(width)) height=(at(height))
            viewBox={ "0 0 " (at(width)) " " (at(height)) } font-family="sans-serif" font-size="11" {
            rect width="100%" height="100%" fill="white" {}
            text x="4" y="15" font-size="13" { (title) }
            (body)
        }
    };
    svg.into_string()
}
