//! The rules of structure. Each gives a line for every fault that it finds.

use std::collections::BTreeSet;

use crate::sources::Sources;

/// Groups of files and folders, earliest first.
pub(crate) type Order = &'static [&'static [&'static str]];

pub(crate) fn imports_against(order: Order, sources: &Sources) -> Vec<String> {
    let place = |file: &str| {
        let names = order.iter().enumerate().flat_map(|(place, names)| names.iter().map(move |name| (place, name)));
        let holders = names.filter(|(_, name)| format!("{file}/").starts_with(&format!("{name}/")));
        holders.max_by_key(|(_, name)| name.len()).map(|(place, _)| place)
    };
    let mut faults = Vec::new();
    for (name, file) in &sources.files {
        if place(name).is_none() {
            faults.push(format!("{name} has no place in the order"));
            continue;
        }
        let later = file.imports.iter().filter(|other| place(other) > place(name));
        faults.extend(later.map(|other| format!("{name} imports {other}, which comes later")));
    }
    faults
}

pub(crate) fn circles(sources: &Sources) -> Vec<String> {
    let circle_through = |name: &str| {
        let members = reachable(sources, name).into_iter().filter(|other| reachable(sources, other).contains(name));
        Vec::from_iter(members)
    };
    let circles: BTreeSet<_> = sources.files.keys().map(|name| circle_through(name)).collect();
    let circles = circles.into_iter().filter(|members| !members.is_empty());
    circles.map(|members| format!("these import each other: {}", members.join(", "))).collect()
}

/// The files that one imports, directly or through others.
fn reachable<'a>(sources: &'a Sources, start: &str) -> BTreeSet<&'a str> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(&sources.files[start].imports));
    while let Some(name) = pending.pop() {
        if found.insert(name.as_str()) {
            pending.extend(&sources.files[name].imports);
        }
    }
    found
}

/// `Model` is the exception: each of its public methods is a task, and lies in that task's file.
pub(crate) fn methods_away_from_their_type(sources: &Sources) -> Vec<String> {
    let mut faults = Vec::new();
    for (name, file) in &sources.files {
        for block in &file.impls {
            let is_task = block.type_name == "Model" && block.is_all_public;
            if !is_task && !file.types.contains(&block.type_name) {
                faults.push(format!("{name} has methods of {}, which it does not define", block.type_name));
            }
        }
    }
    faults
}

/// A flag in a string would reach Python's users as it is. `home` is the one file that may spell flags.
pub(crate) fn flags_in_strings(home: &str, sources: &Sources) -> Vec<String> {
    // A name may also be put in by formatting, or joined on.
    let starts_a_name = |rest: &str| rest.chars().next().is_none_or(|next| next.is_ascii_lowercase() || next == '{');
    let mut faults = Vec::new();
    for (name, file) in sources.files.iter().filter(|(name, _)| *name != home) {
        let with_flags = file.strings.iter().filter(|text| text.split("--").skip(1).any(starts_a_name));
        faults.extend(with_flags.map(|text| format!("{name} spells a flag in {text:?}; use `message!`")));
    }
    faults
}
