//! Telling when two spellings are one name or one category.

use std::collections::{BTreeMap, HashMap};

use unicode_normalization::UnicodeNormalization;

use super::text_column::TextColumn;

/// Text without what varies between people who type the same word: case, Unicode form and a final full stop.
fn folded(text: &str) -> String {
    text.trim_end_matches('.').nfkc().collect::<String>().to_lowercase()
}

/// Whether case may carry meaning, as in the genotypes `Aa` and `aa`.
fn is_cased_on_purpose(text: &str) -> bool {
    let is_even = |word: &str| word == word.to_uppercase() || !word.chars().skip(1).any(char::is_uppercase);
    text.chars().count() <= 2 || !text.split(|c: char| !c.is_alphabetic()).all(is_even)
}

/// A column's distinct words, each in its commonest spelling, sorted so that the order of the rows does not matter.
pub(crate) fn distinct_strings(strings: &TextColumn) -> Vec<String> {
    let mut groups: BTreeMap<String, Vec<(usize, &String)>> = BTreeMap::new();
    strings.uses().for_each(|(text, uses)| groups.entry(folded(text)).or_default().push((uses, text)));
    let kept = groups.into_values().flat_map(|mut spellings| {
        spellings.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.cmp(b.1)));
        let all_differ = spellings.iter().any(|(_, text)| is_cased_on_purpose(text));
        spellings.truncate(if all_differ { spellings.len() } else { 1 });
        spellings.into_iter().map(|(_, text)| text.clone())
    });
    kept.collect()
}

/// Finds names exactly, or in another spelling where only one matches.
pub(crate) struct NameFinder<'a> {
    exact: HashMap<&'a str, usize>,
    loose: HashMap<String, Option<usize>>,
}

impl<'a> NameFinder<'a> {
    pub(crate) fn new(names: &'a [String]) -> Self {
        let mut loose = HashMap::new();
        for (index, name) in names.iter().enumerate() {
            loose.entry(folded(name)).and_modify(|only| *only = None).or_insert(Some(index));
        }
        Self { exact: names.iter().map(String::as_str).zip(0..).collect(), loose }
    }

    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.loose.get(&folded(name))?)
    }
}

/// The words for off and on, if the column holds nothing else.
pub(crate) fn truth_labels(strings: &TextColumn) -> Option<[String; 2]> {
    let spells = |pair: &[&str; 2]| {
        strings.dictionary.iter().all(|text| pair.iter().any(|label| text.eq_ignore_ascii_case(label)))
    };
    [["false", "true"], ["no", "yes"]].into_iter().find(spells).map(|pair| pair.map(String::from))
}
