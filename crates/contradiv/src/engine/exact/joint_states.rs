//! A product of hidden Markov models as one, over all their states together: exact sums over lines while those are few.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use crate::{
    model::product::Product,
    support::{budgets::JOINT_STATES_MULTIPLICATIONS, random::Random},
};

const MOST_STATES: usize = 1024;

pub(crate) struct JointStates {
    /// For each joint state, each expert's own.
    expert_states: Vec<Vec<ExpertState>>,
    start: Array1<f64>,
    transitions: Array2<f64>,
    /// For each symbol and state, with the base, less `log_scale`.
    emissions: Array2<f64>,
    /// Their sum over the symbols.
    any_symbol: Array1<f64>,
    log_scale: f64,
}

/// One state of one expert, and where its numbers lie among the product's values and sums.
#[derive(Clone, Copy)]
struct ExpertState {
    index: usize,
    start: usize,
    transitions: usize,
    emissions: usize,
}

/// What the forward pass finds at each position.
struct Filtered {
    /// The states, given the line up to there.
    shares: Array2<f64>,
    /// What they summed to before they were scaled.
    totals: Vec<f64>,
}

impl JointStates {
    /// If a pass over `length` positions is affordable.
    pub(crate) fn new(product: &Product, length: usize) -> Option<Self> {
        let symbols = product.layout().slots();
        let mut expert_states = vec![Vec::new()];
        for (shape, range, _) in product.markov_banks() {
            let [starts, moves, _] = shape.lengths();
            for expert in 0..shape.experts {
                let count = expert_states.len().saturating_mul(shape.states);
                if count > MOST_STATES || (count * count).saturating_mul(length) > JOINT_STATES_MULTIPLICATIONS {
                    return None;
                }
                let expert_state = |state: usize| {
                    let unit = expert * shape.states + state;
                    let places = [unit, starts + unit * shape.states, starts + moves + unit * symbols];
                    let [start, transitions, emissions] = places.map(|place| range.start + place);
                    ExpertState { index: state, start, transitions, emissions }
                };
                let grow = |earlier: &Vec<_>| {
                    (0..shape.states).map(|state| [&earlier[..], &[expert_state(state)]].concat()).collect::<Vec<_>>()
                };
                expert_states = expert_states.iter().flat_map(grow).collect();
            }
        }
        let (logs, count) = (product.values(), expert_states.len());
        let total = |places: &mut dyn Iterator<Item = usize>| places.map(|place| f64::from(logs[place])).sum::<f64>();
        let start = expert_states
            .iter()
            .map(|own| total(&mut own.iter().map(|expert_state| expert_state.start)).exp())
            .collect();
        let transitions = Array2::from_shape_fn((count, count), |(from, to)| {
            total(&mut expert_states[from].iter().zip(&expert_states[to]).map(|(from, to)| from.transitions + to.index))
                .exp()
        });
        let mut emissions = Array2::from_shape_fn((symbols, count), |(symbol, state)| {
            total(&mut expert_states[state].iter().map(|expert_state| expert_state.emissions + symbol).chain([symbol]))
        });
        let log_scale = emissions.fold(f64::MIN, |peak, &log| peak.max(log));
        emissions.mapv_inplace(|log| (log - log_scale).exp().max(1e-200));
        let any_symbol = emissions.sum_axis(Axis(0));
        Some(Self { expert_states, start, transitions, emissions, any_symbol, log_scale })
    }

    /// The work of [`Self::add_sums`], for each position.
    pub(crate) fn position_work(&self) -> f64 {
        2.0 * (self.expert_states.len() as f64).powi(2)
    }

