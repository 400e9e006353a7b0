//! The functions of one filter's output from which Student-t, logistic and Gaussian experts are made.

use std::{
    f64::consts::{PI, TAU},
    fmt::Debug,
};

use contradiv_kernels::elementary::{exp, ln};

use crate::support::random::Random;

/// A factor `exp(-alpha * energy(u))`. The first two functions must have no branch, so that loops over them vectorise.
pub(crate) trait FilterEnergy: Debug + Send + Sync + 'static {
    /// Whether `alpha` is learned. Otherwise it is 1.
    const HAS_TAIL: bool = false;
    /// Whether the factor is a mixture of Gaussians of mean 0, whose precision is a hidden state.
    const IS_SCALE_MIXTURE: bool = true;

    fn energy(u: f32) -> f32;

    /// The derivative of the energy. That of a source must lie between -1 and 1.
    fn energy_slope(u: f32) -> f32;

    /// The log of the integral, and its derivative in `alpha`.
    fn log_integral(alpha: f64) -> (f64, f64);

    fn draw(alpha: f64, random: &mut Random) -> f64;

    /// A draw of the hidden precision.
    fn draw_precision(_u: f32, alpha: f32, _random: &mut Random) -> f32 {
        alpha
    }

    /// The gain and the `alpha` with which `ratio` filters for each dimension have about unit variance.
    fn start(ratio: f32) -> (f32, f32);
}

/// `(1 + u^2 / 2)^-alpha`.
#[derive(Debug)]
pub(crate) struct StudentT;

impl FilterEnergy for StudentT {
    const HAS_TAIL: bool = true;

    #[inline(always)]
    fn energy(u: f32) -> f32 {
        ln(1.0 + 0.5 * u * u)
    }

    #[inline(always)]
    fn energy_slope(u: f32) -> f32 {
        u / (1.0 + 0.5 * u * u)
    }

    fn log_integral(alpha: f64) -> (f64, f64) {
        let value = |alpha: f64| 0.5 * TAU.ln() + libm::lgamma(alpha - 0.5) - libm::lgamma(alpha);
        // In f64 a central difference is far more exact than the f32 gradient that it joins.
        let nudge = 1e-4 * (alpha - 0.5);
        (value(alpha), (value(alpha + nudge) - value(alpha - nudge)) / (2.0 * nudge))
    }

    fn draw(alpha: f64, random: &mut Random) -> f64 {
        random.normal() / random.gamma(alpha - 0.5).sqrt()
    }

    fn draw_precision(u: f32, alpha: f32, random: &mut Random) -> f32 {
        random.gamma(alpha.into()) as f32 / (1.0 + 0.5 * u * u)
    }

    fn start(ratio: f32) -> (f32, f32) {
        (1.0, 2.5 / ratio)
    }
}

/// `sigmoid(u) sigmoid(-u)`.
#[derive(Debug)]
pub(crate) struct Logistic;

impl FilterEnergy for Logistic {
    const IS_SCALE_MIXTURE: bool = false;

    #[inline(always)]
    fn energy(u: f32) -> f32 {
        u.abs() + 2.0 * ln(1.0 + exp(-u.abs()))
    }

    #[inline(always)]
    fn energy_slope(u: f32) -> f32 {
        let odds = exp(u);
        (odds - 1.0) / (odds + 1.0)
    }

    fn log_integral(_alpha: f64) -> (f64, f64) {
        (0.0, 0.0)
    }

    fn draw(_alpha: f64, random: &mut Random) -> f64 {
        let uniform = random.uniform().max(f64::EPSILON);
        (uniform / (1.0 - uniform)).ln()
    }

    fn start(ratio: f32) -> (f32, f32) {
        (PI as f32 / (3.0 * ratio).sqrt(), 1.0)
    }
}

/// `exp(-u^2 / 2)`.
#[derive(Debug)]
pub(crate) struct Normal;

impl FilterEnergy for Normal {
    #[inline(always)]
    fn energy(u: f32) -> f32 {
        0.5 * u * u
    }

    #[inline(always)]
    fn energy_slope(u: f32) -> f32 {
        u
    }

    fn log_integral(_alpha: f64) -> (f64, f64) {
        (0.5 * TAU.ln(), 0.0)
    }

    fn draw(_alpha: f64, random: &mut Random) -> f64 {
        random.normal()
    }

    fn start(ratio: f32) -> (f32, f32) {
        (ratio.powf(-0.5), 1.0)
    }
}
