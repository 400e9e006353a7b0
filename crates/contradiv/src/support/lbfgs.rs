//! Minimising a smooth convex function.

use ndarray::Array1;

/// The minimum of a smooth convex function that gives its value and gradient, by L-BFGS with halved steps.
pub(crate) fn minimize(mut point: Array1<f64>, objective: impl Fn(&Array1<f64>) -> (f64, Array1<f64>)) -> Array1<f64> {
    const MEMORY: usize = 10;
    const MOST_STEPS: usize = 150;
    let ((mut value, mut gradient), mut history) = (objective(&point), Vec::<[Array1<f64>; 2]>::new());
    for _ in 0..MOST_STEPS {
        let (mut direction, mut overlaps) = (-&gradient, Vec::new());
        for [moved, turned] in history.iter().rev() {
            overlaps.push(moved.dot(&direction) / moved.dot(turned));
            direction.scaled_add(-overlaps[overlaps.len() - 1], turned);
        }
        direction *= history
            .last()
            .map_or(gradient.dot(&gradient).sqrt().recip(), |[moved, turned]| moved.dot(turned) / turned.dot(turned));
        for ([moved, turned], overlap) in history.iter().zip(overlaps.into_iter().rev()) {
            let excess = turned.dot(&direction) / moved.dot(turned);
            direction.scaled_add(overlap - excess, moved);
        }
        let mut tries = (0..30)
            .map(|halvings| &direction * 0.5f64.powi(halvings))
            .map(|moved| (objective(&(&point + &moved)), moved));
        let Some(((lower, slopes), moved)) =
            tries.find(|((lower, _), moved)| *lower < value + 1e-4 * gradient.dot(moved))
        else {
            break;
        };
        point += &moved;
        if value - lower < 1e-7 * value.abs() {
            break;
        }
        history.push([moved, &slopes - &gradient]);
        history.drain(..history.len().saturating_sub(MEMORY));
        (value, gradient) = (lower, slopes);
    }
    point
}
