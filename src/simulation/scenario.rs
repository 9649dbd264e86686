//! Draws the settings and the actions of one run from its seed.

use fastrand::Rng;

use super::action::{Action, ForeignEdit, Outage, Sort, Target};
use super::file::{Flaw, Mode};
use super::oracle::LIMITS;
use super::outages::WriteFault;
use super::stored::{Claim, Mark};
use super::tree::{COLLECTORS, CONFIG_MAPS, Edit, Path, SCALED, SECRET};
use crate::model::settings::{Operation, Settings};
use crate::model::state::Origin;
use crate::object::{Instance, Kind};

const EPISODES: usize = 24;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub is_scheduled: bool,
    pub concurrency: usize,
    pub actions: Vec<Action>,
}

/// Draws the actions of one episode.
type Topic = fn(&mut Rng) -> Vec<Action>;

/// Each with its weight.
const TOPICS: [(usize, Topic); 14] = [
    (2, mass_removal),
    (3, troubled_rollout),
    (2, slow_rename_of_secret),
    (1, move_of_scaled_collector),
    (1, interrupted_replacement),
    (1, fight),
    (5, foreign_edit),
    (4, outage),
    (2, change_of_leader),
    (3, change_of_leader_during_sync),
    (1, drift_of_broken_unit),
    (1, pause),
    (2, confirmation),
    (1, loss),
];

impl Scenario {
    pub fn generate(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        // Each run leaves some topics out, or the commonest troubles would crowd out the rare meetings of others.
        let mut topics: Vec<Topic> = [commit as Topic; 10].into();
        for (weight, topic) in TOPICS {
            if rng.usize(..3) > 0 {
                topics.extend(vec![topic; weight]);
            }
        }
        let mut actions = vec![Action::Settle];
        for _ in 0..EPISODES {
            actions.extend(pick(rng, &topics)(rng));
            actions.push(interlude(rng));
            actions.extend(relief(rng));
        }
        Self {
            seed,
            is_scheduled: rng.usize(..3) == 0,
            concurrency: pick(rng, &[1, 2, 8]),
            actions,
        }
    }

    /// With no action, for the sake of its settings.
    pub fn plain() -> Self {
        Self {
            seed: 0,
            is_scheduled: false,
            concurrency: 8,
            actions: Vec::new(),
        }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            instance: Instance::default(),
            state_namespace: "system".to_owned(),
            namespaces: Vec::new(),
            origin: Origin::default(),
            rebind: false,
            adopt: globset::GlobSet::empty(),
            may_loosen_pod_security: false,
            limits: LIMITS,
            concurrency: self.concurrency,
            flow_interval: None,
            soak: None,
            judges_commits: true,
            policies: Default::default(),
            operation: if self.is_scheduled {
                Operation::Scheduled
            } else {
                Operation::Continuous
            },
        }
    }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Often too short for the daemon to finish, so that the next episode meets it halfway.
fn interlude(rng: &mut Rng) -> Action {
    let most = match rng.usize(..8) {
        0 => return Action::Settle,
        1 | 2 => 8,
        3..=5 => 40,
        _ => 200,
    };
    run(rng, most)
}

fn run(rng: &mut Rng, most: usize) -> Action {
    Action::Run {
        steps: rng.usize(1..=most),
        seed: rng.u64(..1000),
    }
}

/// Ends a trouble, or lets time pass.
fn relief(rng: &mut Rng) -> Option<Action> {
    Some(match rng.usize(..16) {
        0 | 1 => Action::EndOutages,
        2 => Action::UndoForeignEdits,
        3 | 4 => Action::Resume,
        5 | 6 => Action::Poll,
        7..=9 => Action::Wait {
            seconds: pick(rng, &[1, 5, 60]),
        },
        _ => return None,
    })
}

fn any_path(rng: &mut Rng) -> Path {
    match rng.usize(..6) {
        0 => SECRET,
        1 => rng.usize(CONFIG_MAPS),
        _ => rng.usize(COLLECTORS),
    }
}

fn flaw(rng: &mut Rng) -> Flaw {
    use Flaw::{Crashing, Garbled, RequestAboveLimit, UnknownField, Unmanaged};
    pick(
        rng,
        &[
            Garbled,
            UnknownField,
            RequestAboveLimit,
            Crashing,
            Unmanaged,
        ],
    )
}

