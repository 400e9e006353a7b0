//! The model loader, and then the use of whatever it accepts.
#![no_main]

use contradiv::{Context, Model, SampleOptions, expert::Registry};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::from_bytes(bytes, &Registry::default()) else { return };
    let context = &mut Context::new().threads(1);
    let _ = (model.describe(), model.arrays(), model.filters());
    if let Ok(samples) = model.sample(2, &SampleOptions::new().steps(2), context) {
        let _ = model.score_unnormalized(&samples, context);
    }
});
