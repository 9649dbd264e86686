//! Sources that mislead: refs that change their meaning, saves in progress, and slow hosts.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use crate::harness::daemon::otelsync;
use crate::harness::process::{Process, Scratch, run};
use crate::harness::tools;
use crate::prelude::*;

fn config_map(name: &str) -> Value {
    manifest("ConfigMap", name, json!({}))
}

/// Follows the branch `live`, which has the ConfigMap `new`. The commit before lacks it.
fn following_a_branch() -> World<'static> {
    let mut world = World::new();
    world.push("old.yaml", config_map("old"));
    world.push("new.yaml", config_map("new"));
    world.repo.git(&["branch", "live"]);
    let cache = world.folder.join("cache");
    world.set("ref", "live").set("cache-dir", cache.display());
    world
}

fn assert_tag_never_replaces_branch(world: &World) {
    let daemon = world.start();
    daemon.sync();
    assert!(world.has("ConfigMap", "new"));
    let before = world.versions();

    world.repo.git(&["tag", "live", "HEAD~"]);
    let ambiguity = ["both a branch and a tag", "refs/heads/live"];
    assert_mentions(daemon.failing_sync(), &ambiguity);

    world.repo.git(&["branch", "--delete", "live"]);
    let refusal = ["was a branch, and now names a tag", "refs/tags/live"];
    assert_mentions(daemon.failing_sync(), &refusal);
    daemon.stop();
    assert_mentions(world.run(&["sync"]).expect(1).all(), &refusal);
    assert_eq!(world.versions(), before);

    world.repo.git(&["branch", "live"]);
    world.run(&["sync", "--ref", "refs/heads/live"]).expect(0);
    assert!(world.has("ConfigMap", "new"));
    world.run(&["sync", "--ref", "refs/tags/live"]).expect(0);
    assert!(!world.has("ConfigMap", "new"));
}

#[test]
fn a_tag_does_not_replace_a_deleted_remote_branch() {
    let mut world = following_a_branch();
    let (_server, url) = world.repo.serve();
    assert_tag_never_replaces_branch(world.set("repo", url));
}

#[test]
fn a_tag_does_not_replace_a_deleted_local_branch() {
    assert_tag_never_replaces_branch(&following_a_branch());
}

#[test]
fn a_branch_does_not_replace_a_deleted_tag() {
    let mut world = following_a_branch();
    world.repo.git(&["tag", "v1", "HEAD~"]);
    world.set("ref", "v1").run(&["sync"]).expect(0);
    world.repo.git(&["tag", "--delete", "v1"]);
    world.repo.git(&["branch", "v1"]);
    let refused = world.run(&["sync"]).expect(1);
    assert_mentions(refused.all(), &["was a tag, and now names a branch"]);
    assert!(!world.has("ConfigMap", "new"));
}

#[test]
fn with_an_empty_cache_a_full_name_is_exact_and_a_short_one_keeps_its_meaning() {
    let mut world = following_a_branch();
    let (_server, url) = world.repo.serve();
    world.set("repo", url).run(&["sync"]).expect(0);
    world.repo.git(&["branch", "--delete", "live"]);
    world.repo.git(&["tag", "live", "HEAD~"]);
    world.repo.git(&["tag", "refs/heads/live", "HEAD~"]);
    fs::remove_dir_all(world.folder.join("cache")).unwrap();

    let exact = world.run(&["sync", "--ref", "refs/heads/live"]).expect(1);
    assert_mentions(exact.all(), &["no branch, tag or commit"]);
    assert!(world.has("ConfigMap", "new"));
    let short = world.run(&["sync"]).expect(1);
    assert_mentions(short.all(), &["was a branch", "--ref refs/heads/live"]);
    assert!(world.has("ConfigMap", "new"));
}

/// How long a slow save leaves a file away.
const GAP: Duration = Duration::from_millis(400);

/// Makes the source a plain folder, in which `a.yaml` and `sub/b.yaml` hold the ConfigMaps `a` and `b`.
fn plain_folder(world: &mut World) -> PathBuf {
    world.push("a.yaml", config_map("a"));
    save(world, "a.yaml", "a");
    save(world, "sub/b.yaml", "b");
    let root = world.folder.join("plain");
    world.set("repo", root.display());
    root
}

fn save(world: &World, file: &str, name: &str) {
    let content = config_map(name).to_string().replace("$NS", &world.ns);
    world.folder.write(&format!("plain/{file}"), content);
}

fn move_away_briefly(world: &World, path: &str) {
    let path = world.folder.join("plain").join(path);
    let aside = world.folder.join("aside");
    fs::rename(&path, &aside).unwrap();
    thread::sleep(GAP);
    fs::rename(&aside, &path).unwrap();
}

