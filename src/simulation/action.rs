//! All that can be done to the daemon from outside. Any action can follow any other, so a trace can be shrunk freely.

use super::outages::WriteFault;
use super::stored::{Claim, Mark};
use super::tree::{Edit, Path};
use crate::object::Kind;

/// The first object that came from this file, and that is of this sort.
#[derive(Clone, Copy, Debug)]
pub struct Target(pub Path, pub Sort);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Workload,
    Service,
    Role,
    /// A ConfigMap or a Secret.
    Data,
    Account,
}

impl Sort {
    pub fn includes(self, kind: &Kind) -> bool {
        match self {
            Self::Workload => kind.is_workload(),
            Self::Service => *kind == Kind::SERVICE,
            Self::Role => *kind == Kind::ROLE,
            Self::Data => [Kind::CONFIG_MAP, Kind::SECRET].contains(kind),
            Self::Account => *kind == Kind::SERVICE_ACCOUNT,
        }
    }
}

/// What someone else does to an object.
#[derive(Clone, Copy, Debug)]
pub enum ForeignEdit {
    Delete,
    ChangeOurField,
    AddField,
    /// Only where Git sets no count.
    Scale(i64),
    KillPod,
    /// For a copy or a foreign object: deletes ours, and puts that in its place.
    SetClaim(Claim),
    SetMark(Mark),
}

#[derive(Clone, Debug)]
pub enum Outage {
    Git,
    /// After so many good writes, one goes wrong.
    Write(usize, WriteFault),
    StateWrite(WriteFault),
    PolicyDenies(Kind),
    CannotList(Kind),
    WatchStalls(Kind),
    WatchLosesEvents(Kind),
    KubernetesStalls,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// The daemon and Kubernetes take up to so many steps, in an order that the seed picks.
    Run {
        steps: usize,
        seed: u64,
    },
    /// Outages end, except Git's, and the cluster must converge.
    Settle,
    Wait {
        seconds: u64,
    },
    Commit(Vec<Edit>),
    /// A commit that undoes the last.
    Revert,
    /// The old commits are gone from the remote.
    ForcePush,
    /// The poll's timer, which under a schedule takes no new commit.
    Poll,
    /// A change window, or a webhook where there is no schedule.
    Trigger,
    /// Confirms the hold that the status shows.
    Confirm,
    Pause,
    Resume,
    Foreign(Target, ForeignEdit),
    /// Others take their marks and their objects away.
    UndoForeignEdits,
    DeleteState,
    Begin(Outage),
    EndOutages,
    LeaseLapses,
    /// The standby replica takes the Lease.
    FailOver,
    Restart,
}
