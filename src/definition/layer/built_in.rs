//! The layers that come with otelsync. A change to one would roll its users, so a better one gets a new version.

macro_rules! by_name {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("built_in/", $name, ".yaml")))),*]
    };
}

pub const ALL: [(&str, &str); 7] = by_name![
    "cluster-events@v1",
    "cluster-metrics@v1",
    "host-metrics@v1",
    "kubelet-metrics@v1",
    "kubernetes-attributes@v1",
    "kubernetes-attributes-on-node@v1",
    "pod-logs@v1"
];
