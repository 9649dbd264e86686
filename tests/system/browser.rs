//! Headless Chromium, driven over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::harness::process::{Process, Scratch};
use crate::harness::{eventually, text};

pub struct Browser {
    process: Process,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    _profile: Scratch,
}

impl Browser {
    pub fn start() -> Self {
        let program = ["chromium", "chromium-browser", "google-chrome"]
            .iter()
            .find_map(|name| which::which(name).ok())
            .expect("Chromium is needed; install it, as with `apt-get install chromium`");
        let profile = Scratch::new();
        let mut shell = Command::new("sh");
        // The pipe is on descriptors 3 and 4.
        shell
            .args(["-c", r#"exec "$@" 3<&0 4>&1 >/dev/null"#, "sh"])
            .arg(program);
        shell.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--no-proxy-server",
        ]);
        shell.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]);
        if rustix::process::geteuid().is_root() {
            shell.arg("--no-sandbox");
        }
        shell.arg(format!("--user-data-dir={}", profile.display()));
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut process = Process::start_with(&mut shell, profile.join("log"));
        let mut browser = Self {
            answers: BufReader::new(process.child.stdout.take().unwrap()),
            process,
            session: None,
            calls: 0,
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call(
            "Target.attachToTarget",
            json!({"targetId": target["targetId"], "flatten": true}),
        );
        browser.session = Some(attached["sessionId"].clone());
        browser.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": 1100, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
        );
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({"enabled": true}),
        );
        browser
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        let mut pipe = self.process.child.stdin.as_ref().unwrap();
        pipe.write_all(format!("{message}\0").as_bytes()).unwrap();
        let mut messages = (&mut self.answers)
            .split(0)
            .map(|bytes| serde_json::from_slice::<Value>(&bytes.unwrap()).unwrap());
        let answer = messages.find(|message| message["id"] == self.calls);
        answer.expect("Chromium has ended")["result"].clone()
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true});
        let answer = self.call("Runtime.evaluate", parameters);
        answer["result"]["value"].clone()
    }

    #[track_caller]
    pub fn await_text(&mut self, words: &str) {
        eventually(&format!("the page shows {words}"), || {
            let shown =
                self.evaluate("document.readyState == 'complete' && document.body.innerText");
            text(&shown).contains(words)
        });
    }

    pub fn click(&mut self, selector: &str) {
        let bounds = format!("document.querySelector({selector:?}).getBoundingClientRect()");
        let to_middle = "r => [r.x + r.width / 2, r.y + r.height / 2]";
        let middle = self.evaluate(&format!("({to_middle})({bounds})"));
        for step in ["mousePressed", "mouseReleased"] {
            let event = json!({
                "type": step,
                "x": middle[0],
                "y": middle[1],
                "button": "left",
                "clickCount": 1,
            });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str) {
        let (code, typed) = if key == "Enter" { (13, "\r") } else { (9, "") };
        for step in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": step, "key": key, "windowsVirtualKeyCode": code, "text": typed}),
            );
        }
    }

    /// Presses Tab until the element has the focus.
    pub fn tab_to(&mut self, selector: &str) {
        eventually("it has the focus", || {
            self.press("Tab");
            self.evaluate(&format!("document.activeElement.matches({selector:?})")) == true
        });
    }

    /// Leaves a picture in Cargo's `target/tmp`, for a person to look at.
    pub fn screenshot(&mut self, name: &str) {
        let capture = self.call("Page.captureScreenshot", json!({}));
        let picture = BASE64_STANDARD.decode(text(&capture["data"])).unwrap();
        let file = format!("{}/{name}.png", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(file, picture).unwrap();
    }
}
