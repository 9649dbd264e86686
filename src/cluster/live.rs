//! Shares what is known of the cluster between those who learn it and the one who acts on it.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use crate::model::live::LiveObject;
use crate::model::observed::Observed;
use crate::object::ObjectId;

#[derive(Default)]
pub struct Live {
    observed: Mutex<Observed>,
    news: watch::Sender<()>,
}

impl Live {
    /// A change made through this guard wakes nobody: use [`Self::change`] for that.
    pub fn observed(&self) -> MutexGuard<'_, Observed> {
        self.observed.lock()
    }

    pub fn get(&self, id: &ObjectId) -> Option<Arc<LiveObject>> {
        self.observed().objects().get(id).cloned()
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Observed) -> T) -> T {
        let mut observed = self.observed();
        let result = change(&mut observed);
        if observed.has_news() {
            self.news.send_replace(());
        }
        result
    }

    /// Returns once there is news. It takes none, so it is safe to cancel.
    pub async fn await_news(&self) {
        let mut news = self.news.subscribe();
        while !self.observed().has_news() {
            news.changed().await.expect("`self` holds the sender");
        }
    }
}
