//! Finds out by dry runs what an apply of a unit's objects would change.

use std::collections::BTreeSet;

use serde_json::Value;

use super::context::{JobContext, not_served};
use super::{adopt, before_replace, verify};
use crate::cluster::error::ApiError;
use crate::cluster::objects::{FullObject, Location};
use crate::compile::{Desired, Unit};
use crate::controller::job::Stop;
use crate::diff::{Action, Change};
use crate::model::live::{Integrity, LiveObject, Ownership};
use crate::object::{Kind, Object, ObjectId};
use crate::plan::step::{self, Step};
use crate::plan::{clashes, enforcement, our_part, replacement};

/// The form that an object would have.
enum Form {
    /// As the server gave it back, with its defaults and the fields of others.
    Stored(Value),
    Declared(Value),
}

/// What would be done to an object, and the form that it would then have.
type Outcome = Option<(Action, Form)>;

/// Why a unit would not be applied.
pub struct Refusal {
    pub stop: Stop,
    /// The instance that owns the object, if that is the reason.
    pub other_owner: Option<Box<str>>,
}

impl<T: Into<Stop>> From<T> for Refusal {
    fn from(cause: T) -> Self {
        Self {
            stop: cause.into(),
            other_owner: None,
        }
    }
}

/// What we last applied. Beside a declared form, the server's defaults would look like changes.
pub fn as_declared(present: FullObject) -> Value {
    our_part::body(&present.live, &present.json).unwrap_or(present.json)
}

pub struct DryRun<'a> {
    context: &'a JobContext,
    /// The namespaces that a sync would make first, as a dry run can't.
    coming_namespaces: BTreeSet<&'a str>,
    /// Likewise the kinds of the commit's CRDs.
    coming_kinds: BTreeSet<&'a Kind>,
}

impl<'a> DryRun<'a> {
    pub fn new(context: &'a JobContext, desired: &'a Desired) -> Self {
        let ids = desired.owners.keys();
        let namespaces = ids.filter(|id| id.kind == Kind::NAMESPACE);
        let units = desired.units.values();
        let defined = units.filter_map(|unit| unit.defines.as_ref());
        Self {
            context,
            coming_namespaces: namespaces.map(|id| &*id.name).collect(),
            coming_kinds: defined.map(|resource| &resource.kind).collect(),
        }
    }

    pub async fn try_unit(&self, unit: &Unit) -> Result<Vec<Change>, Refusal> {
        let mut changes = Vec::new();
        for object in &unit.objects {
            let id = &object.id;
            let known = self.context.live.get(id);
            if !may_be_written(self.step(object, known.as_deref())) {
                continue;
            }
            let found = self.context.discovery.resolve(&id.kind, &object.version);
            let found = found.await;
            match found.map_err(|error| error.problem(format!("look up {}", id.kind)))? {
                Some(resource) => {
                    let at = Location::new(&resource, id);
                    changes.extend(self.try_object(unit, at, object).await?);
                }
                None if self.coming_kinds.contains(&id.kind) => {
                    let after = Some(object.body());
                    changes.push(Change::new(&unit.id, id, Action::Create, None, after));
                }
                None if unit.may_go_without(&id.kind) => {}
                None => return Err(not_served(object).into()),
            }
        }
        Ok(changes)
    }

    fn step(&self, object: &Object, live: Option<&LiveObject>) -> Step {
        step::step(object, object.hash, live, self.context.instance())
    }

    async fn try_object(
        &self,
        unit: &Unit,
        at: Location<'_>,
        object: &Object,
    ) -> Result<Option<Change>, Refusal> {
        if let Some(known) = self.context.live.get(at.id)
            && self.step(object, Some(&known)) == Step::Verify
            && verify::check(self.context, at, object, &known).await == Integrity::Intact
        {
            return Ok(None);
        }
        let present = self.context.read(at).await?;
        let outcome = match &present {
            Some(present) => self.try_update(unit, at, object, present).await?,
            None => self.try_create(unit, at, object.body()).await?,
        };
        let Some((action, form)) = outcome else {
            return Ok(None);
        };
        let (before, after) = match form {
            Form::Stored(after) => (present.map(|present| present.json), after),
            Form::Declared(after) => (present.map(as_declared), after),
        };
        Ok(Some(Change::new(
            &unit.id,
            at.id,
            action,
            before,
            Some(after),
        )))
    }

