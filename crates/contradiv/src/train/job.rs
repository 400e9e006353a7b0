//! The courses of all a model's products, which advance side by side.

use super::{
    boost::Boost,
    curve,
    ground::Ground,
    health,
    run::{Course, Run},
    shares::Classes,
    start::Start,
};
use crate::{
    backend::LearnerState,
    data::Dataset,
    error::Result,
    field::Independent,
    head::Head,
    host::Context,
    model::{Classifier, CurvePoint, Member, Model, Unfinished},
    plan::Plan,
    settings::{Method, Settings, Stage},
    task::head_inputs,
};

pub(super) struct Job<'a> {
    pub(super) ground: &'a Ground,
    pub(super) settings: Settings,
    earlier_stages: Vec<Stage>,
    curve: Vec<CurvePoint>,
    courses: Vec<(Box<dyn Course>, Independent)>,
}

impl<'a> Job<'a> {
    /// At its beginning, from a start for each product.
    pub(super) fn start(
        ground: &'a Ground,
        starts: &[Start],
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        Self::resume(
            ground,
            starts.iter().map(|start| start.member(&settings)).collect(),
            Vec::new(),
            Vec::new(),
            settings,
            context,
        )
    }

    pub(super) fn resume(
        ground: &'a Ground,
        members: Vec<(Member, LearnerState)>,
        mut earlier_stages: Vec<Stage>,
        curve: Vec<CurvePoint>,
        settings: Settings,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        earlier_stages.pop_if(|stage| stage.settings == settings || stage.updates == 0);
        let mut courses = Vec::new();
        for ((member, state), (rows, _)) in members.into_iter().zip(&ground.parts) {
            let data = &rows.data;
            let course: Box<dyn Course> = match settings.method {
                Method::Boost => Box::new(Boost::new(ground, data, &member, state, settings.clone())?),
                _ => {
                    let plan = Plan::new(&member.product, settings.needs(data))?.on(ground.device, context)?;
                    Box::new(Run::new(rows.clone(), &member, state, settings.clone(), plan)?)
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

    /// The passes over the rows that are complete, and how many are planned. Each of boosting's rounds counts as one.
    pub(super) fn epochs(&self) -> [usize; 2] {
        let planned = if self.settings.method == Method::Boost { self.planned() } else { self.settings.epochs };
        [(self.done() as u128 * planned as u128 / self.planned().max(1) as u128) as usize, planned]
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
        let (update, planned, Ground { parts, classes, valid, ranks, .. }) = (self.done(), self.planned(), self.ground);
        let points_by = |done: usize| curve::points_by(done, planned);
        if self.curve.last().is_some_and(|last| points_by(last.update) >= points_by(update)) {
            return;
        }
        let mut point = CurvePoint { update, train: Some(0.0), valid: None };
        for ((course, reference), (rows, share)) in self.courses.iter().zip(parts) {
            let (product, trained) =
                (course.product(), course.planned().saturating_mul(self.settings.batch.min(rows.total())));
            let gain = |rows: &Dataset| {
                let own = curve::gain(&product, reference, rows, trained).unwrap_or(f64::NAN);
                Some(ranks.mean(own)).filter(|gain| gain.is_finite())
            };
            point.train = point.train.zip(gain(&rows.data)).map(|(total, own)| total + share * own);
            point.valid = valid.as_ref().filter(|_| classes.is_none()).and_then(gain);
        }
        self.curve.push(point);
    }

    pub(super) fn doubt(&self) -> Option<String> {
        self.courses.iter().find_map(|(course, _)| course.doubt())
    }

    fn members(&self) -> Vec<Member> {
        self.courses
            .iter()
            .zip(&self.ground.parts)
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
        for (member, (rows, _)) in self.members().iter().zip(&self.ground.parts) {
            let ruin = health::ruin(member, &rows.data)?;
            if self.ground.ranks.any(ruin.is_some()) {
                return Ok(Err(ruin.unwrap_or("it failed on another rank's rows".into())));
            }
        }
        self.snapshot().map(Ok)
    }

    /// The model as it is now, unchecked.
    pub(super) fn snapshot(&self) -> Result<Model> {
        let (members, Ground { schema, classes, rows, .. }) = (self.members(), self.ground);
        let classifier = classes.as_ref().map(|Classes { labels, held_out, answers, .. }| {
            let inputs = head_inputs(&members, held_out, &mut Context::new().seed(self.settings.seed))?;
            Ok(Classifier { labels: labels.clone(), head: Head::fit(inputs.view(), answers.clone(), labels.len()) })
        });
        let stage =
            Stage { settings: self.settings.clone(), rows: *rows, updates: self.done(), planned: self.planned() };
        Ok(Model {
            schema: schema.clone(),
            reference: classes
                .as_ref()
                .map(|classes| classes.reference.clone())
                .or_else(|| members[0].reference.clone()),
            classifier: classifier.transpose()?,
            members,
            history: [&self.earlier_stages[..], &[stage]].concat(),
            curve: self.curve.clone(),
        })
    }

    pub(super) fn unfinished(&self) -> Result<Unfinished> {
        let learners = self.courses.iter().map(|(course, _)| course.state()).collect::<Result<_>>()?;
        Ok(Unfinished { learners, trials: None, data: self.ground.fingerprint() })
    }
}
