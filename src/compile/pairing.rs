//! What a `TargetAllocator` and the collector that names it know of each other. They may be in different files.

use std::collections::HashMap;
use std::sync::Arc;

use crate::definition::allocator::Mtls;
use crate::object::UnitId;
use crate::render::Served;

/// What one of the two tells the other.
#[derive(Clone, Debug, PartialEq)]
pub enum Offer {
    Allocator(Arc<Serving>),
    Collector(Arc<Served>),
    /// It has an error, so what runs is an earlier form of which nothing is known here.
    Broken,
    /// A collector that has an allocator in its own `spec`, or that can't use one.
    Declined,
}

/// What a collector must know of its allocator.
#[derive(Debug, PartialEq)]
pub struct Serving {
    pub account: String,
    pub mtls: Mtls,
    pub hands_out_secrets: bool,
    pub is_per_node: bool,
}

#[derive(Clone, Debug)]
pub struct Pairing {
    pub allocator: UnitId,
    pub offer: Offer,
    /// What the units on the other side offered when this one was compiled.
    pub others: Vec<(UnitId, Offer)>,
}

/// Every offer in a commit, by the allocator that it concerns.
#[derive(Default)]
pub struct Partners(HashMap<UnitId, Vec<(UnitId, Offer)>>);

impl Partners {
    pub fn add(&mut self, unit: &UnitId, pairing: &Pairing) {
        if pairing.offer != Offer::Declined {
            let offers = self.0.entry(pairing.allocator.clone()).or_default();
            offers.push((unit.clone(), pairing.offer.clone()));
        }
    }

    /// The collectors if `unit` is the allocator, and else the allocator.
    pub fn across_from(&self, unit: &UnitId, allocator: &UnitId) -> Vec<(UnitId, Offer)> {
        let offers = self.0.get(allocator).into_iter().flatten();
        let is_across = |(other, _): &&(UnitId, Offer)| other.is_collector() != unit.is_collector();
        offers.filter(is_across).cloned().collect()
    }
}
