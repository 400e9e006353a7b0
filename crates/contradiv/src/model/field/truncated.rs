//! The distribution `exp(linear x - precision x^2 / 2)` between two bounds: a truncated Gaussian, or a uniform one.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use crate::support::random::Random;

/// A bound this many standard deviations away cuts off nothing that f64 sums would show.
const OUT_OF_REACH: f64 = 7.5;

/// `center + spread * t`, with `t` standard normal between `near` and `far`. The sign of the spread makes
/// `far >= |near|`, so that only upper tails arise.
#[derive(Clone, Copy)]
pub(crate) struct Truncated {
    center: f64,
    spread: f64,
    near: f64,
    far: f64,
    /// If set, `t` is uniform instead.
    is_flat: bool,
}

/// The log of the standard normal's mass above `x`.
fn log_tail(x: f64) -> f64 {
    match x < 30.0 {
        true => (0.5 * libm::erfc(x * FRAC_1_SQRT_2)).ln(),
        false => log_density(x) - x.ln() + (3.0 / x.powi(4) - 1.0 / (x * x)).ln_1p(),
    }
}

fn log_density(x: f64) -> f64 {
    -0.5 * (x * x + TAU.ln())
}

impl Truncated {
    /// The bounds may be infinite if the precision is positive.
    pub(crate) fn new(linear: f32, precision: f32, bounds: [f32; 2]) -> Self {
        let [low, high] = bounds.map(f64::from);
        if precision == 0.0 {
            return Self { center: low, spread: high - low, near: 0.0, far: 1.0, is_flat: true };
        }
        let (center, root) = (f64::from(linear) / f64::from(precision), f64::from(precision).sqrt());
        let (below, above) = ((low - center) * root, (high - center) * root);
        let (spread, near, far) =
            if below + above < 0.0 { (-1.0 / root, -above, -below) } else { (1.0 / root, below, above) };
        Self { center, spread, near, far, is_flat: false }
    }

    fn log_mass(self) -> f64 {
        if self.near < -OUT_OF_REACH {
            return 0.0;
        }
        let above = log_tail(self.near);
        above + (-(log_tail(self.far) - above).exp_m1()).ln()
    }

    pub(super) fn log_normalizer(self) -> f64 {
        match self.is_flat {
            true => self.spread.ln(),
            false => 0.5 * ((self.center / self.spread).powi(2) + (TAU * self.spread.powi(2)).ln()) + self.log_mass(),
        }
    }

    /// The mean and the variance.
    pub(super) fn moments(self) -> (f64, f64) {
        let (mean, variance) = match self.near {
            _ if self.is_flat => (0.5, 1.0 / 12.0),
            near if near < -OUT_OF_REACH => (0.0, 1.0),
            near => {
                let log_mass = self.log_mass();
                let [at_near, at_far] = [near, self.far].map(|edge| (log_density(edge) - log_mass).exp());
                let mean = at_near - at_far;
                (mean, (1.0 + near * at_near - self.far * at_far - mean * mean).max(0.0))
            }
        };
        (self.center + self.spread * mean, self.spread.powi(2) * variance)
    }

    /// By rejection (Robert 1995), from a proposal that is accepted at least a third of the time.
    pub(crate) fn draw(self, random: &mut Random) -> f64 {
        let Self { center, spread, near, far, is_flat } = self;
        if is_flat || !(center + spread).is_finite() {
            return center + spread * random.uniform();
        }
        let (peak, rate) = (near.max(0.0), 0.5 * (near + near.hypot(2.0)));
        loop {
            let (t, log_acceptance) = if (far - peak) * (far + peak) < 3.0 {
                let t = near + (far - near) * random.uniform();
                (t, 0.5 * (peak - t) * (peak + t))
            } else if near <= 0.0 {
                (random.normal(), 0.0)
            } else {
                let t = near - (-random.uniform()).ln_1p() / rate;
                (t, -0.5 * (t - rate).powi(2))
            };
            if (near..=far).contains(&t) && random.uniform().ln() < log_acceptance {
                return center + spread * t;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use contradiv_kernels::Key;

    use super::*;
    use crate::support::{estimate::Estimate, numeric::log_sum_exp};

    #[test]
    fn sums_and_draws_match_quadrature_inside_across_and_far_outside_the_bounds() {
        const POINTS: usize = 200_000;
        let mut random = Random::new(Key::new(0));
        for (mean, precision) in
            [(0.0, 0.0), (0.5, 400.0), (1.8, 4.0), (0.0, 1e-3), (-3.0, 1.0), (9.0, 0.05), (12.0, 16.0)]
        {
            let points = (0..POINTS).map(|point| -1.0 + 3.0 * (point as f64 + 0.5) / POINTS as f64);
            let log_f = |x: f64| f64::from(precision) * x * (f64::from(mean) - 0.5 * x);
            let log_sum = log_sum_exp(points.clone().map(log_f));
            let expect = |term: &dyn Fn(f64) -> f64| points.clone().map(|x| term(x) * (log_f(x) - log_sum).exp()).sum();
            let center: f64 = expect(&|x| x);
            let variance: f64 = expect(&|x| (x - center).powi(2));

            let truncated = Truncated::new(mean * precision, precision, [-1.0, 2.0]);
            assert!((truncated.log_normalizer() - log_sum - (3.0 / POINTS as f64).ln()).abs() < 1e-5, "{mean}");
            let found = truncated.moments();
            assert!((found.0 - center).abs() < 1e-6 && (found.1 - variance).abs() < 1e-6, "{mean}: {found:?}");
            let draws: Vec<f64> = (0..50_000).map(|_| truncated.draw(&mut random)).collect();
            let squares: Vec<f64> = draws.iter().map(|x| (x - center).powi(2)).collect();
            for (values, expected) in [(draws, center), (squares, variance)] {
                let Estimate { value, error } = Estimate::mean(&values);
                assert!((value - expected).abs() < 4.5 * error, "{mean}: {value} against {expected}");
            }
        }
    }
}
