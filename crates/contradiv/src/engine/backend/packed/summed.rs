//! The update of an RBM on several ranks, whose gradient must exist whole so that they can sum it.

use contradiv_kernels::{
    Centering, OptimizerMoments, Rule, Step, Tile, TileBlock,
    elementary::{add_scaled, dot},
};
use rayon::prelude::*;

use super::{
    tiled::{ZERO_BLOCK, filled, values_mut},
    update::{Response, StripResult, StripTask, Update},
};
use crate::support::ranks::Ranks;

/// From zero, this leaves the gradient itself.
const UNIT_STEP: Step = Step { rule: Rule::Sgd, rate: 1.0, l1: 0.0, l2: 0.0 };

impl Update<'_> {
    /// Also gives the summed gradient in the visible biases.
    pub(super) fn apply_summed(&self, tasks: Vec<StripTask<'_>>, ranks: &Ranks) -> (Vec<StripResult>, Vec<Tile>) {
        let slopes = |task| {
            self.respond(task, |task, activities, response| (task, self.slopes(activities, &response), response))
        };
        let (mut strips, mut visible): (Vec<_>, _) =
            (tasks.into_par_iter().map(slopes).collect(), self.visible_bias_gradient());

        let mut parts = vec![values_mut(&mut visible)];
        for (_, slopes, Response { total, data_excess, .. }) in &mut strips {
            parts.extend([values_mut(slopes.as_flattened_mut()), &mut total.0, &mut data_excess.0]);
        }
        ranks.sum_with_requests(&mut parts);

        let step = |(task, mut slopes, response): (_, Vec<TileBlock>, _)| {
            self.step_strip(task, response, |word, block, kept, centering| {
                let slots = filled(self.slots, word);
                self.step_block(&mut block[..slots], &mut slopes[word][..slots], kept, centering);
            })
        };
        (strips.into_par_iter().map(step).collect(), visible)
    }

    fn slopes(&self, activities: &[TileBlock], response: &Response) -> Vec<TileBlock> {
        let (mut slopes, [mut slot_shifts, mut unit_shifts]) = (vec![ZERO_BLOCK; self.anchor.len()], [Tile::ZERO; 2]);
        for (word, block) in slopes.iter_mut().enumerate() {
            let (slot_means, unit_means) = (self.slot_means(word), &response.unit_means);
            let centering =
                Centering { slot_means, unit_means, slot_shifts: &mut slot_shifts, unit_shifts: &mut unit_shifts };
            let gradient = self.gradient(word, activities, &response.total);
            self.kernels.update_block(
                gradient,
                UNIT_STEP,
                filled(self.slots, word),
                block,
                OptimizerMoments::default(),
                centering,
            );
        }
        slopes
    }

    fn step_block(
        &self,
        weights: &mut [Tile],
        slopes: &mut [Tile],
        kept: OptimizerMoments<'_>,
        centering: Centering<'_>,
    ) {
        self.kernels.ascend(self.step, values_mut(weights), values_mut(slopes), kept);
        self.kernels.vectorize(
            #[inline(always)]
            || {
                for (slot, changes) in slopes.iter().enumerate() {
                    centering.slot_shifts.0[slot] = dot(&changes.0, &centering.unit_means.0);
                    add_scaled(&mut centering.unit_shifts.0, centering.slot_means.0[slot], &changes.0);
                }
            },
        );
    }
}