fn empty_briefly(world: &World, file: &str) {
    let path = world.folder.join("plain").join(file);
    let content = fs::read(&path).unwrap();
    fs::write(&path, "").unwrap();
    thread::sleep(GAP);
    fs::write(&path, content).unwrap();
}

/// Runs `slow_save` under a daemon that has synced, and expects the cluster to be left alone.
fn assert_no_effect(world: &World, slow_save: impl Fn()) {
    let daemon = world.start();
    daemon.sync();
    let before = world.versions();
    let mut audit = world.audit();
    slow_save();
    daemon.sync();
    assert_eq!(audit.writes(), NO_WRITES);
    assert_eq!(world.versions(), before);
}

#[test]
fn a_file_that_is_away_or_empty_during_saves_is_not_pruned() {
    let mut world = World::new();
    plain_folder(&mut world);
    assert_no_effect(&world, || {
        empty_briefly(&world, "a.yaml");
        move_away_briefly(&world, "sub");
        // Longer than a deletion is waited for, and never back for long enough to be read.
        for _ in 0..7 {
            move_away_briefly(&world, "a.yaml");
        }
    });
}

#[test]
fn saving_an_ignore_file_applies_nothing_that_it_hides() {
    let mut world = World::new();
    plain_folder(&mut world);
    world.folder.write("plain/.otelsyncignore", "sub/\n");
    assert_no_effect(&world, || {
        empty_briefly(&world, ".otelsyncignore");
        move_away_briefly(&world, ".otelsyncignore");
    });
}

#[test]
fn saving_a_kustomization_does_not_apply_the_bare_files() {
    let mut world = World::new();
    plain_folder(&mut world);
    let kustomization = "resources: [a.yaml]\nnamePrefix: p-\n";
    world
        .folder
        .write("plain/kustomization.yaml", kustomization);
    world.set("kustomize-binary", tools::find("kustomize").display());
    assert_no_effect(&world, || move_away_briefly(&world, "kustomization.yaml"));
}

#[test]
fn a_start_during_a_save_prunes_nothing_and_a_deletion_still_does() {
    let mut world = World::new();
    let root = plain_folder(&mut world);
    world.run(&["sync"]).expect(0);
    let before = world.versions();

    fs::remove_file(root.join("a.yaml")).unwrap();
    // The removal stays recent, however long the start takes.
    let soon = SystemTime::now() + Duration::from_secs(60);
    fs::File::open(&root).unwrap().set_modified(soon).unwrap();
    let daemon = world.start();
    eventually("the daemon leads", || daemon.is_leader());
    thread::sleep(GAP);
    save(&world, "a.yaml", "a");
    daemon.sync();
    assert_eq!(world.versions(), before);

    fs::remove_file(root.join("a.yaml")).unwrap();
    eventually("the deletion is synced", || !world.has("ConfigMap", "a"));
}

/// Serves each connection on a thread of its own, and returns the address.
fn listen(handler: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let handler = handler.clone();
            thread::spawn(move || handler(client));
        }
    });
    address
}

/// Sends a byte at a time, each well within `--git-timeout` of the last.
fn trickle(bytes: &[u8], mut to: &TcpStream) -> io::Result<()> {
    for byte in bytes {
        to.write_all(&[*byte])?;
        thread::sleep(Duration::from_millis(250));
    }
    Ok(())
}

/// What lies between the daemon and its Git server.
#[derive(Default)]
struct Link {
    is_slow: AtomicBool,
    /// Whether it hangs up halfway through the history.
    cuts_downloads: AtomicBool,
    bytes_served: AtomicUsize,
}

impl Link {
    fn insert(world: &mut World) -> (Process, Arc<Self>) {
        let (server, url) = world.repo.serve();
        let host = url.split('/').nth(2).unwrap().to_owned();
        let link = Arc::new(Self::default());
        let shared = link.clone();
        let address = listen(move |client| shared.relay(client, &host));
        world.set("repo", format!("git://{address}/.git"));
        (server, link)
    }

    fn relay(&self, mut client: TcpStream, host: &str) -> io::Result<()> {
        let is_slow = self.is_slow.load(SeqCst);
        let mut server = TcpStream::connect(host)?;
        let mut from_client = client.try_clone()?;
        let mut to_server = server.try_clone()?;
        thread::spawn(move || {
            io::copy(&mut from_client, &mut to_server).ok();
            to_server.shutdown(Shutdown::Both)
        });
        let mut buffer = [0; 4096];
        let mut relayed = 0;
        loop {
            let count = server.read(&mut buffer)?;
            let is_cut = self.cuts_downloads.load(SeqCst) && relayed > HISTORY_BYTES / 2;
            if count == 0 || is_cut {
                return client.shutdown(Shutdown::Both);
            }
            relayed += count;
            self.bytes_served.fetch_add(count, SeqCst);
            if is_slow {
                trickle(&buffer[..count], &client)?;
            } else {
                client.write_all(&buffer[..count])?;
            }
        }
    }
}

