//! Agreement sampling: the base and every expert, each normalised, draw a row on their own, and the row is kept when all
//! agree. That is exact, and the share of rows kept is the Z of the normalised product.

use super::chains::Chains;
use crate::{
    data::layout::{Layout, support::Support},
    model::{expert::capabilities::sampling::StandaloneExpert, product::Product, settings::sampler::Sampler},
    support::{
        dense::row_slices_mut,
        error::{Error, Result},
        message::message,
        random::{Purpose, Random},
    },
};

/// The share of tries that must succeed for a step of training, which takes hundreds of rows.
pub(crate) const RATE_FOR_STEPS: f64 = 1e-4;
/// A pilot ends at this many rows.
const PILOT_ROWS: usize = 30;
pub(crate) const UNSUITABLE_COLUMNS: &str = "agreement sampling needs a fixed number of binary or categorical columns";

pub(crate) struct Agreement<'a> {
    layout: &'a Layout,
    base: Vec<f32>,
    standalone_experts: Vec<StandaloneExpert>,
}

fn draw_column(support: Support, shares: &[f32], random: &mut Random) -> usize {
    if support == Support::Binary { usize::from(random.uniform() < shares[0].into()) } else { random.choose(shares) }
}

impl<'a> Agreement<'a> {
    /// Fails with the reason.
    pub(crate) fn new(product: &'a Product) -> std::result::Result<Self, String> {
        let layout = &**product.layout();
        if !layout.is_bits() {
            return Err(UNSUITABLE_COLUMNS.into());
        }
        let mut standalone_experts = Vec::new();
        for (bank, derived) in product.banks() {
            let own = bank.expert.capabilities().standalone.map(|bank| bank.standalone_experts(derived, layout));
            standalone_experts.extend(own.ok_or_else(|| format!("{} cannot draw rows on its own", bank.spec))?);
        }
        Ok(Self { layout, base: product.base().over(layout).means(), standalone_experts })
    }

    /// One try. It stops at the first cell in dispute.
    pub(crate) fn attempt(&self, random: &mut Random, values: &mut Vec<usize>) -> bool {
        let columns = self.layout.columns();
        values.clear();
        values.extend(columns.iter().map(|(support, slots)| draw_column(*support, &self.base[slots.clone()], random)));
        self.standalone_experts.iter().all(|StandaloneExpert { start, transitions, means }| {
            let mut state = random.choose(start);
            columns.iter().zip(&*values).all(|((support, slots), &value)| {
                let drawn = draw_column(*support, &means[state][slots.clone()], random);
                state = transitions.get(state).map_or(state, |next| random.choose(next));
                drawn == value
            })
        })
    }

    /// Tries until a row is kept, at most `most` times, and returns how many it took.
    pub(crate) fn draw(&self, most: usize, random: &mut Random, row: &mut [f32]) -> Option<usize> {
        let mut values = Vec::new();
        let tries = (1..=most).find(|_| self.attempt(random, &mut values))?;
        let cells = self.layout.columns().iter().zip(values);
        cells.for_each(|((support, slots), value)| support.write_state(value, &mut row[slots.clone()]));
        Some(tries)
    }

    /// Fails unless a pilot run keeps at least this share of its tries.
    pub(crate) fn require_rate(&self, least: f64) -> Result<()> {
        let (mut random, mut values) = (Random::new(Purpose::Tuning.key(0)), Vec::new());
        let tries = (PILOT_ROWS as f64 / least) as usize;
        match (0..tries).filter(|_| self.attempt(&mut random, &mut values)).take(PILOT_ROWS).count() {
            PILOT_ROWS => Ok(()),
            kept => Err(Error::options(message!(
                "the experts agreed {kept} times in {tries} tries, so agreement sampling is hopeless; use {}",
                [Sampler = Sampler::Gibbs]
            ))),
        }
    }
}

/// Replaces each chain by a fresh draw. One that runs out of tries stays, which leaves the product invariant too.
pub(super) fn step(product: &Product, chains: &mut Chains<'_>) {
    let agreement = Agreement::new(product).expect("the plan has checked");
    for (row, random) in row_slices_mut(chains.rows).zip(&mut *chains.random) {
        agreement.draw((10.0 / RATE_FOR_STEPS) as usize, random, row);
    }
}
