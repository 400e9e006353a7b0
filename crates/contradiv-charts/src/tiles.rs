//! Small pictures in a grid.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::html;
use plotters::style::RGBColor;

use crate::{BLUE, ORANGE, at, canvas};

/// The colours of values. One more is for borders and missing cells.
const SHADES: u8 = 127;

/// How values become colours.
#[derive(Clone, Copy)]
pub enum Shading {
    /// From black to white, on one scale for all the pictures.
    Grey,
    /// From blue through white to orange, with each picture scaled to its own largest value.
    Signed,
}

impl Shading {
    fn color(self, share: f64) -> [u8; 3] {
        let (RGBColor(red, green, blue), depth) = match self {
            Self::Grey => (RGBColor(0, 0, 0), 1.0 - share),
            Self::Signed => (if share < 0.5 { BLUE } else { ORANGE }, (2.0 * share - 1.0).abs()),
        };
        [red, green, blue].map(|full| (255.0 - depth * f64::from(255 - full)).round() as u8)
    }
}

/// Pictures of one height and width, stored line by line, in rows that are `span` points wide.
pub fn tiles(
    title: &str,
    pictures: &[&[f64]],
    [tall, wide]: [usize; 2],
    shading: Shading,
    across: usize,
    span: f64,
) -> String {
    let (height, width) = (pictures.len().div_ceil(across) * (tall + 1) + 1, across * (wide + 1) + 1);
    let all = || pictures.iter().copied().flatten().copied();
    let common = [all().fold(f64::MAX, f64::min), all().fold(f64::MIN, f64::max)];
    let mut pixels = vec![SHADES; height * width];
    for (index, picture) in pictures.iter().enumerate() {
        let [low, high] = match shading {
            Shading::Grey => common,
            Shading::Signed => {
                [-1.0, 1.0].map(|sign| sign * picture.iter().fold(1e-9, |peak, value| value.abs().max(peak)))
            }
        };
        let corner = (index / across * (tall + 1) + 1) * width + index % across * (wide + 1) + 1;
        for (place, value) in picture.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let shade = f64::from(SHADES - 1) * (value - low) / (high - low);
            pixels[corner + place / wide * width + place % wide] = shade.round() as u8;
        }
    }

    let shades = (0..SHADES).flat_map(|shade| shading.color(f64::from(shade) / f64::from(SHADES - 1)));
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(shades.chain([200; 3]).collect::<Vec<_>>());
    encoder.write_header().and_then(|mut image| image.write_image_data(&pixels)).expect("the sizes agree");
    let drawn = at(span * height as f64 / width as f64);
    let body = html! {
        image x="4" y="22" width=(span) height=(drawn) style="image-rendering:pixelated"
            href={ "data:image/png;base64," (BASE64_STANDARD.encode(bytes)) } {}
    };
    canvas([span + 8.0, drawn + 26.0], title, body)
}
