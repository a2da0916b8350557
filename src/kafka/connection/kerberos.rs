//! GSSAPI with Kerberos (RFC 4752). Tickets lie in the process's cache, where librdkafka finds them too.

use std::process::{Command, Stdio};
use std::sync::Arc;

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE};
use tokio::sync::watch;

use super::sasl::Mechanism;
use crate::blocking::Blocking;
use crate::kafka::error::{KafkaError, KafkaResult, Obstacle};
use crate::kafka::settings::Kerberos;

/// No security layer, and so no largest message: Kafka protects its traffic by TLS alone.
const NO_SECURITY_LAYER: [u8; 4] = [1, 0, 0, 0];
const RETRY_PAUSE: std::time::Duration = std::time::Duration::from_secs(5);

pub struct Tickets {
    service: String,
    /// How the last `kinit` went. `None` until the first has ended.
    renewed: watch::Receiver<Option<Result<(), String>>>,
    /// A step may ask the KDC.
    kdc: Arc<Blocking>,
}

impl Tickets {
    pub fn keep_fresh(kerberos: Kerberos) -> Self {
        let (outcome, renewed) = watch::channel(kerberos.relogin_every.is_none().then_some(Ok(())));
        let (service, kdc) = (kerberos.service.clone(), Arc::new(Blocking::new(2)));
        let blocking = kdc.clone();
        tokio::spawn(async move {
            while let Some(pause) = kerberos.relogin_every.filter(|_| !outcome.is_closed()) {
                let command = kinit(&kerberos);
                let renewal = blocking.run(move || run(command)).await;
                let pause = if renewal.is_ok() { pause } else { pause.min(RETRY_PAUSE) };
                outcome.send_replace(Some(renewal));
                tokio::time::sleep(pause).await;
            }
        });
        Self { service, renewed, kdc }
    }

    pub async fn mechanism(&self, host: &str) -> KafkaResult<impl Mechanism> {
        // An older ticket may still serve, so a failed renewal only explains a failed login.
        let renewal = self.renewed.clone().wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        let name = format!("{}@{host}", self.service);
        let broker = Name::new(name.as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE)).map_err(failed)?;
        // Not every flag: delegation would hand the broker this account's own ticket.
        let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_SEQUENCE_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
        let context = Some(ClientCtx::new(None, broker, flags, Some(GSS_MECH_KRB5)));
        Ok(Gssapi { context, kdc: self.kdc.clone(), renewal_failure: renewal.and_then(Result::err) })
    }
}

fn kinit(Kerberos { principal, keytab, kinit_command, .. }: &Kerberos) -> Command {
    let Some(script) = kinit_command else {
        let mut command = Command::new("kinit");
        command.arg("-k").args(keytab.iter().flat_map(|keytab| ["-t", keytab])).args(["--", principal]);
        return command;
    };
    let script = script
        .replace("%{sasl.kerberos.principal}", principal)
        .replace("%{sasl.kerberos.keytab}", keytab.as_deref().unwrap_or_default());
    let mut command = Command::new("sh");
    command.args(["-c", &script]);
    command
}

fn run(mut command: Command) -> Result<(), String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| format!("kinit: {error}"))?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    }
}

struct Gssapi {
    /// Lent to the thread of each step.
    context: Option<ClientCtx>,
    kdc: Arc<Blocking>,
    renewal_failure: Option<String>,
}

impl Mechanism for Gssapi {
    async fn step(&mut self, challenge: Option<&[u8]>) -> KafkaResult<(Vec<u8>, bool)> {
        let mut context = self.context.take().ok_or_else(|| failed("an earlier step failed"))?;
        if context.is_complete() {
            let offer = context.unwrap(challenge.unwrap_or_default()).map_err(failed)?;
            if offer.first().is_none_or(|layers| layers & NO_SECURITY_LAYER[0] == 0) {
                return Err(failed("the broker insists on a security layer"));
            }
            return Ok((context.wrap(false, &NO_SECURITY_LAYER).map_err(failed)?.to_vec(), true));
        }
        let challenge = challenge.map(<[u8]>::to_vec);
        let step = move || {
            let token = context.step(challenge.as_deref(), None).map_err(|error| error.to_string())?;
            Ok::<_, String>((token.map(|token| token.to_vec()).unwrap_or_default(), context))
        };
        let explained = |error| failed(self.renewal_failure.clone().unwrap_or(error));
        let (token, context) = self.kdc.run(step).await.map_err(explained)?;
        self.context = Some(context);
        Ok((token, false))
    }
}

fn failed(cause: impl std::fmt::Display) -> KafkaError {
    KafkaError::connect(Obstacle::Kerberos, format!("GSSAPI failed: {cause}"))
}
