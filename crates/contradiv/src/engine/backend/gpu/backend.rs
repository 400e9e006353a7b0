//! The backend for RBMs on a GPU. This side only translates; the `contradiv-gpu` crate does the work.

use std::cell::RefCell;

use contradiv_gpu::{Column, Gpu, Layer, Rbm, words};
use contradiv_kernels::Key;
use ndarray::Array2;

use crate::{
    data::{dataset::Dataset, layout::support::Support},
    engine::backend::{AnnealStep, Backend, states::States, stream_ids::StreamIds},
    model::{
        field::factorial::Independent,
        product::{Product, linear_bank::LinearBank},
    },
    support::{
        bits,
        dense::{row_slices, row_slices_mut},
    },
};

/// However small the model, each step takes some microseconds.
const MOST_STEPS_AT_ONCE: usize = 1024;

pub(super) struct GpuBackend {
    /// Reading submits the calls that wait, which changes nothing that can be seen.
    pub(super) rbm: RefCell<Rbm>,
    pub(super) shape: [usize; 2],
    /// The rows that are on the device.
    resident: Option<Dataset>,
    /// Whether each chain's hidden state has been drawn since its visible one, so that a sweep can start from it.
    pub(super) hidden_is_drawn: bool,
}

pub(super) fn pack_rows(rows: &Array2<f32>) -> Vec<u32> {
    row_slices(rows).flat_map(|row| bits::pack::<u32, _>(row, |cell| cell != 0.0)).collect()
}

pub(super) fn unpack_rows(packed: &[u32], units: usize) -> Array2<f32> {
    let mut rows = Array2::zeros((packed.len() / words(units), units));
    for (row, packed) in row_slices_mut(&mut rows).zip(packed.chunks(words(units))) {
        bits::unpack(packed, row);
    }
    rows
}

impl GpuBackend {
    pub(super) fn new(gpu: &Gpu, product: &Product, reference: &Independent) -> Self {
        let shape = LinearBank::rbm_shape(product).expect("the plan sends only RBMs to a GPU");
        let column = |(support, _): &(Support, _)| match *support {
            Support::Categorical(levels) => Column::Categorical(levels),
            _ => Column::Binary,
        };
        let columns: Vec<Column> = product.layout().columns().iter().map(column).collect();
        let rbm = Rbm::new(gpu, &columns, shape[1], product.parameters(), &reference.linear);
        Self { rbm: rbm.into(), shape, resident: None, hidden_is_drawn: false }
    }

    /// Sends the data to the device, unless it is there.
    pub(super) fn hold(&mut self, data: &Dataset) {
        if self.resident.as_ref().is_some_and(|resident| resident.shares_rows_with(data)) {
            return;
        }
        let mut packed = vec![0; self.shape[0].div_ceil(u64::BITS as usize)];
        self.rbm.get_mut().set_data(data.len(), |row, halves| {
            data.write_bits(row, &mut packed);
            bits::split_words(&packed, halves);
        });
        self.resident = Some(data.clone());
    }
}

impl Backend for GpuBackend {
    /// A GPU is never one of several ranks, so each chain's id is its index.
    fn set_ids(&mut self, _: StreamIds) {}

    fn draw_chains(&mut self, count: usize, key: Key) {
        self.rbm.get_mut().start_at_reference(count, key.bits());
        self.hidden_is_drawn = false;
    }

    fn set_chains(&mut self, data: &Dataset, rows: &[usize], _key: Key) {
        self.hold(data);
        self.rbm.get_mut().start_at_rows(rows);
        self.hidden_is_drawn = false;
    }

    fn sweep(&mut self, steps: usize, key: Key) {
        for key in (0..steps as u64).map(|step| key.at(step)) {
            if !std::mem::take(&mut self.hidden_is_drawn) {
                self.rbm.get_mut().draw_hidden(key.at(0).bits());
            }
            self.rbm.get_mut().draw_visible(1.0, key.at(1).bits());
        }
    }

    fn anneal(&mut self, steps: &[AnnealStep], log_weights: &mut [f64]) {
        let rungs = steps.iter().map(|step| ([step.from, step.to], [0, 1].map(|layer| step.key.at(layer).bits())));
        self.rbm.get_mut().anneal(rungs, log_weights);
        self.hidden_is_drawn = false;
    }

    fn log_f_change(&mut self, from: f32, to: f32) -> Vec<f64> {
        self.hidden_is_drawn = false;
        self.rbm.get_mut().weigh([from, to])
    }

    fn states(&self) -> States {
        let (halves, width) = (self.rbm.borrow_mut().states(Layer::Visible), words(self.shape[0]));
        let joined = halves.chunks(width).flat_map(bits::join_halves);
        States::from_bits(
            Array2::from_shape_vec((halves.len() / width, width.div_ceil(2)), joined.collect()).expect("whole rows"),
            self.shape[0],
        )
    }

    fn set_states(&mut self, states: &States) {
        let width = words(self.shape[0]);
        let (mut halves, mut packed) = (vec![0; states.len() * width], vec![0; width.div_ceil(2)]);
        for (row, halves) in halves.chunks_mut(width).enumerate() {
            states.write_bits(row, &mut packed);
            bits::split_words(&packed, halves);
        }
        self.rbm.get_mut().set_states(Layer::Visible, &halves);
        self.hidden_is_drawn = false;
    }

    fn steps_at_once(&self) -> usize {
        self.rbm.borrow().steps_at_once().clamp(1, MOST_STEPS_AT_ONCE)
    }

    fn chains(&self) -> Array2<f32> {
        unpack_rows(&self.rbm.borrow_mut().states(Layer::Visible), self.shape[0])
    }
}
