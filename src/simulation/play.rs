//! Plays a scenario's actions on a world.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;

use super::action::{Action, Outage};
use super::commit::Cache;
use super::coverage::Coverage;
use super::daemon::Daemon;
use super::oracle::{Promise, Verdict};
use super::scenario::Scenario;
use super::trace::Trace;
use super::world::World;
use super::{foreign, settle};
use crate::model::request::{Reason, Request};

pub fn play(
    scenario: &Scenario,
    cache: &mut Cache,
    coverage: &mut Coverage,
    trace: &mut Trace,
) -> Verdict {
    let run = AssertUnwindSafe(|| {
        let world = &mut World::new(scenario, cache, coverage, trace);
        world.begin_term(true);
        for action in scenario.actions.iter().chain([&Action::Settle]) {
            world.trace.note(|| format!("{action:?}"));
            act(world, action)?;
            world.end_step();
        }
        Ok(())
    });
    catch_unwind(run).unwrap_or_else(|_| Promise::NoPanic.broken("see the message above"))
}

fn act(world: &mut World, action: &Action) -> Verdict {
    match action {
        Action::Run { steps, seed } => return run(world, *steps, *seed),
        Action::Settle => return settle::settle(world),
        Action::Wait { seconds } => world.clock.advance(Duration::from_secs(*seconds)),
        Action::Commit(edits) => world.git.commit(edits, world.cache),
        Action::Revert => world.git.revert(world.cache),
        Action::ForcePush => world.git.force_push(world.cache),
        Action::Poll => world.leader.poll(),
        Action::Trigger if world.is_scheduled() => open_window(world),
        Action::Trigger => world.leader.request(Reason::Webhook),
        Action::Confirm => confirm(world),
        Action::Pause => ask_for_pause(world, true),
        Action::Resume => ask_for_pause(world, false),
        Action::Foreign(target, edit) => {
            world.oracle.note_foreign_edit(target.0);
            foreign::edit(&mut world.cluster, *target, *edit);
            world.oracle.note_unlabelled(&world.cluster);
        }
        Action::UndoForeignEdits => foreign::undo(&mut world.cluster),
        Action::DeleteState => world.cluster.state = None,
        Action::Begin(outage) => begin_outage(world, outage),
        Action::EndOutages => {
            world.outages = Default::default();
            world.git.is_down = false;
        }
        Action::LeaseLapses => {
            world.end_term();
            world.begin_term(false);
        }
        Action::FailOver => fail_over(world),
        Action::Restart => restart(world),
    }
    Ok(())
}

fn run(world: &mut World, steps: usize, seed: u64) -> Verdict {
    let rng = &mut Rng::with_seed(seed);
    for _ in 0..steps {
        if !world.step(rng)? {
            break;
        }
    }
    Ok(())
}

fn open_window(world: &mut World) {
    let term = &world.leader.term;
    let may_be_paused = world.leader.controller.is_paused() || !term.waiting_pauses.is_empty();
    let orders = &mut world.oracle.orders;
    orders.due_commit = (!may_be_paused).then_some(world.git.head().number);
    world.leader.request(Reason::Schedule);
}

fn confirm(world: &mut World) {
    let Some(hold) = world.leader.status(world.clock.now()).hold else {
        return;
    };
    let commit = world.git.find(&hold.commit);
    world.oracle.holds.confirm(&hold, commit);
    let request = Request {
        reasons: [Reason::Manual].into(),
        confirmations: vec![hold.commit],
    };
    world.leader.request(request);
}

fn ask_for_pause(world: &mut World, paused: bool) {
    let orders = &mut world.oracle.orders;
    orders.paused.take_if(|agreed| *agreed != paused);
    if paused {
        orders.due_commit = None;
    }
    world.leader.term.waiting_pauses.push_back(paused);
}

fn begin_outage(world: &mut World, outage: &Outage) {
    let outages = &mut world.outages;
    let watches = &mut world.leader.term.watches;
    match outage.clone() {
        Outage::Git => world.git.is_down = true,
        Outage::Write(good_writes, fault) => {
            outages.writes = vec![None; good_writes];
            outages.writes.insert(0, Some(fault));
        }
        Outage::StateWrite(fault) => outages.state_write = Some(fault),
        Outage::PolicyDenies(kind) => outages.denied = Some(kind),
        Outage::CannotList(kind) => {
            watches.stop(&kind);
            outages.unlistable = Some(kind);
        }
        Outage::WatchStalls(kind) => outages.stalled = Some(kind),
        Outage::WatchLosesEvents(kind) => watches.lose_events(&kind),
        Outage::KubernetesStalls => outages.is_kubernetes_stalled = true,
    }
}

/// The old leader stays as the standby, with all that it remembers.
fn fail_over(world: &mut World) {
    world.end_term();
    world.standby.waiting_sync = world.leader.waiting_sync.take();
    std::mem::swap(&mut world.leader, &mut world.standby);
    world.oracle.note_new_process();
    world.begin_term(true);
}

fn restart(world: &mut World) {
    world.end_term();
    world.leader = Daemon::start(world.settings.clone(), world.cluster.version);
    world.oracle.note_new_process();
    if world.cluster.state.is_none() {
        world
            .oracle
            .note_start_without_state(world.git.head(), &world.cluster);
    }
    world.begin_term(true);
}
