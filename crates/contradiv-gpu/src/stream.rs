//! A set of arrays on the device, and the calls on them that wait to be submitted together.

use std::collections::{HashMap, VecDeque};

use bytemuck::Pod;
use wgpu::{BindGroup, Buffer, BufferUsages, ComputePipeline};

use crate::{
    device::{Fault, Gpu},
    kernel::{Arguments, Array, Launch, Program},
};

const CALLS_AT_ONCE: usize = 512;
/// The host prepares one submission while the device runs the others.
const SUBMISSIONS_IN_FLIGHT: usize = 2;
/// In numbers. A binding must hold at least one of its shader's elements.
const SHORTEST_ARRAY: usize = 8;
const SHORTEST_FEED: usize = 1 << 16;
const PIECE: usize = 1 << 22;

pub(crate) struct Stream {
    gpu: Gpu,
    arrays: [Buffer; Array::COUNT],
    bound: HashMap<Program, (ComputePipeline, BindGroup)>,
    calls: Vec<(Launch, Arguments)>,
    /// The multiply-adds of those calls.
    work: u64,
    feed: Vec<u32>,
    in_flight: VecDeque<Option<wgpu::SubmissionIndex>>,
}

fn bytes(numbers: usize) -> u64 {
    4 * numbers as u64
}

fn buffer(gpu: &Gpu, size: u64, usage: BufferUsages) -> Buffer {
    let usage = usage | BufferUsages::COPY_DST;
    gpu.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

fn storage(gpu: &Gpu, numbers: usize) -> Buffer {
    buffer(gpu, bytes(numbers.next_multiple_of(SHORTEST_ARRAY)), BufferUsages::STORAGE | BufferUsages::COPY_SRC)
}

impl Stream {
    pub(crate) fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            arrays: std::array::from_fn(|_| storage(gpu, SHORTEST_ARRAY)),
            bound: HashMap::new(),
            calls: Vec::new(),
            work: 0,
            feed: Vec::new(),
            in_flight: VecDeque::new(),
        }
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Makes room for so many numbers. An array that has to grow starts again at zero.
    pub(crate) fn reserve(&mut self, array: Array, numbers: usize) {
        if bytes(numbers) <= self.arrays[array as usize].size() {
            return;
        }
        self.submit();
        let limits = self.gpu.device.limits();
        // The shaders index by 31 bits.
        let limit = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(bytes(i32::MAX as usize));
        if bytes(numbers) > limit {
            self.gpu.fail(Fault::TooLarge { contents: array.contents(), bytes: bytes(numbers), limit });
        } else if self.gpu.fault().is_none() {
            self.arrays[array as usize] = storage(&self.gpu, numbers);
            self.bound.clear();
        }
    }

    /// Writes at the start of an array, after all earlier calls.
    pub(crate) fn write<T: Pod>(&mut self, array: Array, values: &[T]) {
        self.reserve(array, size_of_val(values) / 4);
        self.submit();
        if self.gpu.fault().is_none() {
            self.gpu.queue.write_buffer(&self.arrays[array as usize], 0, bytemuck::cast_slice(values));
        }
    }

    /// Fills an array with rows, a piece at a time so that the host never holds a second copy of them all.
    pub(crate) fn write_rows(
        &mut self,
        array: Array,
        [rows, width]: [usize; 2],
        mut write: impl FnMut(usize, &mut [u32]),
    ) {
        self.reserve(array, rows * width);
        self.submit();
        let at_once = PIECE.div_ceil(width);
        for first in (0..rows).step_by(at_once).take_while(|_| self.gpu.fault().is_none()) {
            let mut piece = vec![0; at_once.min(rows - first) * width];
            (first..).zip(piece.chunks_mut(width)).for_each(|(row, numbers)| write(row, numbers));
            self.gpu.queue.write_buffer(
                &self.arrays[array as usize],
                bytes(first * width),
                bytemuck::cast_slice(&piece),
            );
            self.wait_for(self.gpu.queue.submit([]));
        }
    }

    /// The start of an array, after all earlier calls; or `otherwise` in every place, after a fault.
    pub(crate) fn read<T: Pod>(&mut self, array: Array, numbers: usize, otherwise: T) -> Vec<T> {
        self.submit();
        let read = (numbers > 0 && self.gpu.fault().is_none()).then(|| self.fetch(array, bytes(numbers))).flatten();
        read.unwrap_or_else(|| vec![otherwise; numbers])
    }

    fn fetch<T: Pod>(&mut self, array: Array, size: u64) -> Option<Vec<T>> {
        let staging = buffer(&self.gpu, size, BufferUsages::MAP_READ);
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.arrays[array as usize], 0, &staging, 0, size);
        let submission = self.gpu.queue.submit([encoder.finish()]);
        // Another thread's poll may be the one that maps the buffer.
        let (sender, mapped) = std::sync::mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |outcome| drop(sender.send(outcome)));
        self.wait_for(submission);
        self.in_flight.clear();
        if self.gpu.fault().is_none() {
            // A failure shows again below.
            drop(mapped.recv());
        }
        let view = staging.get_mapped_range(..).map_err(|cause| self.gpu.fail(Fault::Driver(cause.to_string())));
        view.ok().filter(|_| self.gpu.fault().is_none()).map(|view| bytemuck::pod_collect_to_vec(&view))
    }

    /// Sends `count` numbers along with the next call, and returns where that will find them.
    pub(crate) fn feed(&mut self, count: usize, numbers: impl Iterator<Item = u32>) -> u32 {
        self.reserve(Array::Feed, count.max(SHORTEST_FEED));
        if bytes(self.feed.len() + count) > self.arrays[Array::Feed as usize].size() {
            self.submit();
        }
        let start = self.feed.len();
        self.feed.extend(numbers);
        start as u32
    }

    pub(crate) fn call(&mut self, launch: Launch, arguments: Arguments) {
        self.calls.push((launch, arguments));
        self.work += u64::from(arguments.rows) * u64::from(arguments.inputs) * u64::from(arguments.outputs);
        if self.calls.len() >= CALLS_AT_ONCE || self.work >= self.gpu.work_at_once() {
            self.submit();
        }
    }

    fn submit(&mut self) {
        if !self.calls.is_empty() && self.gpu.fault().is_none() {
            let commands = self.encode();
            if self.in_flight.len() == SUBMISSIONS_IN_FLIGHT {
                let oldest = self.in_flight.pop_front().expect("not empty");
                self.wait_for(oldest);
            }
            if !self.feed.is_empty() {
                self.gpu.queue.write_buffer(&self.arrays[Array::Feed as usize], 0, bytemuck::cast_slice(&self.feed));
            }
            self.in_flight.push_back(self.gpu.queue.submit([commands]));
        }
        self.calls.clear();
        self.feed.clear();
        self.work = 0;
    }

    fn encode(&mut self) -> wgpu::CommandBuffer {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (Launch { program, words, blocks }, arguments) in &self.calls {
            let (pipeline, arrays) =
                self.bound.entry(*program).or_insert_with(|| bind(&self.gpu, *program, &self.arrays));
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &*arrays, &[]);
            pass.set_immediates(0, bytemuck::bytes_of(arguments));
            pass.dispatch_workgroups(*words as u32, *blocks as u32, 1);
        }
        drop(pass);
        encoder.finish()
    }

    fn wait_for(&self, submission: Option<wgpu::SubmissionIndex>) {
        let wait = wgpu::PollType::Wait { submission_index: submission, timeout: None };
        if let Err(cause) = self.gpu.device.poll(wait) {
            self.gpu.fail(Fault::Driver(cause.to_string()));
        }
    }
}

