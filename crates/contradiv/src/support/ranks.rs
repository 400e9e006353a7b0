//! The processes that share one task, and the one sum through which they talk.

use std::{
    fmt,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use contradiv_kernels::Key;
use ndarray::{Array2, s};

use super::{
    error::{Error, Result},
    parallel::even_range,
};

/// The processes that share a task, as seen from one of them. The default is one process alone.
///
/// Every rank must make the same call, on the same rows and with the same options. [`train`](crate::train()) then divides
/// the rows and the chains among them, annealing divides its chains, and all get the same result. Only rank 0 writes
/// checkpoints.
#[derive(Clone, Default)]
pub struct Ranks(Option<Arc<Link>>);

type Sum = dyn Fn(&mut [f32]) -> Result<()> + Send + Sync;

struct Link {
    rank: usize,
    count: usize,
    sum: Box<Sum>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    buffer: Vec<f32>,
    /// For each event, whether this rank has requested it since requests were last summed, and whether any rank had then.
    requested: [bool; EVENTS],
    agreed: [bool; EVENTS],
    /// The callers of a sum cannot fail, so its first error is kept until [`Ranks::check`].
    fault: Option<Error>,
}

/// What one rank may want by its own clock or signals, but all must do at the same moment.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    Interrupt,
    TimeLimit,
    Checkpoint,
}

const EVENTS: usize = 3;

impl Ranks {
    /// This process as `rank` among `count`, from 0. `sum` must replace each number by its sum over all the ranks, the same on
    /// each, as MPI's all-reduce does. It is called from any thread, but never from two at once.
    pub fn new(
        rank: usize,
        count: usize,
        sum: impl Fn(&mut [f32]) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        if rank >= count {
            return Err(Error::options(format_args!("rank {rank} is not one of {count}; count them from 0")));
        }
        Ok(Self((count > 1).then(|| Arc::new(Link { rank, count, sum: Box::new(sum), state: Mutex::default() }))))
    }

    /// Whether this is rank 0, which should be the one to print and write.
    pub fn is_first(&self) -> bool {
        self.rank() == 0
    }

    fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.rank)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |link| link.count)
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    /// This rank's share of so many things.
    pub(crate) fn share(&self, things: usize) -> Range<usize> {
        even_range(things, self.count(), self.rank())
    }

    /// A key that no other rank has.
    pub(crate) fn own(&self, key: Key) -> Key {
        if self.is_alone() { key } else { key.at(self.rank() as u64) }
    }

    /// Fails if a sum has.
    pub(crate) fn check(&self) -> Result<()> {
        self.0.as_ref().and_then(|link| link.state().fault.clone()).map_or(Ok(()), Err)
    }

    /// Sums the parts over the ranks in one message, which also carries their requests for events.
    pub(crate) fn sum_with_requests(&self, parts: &mut [&mut [f32]]) {
        let Some(link) = &self.0 else { return };
        let mut requests = std::mem::take(&mut link.state().requested).map(f32::from);
        let mut parts: Vec<&mut [f32]> = parts.iter_mut().map(|part| &mut **part).collect();
        parts.push(&mut requests);
        self.sum(&mut parts);
        link.state().agreed.iter_mut().zip(requests).for_each(|(agreed, requests)| *agreed |= requests > 0.0);
    }

    /// Whether to act now. One process acts when it wants to. Several act after the next [`Self::sum_with_requests`], if any
    /// wanted to.
    pub(crate) fn agree(&self, event: Event, is_wanted: bool) -> bool {
        let Some(link) = &self.0 else { return is_wanted };
        let State { requested, agreed, .. } = &mut *link.state();
        let is_agreed = std::mem::take(&mut agreed[event as usize]);
        requested[event as usize] = !is_agreed && (is_wanted || requested[event as usize]);
        is_agreed
    }

    pub(crate) fn sum(&self, parts: &mut [&mut [f32]]) {
        let Some(link) = &self.0 else { return };
        let State { buffer, fault: fault @ None, .. } = &mut *link.state() else { return };
        buffer.clear();
        parts.iter().for_each(|part| buffer.extend_from_slice(part));
        *fault = (link.sum)(buffer).err();
        let mut rest = &buffer[..];
        parts
            .iter_mut()
            .for_each(|part| part.copy_from_slice(rest.split_off(..part.len()).expect("it holds them all")));
    }

    /// Every rank's numbers in turn, bit for bit. Each gives as many as its [`Self::share`] of `total`.
    pub(crate) fn gather(&self, own: &[f64], total: usize) -> Vec<f64> {
        // An f32 holds any quarter of the bits exactly, and the other ranks add only zeros.
        let mut quarters = vec![[0f32; 4]; total];
        for (quarters, value) in quarters[self.share(total)].iter_mut().zip(own) {
            *quarters = bytemuck::cast::<f64, [u16; 4]>(*value).map(f32::from);
        }
        self.sum(&mut [quarters.as_flattened_mut()]);
        quarters.into_iter().map(|quarters| bytemuck::cast(quarters.map(|quarter| quarter as u16))).collect()
    }

    /// One number from each rank.
    pub(crate) fn each(&self, own: f64) -> Vec<f64> {
        self.gather(&[own], self.count())
    }

    pub(crate) fn any(&self, holds: bool) -> bool {
        if self.is_alone() { holds } else { self.each(holds.into()).contains(&1.0) }
    }

    /// Returns once every rank has come this far.
    pub(crate) fn wait(&self) {
        self.sum(&mut [&mut [0.0]]);
    }

    pub(crate) fn mean(&self, own: f64) -> f64 {
        self.each(own).iter().sum::<f64>() / self.count() as f64
    }

    pub(crate) fn are_alike(&self, own: u64) -> bool {
        self.each(f64::from_bits(own)).iter().all(|other| other.to_bits() == own)
    }

    /// Every rank's rows in turn. Narrower ones end in zeros.
    pub(crate) fn stack(&self, own: Array2<f32>) -> Array2<f32> {
        if self.is_alone() {
            return own;
        }
        let [heights, widths] = [own.nrows(), own.ncols()].map(|size| self.each(size as f64));
        let rows_before = |rank: usize| heights[..rank].iter().sum::<f64>() as usize;
        let mut all = Array2::zeros((rows_before(self.count()), widths.into_iter().fold(0.0, f64::max) as usize));
        all.slice_mut(s![rows_before(self.rank())..rows_before(self.rank() + 1), ..own.ncols()]).assign(&own);
        self.sum(&mut [all.as_slice_mut().expect("it is new")]);
        all
    }
}

impl Link {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "rank {} of {}", self.rank(), self.count())
    }
}
