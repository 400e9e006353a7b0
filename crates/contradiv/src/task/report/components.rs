//! The rows' principal components, and clusters among them that samples should fill.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use serde::Serialize;

use super::{rounding::four_digits, rows::SlotRows};
use crate::support::{
    dense::{flat_mut, product},
    numeric::orthonormalize,
    random::Random,
};

const COMPONENTS: usize = 6;
const CLUSTERS: usize = 8;
const ROWS_A_CLUSTER: usize = 25;
const ROUNDS: usize = 25;
const SHOWN: usize = 800;

#[derive(Clone, Debug, Serialize)]
pub(super) struct PrincipalComponents {
    /// Each one's share of the rows' variance.
    pub(super) explained: Vec<f64>,
    /// The places of some rows.
    pub(super) rows: Vec<Vec<f64>>,
    pub(super) samples: Vec<Vec<f64>>,
    /// By k-means, largest first.
    pub(super) clusters: Vec<Cluster>,
}

/// Its share of each set.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Cluster {
    pub(super) rows: f64,
    pub(super) samples: f64,
    /// The standard error of their difference.
    pub(super) error: f64,
}

impl PrincipalComponents {
    /// Rows spread further along axes that were fitted to them, so one half gives the axes and the other is compared.
    pub(super) fn new(all: &SlotRows, samples: &SlotRows, random: &mut Random) -> Self {
        let (fitted, rows) = (all.part(0..all.len() / 2), all.part(all.len() / 2..all.len()));
        let (means, width) = (fitted.means(), all.slots.ncols());
        let (centered, weights) = (&fitted.slots - &means, fitted.weights.view().insert_axis(Axis(1)));
        let total = rows.variances().sum().max(1e-9);
        // Subspace iteration never forms the covariance. The small shift keeps the axes apart where its rank is low.
        let mut axes = Array2::from_shape_simple_fn((COMPONENTS.min(width), width), || random.normal() as f32);
        for _ in 0..ROUNDS {
            let places = &*product(centered.view(), axes.t()) * &weights;
            axes = &*product(places.t(), centered.view()) / total + 1e-3 * axes;
            (0..2).for_each(|_| orthonormalize(flat_mut(&mut axes), width));
        }
        let [of_rows, of_samples] = [&rows, samples].map(|own| product((&own.slots - &means).view(), axes.t()).clone());

        let centers = k_means(&of_rows, &rows.weights, random);
        let shares = |places: &Array2<f32>, weights: &Array1<f32>| {
            let mut shares = vec![0.0; centers.len()];
            places
                .rows()
                .into_iter()
                .zip(weights)
                .for_each(|(place, &weight)| shares[nearest(&centers, place).0] += f64::from(weight));
            shares
        };
        let variance_factor = rows.effective_len().recip() + samples.effective_len().recip();
        let cluster = |(rows, samples): (f64, f64)| {
            let both = rows.max(samples).min(0.5);
            Cluster {
                rows: four_digits(rows),
                samples: four_digits(samples),
                error: four_digits((both * (1.0 - both) * variance_factor).sqrt()),
            }
        };
        let pairs = shares(&of_rows, &rows.weights).into_iter().zip(shares(&of_samples, &samples.weights));
        let mut clusters: Vec<Cluster> = pairs.map(cluster).collect();
        clusters.sort_by(|a, b| b.rows.total_cmp(&a.rows));

        let shown = |places: &Array2<f32>| {
            places
                .rows()
                .into_iter()
                .take(SHOWN)
                .map(|place| place.iter().copied().map(four_digits).collect())
                .collect()
        };
        let explained = (of_rows.pow2() * rows.weights.view().insert_axis(Axis(1)))
            .sum_axis(Axis(0))
            .into_iter()
            .map(|own| four_digits(own / total))
            .collect();
        Self { explained, rows: shown(&of_rows), samples: shown(&of_samples), clusters }
    }
}

/// With its squared distance.
fn nearest(centers: &[Array1<f32>], place: ArrayView1<'_, f32>) -> (usize, f32) {
    let distances = centers.iter().map(|center| center.iter().zip(place).map(|(a, b)| (a - b) * (a - b)).sum::<f32>());
    distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 1.0))
}

/// Lloyd's rounds, from the start of k-means++.
fn k_means(places: &Array2<f32>, weights: &Array1<f32>, random: &mut Random) -> Vec<Array1<f32>> {
    let mut centers = Vec::new();
    while centers.len() < (places.nrows() / ROWS_A_CLUSTER).clamp(2, CLUSTERS) {
        let odds = Array1::from_iter(places.rows().into_iter().map(|place| nearest(&centers, place).1)) * weights;
        if odds.sum() <= 0.0 {
            break;
        }
        centers.push(places.row(random.choose(&(&odds / odds.sum()).to_vec())).to_owned());
    }
    for _ in 0..ROUNDS {
        let mut sums = vec![(Array1::<f32>::zeros(places.ncols()), 0.0); centers.len()];
        for (place, &weight) in places.rows().into_iter().zip(weights) {
            let (sum, total) = &mut sums[nearest(&centers, place).0];
            sum.scaled_add(weight, &place);
            *total += weight;
        }
        centers = sums.into_iter().filter(|(_, total)| *total > 0.0).map(|(sum, total)| sum / total).collect();
    }
    centers
}
