//! All that lasts only as long as this process holds the Lease.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, oneshot, watch};
use tokio::task::JoinSet;
use tokio_util::time::DelayQueue;

use super::command::{OrderCall, PauseCall, SyncCall};
use super::loader::Loader;
use crate::cluster::api::Api;
use crate::cluster::applications::ApplicationWatch;
use crate::cluster::events::Events;
use crate::cluster::live::Live;
use crate::cluster::state::StateStore;
use crate::controller::{Input, Timer};
use crate::model::rollout_status::Obeyed;
use crate::model::settings::Settings;
use crate::model::status::SyncReport;
use crate::problem::Problem;
use crate::scrape::Scraper;
use crate::workers::Workers;

/// A pod gets one interval to answer, within these bounds.
const SHORTEST_SCRAPE_DEADLINE: Duration = Duration::from_secs(1);
const LONGEST_SCRAPE_DEADLINE: Duration = Duration::from_secs(2);

/// Dropping it ends its tasks, timers and watches, so that nothing of it reaches the controller afterwards.
pub struct TermResources {
    pub api: Api,
    pub live: Arc<Live>,
    pub workers: Arc<Workers>,
    pub store: Arc<StateStore>,
    pub events: Events,
    /// `None` if the flow is not read.
    pub scraper: Option<Scraper>,
    /// `None` until injection is known to be in use.
    pub applications: Option<ApplicationWatch>,
    /// Borrowed from the driver for the term.
    pub loader: Arc<Mutex<Loader>>,
    /// The effects under way. Each ends with its answer, if it has one.
    pub tasks: JoinSet<Option<Input>>,
    pub timers: DelayQueue<Timer>,
    pub progress: watch::Sender<()>,
    /// The caller of the sync that is running.
    pub sync: Option<oneshot::Sender<SyncReport>>,
    pub waiting_syncs: VecDeque<SyncCall>,
    /// The caller of the pause or resume that is being stored.
    pub pause: Option<oneshot::Sender<Result<(), Problem>>>,
    pub waiting_pauses: VecDeque<PauseCall>,
    /// The caller of the order that is being stored.
    pub order: Option<oneshot::Sender<Result<Obeyed, Problem>>>,
    pub waiting_orders: VecDeque<OrderCall>,
}

impl TermResources {
    pub fn new(api: Api, settings: &Arc<Settings>, loader: Arc<Mutex<Loader>>) -> Self {
        let live = Arc::<Live>::default();
        let workers = Workers::new(api.clone(), settings.clone(), live.clone());
        let store = StateStore::new(api.clone(), &settings.state_namespace, &settings.instance);
        Self {
            events: Events::start(api.clone(), settings.instance.clone()),
            scraper: settings.flow_interval.map(start_scraper),
            applications: None,
            api,
            live,
            workers: Arc::new(workers),
            store: Arc::new(store),
            loader,
            tasks: JoinSet::new(),
            timers: DelayQueue::new(),
            progress: watch::Sender::default(),
            sync: None,
            waiting_syncs: VecDeque::new(),
            pause: None,
            waiting_pauses: VecDeque::new(),
            order: None,
            waiting_orders: VecDeque::new(),
        }
    }

    /// Sends the last Events, starts no more writes, and waits for those under way.
    pub async fn wind_down(&self) {
        self.events.flush().await;
        self.api.gate.stop();
        self.api.gate.drain().await;
    }
}

fn start_scraper(interval: Duration) -> Scraper {
    Scraper::start(interval.clamp(SHORTEST_SCRAPE_DEADLINE, LONGEST_SCRAPE_DEADLINE))
}
