//! Multinomial logistic regression on the scores that each class's product gives a row.
//!
//! Were the products right, a class's logit would be its own score less a constant. So the weights are a common slope
//! on the own score, which is nearly free, and a full matrix that a penalty draws towards zero.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::support::{lbfgs::minimize, numeric::log_sum_exp};

/// The penalties that cross-validation chooses from: the precision of a prior on each weight of the matrix.
const PENALTIES: [f64; 5] = [1e3, 1e2, 1e1, 1.0, 0.1];
const FOLDS: usize = 4;
/// Keeps the other weights finite where the classes can be told apart perfectly.
const SLIGHT_PENALTY: f64 = 0.01;

/// `weights` has a row for each class: over the scores, then any further inputs, and last the intercept.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClassifierHead {
    pub(crate) weights: Array2<f32>,
}

/// Rows of scaled inputs that end in a 1, each with its class and weight.
struct Examples {
    inputs: Array2<f64>,
    classes: Vec<(usize, f64)>,
    count: usize,
}

/// What a row's scores have in common says nothing of its class, and is far larger than what does.
fn centered(inputs: ArrayView2<'_, f64>, classes: usize) -> Array2<f64> {
    let mut extended = Array2::ones((inputs.nrows(), inputs.ncols() + 1));
    extended.slice_mut(s![.., ..-1]).assign(&inputs);
    for mut scores in extended.slice_mut(s![.., ..classes]).rows_mut() {
        scores -= scores.sum() / classes as f64;
    }
    extended
}

fn log_probabilities(inputs: &Array2<f64>, weights: &Array2<f64>) -> Array2<f64> {
    let mut logits = inputs.dot(&weights.t());
    for mut row in logits.rows_mut() {
        row -= log_sum_exp(row.iter().copied());
    }
    logits
}

impl Examples {
    fn select(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let rows: Vec<usize> = (0..self.classes.len()).filter(|&row| is_kept(row)).collect();
        let classes = rows.iter().map(|&row| self.classes[row]).collect();
        Self { inputs: self.inputs.select(Axis(0), &rows), classes, count: self.count }
    }

    /// From the common slope and then the matrix.
    fn weights(&self, unknowns: ArrayView1<'_, f64>) -> Array2<f64> {
        let matrix = unknowns.slice(s![1..]).into_shape_with_order((self.count, self.inputs.ncols()));
        let mut weights = matrix.expect("sized by the examples").to_owned();
        weights.diag_mut().iter_mut().for_each(|weight| *weight += unknowns[0]);
        weights
    }

    /// The negative log-likelihood, and its gradient in the weights.
    fn loss(&self, weights: &Array2<f64>) -> (f64, Array2<f64>) {
        let (mut misses, mut loss) = (log_probabilities(&self.inputs, weights), 0.0);
        for (mut row, &(class, weight)) in misses.rows_mut().into_iter().zip(&self.classes) {
            loss -= weight * row[class];
            row.mapv_inplace(|log| weight * log.exp());
            row[class] -= weight;
        }
        (loss, misses.t().dot(&self.inputs))
    }

    fn fit(&self, penalty: f64) -> Array2<f64> {
        let width = self.inputs.ncols();
        let in_matrix =
            (0..self.count * width).map(|index| if index % width < self.count { penalty } else { SLIGHT_PENALTY });
        let penalties: Array1<f64> = [SLIGHT_PENALTY].into_iter().chain(in_matrix).collect();
        let objective = |unknowns: &Array1<f64>| {
            let ((loss, slopes), pulls) = (self.loss(&self.weights(unknowns.view())), &penalties * unknowns);
            let gradient: Array1<f64> = [slopes.diag().sum()].into_iter().chain(slopes).collect();
            (loss + 0.5 * pulls.dot(unknowns), gradient + pulls)
        };
        self.weights(minimize(Array1::zeros(penalties.len()), objective).view())
    }
}

impl ClassifierHead {
    /// `inputs` has each row's score under each of `count` classes, and then anything else that is known of it.
    pub(crate) fn fit(inputs: ArrayView2<'_, f64>, classes: Vec<(usize, f64)>, count: usize) -> Self {
        let mut inputs = centered(inputs, count);
        let mut means = inputs.mean_axis(Axis(0)).expect("there are rows");
        *means.last_mut().expect("the intercept") = 0.0;
        inputs -= &means;
        let mut scales = inputs.pow2().mean_axis(Axis(0)).expect("there are rows");
        let shared = scales.slice(s![..count]).sum() / count as f64;
        scales.slice_mut(s![..count]).fill(shared);
        scales.mapv_inplace(|square| if square > 1e-12 { square.sqrt() } else { 1.0 });
        let examples = Examples { inputs: inputs / &scales, classes, count };

        let held_out_loss = |penalty: f64| {
            let fold = |fold: usize| {
                let weights = examples.select(|row| row % FOLDS != fold).fit(penalty);
                examples.select(|row| row % FOLDS == fold).loss(&weights).0
            };
            (0..FOLDS).map(fold).sum::<f64>()
        };
        let losses: Vec<f64> = PENALTIES.into_par_iter().map(held_out_loss).collect();
        let best = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).expect("there are penalties");
        let mut weights = examples.fit(PENALTIES[best]) / &scales;
        let shifts = weights.dot(&means);
        weights.slice_mut(s![.., -1]).scaled_add(-1.0, &shifts);
        Self { weights: weights.mapv(|weight| weight as f32) }
    }

    /// Each row's probability of each class.
    pub(crate) fn probabilities(&self, inputs: ArrayView2<'_, f64>) -> Array2<f64> {
        log_probabilities(&centered(inputs, self.weights.nrows()), &self.weights.mapv(f64::from)).exp()
    }
}

#[cfg(test)]
mod tests {
    use contradiv_kernels::Key;

    use super::*;
    use crate::support::random::Random;

    #[test]
    fn it_recovers_known_probabilities_whatever_a_rows_scores_share() {
        let mut random = Random::new(Key::new(0));
        let scores = Array2::from_shape_simple_fn((6000, 3), || 4.0 * random.normal());
        let truth = ndarray::array![[0.5, 0.1, -0.1, 1.0], [0.0, 0.5, 0.0, 0.0], [0.2, 0.0, 0.3, -1.0]];
        let expected = log_probabilities(&centered(scores.view(), 3), &truth).exp();
        let draw = |shares: ArrayView1<'_, f64>| (random.choose(&shares.mapv(|share| share as f32).to_vec()), 1.0);
        let classes = expected.rows().into_iter().map(draw).collect();
        let scores = scores
            + Array2::from_shape_simple_fn((6000, 1), || 1e4 * random.normal())
            + ndarray::array![300.0, 0.0, -70.0];
        let found = ClassifierHead::fit(scores.view(), classes, 3).probabilities(scores.view());
        assert!((found - expected).abs().mean().unwrap() < 0.015);
    }
}
