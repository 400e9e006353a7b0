//! What a model remembers of its training file, so that every later file is read the same way.

pub(crate) mod column;
pub(crate) mod geometry;
pub(crate) mod groups;
pub(crate) mod summary;
pub(crate) mod transforms;
pub(crate) mod unmodelled;
pub(crate) mod validate;

use contradiv_kernels::linalg::{Lu, add_gram};
use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use self::{
    column::{Coding, Column, GreyScale},
    geometry::Geometry,
    transforms::Transforms,
    unmodelled::{ColumnRole, UnmodelledColumn},
};
use crate::{
    data::{
        layout::{Layout, lines::Lengths, support::Support},
        table::{TableKind, read_settings::ReadSettings},
    },
    support::dense::flat,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    /// Whether the training file had a header. If not, each name is the column's number from 1.
    pub(crate) named: bool,
    pub(crate) columns: Vec<Column>,
    /// The file's other columns.
    #[serde(rename = "set_aside")]
    pub(crate) unmodelled: Vec<UnmodelledColumn>,
    pub(crate) grey: Option<GreyScale>,
    /// Height and width, when the columns make a picture.
    pub(crate) image: Option<[usize; 2]>,
    #[serde(rename = "nature")]
    pub(crate) kind: TableKind,
    #[serde(rename = "reading")]
    pub(crate) read_settings: ReadSettings,
    pub(crate) transforms: Transforms,
    /// Only for lines of varying length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lengths: Option<Lengths>,
    #[serde(flatten)]
    pub(crate) geometry: Geometry,
}

impl Schema {
    /// Unnamed columns of 0 and 1.
    pub(crate) fn binary(width: usize) -> Self {
        Self::uniform(width, Coding::Binary { labels: None })
    }

    /// Unnamed columns of these categories.
    pub(crate) fn categorical(width: usize, levels: Vec<String>) -> Self {
        Self::uniform(width, Coding::Categorical { levels })
    }

    fn uniform(width: usize, coding: Coding) -> Self {
        let column = |index: usize| Column { name: (index + 1).to_string(), coding: coding.clone() };
        Self { columns: (0..width).map(column).collect(), ..Self::default() }
    }

    pub(crate) fn layout(&self) -> Layout {
        let Geometry { bounds, whitening, groups, forest, .. } = &self.geometry;
        let support = |(index, column): (usize, &Column)| {
            groups.of(index).map_or(column.coding.support(), |(group, _)| Support::Categorical(group.categories()))
        };
        Layout::new(self.free_columns().map(support))
            .with_geometry(bounds.as_deref(), whitening.clone())
            .with_forest(forest.clone())
            .with_lengths(self.lengths.clone())
    }

    /// The columns that have slots, each with its index. The first column of a group stands for it.
    pub(crate) fn free_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        let is_free = |index: usize| self.geometry.place(index).is_ok() && self.geometry.groups.leader(index) == index;
        self.columns.iter().enumerate().filter(move |&(index, _)| is_free(index))
    }

    /// For each slot, its column and the cell that turns it on, if that has a label. The slot for none of a group has no column.
    pub(crate) fn slot_columns(&self) -> Vec<Option<(usize, Option<&str>)>> {
        let of_column = |index: usize| match &self.columns[index].coding {
            Coding::Categorical { levels } => levels.iter().map(|level| Some((index, Some(level.as_str())))).collect(),
            coding => vec![Some((index, coding.labels().map(|labels| labels[1].as_str())))],
        };
        let of_place = |(index, _)| match self.geometry.groups.of(index) {
            Some((group, _)) => group
                .columns
                .iter()
                .flat_map(|&member| of_column(member))
                .chain((!group.exhaustive).then_some(None))
                .collect(),
            None => of_column(index),
        };
        self.free_columns().flat_map(of_place).collect()
    }

    /// A column's name, or the names of all in its group, as in `red|green|blue`.
    pub(crate) fn place_name(&self, column: usize) -> String {
        let members =
            self.geometry.groups.of(column).map_or(std::slice::from_ref(&column), |(group, _)| &group.columns);
        members.iter().map(|&member| self.columns[member].name.as_str()).collect::<Vec<_>>().join("|")
    }

    /// Its name, or else as in "column 3".
    pub(crate) fn column_title(&self, column: usize) -> String {
        format!("{}{}", if self.named { "" } else { "column " }, self.columns[column].name)
    }

    pub(crate) fn file_width(&self) -> usize {
        self.columns.len() + self.unmodelled.len()
    }

    /// What to call a column of classes.
    pub(crate) fn label_name(&self) -> &str {
        let column = self.unmodelled.iter().find(|column| column.role == ColumnRole::Label && self.named);
        column.map_or("label", |column| &column.name)
    }

    /// The alphabet of a schema of lines.
    pub(crate) fn symbols(&self) -> &[String] {
        self.columns[0].coding.labels().unwrap_or_default()
    }

    /// Each real column with its centre and scale.
    pub(crate) fn reals(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.columns.iter().enumerate().filter_map(|(index, column)| match column.coding {
            Coding::Real { center, scale } => Some((index, center, scale)),
            _ => None,
        })
    }

    /// A real column's value in the user's units, from a row of slots.
    pub(crate) fn real_value(&self, layout: &Layout, column: usize, row: &[f32]) -> f64 {
        match (self.geometry.place(column), &self.columns[column].coding) {
            (Ok(place), Coding::Real { center, scale }) => {
                center + scale * f64::from(row[layout.columns()[place].1.start])
            }
            (Ok(_), _) => f64::NAN,
            (Err(dependent), _) => dependent.value(|term| self.real_value(layout, term, row)),
        }
    }

    /// See `Whitening::embedding`.
    pub(crate) fn embedding(&self) -> Array2<f64> {
        let reals: Vec<_> = self.reals().collect();
        let mut embedding = Array2::zeros((reals.len(), reals.len() - self.geometry.dependents.len()));
        let mut slots = 0..;
        for (real, &(column, _, scale)) in reals.iter().enumerate() {
            let Err(dependent) = self.geometry.place(column) else {
                embedding[[real, slots.next().expect("endless")]] = scale;
                continue;
            };
            for &(other, coefficient) in &dependent.terms {
                let other = reals.partition_point(|&(column, ..)| column < other);
                let (mut own, other) = embedding.multi_slice_mut((s![real, ..], s![other, ..]));
                own.scaled_add(coefficient, &other);
            }
        }
        embedding
    }

    /// The log of how much larger a patch of the rows' subspace is than its shadow on the columns that have slots.
    pub(crate) fn log_stretch(&self) -> f64 {
        let embedding = self.embedding();
        let mut gram = vec![0.0; embedding.ncols().pow(2)];
        add_gram(flat(embedding.view()), &mut gram);
        let free = self.reals().filter(|&(column, ..)| self.geometry.place(column).is_ok());
        0.5 * Lu::new(&gram).log_determinant() - free.map(|(.., scale)| scale.ln()).sum::<f64>()
    }
}
