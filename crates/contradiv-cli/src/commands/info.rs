//! `contradiv info`.

use std::path::PathBuf;

use clap::Args;
use contradiv::{Model, Result};

use crate::outcome::{Outcome, aligned};

#[derive(Args)]
pub(crate) struct Info {
    /// A model, or a checkpoint
    model: PathBuf,
}

impl Info {
    pub(super) fn run(self) -> Result<Outcome> {
        let description = Model::load(&self.model)?.describe();
        let experts: Vec<String> = description.experts.iter().map(ToString::to_string).collect();
        let mut lines = vec![("columns", description.summary.clone())];
        lines.extend(description.remarks.iter().map(|remark| ("", remark.clone())));
        lines.push((
            "experts",
            if experts.is_empty() { "none: the columns are independent".into() } else { experts.join(", ") },
        ));
        if !description.classes.is_empty() {
            lines.push(("classes", format!("{}, each with a product of its own", description.classes.join(", "))));
        }
        lines.push(("parameters", description.parameters.to_string()));
        for stage in &description.history {
            lines.push((
                "trained",
                format!("on {} rows, to update {} of {}", stage.rows, stage.updates, stage.planned_updates),
            ));
            lines.push(("options", stage.options.clone()));
        }
        if description.history.is_empty() {
            lines.push(("trained", "elsewhere, and imported".into()));
        }
        Ok(Outcome::new(aligned(&lines), &description))
    }
}