    async fn try_create(
        &self,
        unit: &Unit,
        at: Location<'_>,
        body: Value,
    ) -> Result<Outcome, Stop> {
        let call = at.dry_run_apply(&body, &self.context.manager, true);
        let Err(error) = self.context.api.call(&call).await else {
            return Ok(Some((Action::Create, Form::Declared(body))));
        };
        let namespace = at.id.namespace.as_deref().unwrap_or_default();
        let lacks_namespace =
            error.is_about_namespace() && !self.coming_namespaces.contains(namespace);
        if lacks_namespace && is_outside_own_namespace(unit, at.id) {
            return Ok(None);
        }
        // Its namespace, or the role that it binds, comes with the same sync.
        if error.code() == 404 && !lacks_namespace {
            return Ok(Some((Action::Create, Form::Declared(body))));
        }
        Err(self.context.refused(at, &body, error))
    }

    async fn try_update(
        &self,
        unit: &Unit,
        at: Location<'_>,
        object: &Object,
        present: &FullObject,
    ) -> Result<Outcome, Refusal> {
        let context = self.context;
        let live = &*present.live;
        let action = match self.step(object, Some(live)) {
            Step::Nothing | Step::Suspended | Step::AwaitDeletion => return Ok(None),
            Step::Verify if verify::check(context, at, object, live).await == Integrity::Intact => {
                return Ok(None);
            }
            Step::Verify | Step::Apply => Action::Update,
            Step::Claim => {
                let allowed = adopt::check_allowed(&context.settings, &unit.id, at.id, live);
                allowed.map_err(|problem| Refusal {
                    stop: problem.into(),
                    other_owner: other_owner(live),
                })?;
                Action::Adopt
            }
        };
        let body = step::body(object, Some(live), context.instance());
        enforcement::check_kept(&context.settings, at.id, &body, live)?;
        let stays_headless =
            at.id.kind == Kind::SERVICE && replacement::stays_headless(&body, &present.json);
        match self.result_of_apply(at, &body, live).await {
            Ok(_) if stays_headless => Ok(Some((Action::Replace, Form::Declared(body)))),
            Ok(after) => Ok(Some((action, Form::Stored(after)))),
            Err(error) if error.is_immutable() => {
                let new_object = before_replace::check(context, at, &body, present).await?;
                Ok(Some((Action::Replace, Form::Declared(new_object.body))))
            }
            Err(error)
                if error.code() == 422 && !clashes::find(&body, &present.json).is_empty() =>
            {
                Ok(Some((action, Form::Declared(body))))
            }
            Err(error) => Err(context.refused(at, &body, error).into()),
        }
    }

    async fn result_of_apply(
        &self,
        at: Location<'_>,
        body: &Value,
        live: &LiveObject,
    ) -> Result<Value, ApiError> {
        let call = at.dry_run_apply(body, &self.context.manager, step::forces(Some(live)));
        self.context.api.call(&call.whole()).await?.parse()
    }
}

fn other_owner(live: &LiveObject) -> Option<Box<str>> {
    match &live.ownership {
        Ownership::OtherInstance(name) => Some(name.clone()),
        _ => None,
    }
}

fn may_be_written(step: Step) -> bool {
    matches!(step, Step::Verify | Step::Apply | Step::Claim)
}

/// Whether this is a collector's role in another namespace, which doesn't hold the collector up.
fn is_outside_own_namespace(unit: &Unit, id: &ObjectId) -> bool {
    unit.id.is_rendered() && id.namespace.as_deref() != unit.id.namespace()
}
