//! The pod's ports: those of `spec.ports`, then those of the config, each with a valid name of its own.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::compact::compact;
use crate::collector::Class;
use crate::collector::ports::{Listener, Purpose};
use crate::definition::spec::{Protocol, Spec, given};
use crate::object::names;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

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
    /// The number that the collector listens on.
    pub fn in_pod(&self) -> u16 {
        match self.target {
            IntOrString::Int(number) => u16::try_from(number).unwrap_or(self.number),
            IntOrString::String(_) => self.number,
        }
    }

    pub fn of_service(&self) -> Value {
        compact(json!({
            "name": self.name, "port": self.number, "targetPort": self.target,
            "protocol": self.protocol, "appProtocol": self.app_protocol,
        }))
    }
}

pub fn assign(spec: &Spec, listeners: &[Listener]) -> Vec<Port> {
    let exports = |listener: &Listener| {
        listener
            .component
            .is_some_and(|component| component.class == Class::Exporter)
    };
    let mut ports: Vec<_> = (spec.ports.iter())
        .map(|extra| Port {
            purpose: Purpose::Data,
            name: given(&extra.name).unwrap_or_default().to_owned(),
            number: extra.port.get(),
            target: extra
                .target_port
                .clone()
                .filter(|target| *target != IntOrString::Int(0))
                .unwrap_or(IntOrString::Int(extra.port.get().into())),
            protocol: extra.protocol,
            app_protocol: extra.app_protocol.clone(),
            host_port: extra.host_port.filter(|number| *number != 0),
            exports_metrics: listeners
                .iter()
                .any(|listener| exports(listener) && listener.number == extra.port.get()),
        })
        .collect();
    let mut sockets: HashSet<_> = ports
        .iter()
        .map(|port| (port.number, port.protocol))
        .collect();
    let mut derived: Vec<_> = listeners.iter().collect();
    derived.sort_by_key(|listener| (listener.purpose != Purpose::Data, &listener.name));
    let mut others = HashSet::new();
    for listener in derived {
        let taken = if listener.purpose == Purpose::Data {
            &mut sockets
        } else {
            &mut others
        };
        if taken.insert((listener.number, listener.protocol)) {
            ports.push(Port {
                purpose: listener.purpose,
                name: listener.name.clone(),
                number: listener.number,
                target: IntOrString::Int(listener.number.into()),
                protocol: listener.protocol,
                app_protocol: listener.app_protocol.map(str::to_owned),
                host_port: None,
                exports_metrics: exports(listener),
            });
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
        let number = port.number;
        let fallbacks = std::iter::once(format!("port-{number}"))
            .chain((2..).map(|count| format!("port-{number}-{count}")));
        port.name = fallbacks
            .into_iter()
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default();
    }
}

/// One port for each socket in the pod: a container's ports are keyed by number and protocol.
pub fn in_pod(ports: &[Port]) -> impl Iterator<Item = &Port> {
    let mut seen = HashSet::new();
    ports
        .iter()
        .filter(move |port| seen.insert((port.in_pod(), port.protocol)))
}
