//! From the evidence to plain words.

use serde::Serialize;

use super::{comparison::Comparison, components::Cluster, evidence::Evidence};
use crate::{
    model::settings::{effort::Effort, method::Method},
    support::{
        message::{Message, message},
        options::choices,
    },
    task::evaluate::Evaluation,
};

/// A gain on independent columns below this many nats is none.
const LEAST_GAIN: f64 = 0.01;
/// An untrained model has less than this share of the pair correlations.
const LEAST_LEARNED: f64 = 0.1;
/// Copies lie at less than this share of the rows' own squared distance.
const COPY_DISTANCE_RATIO: f64 = 0.5;
/// A mode has at least this share of the rows, and is lost if the samples give it under this part of that.
const LEAST_MODE_SHARE: f64 = 0.08;
const LOST_MODE_RATIO: f64 = 0.1;
/// A cluster's share may be off by this much, and may fall to this part of itself.
const SHARE_TOLERANCES: [f64; 2] = [0.1, 0.25];
/// Moments may be this many times the noise floor from the data's, or this far whatever the floor.
const MOMENT_TOLERANCES: [f64; 2] = [3.0, 0.1];
const STANDARD_ERRORS: f64 = 4.0;

choices! {
    /// Whether a model is fit to use.
    pub enum Verdict {
        /// It beats independent columns, and no check found a fault.
        Good,
        /// Something is off, or could not be checked.
        Doubtful,
        /// It should not be used.
        Bad,
    }
}

choices! {
    /// What can be wrong with a model.
    pub enum Fault {
        /// It has learned next to nothing of how the columns depend on each other.
        Untrained,
        /// Its samples are copies of its rows.
        Memorized,
        /// Its samples leave a cluster of the rows nearly empty.
        LostMode,
        /// It makes the rows less likely than independent columns do.
        WorseThanIndependent,
        /// It is no better than independent columns.
        NoGain,
        /// Its likelihood cannot be trusted.
        Unreliable,
        /// The chains behind its samples did not mix.
        Unmixed,
        /// Its samples give a cluster the wrong share.
        WrongShares,
        /// Its samples' pair correlations are far from the rows'.
        WrongMoments,
        /// There are too few complete rows to compare with samples.
        TooFewRows,
    }
}

/// A fault that was found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which.
    pub fault: Fault,
    /// The evidence and the cure, in a few sentences.
    pub message: String,
}

impl Fault {
    pub(super) fn verdict(self) -> Verdict {
        match self {
            Self::Untrained | Self::Memorized | Self::LostMode | Self::WorseThanIndependent => Verdict::Bad,
            _ => Verdict::Doubtful,
        }
    }
}

pub(super) fn headline(verdict: Verdict, evaluation: &Evaluation) -> String {
    match verdict {
        Verdict::Good => format!(
            "The model is good. It is {:.2} nats a row better than independent columns, that figure is reliable, and no \
             check of its samples found a fault.",
            gain(evaluation)
        ),
        Verdict::Doubtful => "The model is doubtful.".into(),
        Verdict::Bad => "The model is bad.".into(),
    }
}

/// The faults that the evidence shows, gravest first.
pub(super) fn findings(
    evaluation: &Evaluation,
    evidence: &Evidence,
    log_z_warning: Option<Message>,
) -> Vec<(Fault, Message)> {
    let (mut found, gain) = (Vec::new(), gain(evaluation));
    let mut add = |fault: Fault, message: Message| found.push((fault, message));
    let learned = evidence.comparison.as_ref().and_then(|own| own.moments.pairs.share_learned());
    let has_no_update =
        evidence.model.history.last().is_some_and(|stage| stage.updates == 0) && !evidence.model.experts.is_empty();
    let is_untrained = (has_no_update && gain < LEAST_GAIN) || learned.is_some_and(|share| share < LEAST_LEARNED);
    if is_untrained {
        let sign = learned.map_or("it has had no update".into(), |share| {
            format!("its samples have {:.0}% of the rows' pair correlations", 100.0 * share.max(0.0))
        });
        add(
            Fault::Untrained,
            message!("It is untrained: {sign}. Train it for longer, or leave out {} and {}.", [Epochs], [Rate]),
        );
    } else if gain < -LEAST_GAIN.max(evaluation.log_likelihood_error) {
        let cure = "Leave out the training options, so that held-out rows choose them.";
        add(
            Fault::WorseThanIndependent,
            format!("It is {:.2} nats a row worse than independent columns. {cure}", -gain).into(),
        );
    } else if gain < LEAST_GAIN {
        add(
            Fault::NoGain,
            "It is no better than independent columns. The rows may be too few, or truly independent.".into(),
        );
    }
    if let Some(warning) = log_z_warning {
        add(Fault::Unreliable, message!("Its likelihood cannot be trusted, since {}.", warning));
    }
    if !evidence.mixing.samples_are_sound {
        let cure = message!("Try more {}, or train with {}.", [Steps], [Method = Method::Ptt]);
        add(
            Fault::Unmixed,
            message!("Its chains did not mix, so its samples may hold its modes in the wrong shares. {}", cure),
        );
    }
    match &evidence.comparison {
        None => add(
            Fault::TooFewRows,
            "There are too few complete rows to compare with its samples. Give at least 20.".into(),
        ),
        Some(comparison) if !is_untrained => compare(comparison, add),
        Some(_) => {}
    }
    found.sort_by_key(|(fault, _)| *fault as u8);
    found
}

