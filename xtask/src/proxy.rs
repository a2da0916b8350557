//! A proxy in front of plaintext brokers that delays, damages or cuts what passes.
//!
//! It swaps the brokers' addresses in their answers for its own, so clients stay behind it. That lets one
//! test lose its broker while the others go on using the same one.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::kafka::wire::{self, Api};

const PACKET_BYTES: usize = 16 << 10;
/// A sleep overshoots, which a thin link makes up for by this much.
const LINK_SLACK: Duration = Duration::from_millis(5);

/// What becomes of one answer.
pub enum Verdict {
    Pass,
    Delay(Duration),
    /// Held back, and the later answers on its connection with it, until the rule changes its mind.
    Hold,
    /// The connection is closed in its place.
    Cut,
}

type Rule = Box<dyn FnMut(Api, &mut Vec<u8>) -> Verdict + Send>;

#[derive(Default)]
struct State {
    rule: Option<Rule>,
    refusing: bool,
    closed: bool,
    sockets: Vec<TcpStream>,
    requests: Vec<Api>,
    connections: usize,
    logins: Vec<String>,
    bytes_from: HashMap<SocketAddr, usize>,
    /// Bytes a second, and when the link has carried all that it was given.
    link: Option<(f64, Instant)>,
}

struct Shared {
    /// Each broker's address, and ours for it.
    routes: Vec<(SocketAddr, SocketAddr)>,
    state: Mutex<State>,
}

pub struct Proxy(Arc<Shared>);

impl Proxy {
    /// `brokers` must list every node of the cluster.
    pub fn start(brokers: &str) -> Result<Self> {
        let mut routes = Vec::new();
        let mut listeners = Vec::new();
        for broker in brokers.split(',') {
            let listener = TcpListener::bind("127.0.0.1:0")?;
            routes.push((broker.parse()?, listener.local_addr()?));
            listeners.push(listener);
        }
        let shared = Arc::new(Shared { routes, state: Mutex::default() });
        for (listener, &(broker, _)) in listeners.into_iter().zip(&shared.routes) {
            let shared = shared.clone();
            thread::spawn(move || {
                for client in listener.incoming().flatten().take_while(|_| !shared.state().closed) {
                    // A broker that is down shows as a connection closed at once.
                    let _ = shared.connect(client, broker);
                }
            });
        }
        Ok(Self(shared))
    }

    pub fn brokers(&self) -> String {
        self.0.routes.iter().map(|(_, ours)| ours.to_string()).collect::<Vec<_>>().join(",")
    }

    /// Puts every answer, length included, before `rule`, which may also change its bytes.
    pub fn judge(&self, rule: impl FnMut(Api, &mut Vec<u8>) -> Verdict + Send + 'static) {
        self.0.state().rule = Some(Box::new(rule));
    }

    /// Applies `verdict` to the next answer of this kind, and passes all others.
    pub fn once(&self, api: Api, verdict: Verdict) {
        let mut verdict = Some(verdict);
        self.judge(move |seen, _| verdict.take_if(|_| seen == api).unwrap_or(Verdict::Pass));
    }

    pub fn delay(&self, api: Api, by: Duration) {
        self.judge(move |seen, _| if seen == api { Verdict::Delay(by) } else { Verdict::Pass });
    }

    /// Acts like a frozen broker: accepts connections and answers nothing.
    pub fn freeze(&self) {
        self.judge(|_, _| Verdict::Hold);
    }

    /// Acts like a thin link: the answers on all connections together get this many bytes a second.
    pub fn limit(&self, bytes_per_second: u64) {
        self.0.state().link = Some((bytes_per_second as f64, Instant::now()));
    }