/// Far above the timeouts that these tests set, and far below what a trickle takes.
const IN_TIME: Duration = Duration::from_secs(20);

#[test]
fn a_trickling_fetch_ends_at_the_timeout_and_the_next_one_works() {
    let mut world = World::new();
    world.push("a.yaml", config_map("a"));
    let (_server, link) = Link::insert(&mut world);
    let daemon = world.set("git-timeout", "3s").start();
    daemon.sync();
    world.push("b.yaml", config_map("b"));

    link.is_slow.store(true, SeqCst);
    let began = Instant::now();
    let error = daemon.failing_sync();
    assert!(began.elapsed() < IN_TIME, "{:?}", began.elapsed());
    assert_mentions(error, &["timed out after 3s"]);

    link.is_slow.store(false, SeqCst);
    daemon.sync();
    assert!(world.has("ConfigMap", "b"));
}

#[test]
fn the_timeout_holds_for_http_tls_and_ssh() {
    let folder = Scratch::new();
    let openings: [(&str, &[u8]); 3] = [
        ("http", b"HTTP/1.1 200 OK\r\nx: "),
        // The header of a handshake record of 4 KiB.
        ("https", b"\x16\x03\x03\x10\x00"),
        ("ssh", b"SSH-2.0-"),
    ];
    for (scheme, opening) in openings {
        let address = listen(move |mut client| {
            client.write_all(opening)?;
            trickle(&[b'x'; 120], &client)
        });
        let mut diff = otelsync();
        diff.args(["diff", "--base", "main", "--git-timeout", "1s"]);
        diff.args(["--repo", &format!("{scheme}://{address}/config.git")]);
        diff.arg("--cache-dir").arg(&*folder);
        let began = Instant::now();
        let ran = run(&mut diff).expect(1);
        assert!(began.elapsed() < IN_TIME, "{scheme}: {:?}", began.elapsed());
        assert_mentions(ran.stderr, &["timed out after 1s"]);
    }
}

const HISTORY_BYTES: usize = 200_000;

/// Gives the repository a large history, and sets `--ref` to a commit that no branch has yet.
fn follow_unpushed_commit(world: &mut World) -> String {
    let noise: Vec<_> = (0..HISTORY_BYTES).map(|_| fastrand::u8(..)).collect();
    world.repo.write("noise.bin", noise);
    world.push("a.yaml", config_map("a"));
    world.push_removal("noise.bin");
    let unpushed = world.push("b.yaml", config_map("b"));
    world.repo.git(&["reset", "--hard", "HEAD~"]);
    world.set("ref", &unpushed[..12]);
    unpushed
}

#[test]
fn a_missing_commit_costs_the_history_once_and_is_found_when_pushed() {
    let mut world = World::new();
    let unpushed = follow_unpushed_commit(&mut world);
    let (_server, link) = Link::insert(&mut world);
    let daemon = world.start();
    assert_mentions(daemon.failing_sync(), &["no branch, tag or commit"]);
    assert!(link.bytes_served.swap(0, SeqCst) > HISTORY_BYTES);

    daemon.failing_sync();
    world.repo.commit("Something else");
    daemon.failing_sync();
    world.repo.git(&["branch", "later", &unpushed]);
    daemon.sync();
    assert!(world.has("ConfigMap", "b"));
    let served = link.bytes_served.load(SeqCst);
    assert!(served < HISTORY_BYTES / 10, "{served} bytes");
}

#[test]
fn a_history_that_never_arrives_is_not_asked_for_at_every_sync() {
    let mut world = World::new();
    follow_unpushed_commit(&mut world);
    let (_server, link) = Link::insert(&mut world);
    link.cuts_downloads.store(true, SeqCst);
    let daemon = world.start();
    for _ in 0..2 {
        daemon.failing_sync();
    }
    assert!(link.bytes_served.swap(0, SeqCst) > HISTORY_BYTES / 2);

    for _ in 0..3 {
        assert_mentions(daemon.failing_sync(), &["can't fetch", "pauses for 1 min"]);
    }
    let served = link.bytes_served.load(SeqCst);
    assert!(served < HISTORY_BYTES / 10, "{served} bytes");
}