    /// A free symbol is summed out.
    fn evidence(&self, code: u16) -> ArrayView1<'_, f64> {
        usize::from(code)
            .checked_sub(self.emissions.nrows())
            .map_or(self.any_symbol.view(), |symbol| self.emissions.row(symbol))
    }

    fn filter(&self, line: &[u16]) -> Filtered {
        let (mut shares, mut totals) = (Array2::zeros((line.len(), self.expert_states.len())), Vec::new());
        let mut predicted = self.start.clone();
        for (mut own, &code) in shares.rows_mut().into_iter().zip(line) {
            own.assign(&(&predicted * &self.evidence(code)));
            totals.push(own.sum());
            own /= own.sum();
            predicted.fill(0.0);
            own.iter().zip(self.transitions.rows()).for_each(|(&share, next)| predicted.scaled_add(share, &next));
        }
        Filtered { shares, totals }
    }

    /// For each start of the line, the log of the sum of `f` over its free symbols. If all are free, that is log Z for
    /// each length from 1.
    pub(crate) fn log_sums(&self, line: &[u16]) -> Vec<f64> {
        let running = self.filter(line).totals.into_iter().scan(0.0, |sum, total| {
            *sum += total.ln() + self.log_scale;
            Some(*sum)
        });
        running.collect()
    }

    /// The expected states at each position and the expected transitions, summed over the line's starts with a weight
    /// for each.
    fn smooth(&self, line: &[u16], weights: &[f64]) -> (Array2<f64>, Array2<f64>) {
        let Filtered { shares, totals } = self.filter(line);
        let (mut after, mut arriving) = (Array2::zeros(shares.dim()), Array2::zeros(shares.dim()));
        for position in (0..line.len()).rev() {
            let later = (position + 1 < line.len()).then(|| self.transitions.dot(&arriving.row(position + 1)));
            let own = later.unwrap_or_else(|| Array1::zeros(self.expert_states.len())) + weights[position];
            arriving.row_mut(position).assign(&(&own * &self.evidence(line[position]) / totals[position]));
            after.row_mut(position).assign(&own);
        }
        let moves = shares.slice(s![..-1, ..]).t().dot(&arriving.slice(s![1.., ..])) * &self.transitions;
        (shares * after, moves)
    }

    /// Adds the sums for the gradient of log Z, with a weight for each length from 1.
    pub(crate) fn add_sums(&self, weights: &[f64], sums: &mut [f32]) {
        let (states, moves) = self.smooth(&vec![0; weights.len()], weights);
        let emitted = &self.emissions * &(states.sum_axis(Axis(0)) / &self.any_symbol);
        let mut totals = vec![0.0; sums.len()];
        for (state, expert_states) in self.expert_states.iter().enumerate() {
            let emitted = emitted.column(state);
            totals.iter_mut().zip(emitted).for_each(|(total, count)| *total += count);
            for (expert, own) in expert_states.iter().enumerate() {
                totals[own.start] += states[[0, state]];
                self.expert_states
                    .iter()
                    .zip(moves.row(state))
                    .for_each(|(to, count)| totals[own.transitions + to[expert].index] += count);
                totals[own.emissions..].iter_mut().zip(emitted).for_each(|(total, count)| *total += count);
            }
        }
        sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum += total as f32);
    }

    /// The probabilities of the symbols at each free position, given the clamped ones.
    pub(crate) fn marginals(&self, line: &[u16]) -> Vec<Vec<f32>> {
        let whole: Vec<f64> = (1..=line.len()).map(|length| f64::from(length == line.len())).collect();
        let states = self.smooth(line, &whole).0 / &self.any_symbol;
        let free = (0..line.len()).filter(|&position| usize::from(line[position]) < self.emissions.nrows());
        free.map(|position| self.emissions.dot(&states.row(position)).iter().map(|&share| share as f32).collect())
            .collect()
    }

    /// Draws the free symbols, given the clamped ones.
    pub(crate) fn draw(&self, line: &mut [u16], random: &mut Random) {
        let mut choose =
            |weights: Array1<f64>| random.choose(&(&weights / weights.sum()).mapv(|share| share as f32).to_vec());
        let (Filtered { shares, .. }, mut next) = (self.filter(line), None);
        for (position, code) in line.iter_mut().enumerate().rev() {
            let own = shares.row(position);
            let state = choose(next.map_or_else(|| own.to_owned(), |next| &own * &self.transitions.column(next)));
            if usize::from(*code) < self.emissions.nrows() {
                *code = choose(self.emissions.column(state).to_owned()) as u16;
            }
            next = Some(state);
        }
    }
}
