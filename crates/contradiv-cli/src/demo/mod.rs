//! `contradiv demo`: runs that need no data of the user's.

mod bias;
mod boosting;
mod classes;
mod digits;
mod edges;
mod gallery;
mod grid;
mod handwriting;
mod ica;
mod mixture_vs_product;
mod samplers;
mod synthesis;
mod text;

use std::path::PathBuf;

use clap::Args;
use contradiv::{Context, Result};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use serde_json::json;

use self::gallery::Gallery;

use crate::{
    arguments::{bad_call, make_folder},
    outcome::{Outcome, aligned},
};

/// Draws a demo's data. The generator is named so that a seed keeps its meaning.
type Dice = Xoshiro256PlusPlus;

struct Entry {
    name: &'static str,
    about: &'static str,
    run: fn(Gallery<'_>, &mut Dice, &mut Context<'_>) -> Result<Outcome>,
}

const DEMOS: [Entry; 11] = [
    Entry { name: "digits", about: "an RBM on handwritten digits of 8 x 8", run: digits::run },
    Entry {
        name: "mixture-vs-product",
        about: "adding densities against multiplying them",
        run: mixture_vs_product::run,
    },
    Entry { name: "grid", about: "clusters from stripes: EM, the gradient by quadrature, and CD", run: grid::run },
    Entry { name: "edges", about: "uni-gauss experts on images of edges", run: edges::run },
    Entry { name: "ica", about: "unmixing sources, by the exact gradient and by CD", run: ica::run },
    Entry { name: "samplers", about: "agreement, Metropolis and Gibbs on one small product", run: samplers::run },
    Entry { name: "text", about: "a product of small HMMs against one large one", run: text::run },
    Entry { name: "boosting", about: "a product grown one expert at a time", run: boosting::run },
    Entry { name: "classes", about: "a product for each digit, as a classifier", run: classes::run },
    Entry { name: "synthesis", about: "a damaged digit is explained and redrawn", run: synthesis::run },
    Entry { name: "bias", about: "where contrastive divergence misleads, and what mends it", run: bias::run },
];

#[derive(Args)]
pub(crate) struct Demo {
    /// Which demo to run
    #[arg(default_value = DEMOS[0].name)]
    name: String,
    /// The folder for the model and the pictures
    #[arg(short, long, value_name = "DIR", default_value = "contradiv-demo")]
    output: PathBuf,
    /// Name the demos
    #[arg(long)]
    list: bool,
}

impl Demo {
    pub(crate) fn run(self, seed: u64, context: &mut Context<'_>) -> Result<Outcome> {
        if self.list {
            let listed = DEMOS.map(|demo| json!({"name": demo.name, "about": demo.about}));
            return Ok(Outcome::new(
                aligned(&DEMOS.map(|demo| (demo.name, demo.about.into()))),
                json!({"demos": listed}),
            ));
        }
        let demo = DEMOS.iter().find(|demo| demo.name.eq_ignore_ascii_case(&self.name));
        let demo = demo.ok_or_else(|| bad_call(format_args!("there is no demo '{}'; --list names them", self.name)))?;
        make_folder(&self.output)?;
        (demo.run)(Gallery::new(demo.name, &self.output), &mut Dice::seed_from_u64(seed), context)
    }
}
