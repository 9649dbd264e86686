//! What is out of order at the moment.

use crate::object::Kind;

/// How a write goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteFault {
    /// It has no effect.
    Refused,
    /// It takes effect, and the caller gets an error.
    AnswerLost,
}

#[derive(Debug, Default)]
pub struct Outages {
    /// For the next writes to objects, the last one first. `None` lets a write through.
    pub writes: Vec<Option<WriteFault>>,
    /// For the next write to the state.
    pub state_write: Option<WriteFault>,
    /// An admission policy refuses applies of this kind, and their dry runs.
    pub denied: Option<Kind>,
    /// This kind can be neither listed nor watched.
    pub unlistable: Option<Kind>,
    /// This kind's watch delivers nothing.
    pub stalled: Option<Kind>,
    /// Pods neither start nor end.
    pub is_kubernetes_stalled: bool,
}
