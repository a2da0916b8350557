//! Child processes and folders that never outlive this process, however it ends.
//!
//! Each has a guard: a shell that reads a pipe from this process and cleans up when the pipe closes. That
//! also covers SIGKILL and statics, where no destructor runs.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Output, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

use crate::wait;

struct Guard(process::Child);

impl Guard {
    fn start(cleanup: &str, argument: &Path) -> Result<Self> {
        // The kernel sends HUP to an orphaned group that has a frozen member.
        let script = format!("trap '' HUP; read _; {cleanup}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, "guard"]).arg(argument).process_group(0);
        Ok(Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A running program. Dropping it kills the program and whatever that has started.
pub struct Child {
    process: process::Child,
    _guard: Guard,
}

impl Child {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let guard = Guard::start("kill -KILL 0", Path::new(""))?;
        let process = command.process_group(guard.0.id() as i32).spawn();
        let process = process.with_context(|| format!("could not start {:?}", command.get_program()))?;
        Ok(Self { process, _guard: guard })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// The standard child, for its pipes.
    pub fn inner(&mut self) -> &mut process::Child {
        &mut self.process
    }

    /// Sends `TERM`, `KILL`, `STOP`, `CONT` or any other signal.
    pub fn signal(&self, name: &str) -> Result<()> {
        // The shell's own `kill`: minimal systems have no such program.
        output(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.id()))).map(drop)
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.process.try_wait().expect("the status of our own child")
    }

    pub fn wait(&mut self, limit: Duration) -> Result<ExitStatus> {
        wait::until(&format!("process {} to exit", self.id()), limit, || self.exited())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A temporary folder.
pub struct Scratch {
    path: PathBuf,
    _guard: Guard,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let path = env::temp_dir().join(format!("kafspan-{:016x}", fastrand::u64(..)));
        // A program that is being killed at the same moment may still add a file.
        let guard = Guard::start(r#"rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#, &path)?;
        fs::create_dir(&path)?;
        Ok(Self { path, _guard: guard })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Runs a command on our own output, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let status = Child::spawn(command.stdin(Stdio::null()))?.process.wait()?;
    ensure!(status.success(), "`{}` ended with {status}", words(command));
    Ok(())
}

/// Runs a command to its end, whatever its status, or kills it at `limit`.
pub fn capture(command: &mut Command, limit: Duration) -> Result<Output> {
    fn collect(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<Vec<u8>> {
        let mut pipe = pipe.expect("a piped stream");
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = pipe.read_to_end(&mut bytes);
            bytes
        })
    }
    let mut child = Child::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (stdout, stderr) = (collect(child.process.stdout.take()), collect(child.process.stderr.take()));
    let status = child.wait(limit);
    drop(child);
    let [stdout, stderr] = [stdout, stderr].map(|reader| reader.join().expect("reading does not panic"));
    let status =
        status.with_context(|| format!("`{}` hung: {}", words(command), String::from_utf8_lossy(&stderr)))?;
    Ok(Output { status, stdout, stderr })
}

/// What a command prints. If it fails, the error holds both of its streams.
pub fn output(command: &mut Command) -> Result<String> {
    let Output { status, stdout, stderr } = capture(command, Duration::from_secs(900))?;
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    ensure!(status.success(), "`{}` ended with {status}:\n{stdout}{stderr}", words(command));
    Ok(stdout.into_owned())
}

fn words(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}