fn edits(rng: &mut Rng) -> Vec<Edit> {
    use Mode::{DaemonSet, Deployment, OrderedStatefulSet, StatefulSet};
    let path = any_path(rng);
    let collector = rng.usize(COLLECTORS);
    let mode = pick(
        rng,
        &[Deployment, DaemonSet, StatefulSet, OrderedStatefulSet],
    );
    let spoil = Edit::Spoil(collector, flaw(rng));
    match rng.usize(..26) {
        0..=3 => vec![Edit::Change(path)],
        4 | 5 => vec![Edit::ChangeBack(collector)],
        6 => vec![Edit::Change(collector), spoil],
        7 | 8 => vec![Edit::SetMode(collector, mode)],
        9 => vec![Edit::SetMode(SCALED, OrderedStatefulSet)],
        10 => vec![Edit::ToggleAutoscaler(collector)],
        11 | 12 => vec![Edit::Rename(path)],
        13 => vec![Edit::Rename(SECRET)],
        14 => vec![Edit::Rename(collector), spoil],
        15 => vec![Edit::MoveToOtherNamespace(collector)],
        16 | 17 => vec![spoil],
        18 => vec![Edit::Spoil(path, Flaw::Garbled)],
        19 | 20 => vec![Edit::Mend(collector), Edit::Change(collector)],
        21 | 22 => vec![Edit::MendAll],
        23 => vec![Edit::Remove(path)],
        _ => vec![Edit::Restore(path), Edit::Restore(collector)],
    }
}

fn commit(rng: &mut Rng) -> Vec<Action> {
    let commit = match rng.usize(..12) {
        0 => Action::Revert,
        1 => Action::Commit([edits(rng), edits(rng)].concat()),
        _ => Action::Commit(edits(rng)),
    };
    match rng.usize(..8) {
        0 => vec![commit],
        1 => vec![commit, Action::Poll],
        _ => vec![commit, Action::Trigger],
    }
}

fn mass_removal(rng: &mut Rng) -> Vec<Action> {
    let edit = pick(rng, &[Edit::RemoveConfigMaps, Edit::Flood, Edit::RemoveAll]);
    let mut actions = vec![Action::Commit(vec![edit]), Action::Trigger, run(rng, 150)];
    if rng.bool() {
        actions.extend([Action::Confirm, interlude(rng)]);
    }
    if rng.usize(..4) > 0 {
        actions.extend([Action::Revert, Action::Trigger]);
    }
    actions
}

/// A second commit meets the first halfway, during an outage.
fn troubled_rollout(rng: &mut Rng) -> Vec<Action> {
    let path = rng.usize(COLLECTORS);
    let mut actions = outage(rng);
    for _ in 0..2 {
        let spoil = Edit::Spoil(path, flaw(rng));
        let changes = [
            Edit::Change(path),
            Edit::ChangeBack(path),
            Edit::Rename(path),
        ];
        let mut edits = vec![Edit::Mend(path), pick(rng, &changes)];
        edits.extend(pick(rng, &[None, None, Some(spoil)]));
        actions.extend([Action::Commit(edits), Action::Trigger, run(rng, 50)]);
    }
    actions
}

fn slow_rename_of_secret(rng: &mut Rng) -> Vec<Action> {
    let suspend = ForeignEdit::SetMark(Mark::Suspend);
    let hindrances = [
        Action::Begin(Outage::KubernetesStalls),
        Action::Foreign(Target(0, Sort::Workload), suspend),
        Action::Commit(vec![Edit::Spoil(0, flaw(rng))]),
    ];
    let rename = Action::Commit(vec![Edit::Rename(SECRET)]);
    vec![pick(rng, &hindrances), rename, Action::Trigger]
}

fn move_of_scaled_collector(rng: &mut Rng) -> Vec<Action> {
    let moves = [
        Edit::Rename(SCALED),
        Edit::MoveToOtherNamespace(SCALED),
        Edit::SetMode(SCALED, Mode::Deployment),
    ];
    vec![
        Action::Foreign(Target(SCALED, Sort::Workload), ForeignEdit::Scale(3)),
        Action::Settle,
        Action::Commit(vec![pick(rng, &moves)]),
        Action::Trigger,
    ]
}

fn interrupted_replacement(rng: &mut Rng) -> Vec<Action> {
    let mode = pick(rng, &[Mode::StatefulSet, Mode::OrderedStatefulSet]);
    let mut actions = vec![
        Action::Foreign(Target(SCALED, Sort::Workload), ForeignEdit::AddField),
        Action::Commit(vec![Edit::SetMode(SCALED, mode), Edit::Change(SCALED)]),
        Action::Trigger,
        run(rng, 40),
    ];
    actions.extend(pick(rng, &[outage as Topic, change_of_leader, pause])(rng));
    actions
}