fn compare(Comparison { neighbors, components, moments, .. }: &Comparison, mut add: impl FnMut(Fault, Message)) {
    let sets = [(&neighbors.to_rows, "the rows"), (&neighbors.to_own_kind, "each other")];
    let copied = sets.into_iter().find_map(|(distances, whom)| {
        Some((distances.squared_distance_ratio().filter(|&share| share < COPY_DISTANCE_RATIO)?, whom))
    });
    let off = |cluster: &Cluster| (cluster.rows - cluster.samples).abs();
    let clusters = || components.clusters.iter().filter(|&cluster| off(cluster) > STANDARD_ERRORS * cluster.error);
    let lost: Vec<&Cluster> = clusters().filter(|cluster| cluster.samples < LOST_MODE_RATIO * cluster.rows).collect();
    let [rows, samples] = lost.iter().fold([0.0; 2], |[rows, samples], own| [rows + own.rows, samples + own.samples]);
    let shares = |rows: f64, samples: f64| {
        format!("{:.0}% of the rows and {:.0}% of the samples", 100.0 * rows, 100.0 * samples)
    };

    // Samples that crowd into fewer modes are nearer each other too, without being copies.
    if let Some((share, whom)) =
        copied.filter(|&(share, _)| rows < LEAST_MODE_SHARE || share < COPY_DISTANCE_RATIO / 2.0)
    {
        let percent = 100.0 * share;
        add(
            Fault::Memorized,
            message!(
                "It has memorised its rows: its samples lie nearer {whom} than fresh rows do, at {percent:.0}% of \
                 the squared distance. Use fewer experts or a penalty, or leave out {}.",
                [Epochs]
            ),
        );
    }
    let cure = message!("Try more experts, {}, or for an RBM {}.", [Effort = Effort::Thorough], [Method = Method::Ptt]);
    if rows >= LEAST_MODE_SHARE {
        let shares = shares(rows, samples);
        add(Fault::LostMode, message!("It has lost a mode: one region holds {shares}. {}", cure));
    } else if let Some(worst) = clusters()
        .filter(|&cluster| off(cluster) > SHARE_TOLERANCES[0] || cluster.samples < SHARE_TOLERANCES[1] * cluster.rows)
        .max_by(|a, b| off(a).total_cmp(&off(b)))
    {
        let shares = shares(worst.rows, worst.samples);
        add(Fault::WrongShares, message!("Its modes have the wrong shares: one cluster holds {shares}. {}", cure));
    }
    let (error, floor) = (moments.pairs.error, moments.pairs.noise_floor);
    if error > (MOMENT_TOLERANCES[0] * floor).max(MOMENT_TOLERANCES[1]) {
        add(
            Fault::WrongMoments,
            message!(
                "Its pair correlations are off by {error:.2}, where two halves of the rows differ by {floor:.2}. \
                 Try {}.",
                [Effort = Effort::Thorough]
            ),
        );
    }
}

/// In nats a row, over independent columns.
fn gain(evaluation: &Evaluation) -> f64 {
    evaluation.log_likelihood - evaluation.independent_log_likelihood
}