fn bind(gpu: &Gpu, program: Program, arrays: &[Buffer]) -> (ComputePipeline, BindGroup) {
    let pipeline = gpu.pipeline(program);
    let entry =
        |(binding, &array)| wgpu::BindGroupEntry { binding, resource: arrays[array as usize].as_entire_binding() };
    let entries: Vec<_> = (0..).zip(program.kernel.arrays()).map(entry).collect();
    let layout = pipeline.get_bind_group_layout(0);
    let group =
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries });
    (pipeline, group)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn rows_arrive_whole_and_an_array_past_the_limit_spoils_later_reads() {
        let Ok(gpu) = Gpu::open() else {
            assert!(std::env::var_os("CONTRADIV_REQUIRE_GPU").is_none());
            return writeln!(std::io::stderr(), "SKIPPED: the test of device arrays, since there is no GPU").unwrap();
        };
        let (mut stream, rows) = (Stream::new(&gpu), PIECE / 3 + 10);
        stream.write_rows(Array::Data, [rows, 3], |row, numbers| numbers.fill(row as u32));
        assert!(stream.read(Array::Data, 3 * rows, 0u32).into_iter().eq((0..3 * rows as u32).map(|index| index / 3)));
        assert_eq!(gpu.fault(), None);

        stream.reserve(Array::Weights, 1 << 31);
        assert!(matches!(gpu.fault(), Some(Fault::TooLarge { contents: "the weights", .. })));
        assert_eq!(stream.read(Array::Data, 2, 7u32), [7, 7]);
    }
}
