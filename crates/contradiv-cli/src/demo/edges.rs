//! Uni-gauss experts on small images of one edge each (Hinton 2002).

use std::f64::consts::TAU;

use contradiv::{Context, Method, Result, SampleOptions, Table, TrainOptions, ndarray::Array2};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::json;

use super::{
    Dice,
    gallery::{Gallery, array},
};
use crate::outcome::Outcome;

const SIDE: usize = 10;
const IMAGES: usize = 500;
const EXPERTS: usize = 40;
const SHOWN: usize = 49;
/// In pixels: how far an edge may pass from the middle, and how far it is blurred.
const REACH: f64 = 2.5;
const BLUR: f64 = 0.6;
const NOISE: f64 = 0.03;

/// Each has a soft edge of random place, angle and contrast, and a mean of zero before its noise.
fn edges(dice: &mut Dice) -> Array2<f64> {
    let (mut images, middle) = (Array2::zeros((IMAGES, SIDE * SIDE)), (SIDE - 1) as f64 / 2.0);
    for mut image in images.rows_mut() {
        let [angle, offset, contrast] = [0.0..TAU, -REACH..REACH, 0.3..1.0].map(|range| dice.random_range(range));
        for (index, pixel) in image.iter_mut().enumerate() {
            let across =
                ((index % SIDE) as f64 - middle) * angle.cos() + ((index / SIDE) as f64 - middle) * angle.sin();
            *pixel = contrast * ((across - offset) / BLUR).tanh();
        }
        let mean = image.sum() / image.len() as f64;
        image.mapv_inplace(|pixel| pixel - mean + NOISE * dice.sample::<f64, _>(StandardNormal));
    }
    images
}

pub(super) fn run(mut gallery: Gallery<'_>, dice: &mut Dice, context: &mut Context<'_>) -> Result<Outcome> {
    let pictures = |rows: Array2<f64>| Table::from_array(rows.view()).with_image_shape(SIDE, SIDE);
    let images = pictures(edges(dice));
    let options = TrainOptions::new().experts(format!("unigauss:{EXPERTS}").parse()?).method(Method::Cd);

    let model = contradiv::train(&images, &options.epochs(300).rate(0.01), context)?.model;
    let on = model.features(&images, context)?.to_array()?.sum() / IMAGES as f64;

    let shown = images.select_rows(&(0..SHOWN).collect::<Vec<_>>());
    gallery.model_and_report(&model, &images, context)?;
    gallery.table("edges-data.png", "some training images", &shown)?;
    gallery.table("edges-means.png", "each expert's mean", &model.filters()?)?;
    let precisions = pictures(array(&model, "experts.0.log_precisions"));
    gallery.table("edges-precisions.png", "its log precisions: white where it is sure", &precisions)?;
    let redrawn = model.reconstruct(&shown, &SampleOptions::new(), context)?;
    gallery.table("edges-redrawn.png", "the images after one Gibbs step", &redrawn)?;
    let text = format!(
        "{EXPERTS} uni-gauss experts, trained by CD-1 on {IMAGES} images of one edge each.\n\
         No expert is a whole image: on average {on:.1} are on at once, and the edge lies where they agree."
    );
    Ok(gallery.finish(text, json!({"experts": EXPERTS, "experts_on": on})))
}
