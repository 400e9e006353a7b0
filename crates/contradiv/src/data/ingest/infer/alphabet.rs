//! The symbols that every column of an alignment, or of lines of text, may hold.

use std::collections::BTreeSet;

use crate::data::table::{Table, TableKind, positions::LINE_END, text_column::TextColumn};

const PROTEIN: &str = "-ACDEFGHIKLMNPQRSTVWY";
const DNA: &str = "-ACGT";
const RNA: &str = "-ACGU";

/// The levels that all of a table's columns share, seen in each or not, if it is a table of sequences.
pub(super) fn shared_levels(table: &Table) -> Option<Vec<String>> {
    let seen = || table.text_columns.values().flat_map(|strings| &strings.dictionary).map(String::as_str);
    match table.kind {
        TableKind::Alignment => {
            let uses: Vec<_> = table.text_columns.values().flat_map(TextColumn::uses).collect();
            let count = |letters: &str| -> usize {
                uses.iter().filter(|(symbol, _)| letters.contains(symbol.as_str())).map(|(_, uses)| uses).sum()
            };
            // Nucleotides have codes for ambiguity, which are also amino acids, but never many of them.
            let is_nucleic =
                seen().all(|symbol| "-ACGTUNRYSWKMBDHV".contains(symbol)) && 10 * count("RYSWKMBDHV") < count("ACGTU");
            let alphabet = match is_nucleic {
                false => PROTEIN,
                true if count("U") > count("T") => RNA,
                true => DNA,
            };
            Some(alphabet.chars().map(String::from).collect())
        }
        TableKind::Positions => {
            Some(seen().chain([LINE_END]).collect::<BTreeSet<_>>().into_iter().map(String::from).collect())
        }
        TableKind::Table | TableKind::OpenEnded | TableKind::Lines => None,
    }
}
