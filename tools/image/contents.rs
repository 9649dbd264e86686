//! What the image holds, and how it starts.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{project, tools};
use crate::layer::Layer;
use crate::program::Program;

/// A number, as only by that can a kubelet tell that it isn't root.
const USER: u64 = 65532;
const HOME: &str = "home/nonroot";
const AUTHORITIES: &str = "etc/ssl/certs/ca-certificates.crt";

/// Mozilla's certificate authorities and IANA's time zones, as conda-forge packs them.
pub struct Data(pub PathBuf);

impl Data {
    pub fn install() -> Self {
        let packages = ["ca-certificates", "tzdata"].map(String::from);
        Self(tools::install_packages(&packages))
    }
}

/// From the one that changes least to the one that changes most.
pub fn layers(program: &Program, kustomize: &Path, data: &Data, sbom: &str) -> [Layer; 3] {
    let read = |file: &Path| fs::read(file).unwrap();
    let mut system = Layer::default();
    system.add_file(
        "etc/passwd",
        format!("nonroot:x:{USER}:{USER}::/{HOME}:/sbin/nologin\n"),
    );
    system.add_file("etc/group", format!("nonroot:x:{USER}:\n"));
    system.add_folder(HOME, 0o755, USER);
    system.add_folder("tmp", 0o1777, 0);
    system.add_file(AUTHORITIES, read(&data.0.join("ssl/cacert.pem")));
    system.add_tree("usr/share/zoneinfo", &data.0.join("share/zoneinfo"));

    let mut tool = Layer::default();
    tool.add_program("usr/local/bin/kustomize", read(kustomize));

    let mut own = Layer::default();
    own.add_program("usr/local/bin/otelsync", read(&program.file));
    own.add_file("usr/share/otelsync/LICENSE", read(&project("LICENSE")));
    own.add_file("usr/share/otelsync/sbom.cdx.json", sbom);
    [system, tool, own]
}

pub fn config() -> Value {
    json!({
        "User": format!("{USER}:{USER}"),
        "Entrypoint": ["otelsync"],
        "Env": ["PATH=/usr/local/bin:/usr/bin:/bin", format!("SSL_CERT_FILE=/{AUTHORITIES}")],
        "WorkingDir": format!("/{HOME}"),
        "ExposedPorts": {"8080/tcp": {}},
        "Labels": {
            "org.opencontainers.image.title": env!("CARGO_PKG_NAME"),
            "org.opencontainers.image.version": env!("CARGO_PKG_VERSION"),
            "org.opencontainers.image.description": env!("CARGO_PKG_DESCRIPTION"),
            "org.opencontainers.image.licenses": env!("CARGO_PKG_LICENSE"),
        },
    })
}
