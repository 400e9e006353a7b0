//! log Z for each length of line.
//!
//! It soon becomes a straight line in the length, as the two ends of a line stop feeling each other. So annealing finds
//! it at some lengths, and the others lie on the chords between those.

use std::collections::BTreeSet;

use crate::{
    data::dataset::Dataset,
    engine::{
        backend::{
            Backend,
            text::{TextBackend, factory::sweep_work},
        },
        context::Context,
        exact::joint_states::JointStates,
        inference::{
            ais::anneal_both_ways,
            log_z::{LogZ, LogZMethod, LogZOptions},
            pilot::Budget,
        },
    },
    model::{field::factorial::Independent, product::Product},
    support::{
        error::{Error, Result},
        message::message,
        numeric::log_sum_exp_f32,
        random::Purpose,
    },
};

/// Each annealed length is at most this many times the one before, unless no line lies between them.
const SPACING: f64 = 1.4;
/// Longer lines lie on the last chord, drawn out. That magnifies its error, and the interval shows it.
const LONGEST_ANNEALED: usize = 256;
/// The annealing of all lengths together may cost this many times that of one product.
const TOTAL_SHARE: f64 = 3.0;

/// The lengths to anneal, for lines of the given ones.
fn knots(lengths: &BTreeSet<usize>) -> Vec<usize> {
    let mut wanted: BTreeSet<usize> = lengths.range(..=LONGEST_ANNEALED).copied().collect();
    if wanted.len() < lengths.len() {
        wanted.retain(|&length| length < LONGEST_ANNEALED / 2);
        wanted.extend([LONGEST_ANNEALED / 2, LONGEST_ANNEALED]);
    }
    let (mut knots, mut wanted) = (Vec::new(), wanted.into_iter().peekable());
    while let Some(length) = wanted.next() {
        let next_is_near = |last: &usize| wanted.peek().is_some_and(|&next| next as f64 <= SPACING * *last as f64);
        if !knots.last().is_some_and(next_is_near) {
            knots.push(length);
        }
    }
    knots
}

/// log Z for each line, and its mean over them.
pub(super) fn find(
    product: &Product,
    reference: &Independent,
    data: &Dataset,
    options: &LogZOptions,
    context: &mut Context<'_>,
) -> Result<(Vec<f64>, LogZ)> {
    let by_length = by_length(product, reference, data, options, context)?;
    let of_row = |row: usize| &by_length[by_length.partition_point(|(length, _)| *length < data.length(row))].1;
    let terms: Vec<_> =
        (0..data.len()).map(|row| (f64::from(data.weight(row)) / data.len() as f64, of_row(row))).collect();
    Ok((terms.iter().map(|(_, log_z)| log_z.estimate.value).collect(), LogZ::combined(&terms)))
}

/// One for each distinct length of the data's lines, in order.
fn by_length(
    product: &Product,
    reference: &Independent,
    data: &Dataset,
    options: &LogZOptions,
    context: &mut Context<'_>,
) -> Result<Vec<(usize, LogZ)>> {
    let lengths: BTreeSet<usize> = (0..data.len()).map(|row| data.length(row)).collect();
    let joint = JointStates::new(product, data.longest()).filter(|_| options.method != Some(LogZMethod::Ais));
    match (options.method, joint) {
        (None | Some(LogZMethod::Exact), Some(joint)) => {
            let values = joint.log_sums(&vec![0; data.longest()]);
            return Ok(lengths.iter().map(|&length| (length, LogZ::summed(values[length - 1], None))).collect());
        }
        (None | Some(LogZMethod::Ais), None) => {}
        _ => {
            return Err(Error::options(message!(
                "log Z cannot be found that way for these lines; use {}",
                [LogZ = LogZMethod::Ais]
            )));
        }
    }
    let knots = knots(&lengths);
    let squares: f64 = knots.iter().map(|&length| (length as f64).powi(2)).sum();
    let anneal = |&length: &usize| {
        let mut rows: Vec<usize> = (0..data.len()).filter(|&row| data.length(row) >= length).collect();
        let shortest = rows.iter().map(|&row| data.length(row)).min();
        rows.retain(|&row| Some(data.length(row)) == shortest);
        let mut backend = TextBackend::new(product.clone(), reference).of_length(length);
        // The weights' variance grows with the length, so the rungs must too.
        let share = options.share() * TOTAL_SHARE * (length as f64).powi(2) / squares;
        let budget = Budget { step_work: length as f64 * sweep_work(product), share, may_grow: false };
        let start = |backend: &mut TextBackend, picks: &[f64], key, _: &mut Context<'_>| {
            backend.set_chains(
                data,
                &picks.iter().map(|share| rows[(share * rows.len() as f64) as usize]).collect::<Vec<_>>(),
                key,
            );
            backend.cut_chains(length);
            Ok(())
        };
        let (initial_log_z, key) =
            (length as f64 * log_sum_exp_f32(&reference.linear), Purpose::Partition.key(context.chosen_seed()));
        anneal_both_ways(&mut backend, initial_log_z, budget, start, options, key.at(length as u64), context)
    };
    let found = knots.iter().map(anneal).collect::<Result<Vec<_>>>()?;
    let on_chord = |length: usize| match knots.binary_search(&length) {
        Ok(knot) => found[knot].clone(),
        Err(above) => {
            let above = above.min(knots.len() - 1);
            let share = (length - knots[above - 1]) as f64 / (knots[above] - knots[above - 1]) as f64;
            LogZ::combined(&[(1.0 - share, &found[above - 1]), (share, &found[above])])
        }
    };
    Ok(lengths.iter().map(|&length| (length, on_chord(length))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knots_hold_both_ends_and_stop_at_the_longest_annealed() {
        assert_eq!(knots(&(1..=30).collect()), [1, 2, 3, 4, 5, 7, 9, 12, 16, 22, 30]);
        assert_eq!(knots(&[7, 50].into()), [7, 50]);
        assert_eq!(knots(&[7, 200, 100_000].into()), [7, 128, 256]);
    }
}
