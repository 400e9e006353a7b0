//! The courses of all a model's products, which advance side by side.

use super::{
    boost::Boost,
    curve, health,
    run::{Course, Run, Start},
    shares::{Classes, Shares},
};
use crate::{
    backend::LearnerState,
    data::{Dataset, Schema},
    error::Result,
    expert::Registry,
    field::Independent,
    head::Head,
    host::{Context, Device},
    model::{Classifier, CurvePoint, Member, Model, Unfinished},
    plan::{Needs, Plan},
    product::fit_independent,
    settings::{Method, Settings, Stage},
    task::head_inputs,
};

/// What stays the same for the whole of a call to train.
pub(super) struct Ground<'a> {
    pub(super) schema: &'a Schema,
    pub(super) shares: &'a Shares,
    pub(super) valid: Option<&'a Dataset>,
    pub(super) registry: &'a Registry,
    pub(super) device: Option<Device>,
}

pub(super) struct Job<'a> {
    pub(super) ground: &'a Ground<'a>,
    pub(super) settings: Settings,
    earlier_stages: Vec<Stage>,
    curve: Vec<CurvePoint>,
    courses: Vec<(Box<dyn Course>, Independent)>,
}

impl<'a> Job<'a> {
    /// At its beginning, from a start for each product.
    pub(super) fn start(
        ground: &'a Ground<'a>,
        starts: &[Start],
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let begin = |Start { product, reference, examples }: &Start| {
            let member = Member {
                product: product.clone(),
                reference: Some(reference.clone()),
                trail: Vec::new(),
                share: 1.0,
                updates: 0,
            };
            (member, LearnerState::new(product, settings.optimizer.moments(), examples))
        };
        Self::resume(ground, starts.iter().map(begin).collect(), Vec::new(), Vec::new(), settings, context)
    }

    pub(super) fn resume(
        ground: &'a Ground<'a>,
        members: Vec<(Member, LearnerState)>,
        mut earlier_stages: Vec<Stage>,
        curve: Vec<CurvePoint>,
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        earlier_stages.pop_if(|stage| stage.settings == settings || stage.updates == 0);
        let mut courses = Vec::new();
        for ((member, state), (data, _)) in members.into_iter().zip(&ground.shares.parts) {
            let (model_term, sparsity) = (settings.method.model_term(), settings.sparsity);
            let needs = Needs {
                sampler: Some(settings.sampler),
                precision: Some(settings.precision),
                data: Some(data),
                model_term,
                sparsity,
            };
            let course: Box<dyn Course> = match settings.method {
                Method::Boost => Box::new(Boost::new(ground, data, &member, state, settings.clone())?),
                _ => {
                    let plan = Plan::new(&member.product, needs)?.on(ground.device, context)?;
                    Box::new(Run::new(data.clone(), &member, state, settings.clone(), plan)?)
                }
            };
            courses.push((course, member.reference_for(data).into_owned()));
        }
        Ok(Self { ground, settings, earlier_stages, curve, courses })
    }

    pub(super) fn done(&self) -> usize {
        self.courses.iter().map(|(course, _)| course.done()).sum()
    }

    pub(super) fn planned(&self) -> usize {
        self.courses.iter().fold(0, |total, (course, _)| total.saturating_add(course.planned().max(course.done())))
    }

    /// Makes an update to the product that lags furthest, so that a run cut short leaves them all equally trained.
    /// Returns whether its parameters are seen to have overflowed.
    pub(super) fn update(&mut self) -> Result<bool> {
        // A product keeps its turn for some updates, while its weights are in the cache.
        const TURN: usize = 16;
        self.extend_curve();
        let progress = |course: &dyn Course| (course.done() / TURN) as f64 / course.planned() as f64;
        let open = self.courses.iter_mut().map(|(course, _)| course).filter(|course| course.done() < course.planned());
        let Some(course) = open.min_by(|a, b| progress(&***a).total_cmp(&progress(&***b))) else { return Ok(false) };
        let has_overflowed = course.update().map(|()| course.has_overflowed())?;
        if !has_overflowed && self.done() == self.planned() {
            self.extend_curve();
        }
        Ok(has_overflowed)
    }

    fn extend_curve(&mut self) {
        let (update, planned, Ground { shares, valid, .. }) = (self.done(), self.planned(), self.ground);
        let points_by = |done: usize| curve::points_by(done, planned);
        if self.curve.last().is_some_and(|last| points_by(last.update) >= points_by(update)) {
            return;
        }
        let mut point = CurvePoint { update, train: Some(0.0), valid: None };
        for ((course, reference), (data, share)) in self.courses.iter().zip(&shares.parts) {
            let (product, trained) =
                (course.product(), course.planned().saturating_mul(self.settings.batch.min(data.len())));
            let gain = |rows: &Dataset| curve::gain(&product, reference, rows, trained).filter(|gain| gain.is_finite());
            point.train = point.train.zip(gain(data)).map(|(total, own)| total + share * own);
            point.valid = valid.filter(|_| shares.classes.is_none()).and_then(gain);
        }
        self.curve.push(point);
    }

    pub(super) fn doubt(&self) -> Option<String> {
        self.courses.iter().find_map(|(course, _)| course.doubt())
    }

    fn members(&self) -> Vec<Member> {
        self.courses
            .iter()
            .zip(&self.ground.shares.parts)
            .map(|((course, reference), (_, share))| Member {
                product: course.product(),
                reference: Some(reference.clone()),
                trail: course.trail().to_vec(),
                share: share.min(1.0),
                updates: course.done(),
            })
            .collect()
    }

    /// The model as it is now, or what has ruined it.
    pub(super) fn model(&self) -> Result<std::result::Result<Model, String>> {
        let (members, Shares { all, parts, classes }) = (self.members(), self.ground.shares);
        for (member, (data, _)) in members.iter().zip(parts) {
            if let Some(ruin) = health::ruin(member, data)? {
                return Ok(Err(ruin));
            }
        }
        let classifier = classes.as_ref().map(|Classes { labels, held_out, answers }| {
            let inputs = head_inputs(&members, held_out, &mut Context::new().seed(self.settings.seed))?;
            Ok(Classifier { labels: labels.clone(), head: Head::fit(inputs.view(), answers.clone(), labels.len()) })
        });
        let stage =
            Stage { settings: self.settings.clone(), rows: all.len(), updates: self.done(), planned: self.planned() };
        Ok(Ok(Model {
            schema: self.ground.schema.clone(),
            reference: if classes.is_some() { Some(fit_independent(all)) } else { members[0].reference.clone() },
            classifier: classifier.transpose()?,
            members,
            history: [&self.earlier_stages[..], &[stage]].concat(),
            curve: self.curve.clone(),
        }))
    }

    pub(super) fn unfinished(&self, fingerprint: u64) -> Result<Unfinished> {
        Ok(Unfinished {
            learners: self.courses.iter().map(|(course, _)| course.state()).collect::<Result<_>>()?,
            trials: None,
            data: fingerprint,
        })
    }
}
