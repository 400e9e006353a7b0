//! The distinct beginnings of some lines, so that lines that begin alike can share their work.

use std::ops::Range;

/// One beginning.
#[derive(Clone, Debug)]
pub(crate) struct Prefix {
    /// Its last symbol.
    pub(crate) code: u16,
    /// The place of the rest of it among the prefixes that are one shorter.
    pub(crate) parent: usize,
    /// The lines that are just this.
    pub(crate) ending: Range<usize>,
    /// The lines that begin with this and go on.
    pub(crate) longer: Range<usize>,
}

/// The prefixes of one length.
#[derive(Debug)]
pub(crate) struct Level {
    pub(crate) prefixes: Range<usize>,
    /// How many of them have longer lines. Those come first.
    pub(crate) parents: usize,
}

#[derive(Debug, Default)]
pub(crate) struct PrefixTree {
    pub(crate) prefixes: Vec<Prefix>,
    /// From length 1 on.
    pub(crate) levels: Vec<Level>,
}

impl PrefixTree {
    /// Becomes the tree of these lines, which are sorted and not empty.
    pub(crate) fn rebuild(&mut self, lines: &[&[u16]]) {
        self.prefixes.clear();
        self.levels.clear();
        let (mut branches, mut leaves) = (Vec::from_iter(std::iter::once(0..lines.len())), Vec::new());
        while !branches.is_empty() {
            let (position, first) = (self.levels.len(), self.prefixes.len());
            for (parent, branch) in branches.drain(..).enumerate() {
                let mut start = branch.start;
                for alike in lines[branch].chunk_by(|a, b| a[position] == b[position]) {
                    let split = start + alike.iter().take_while(|line| line.len() == position + 1).count();
                    let (ending, longer) = (start..split, split..start + alike.len());
                    let list = if longer.is_empty() { &mut leaves } else { &mut self.prefixes };
                    list.push(Prefix { code: alike[0][position], parent, ending, longer });
                    start += alike.len();
                }
            }
            branches.extend(self.prefixes[first..].iter().map(|prefix| prefix.longer.clone()));
            self.prefixes.append(&mut leaves);
            self.levels.push(Level { prefixes: first..self.prefixes.len(), parents: branches.len() });
        }
    }
}
