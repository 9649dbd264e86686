//! The pod's ports: those of `spec.ports`, then those of the config, each with a valid name of its own.

use std::collections::HashSet;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::compact::compact;
use crate::collector::Class;
use crate::collector::ports::{Listener, Purpose};
use crate::definition::spec::{ExtraPort, Protocol, Spec, given};
use crate::object::names;

#[derive(Clone, Debug)]
pub struct Port {
    pub purpose: Purpose,
    pub name: String,
    pub number: u16,
    pub target: IntOrString,
    pub protocol: Protocol,
    pub app_protocol: Option<String>,
    pub host_port: Option<u16>,
    /// A Prometheus exporter's port, which a monitor scrapes.
    pub exports_metrics: bool,
}

impl Port {
    fn declared(extra: &ExtraPort, listeners: &[Listener]) -> Self {
        let number = extra.port.get();
        let target = match &extra.target_port {
            None | Some(IntOrString::Int(0)) => IntOrString::Int(number.into()),
            Some(target) => target.clone(),
        };
        let exports_here = |listener: &Listener| is_exporter(listener) && listener.number == number;
        Self {
            purpose: Purpose::Data,
            name: given(&extra.name).unwrap_or_default().to_owned(),
            number,
            target,
            protocol: extra.protocol,
            app_protocol: extra.app_protocol.clone(),
            host_port: extra.host_port.filter(|number| *number != 0),
            exports_metrics: listeners.iter().any(exports_here),
        }
    }

    fn derived(listener: &Listener) -> Self {
        Self {
            purpose: listener.purpose,
            name: listener.name.clone(),
            number: listener.number,
            target: IntOrString::Int(listener.number.into()),
            protocol: listener.protocol,
            app_protocol: listener.app_protocol.map(str::to_owned),
            host_port: None,
            exports_metrics: is_exporter(listener),
        }
    }

    /// The number that the collector listens on.
    pub fn in_pod(&self) -> u16 {
        match self.target {
            IntOrString::Int(number) => u16::try_from(number).unwrap_or(self.number),
            IntOrString::String(_) => self.number,
        }
    }

    pub fn of_container(&self) -> Value {
        compact(json!({
            "name": self.name, "containerPort": self.in_pod(),
            "protocol": self.protocol, "hostPort": self.host_port,
        }))
    }

    pub fn of_service(&self) -> Value {
        compact(json!({
            "name": self.name, "port": self.number, "targetPort": self.target,
            "protocol": self.protocol, "appProtocol": self.app_protocol,
        }))
    }
}

fn is_exporter(listener: &Listener) -> bool {
    listener
        .component
        .is_some_and(|component| component.class == Class::Exporter)
}

pub fn assign(spec: &Spec, listeners: &[Listener]) -> Vec<Port> {
    let mut ports = Vec::new();
    // Data ports go into Services of their own, so the others may repeat their numbers.
    let mut data_sockets = HashSet::new();
    let mut other_sockets = HashSet::new();
    for extra in &spec.ports {
        data_sockets.insert((extra.port.get(), extra.protocol));
        ports.push(Port::declared(extra, listeners));
    }
    let mut sorted: Vec<_> = listeners.iter().collect();
    sorted.sort_by_key(|listener| (listener.purpose != Purpose::Data, &listener.name));
    for listener in sorted {
        let taken = match listener.purpose {
            Purpose::Data => &mut data_sockets,
            Purpose::Extension | Purpose::OwnMetrics => &mut other_sockets,
        };
        if taken.insert((listener.number, listener.protocol)) {
            ports.push(Port::derived(listener));
        }
    }
    name_distinctly(&mut ports);
    ports
}

fn name_distinctly(ports: &mut [Port]) {
    let mut taken = HashSet::new();
    let mut unnamed = Vec::new();
    for port in ports {
        if !names::is_port_name(&port.name) || !taken.insert(port.name.clone()) {
            unnamed.push(port);
        }
    }
    for port in unnamed {
        port.name = format!("port-{}", port.number);
        let mut count = 1;
        while !taken.insert(port.name.clone()) {
            count += 1;
            port.name = format!("port-{}-{count}", port.number);
        }
    }
}

/// One port for each socket in the pod: a container's ports are keyed by number and protocol.
pub fn in_pod(ports: &[Port]) -> impl Iterator<Item = &Port> {
    let mut sockets = HashSet::new();
    ports
        .iter()
        .filter(move |port| sockets.insert((port.in_pod(), port.protocol)))
}
