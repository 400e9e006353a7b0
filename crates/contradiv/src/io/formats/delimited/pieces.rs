//! Reading the body of a text table in pieces, which all cores parse while the last are joined and the next read.

use std::io::{self, BufRead, Read};

use rayon::prelude::*;

use super::rows::{OpenQuote, Piece, RowParser};
use crate::{engine::context::Context, io::source::read_error, support::error::Result};

/// Small enough for a piece and its rows to stay in cache.
const PIECE_BYTES: usize = 1 << 16;
const PIECES_FOR_A_THREAD: usize = 8;
/// A quote that stays open for longer is surely a slip.
const MOST_OPEN_BYTES: usize = 8 << 20;

/// Adds every row of `text`, which comes after `lines` lines of its file.
pub(super) fn read_rows(
    mut text: impl BufRead,
    mut lines: usize,
    rows: &mut RowParser<'_>,
    context: &mut Context<'_>,
) -> Result<()> {
    let (source, dialect, pool) = (rows.source, rows.dialect, context.pool()?);
    let parse = |piece: &Piece| RowParser::parse(source, dialect, piece);
    // Each piece starts a row of every column, so a wide table needs longer ones.
    let (piece_bytes, count) = (PIECE_BYTES.max(16 * dialect.width), PIECES_FOR_A_THREAD * pool.current_num_threads());
    let mut read =
        || read_pieces(&mut text, &mut lines, piece_bytes, count).map_err(|cause| read_error(source, &cause));
    let (mut pieces, mut parsed, mut open) = (read()?, Vec::new(), None::<OpenQuote>);
    while !(pieces.is_empty() && parsed.is_empty()) {
        let earlier: Vec<(Result<_>, Piece)> = std::mem::take(&mut parsed);
        pieces = pool.in_place_scope(|scope| {
            scope.spawn(|_| parsed = pieces.into_par_iter().map(|piece| (parse(&piece), piece)).collect());
            for (mut result, piece) in earlier {
                // Each piece was parsed as if it began with a record. After an open quote it did not.
                if let Some(OpenQuote { rest, error }) = open.take() {
                    if rest.text.len() > MOST_OPEN_BYTES {
                        return Err(error);
                    }
                    result = parse(&Piece { text: [rest.text, piece.text].concat(), ..rest });
                }
                let (later, still_open) = result?;
                rows.append(later)?;
                open = still_open;
            }
            read()
        })?;
        context.progress("reading", rows.len(), 0)?;
    }
    open.map_or(Ok(()), |open| Err(open.error))
}

fn read_pieces(text: &mut impl BufRead, lines: &mut usize, piece_bytes: usize, count: usize) -> io::Result<Vec<Piece>> {
    let (mut pieces, mut bytes) = (Vec::new(), 0);
    while bytes < count * piece_bytes {
        let mut piece = Piece { text: Vec::with_capacity(piece_bytes + piece_bytes / 4), lines_before: *lines };
        if text.take(piece_bytes as u64).read_to_end(&mut piece.text)? == 0 {
            break;
        }
        text.read_until(b'\n', &mut piece.text)?;
        *lines += memchr::memchr_iter(b'\n', &piece.text).count();
        bytes += piece.text.len();
        pieces.push(piece);
    }
    Ok(pieces)
}
