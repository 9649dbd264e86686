//! A throwaway control plane on loopback: real etcd, kube-apiserver with RBAC, and the controller manager.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use serde_json::json;

use super::kube::Kube;
use super::process::{Process, Scratch, output};
use super::{eventually, free_port, tools, write_certificates};

#[derive(Clone, Copy, PartialEq)]
pub enum Controllers {
    None,
    /// Garbage collection and the deletion of namespaces. Workloads' statuses are left for a test to write.
    Cleanup,
    All,
}

pub struct Plane {
    processes: Mutex<Vec<Process>>,
    pub admin: Kube,
    pub authority: String,
    pub port: u16,
    etcd_port: u16,
    serves_policies: bool,
    pub folder: Scratch,
}

/// Of the API server that is run.
fn minor_version() -> u32 {
    static MINOR: LazyLock<u32> = LazyLock::new(|| {
        let version = output(tools::command("kube-apiserver").arg("--version"));
        version.split('.').nth(1).unwrap().parse().unwrap()
    });
    *MINOR
}

impl Plane {
    /// For tests that keep to namespaces and an instance of their own.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Plane> = LazyLock::new(|| Plane::start(Controllers::Cleanup));
        &SHARED
    }

    pub fn shared_with_controllers() -> &'static Self {
        static SHARED: LazyLock<Plane> = LazyLock::new(|| Plane::start(Controllers::All));
        &SHARED
    }

    pub fn start(controllers: Controllers) -> Self {
        let folder = Scratch::new();
        let authority = write_certificates(&folder);
        let mut random = [0; 16];
        getrandom::fill(&mut random).unwrap();
        let token = hex::encode(random);
        let port = free_port();
        let etcd_port = free_port();
        folder.write(
            "tokens.csv",
            format!("{token},admin,admin,system:masters\n"),
        );
        let rules = json!([{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}, {"level": "Metadata", "nonResourceURLs": ["/version"]}]);
        folder.write("audit.json", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules}).to_string());

        let admin = Kube::new(format!("https://127.0.0.1:{port}"), &authority, token);
        let plane = Self {
            processes: Mutex::default(),
            admin,
            authority,
            port,
            etcd_port,
            // One of the two shared planes stands for the clusters that lack them.
            serves_policies: controllers != Controllers::All && minor_version() >= 34,
            folder,
        };
        plane.start_etcd();
        plane.start_api_server();
        plane.kubeconfig(
            "kubeconfig",
            &plane.admin.url,
            &plane.admin.token,
            "default",
        );
        plane.start_controllers(controllers);
        plane
    }

    /// The garbage collector takes half a minute to notice a CRD that comes after it.
    pub fn start_controllers(&self, controllers: Controllers) {
        let chosen = match controllers {
            Controllers::None => return,
            Controllers::Cleanup => "--controllers=garbagecollector,namespace",
            // It would take a node that no kubelet reports on for lost, and its pods with it.
            Controllers::All => "--controllers=*,-node-lifecycle-controller",
        };
        let mut manager = tools::command("kube-controller-manager");
        manager.current_dir(&*self.folder).args([
            "--kubeconfig=kubeconfig",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
            chosen,
        ]);
        let manager = Process::start(&mut manager, self.folder.join("controllers.log"));
        self.processes.lock().unwrap().insert(0, manager);
    }

    fn start_etcd(&self) {
        let clients = format!("http://127.0.0.1:{}", self.etcd_port);
        let peers = format!("http://127.0.0.1:{}", free_port());
        let mut etcd = tools::command("etcd");
        etcd.args([
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            "--listen-peer-urls",
            &peers,
            "--listen-client-urls",
            &clients,
            "--advertise-client-urls",
            &clients,
        ]);
        let etcd = Process::start(
            etcd.current_dir(&*self.folder),
            self.folder.join("etcd.log"),
        );
        self.processes.lock().unwrap().push(etcd);
    }

    fn start_api_server(&self) {
        let mut server = tools::command("kube-apiserver");
        server
            .args([
                format!("--etcd-servers=http://127.0.0.1:{}", self.etcd_port),
                format!("--secure-port={}", self.port),
            ])
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--tls-cert-file=tls.crt",
                "--tls-private-key-file=tls.key",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--allow-privileged",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=tls.crt",
                "--service-account-signing-key-file=tls.key",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--audit-policy-file=audit.json",
                "--audit-log-path=audit.log",
                "--audit-log-maxsize=8192",
            ]);
        if self.serves_policies {
            server.args([
                "--feature-gates=MutatingAdmissionPolicy=true",
                "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            ]);
        }
        let mut server = Process::start(
            server.current_dir(&*self.folder),
            self.folder.join("apiserver.log"),
        );
        eventually("the API server is ready", || {
            server.assert_running();
            self.admin.is_ready()
        });
        self.processes.lock().unwrap().push(server);
    }

    pub fn process_ids(&self) -> Vec<u32> {
        self.processes
            .lock()
            .unwrap()
            .iter()
            .map(|process| process.child.id())
            .collect()
    }

    /// Kills the API server, and starts it again on the same etcd.
    pub fn restart_api_server(&self) {
        drop(self.processes.lock().unwrap().pop());
        self.start_api_server();
    }

    /// Kills etcd and the API server, runs `meanwhile` on etcd's folder, and starts both again.
    pub fn restart_etcd(&self, meanwhile: impl FnOnce(&Path)) {
        self.processes.lock().unwrap().clear();
        meanwhile(&self.folder.join("etcd"));
        self.start_etcd();
        self.start_api_server();
    }

    pub fn kubeconfig(&self, name: &str, url: &str, token: &str, namespace: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "throwaway",
            "clusters": [{"name": "throwaway", "cluster": {"server": url, "certificate-authority": self.folder.join("ca.crt")}}],
            "users": [{"name": "throwaway", "user": {"token": token}}],
            "contexts": [{"name": "throwaway", "context": {"cluster": "throwaway", "user": "throwaway", "namespace": namespace}}],
        });
        self.folder.write(name, config.to_string())
    }

    /// `program` as this cluster's admin, with nothing of the user's own set-up.
    pub fn command(&self, program: &str) -> Command {
        let mut command = tools::command(program);
        command
            .env_clear()
            .env("KUBECONFIG", self.folder.join("kubeconfig"))
            .env("HOME", &*self.folder);
        command
    }
}
