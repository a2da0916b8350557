//! Headless Chromium, driven through WebDriver as a person would: by what the page shows.

use std::fs;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};
use xtask::process::{Child, Scratch};
use xtask::wait;

use crate::support::fixtures::PATIENCE;
use crate::support::http::Request;
use crate::support::{eventually, eventually_some};

/// Nine hours ahead of UTC all year, so that a slip between the two shows.
pub const ZONE: &str = "Asia/Tokyo";
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
/// Finds the visible control with this label. Only an open dialog's controls count while there is one.
const FIND: &str = "const scope = [...document.querySelectorAll('dialog[open]')].at(-1) ?? document;
    return [...scope.querySelectorAll(arguments[0])].find((it) => it.checkVisibility() &&
        [it.getAttribute('aria-label'), it.textContent.trim(), it.labels?.[0]?.firstChild.textContent]
            .includes(arguments[1]))";

pub struct Browser {
    session: String,
    _driver: Child,
    folder: Scratch,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let (address, folder) = (xtask::ports::free_address(), Scratch::new().unwrap());
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={}", address.port())).env("TZ", ZONE).env("TMPDIR", folder.path());
        let driver = Child::spawn(command.stdout(Stdio::null()).stderr(Stdio::null())).unwrap();
        eventually("chromedriver", || TcpStream::connect(address).is_ok());

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--lang=en-US",
            "--window-size=1280,900",
        ];
        if crate::is_root() {
            flags.push("--no-sandbox");
        }
        let wanted = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"args": flags, "prefs": {"download.default_directory": folder.path()}},
            "goog:loggingPrefs": {"browser": "ALL"},
        }}});
        let answer = Request::new("POST", &format!("http://{address}/session")).json(&wanted).send().ok();
        let session = format!("http://{address}/session/{}", answer["value"]["sessionId"].as_str().unwrap());
        let browser = Self { session, _driver: driver, folder };
        browser.go(url);
        browser
    }

    #[track_caller]
    pub fn command(&self, path: &str, body: Value) -> Value {
        self.attempt(path, body).unwrap()
    }

    fn attempt(&self, path: &str, body: Value) -> Result<Value, String> {
        let answer = Request::new("POST", &format!("{}/{path}", self.session)).json(&body).send();
        let value = answer.json()["value"].take();
        if answer.status == 200 { Ok(value) } else { Err(value["message"].to_string()) }
    }

    pub fn devtools(&self, method: &str, parameters: Value) -> Value {
        self.command("goog/cdp/execute", json!({"cmd": method, "params": parameters}))
    }

    pub fn go(&self, url: &str) {
        self.command("url", json!({"url": url}));
    }

    pub fn reload(&self) {
        self.command("refresh", json!({}));
    }

    /// The value of a JavaScript expression, awaited if it is a promise.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})].map((it) => it.textContent)", json!(selector));
        serde_json::from_value(self.eval(&all)).unwrap()
    }

    /// Waits until an element that matches holds this text.
    #[track_caller]
    pub fn see(&self, selector: &str, text: &str) {
        let is_shown = || self.texts(selector).iter().any(|shown| shown.contains(text)).then_some(());
        let waited = wait::until(&format!("{text:?} in `{selector}`"), PATIENCE, is_shown);
        assert!(waited.is_ok(), "{waited:?}. The page shows:\n{}", self.page());
    }

    pub fn offers(&self, label: &str) -> bool {
        self.find("a, button", label).is_some()
    }

    /// Clicks the link, button or choice with this label, once it is there.
    #[track_caller]
    pub fn click(&self, label: &str) {
        self.act("a, button, label, option", label, "click", json!({}));
    }

    /// Replaces what the field with this label holds.
    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        let select_all = "\u{e009}a\u{e000}";
        self.act("input", label, "value", json!({"text": format!("{select_all}{text}")}));
    }

    /// Types into whatever has the focus.
    pub fn press(&self, keys: &str) {
        let stroke = |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let strokes: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.command("actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]}));
    }

    #[track_caller]
    fn act(&self, selector: &str, label: &str, action: &str, body: Value) {
        // A refresh may take the element away between finding and using it.
        let done = wait::until(&format!("{label:?} to be usable"), PATIENCE, || {
            self.attempt(&format!("element/{}/{action}", self.find(selector, label)?), body.clone()).ok()
        });
        assert!(done.is_ok(), "{done:?}. The page shows:\n{}", self.page());
    }

    fn find(&self, selector: &str, label: &str) -> Option<String> {
        let found = self.command("execute/sync", json!({"script": FIND, "args": [selector, label]}));
        found[ELEMENT].as_str().map(str::to_owned)
    }

    /// Presses "Copy as curl", and returns what the clipboard then holds.
    pub fn copied_command(&self) -> String {
        self.command("permissions", json!({"descriptor": {"name": "clipboard-read"}, "state": "granted"}));
        self.click("Copy as curl");
        self.see("dialog", "Copied to the clipboard");
        let command = self.eval("navigator.clipboard.readText()").as_str().unwrap().to_owned();
        self.click("Close");
        command
    }

    /// Presses "Download", and returns the file that has this name.
    pub fn download(&self, name: &str) -> Vec<u8> {
        self.click("Download");
        let is_whole = |bytes: &Vec<u8>| !bytes.is_empty();
        eventually_some(name, || fs::read(self.folder.path().join(name)).ok().filter(is_whole))
    }

    pub fn screenshot(&self, file: &Path) {
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        let png = base64::engine::general_purpose::STANDARD.decode(picture["data"].as_str().unwrap());
        fs::write(file, png.unwrap()).unwrap();
    }

    /// Checks that the console has nothing, which covers every breach of the Content-Security-Policy.
    #[track_caller]
    pub fn assert_quiet(&self) {
        assert_eq!(self.console(), Vec::<Value>::new());
    }

    /// The same, for a test that causes refusals: Chromium reports each of those itself.
    #[track_caller]
    pub fn assert_only_refusals(&self) {
        let others: Vec<_> =
            self.console().into_iter().filter(|entry| entry["source"] != "network").collect();
        assert_eq!(others, Vec::<Value>::new());
    }

    fn console(&self) -> Vec<Value> {
        let entries: Vec<Value> =
            serde_json::from_value(self.command("se/log", json!({"type": "browser"}))).unwrap();
        entries.into_iter().filter(|entry| entry["level"] != "DEBUG").collect()
    }

    fn page(&self) -> String {
        let text = self.eval("document.body.innerText.slice(0, 3000)");
        format!("{}\nThe console has: {:?}", text.as_str().unwrap(), self.console())
    }
}
