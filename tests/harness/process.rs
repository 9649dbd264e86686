//! Processes and folders that are cleaned up however this process ends.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// A shell that runs its script once its input closes, as it does even when this process is killed.
struct Janitor(Child);

impl Janitor {
    fn hire(script: &str, argument: impl AsRef<std::ffi::OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("read -r _ || {{ {script}; }}"), "janitor"])
            .arg(argument)
            .process_group(0);
        Self(
            shell
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.0.stdin.take().map(|mut input| writeln!(input));
        self.0.wait().ok();
    }
}

pub struct Scratch {
    folder: tempfile::TempDir,
    _janitor: Janitor,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::TempDir::with_prefix("otelsync-test-").unwrap();
        // The pause lets the processes that write there die first.
        Self {
            _janitor: Janitor::hire(r#"sleep 1; rm -rf "$1""#, folder.path()),
            folder,
        }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }
}

impl std::ops::Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        self.folder.path()
    }
}

/// A process in a group of its own, so that its children end with it.
pub struct Process {
    pub child: Child,
    log: PathBuf,
    _janitor: Janitor,
}

impl Process {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        Self::start_with(
            command
                .stdin(Stdio::null())
                .stdout(file.try_clone().unwrap())
                .stderr(file),
            log,
        )
    }

    /// For a command whose input and output are already set.
    pub fn start_with(command: &mut Command, log: PathBuf) -> Self {
        let child = command
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self {
            _janitor: Janitor::hire(r#"kill -s KILL -- "-$1""#, child.id().to_string()),
            child,
            log,
        }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        super::until("the process ends", || self.child.try_wait().unwrap())
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert!(
            self.child.try_wait().unwrap().is_none(),
            "the process has ended:\n{}",
            self.log()
        );
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
            self.child.wait().ok();
        }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

pub fn run(command: &mut Command) -> Ran {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout,
        stderr,
    }
}

/// The stdout of a command that must succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    run(command).expect(0).stdout
}
