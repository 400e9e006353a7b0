//! PNG pictures as rows of grey values from 0 to 255, whole or cut into patches.

use std::{io::Cursor, path::Path};

use png::{BitDepth, Transformations};
use walkdir::WalkDir;

use crate::{
    data::table::{Table, builder::TableBuilder, cell::Cell, text_column::TextColumn},
    engine::context::Context,
    io::{limits::check_shape, source::Source},
    support::{
        error::{Error, Result},
        memory,
        mention::OptionValue,
        message::message,
    },
};

struct Picture {
    name: String,
    shape: [usize; 2],
    pixels: Vec<f64>,
}

/// Every PNG file under the folder, in the order of their names.
pub(in crate::io) fn read_folder(folder: &Path, patches: Option<usize>, context: &mut Context<'_>) -> Result<Table> {
    let (mut rows, mut count) = (PixelRows::new(folder.display().to_string(), patches), 0);
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    // Hidden files hold other programs' thumbnails and metadata.
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
    {
        let entry = entry.map_err(|cause| Error::input(folder.display(), format_args!("cannot read it: {cause}")))?;
        if entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"))
            && entry.path().is_file()
        {
            let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).display().to_string();
            rows.push(&Picture { name, ..decode(&mut Source::open(entry.path())?)? })?;
            count += 1;
            context.progress("reading", count, 0)?;
        }
    }
    if count == 0 {
        return Err(Error::input(folder.display(), "it is a folder with no PNG pictures; name a data file in it"));
    }
    rows.finish()
}

pub(in crate::io) fn read_one(source: &mut Source<'_>, patches: Option<usize>) -> Result<Table> {
    let mut rows = PixelRows::new(source.name.clone(), patches);
    rows.push(&decode(source)?)?;
    rows.finish()
}

/// A table whose rows are pictures, cut into patches.
pub(in crate::io) fn cut(table: &Table, shape: [usize; 2], side: usize) -> Result<Table> {
    let mut rows = PixelRows::new(table.source.clone(), Some(side));
    for row in 0..table.height() {
        let mut picture = Picture { name: (row + 1).to_string(), shape, pixels: vec![0.0; table.width()] };
        table.numbers.read_row(row, &mut picture.pixels);
        rows.push(&picture)?;
    }
    rows.finish()
}

fn decode(source: &mut Source<'_>) -> Result<Picture> {
    let bytes = source.read_all()?;
    let damaged = |cause: png::DecodingError| {
        source.error(format_args!("it is not a whole PNG picture ({cause}); save it again"))
    };
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let size = reader.output_buffer_size().unwrap_or(usize::MAX);
    memory::check_available(size.saturating_mul(9))
        .map_err(|need| source.error(format_args!("{need}; shrink the picture")))?;
    let mut samples = vec![0; size];
    let frame = reader.next_frame(&mut samples).map_err(damaged)?;
    let (channels, depth) = (frame.color_type.samples(), if frame.bit_depth == BitDepth::Sixteen { 2 } else { 1 });
    let grey = |pixel: &[u8]| {
        let channel = |index: usize| match pixel[index * depth..][..depth] {
            [high, low] => f64::from(u16::from_be_bytes([high, low])) / 257.0,
            _ => pixel[index].into(),
        };
        // The luma of ITU-R BT.601, in whole thousandths so that a grey colour stays exact. Alpha is ignored.
        if channels < 3 { channel(0) } else { (299.0 * channel(0) + 587.0 * channel(1) + 114.0 * channel(2)) / 1000.0 }
    };
    let pixels = samples[..frame.buffer_size()].chunks_exact(channels * depth).map(grey).collect();
    Ok(Picture { name: source.name.clone(), shape: [frame.height as usize, frame.width as usize], pixels })
}

struct PixelRows {
    source: String,
    patches: Option<usize>,
    /// From the first row on: the shape of each, and the cells.
    table: Option<([usize; 2], TableBuilder)>,
    names: TextColumn,
}

impl PixelRows {
    fn new(source: String, patches: Option<usize>) -> Self {
        Self { source, patches, table: None, names: TextColumn::default() }
    }

    /// Patches do not overlap, and what is left at the right and the bottom is unused.
    fn push(&mut self, picture: &Picture) -> Result<()> {
        let shape @ [tall, wide] = self.patches.map_or(picture.shape, |side| [side, side]);
        check_shape(&self.source, 1, tall.saturating_mul(wide))?;
        let (expected, builder) =
            self.table.get_or_insert_with(|| (shape, TableBuilder::new(&self.source, tall * wide)));
        if shape != *expected {
            let (name, [height, width]) = (&picture.name, expected);
            let cure =
                message!("resize the pictures, or cut them with {}", [Patches = OptionValue::Number("N".into())]);
            return Err(Error::input(
                &self.source,
                message!("{name} is {tall} x {wide}, but the first is {height} x {width}; {}", cure),
            ));
        }
        for top in (0..picture.shape[0] / tall).map(|index| index * tall) {
            for left in (0..picture.shape[1] / wide).map(|index| index * wide) {
                let pixel = |cell: usize| picture.pixels[(top + cell / wide) * picture.shape[1] + left + cell % wide];
                (0..tall * wide).for_each(|cell| builder.set(cell, Cell::from_number(pixel(cell))));
                builder.end_row()?;
                self.names.push(Cell::Text(&picture.name));
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Table> {
        let (shape, builder) = self.table.filter(|_| !self.names.dictionary.is_empty()).ok_or_else(|| {
            Error::input(&self.source, message!("its pictures are smaller than one patch; lower {}", [Patches]))
        })?;
        Ok(Table { image: Some(shape), keys: vec![("picture".into(), self.names)], ..Table::from_builder(builder) })
    }
}