/// The same edit, often enough for its repairs to be slowed.
fn fight(rng: &mut Rng) -> Vec<Action> {
    let target = Target(rng.usize(COLLECTORS), Sort::Service);
    let edit = pick(rng, &[ForeignEdit::Delete, ForeignEdit::ChangeOurField]);
    let rounds = (0..7).map(|_| [Action::Foreign(target, edit), run(rng, 30)]);
    rounds.flatten().collect()
}

fn foreign_edit(rng: &mut Rng) -> Vec<Action> {
    use Claim::{Copy, Foreign, LabelRemoved, LabelTaken};
    use Mark::{Controller, Finalizer, NeverPrune, Suspend};
    use Sort::{Account, Data, Role, Service, Workload};
    let path = any_path(rng);
    let sort = if COLLECTORS.contains(&path) {
        pick(rng, &[Workload, Service, Role, Data, Account])
    } else {
        Data
    };
    let any = Target(path, sort);
    let workload = Target(rng.usize(COLLECTORS), Workload);
    let claim = pick(rng, &[LabelTaken, LabelRemoved, Copy, Foreign]);
    let mark = pick(rng, &[Suspend, NeverPrune, Controller, Finalizer]);
    vec![match rng.usize(..12) {
        0..=2 => Action::Foreign(any, ForeignEdit::Delete),
        3 | 4 => Action::Foreign(any, ForeignEdit::ChangeOurField),
        5 => Action::Foreign(workload, ForeignEdit::AddField),
        6 => Action::Foreign(Target(SCALED, Workload), ForeignEdit::Scale(rng.i64(2..4))),
        7 => Action::Foreign(workload, ForeignEdit::KillPod),
        8 | 9 => Action::Foreign(any, ForeignEdit::SetClaim(claim)),
        _ => Action::Foreign(any, ForeignEdit::SetMark(mark)),
    }]
}

fn outage(rng: &mut Rng) -> Vec<Action> {
    let kinds = [
        Kind::DEPLOYMENT,
        Kind::STATEFUL_SET,
        Kind::SERVICE,
        Kind::ROLE,
        Kind::CONFIG_MAP,
        Kind::SECRET,
        Kind::POD,
    ];
    let kind = pick(rng, &kinds);
    let fault = pick(rng, &[WriteFault::Refused, WriteFault::AnswerLost]);
    let outage = match rng.usize(..11) {
        0 | 1 => Outage::Git,
        2..=4 => Outage::Write(rng.usize(..8), fault),
        5 => Outage::StateWrite(fault),
        6 => Outage::PolicyDenies(kind),
        7 => Outage::CannotList(kind),
        8 => Outage::WatchStalls(kind),
        9 => Outage::WatchLosesEvents(kind),
        _ => Outage::KubernetesStalls,
    };
    vec![Action::Begin(outage)]
}

fn change_of_leader(rng: &mut Rng) -> Vec<Action> {
    vec![match rng.usize(..10) {
        0..=3 => Action::LeaseLapses,
        4 | 5 => Action::FailOver,
        _ => Action::Restart,
    }]
}

fn change_of_leader_during_sync(rng: &mut Rng) -> Vec<Action> {
    let mut actions = commit(rng);
    actions.push(run(rng, 40));
    actions.extend(change_of_leader(rng));
    actions
}

/// What is deleted between two terms can't be read back from the cluster.
fn drift_of_broken_unit(rng: &mut Rng) -> Vec<Action> {
    let path = rng.usize(COLLECTORS);
    let spoil = Action::Commit(vec![Edit::Spoil(path, flaw(rng))]);
    let sort = pick(rng, &[Sort::Workload, Sort::Service, Sort::Role]);
    let mut actions = vec![spoil, Action::Trigger, interlude(rng)];
    actions.extend(change_of_leader(rng));
    actions.push(Action::Foreign(Target(path, sort), ForeignEdit::Delete));
    actions
}

fn pause(_: &mut Rng) -> Vec<Action> {
    vec![Action::Pause]
}

fn confirmation(_: &mut Rng) -> Vec<Action> {
    vec![Action::Confirm]
}

fn loss(rng: &mut Rng) -> Vec<Action> {
    let loss = pick(rng, &[Action::DeleteState, Action::ForcePush]);
    if rng.bool() {
        vec![loss]
    } else {
        vec![loss, Action::Restart]
    }
}
