//! Rows drawn as a grid of small grey pictures.

use std::io::{self, Write};

use crate::{
    data::table::Table,
    support::{
        error::{Error, Result},
        message::message,
    },
};

/// Small pictures are enlarged to at least this many pixels a side, while the mosaic stays near [`ROOMY`].
const LEGIBLE: usize = 56;
const ROOMY: usize = 1400;
const MOST_PIXELS: usize = 1 << 28;
const BORDER_GREY: u8 = 96;

pub(in crate::io) struct Mosaic {
    picture: [usize; 2],
    across: usize,
    down: usize,
    zoom: usize,
}

impl Mosaic {
    pub(in crate::io) fn plan(count: usize, columns: usize, image: Option<[usize; 2]>) -> Result<Self> {
        let side = columns.isqrt();
        let picture @ [height, width] = image.unwrap_or([side, side]);
        if height.checked_mul(width) != Some(columns) || count == 0 {
            return Err(Error::options(message!(
                "{count} rows of {columns} columns make no pictures of {height} x {width}; give {}, or write \
                 another format",
                [ImageShape = ["HEIGHT", "WIDTH"]]
            )));
        }
        if count.saturating_mul(columns) > MOST_PIXELS {
            return Err(Error::options(format_args!("{count} pictures are too many for one mosaic; ask for fewer")));
        }
        let across = (count - 1).isqrt() + 1;
        let longest = picture[0].max(picture[1]);
        let zoom = LEGIBLE.div_ceil(longest).min(ROOMY / (across * longest)).max(1);
        Ok(Self { picture, across, down: count.div_ceil(across), zoom })
    }

    /// The table's lowest number is black and its highest is white.
    pub(in crate::io) fn write(&self, table: &Table, writer: &mut dyn Write) -> io::Result<()> {
        let [tall, wide] = self.picture.map(|side| side * self.zoom);
        let border = self.zoom.min(2);
        let (height, width) = (self.down * (tall + border) + border, self.across * (wide + border) + border);
        let cells =
            (0..table.height()).flat_map(|row| (0..table.width()).map(move |column| table.numbers.get(row, column)));
        let (low, high) =
            cells.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
        let mut pixels = vec![BORDER_GREY; height * width];
        for row in 0..table.height() {
            let (top, left) =
                (row / self.across * (tall + border) + border, row % self.across * (wide + border) + border);
            for y in 0..tall {
                for (x, pixel) in pixels[(top + y) * width + left..][..wide].iter_mut().enumerate() {
                    let value = table.numbers.get(row, y / self.zoom * self.picture[1] + x / self.zoom);
                    *pixel = (255.0 * (value - low) / (high - low)).round() as u8;
                }
            }
        }
        let mut encoder = png::Encoder::new(writer, width as u32, height as u32);
        encoder.set_color(png::ColorType::Grayscale);
        let mut image = encoder.write_header()?;
        image.write_image_data(&pixels)?;
        Ok(image.finish()?)
    }
}
