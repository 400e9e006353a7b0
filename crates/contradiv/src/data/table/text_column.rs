//! A column of text, with each distinct string held once.

use indexmap::IndexSet;

use super::cell::Cell;

const MISSING: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub(crate) struct TextColumn {
    pub(crate) dictionary: IndexSet<String, foldhash::fast::RandomState>,
    codes: Vec<u32>,
    /// For each ASCII character, the code that it has as a whole cell, if that is known. It spares sequences any hashing.
    letters: Vec<u32>,
}

impl TextColumn {
    pub(crate) fn from_cells<'a>(cells: impl IntoIterator<Item = Cell<'a>>) -> Self {
        let mut strings = Self::default();
        for cell in cells {
            strings.push(cell);
        }
        strings
    }

    /// Adds a cell, spelling it out if it is a number. Returns roughly how many bytes that took.
    #[inline]
    pub(crate) fn push(&mut self, cell: Cell<'_>) -> usize {
        let Cell::Text(text) = cell else { return self.push_by_hash(cell) };
        let &[letter] = text.as_bytes() else { return self.push_by_hash(cell) };
        if let Some(&code) = self.letters.get(usize::from(letter)).filter(|&&code| code != MISSING) {
            self.codes.push(code);
            return size_of::<u32>();
        }
        let bytes = self.push_by_hash(cell);
        self.letters.resize(self.letters.len().max(usize::from(letter) + 1), MISSING);
        self.letters[usize::from(letter)] = self.codes[self.codes.len() - 1];
        bytes
    }

    fn push_by_hash(&mut self, cell: Cell<'_>) -> usize {
        const ENTRY_BYTES: usize = 64;
        let (code, new_bytes) = match cell {
            Cell::Missing => (MISSING, 0),
            Cell::Number(_) => return self.push(Cell::Text(&cell.to_string())),
            Cell::Text(text) => match self.dictionary.get_index_of(text) {
                Some(code) => (code as u32, 0),
                None => (self.dictionary.insert_full(text.to_owned()).0 as u32, ENTRY_BYTES + text.len()),
            },
        };
        self.codes.push(code);
        size_of::<u32>() + new_bytes
    }

    /// Adds a cell if it is one of the first few strings, which for a column of categories spares hashing it.
    #[inline]
    pub(super) fn push_if_known(&mut self, bytes: &[u8]) -> bool {
        const FEW: usize = 8;
        let code = self.dictionary.iter().take(FEW).position(|word| word.as_bytes() == bytes);
        self.codes.extend(code.map(|code| code as u32));
        code.is_some()
    }

    pub(super) fn append(&mut self, later: &Self) {
        let codes: Vec<u32> =
            later.dictionary.iter().map(|text| self.dictionary.insert_full(text.clone()).0 as u32).collect();
        self.codes.extend(later.codes.iter().map(|&code| codes.get(code as usize).copied().unwrap_or(MISSING)));
    }

    /// The row's index in the dictionary.
    pub(crate) fn code(&self, row: usize) -> Option<usize> {
        Some(self.codes[row]).filter(|&code| code != MISSING).map(|code| code as usize)
    }

    /// Each string of the dictionary, with how many cells hold it.
    pub(crate) fn uses(&self) -> impl Iterator<Item = (&String, usize)> {
        let mut uses = vec![0; self.dictionary.len()];
        self.codes.iter().filter(|&&code| code != MISSING).for_each(|&code| uses[code as usize] += 1);
        self.dictionary.iter().zip(uses)
    }

    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        self.code(row).map(|code| self.dictionary[code].as_str())
    }

    pub(crate) fn cell(&self, row: usize) -> Cell<'_> {
        self.get(row).map_or(Cell::Missing, Cell::Text)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self::from_cells(rows.iter().map(|&row| self.cell(row)))
    }
}
