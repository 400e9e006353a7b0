//! Checking a schema that came from a file.

use super::{
    Schema,
    column::{Coding, Column, LARGEST_COUNT, MOST_LEVELS},
    geometry::Geometry,
};
use crate::data::{
    layout::{lines::LONGEST_LINE, sites::Sites},
    table::TableKind,
};

/// Why a schema read from a file cannot be used, if it cannot.
pub(crate) fn schema_fault(schema: &Schema) -> Option<&'static str> {
    let sound = |column: &Column| match &column.coding {
        Coding::Binary { .. } => true,
        Coding::Grey => schema.grey.is_some_and(|grey| grey.low < grey.high),
        Coding::Categorical { levels } => !levels.is_empty(),
        Coding::Count { maximum } => *maximum <= LARGEST_COUNT,
        Coding::Real { scale, .. } => *scale > 0.0,
    };
    let positions = || schema.unmodelled.iter().map(|column| column.position);
    if schema.columns.is_empty()
        || !schema.columns.iter().all(sound)
        || !groups_are_sound(schema)
        || !geometry_is_sound(schema)
        || !lines_are_sound(schema)
    {
        Some("its columns are invalid")
    } else if schema
        .geometry
        .forest
        .as_ref()
        .is_some_and(|forest| !forest.spans(Sites::of(&schema.layout()).list.len()))
    {
        Some("its forest does not span its columns")
    } else if !positions().is_sorted_by(|a, b| a < b) || positions().any(|position| position >= schema.file_width()) {
        Some("its unused columns are out of order")
    } else if schema.image.is_some_and(|[height, width]| height.checked_mul(width) != Some(schema.columns.len())) {
        Some("its image shape does not match its columns")
    } else {
        None
    }
}

fn groups_are_sound(schema: &Schema) -> bool {
    let is_binary =
        |column: usize| schema.columns.get(column).is_some_and(|own| matches!(own.coding, Coding::Binary { .. }));
    schema.geometry.groups.are_sound(is_binary)
}

fn geometry_is_sound(schema: &Schema) -> bool {
    let Geometry { bounds, dependents, .. } = &schema.geometry;
    let is_real =
        |column: usize| schema.columns.get(column).is_some_and(|own| matches!(own.coding, Coding::Real { .. }));
    let is_term = |column: usize, own: usize| column < own && is_real(column) && schema.geometry.place(column).is_ok();
    let free = schema.reals().count().saturating_sub(dependents.len());
    dependents.is_sorted_by(|a, b| a.column < b.column)
        && (dependents.is_empty() || free > 0)
        && dependents.iter().all(|own| is_real(own.column) && own.terms.iter().all(|term| is_term(term.0, own.column)))
        && bounds.as_ref().is_none_or(|bounds| {
            bounds.len() == free && bounds.iter().all(|[low, high]| low < high && (high - low).is_finite())
        })
}

fn lines_are_sound(schema: &Schema) -> bool {
    let Some(lengths) = &schema.lengths else { return schema.kind != TableKind::Lines };
    let is_text = matches!(&schema.columns[..], [Column { coding: Coding::Categorical { levels }, .. }] if levels.len() <= MOST_LEVELS);
    let is_sound = |&(length, lines): &(usize, usize)| (1..=LONGEST_LINE).contains(&length) && lines > 0;
    is_text && schema.kind == TableKind::Lines && !lengths.is_empty() && lengths.iter().all(is_sound)
}