    /// Closes every connection. New ones work.
    pub fn cut(&self) {
        for socket in self.0.state().sockets.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Acts like a dead broker: closes every connection, and each new one.
    pub fn refuse(&self) {
        self.0.state().refusing = true;
        self.cut();
    }

    /// Ends every fault.
    pub fn heal(&self) {
        let mut state = self.0.state();
        state.rule = None;
        state.refusing = false;
        state.link = None;
    }

    /// How many connections have been made through it, in all.
    pub fn connections(&self) -> usize {
        self.0.state().connections
    }

    /// Each SaslAuthenticate request, as text.
    pub fn logins(&self) -> Vec<String> {
        self.0.state().logins.clone()
    }

    /// In the order in which the brokers were given.
    pub fn bytes_from_each_broker(&self) -> Vec<usize> {
        let state = self.0.state();
        self.0.routes.iter().map(|(broker, _)| state.bytes_from.get(broker).copied().unwrap_or(0)).collect()
    }

    /// How many requests of this kind have passed.
    pub fn requests(&self, api: Api) -> usize {
        self.0.state().requests.iter().filter(|&&seen| seen == api).count()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.heal();
        self.refuse();
        self.0.state().closed = true;
        for (_, ours) in &self.0.routes {
            // Wakes the thread that accepts.
            let _ = TcpStream::connect(ours);
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no rule panics")
    }

    fn connect(self: &Arc<Self>, client: TcpStream, address: SocketAddr) -> io::Result<()> {
        let mut state = self.state();
        if state.refusing {
            return Ok(());
        }
        let broker = TcpStream::connect(address)?;
        for socket in [&client, &broker] {
            socket.set_nodelay(true)?;
        }
        state.connections += 1;
        state.sockets.retain(|socket| socket.peer_addr().is_ok());
        state.sockets.push(client.try_clone()?);
        let (asked, awaited) = mpsc::channel();
        let shared = self.clone();
        pump(client.try_clone()?, broker.try_clone()?, move |request, broker| {
            let api = Api::of(request);
            shared.state().requests.push(api);
            if api == Api::SASL_AUTHENTICATE {
                shared.state().logins.push(String::from_utf8_lossy(request).into_owned());
            }
            asked.send((api, Instant::now())).is_ok() && broker.write_all(request).is_ok()
        });
        let shared = self.clone();
        // A broker answers in the order it was asked.
        pump(broker, client, move |answer, client| {
            *shared.state().bytes_from.entry(address).or_default() += answer.len();
            awaited.recv().is_ok_and(|(api, at)| shared.admit(api, at, answer))
                && shared.carry(answer, client).is_ok()
        });
        Ok(())
    }

    fn carry(&self, mut bytes: &[u8], to: &mut TcpStream) -> io::Result<()> {
        while !bytes.is_empty() {
            let mut state = self.state();
            let Some((rate, free_at)) = &mut state.link else { break };
            let packet = bytes.split_off(..bytes.len().min(PACKET_BYTES)).unwrap_or_default();
            let begins = (*free_at).max(Instant::now() - LINK_SLACK);
            *free_at = begins + Duration::from_secs_f64(packet.len() as f64 / *rate);
            let wait = free_at.saturating_duration_since(Instant::now());
            drop(state);
            thread::sleep(wait);
            to.write_all(packet)?;
        }
        to.write_all(bytes)
    }

    fn admit(&self, api: Api, asked_at: Instant, answer: &mut Vec<u8>) -> bool {
        if [Api::METADATA, Api::FIND_COORDINATOR, Api::DESCRIBE_CLUSTER].contains(&api) {
            for &(broker, ours) in &self.routes {
                while let Some(at) = wire::find_port(answer, broker) {
                    answer[at..at + 4].copy_from_slice(&u32::from(ours.port()).to_be_bytes());
                }
            }
        }
        loop {
            let verdict = self.state().rule.as_mut().map_or(Verdict::Pass, |rule| rule(api, answer));
            match verdict {
                Verdict::Pass => return true,
                Verdict::Cut => return false,
                Verdict::Hold => thread::sleep(Duration::from_millis(10)),
                Verdict::Delay(by) => {
                    // Counted from the request, so that delays overlap as they do on a network.
                    thread::sleep(by.saturating_sub(asked_at.elapsed()));
                    return true;
                }
            }
        }
    }
}

/// Hands each frame to `forward` on a thread of its own, until a side closes or `forward` says no.
fn pump(
    mut from: TcpStream,
    mut to: TcpStream,
    mut forward: impl FnMut(&mut Vec<u8>, &mut TcpStream) -> bool + Send + 'static,
) {
    thread::spawn(move || {
        while wire::read_frame(&mut from).is_ok_and(|mut frame| forward(&mut frame, &mut to)) {}
        for socket in [from, to] {
            let _ = socket.shutdown(Shutdown::Both);
        }
    });
}
