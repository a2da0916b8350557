//! Callers who bring a JWT.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use openssl::hash::MessageDigest;
use serde_json::{Value, json};

use super::{call, caller};
use crate::support::fixtures::now_ms;
use crate::support::secure::{AUDIENCE, Issuer, Pki};
use crate::support::{self, Answer, Service, eventually};

const CALLERS: &str = "
    [[callers]]
    name = 'everyone who reads'
    claims = { scope = 'kafka:read' }
    may = ['read']
    [[callers]]
    name = 'payments on call'
    claims = { realm_access.roles = 'on call', 'https://shop.test/team' = 'payments', verified = true }
    may = ['lag', 'reset']
    groups = ['payments*']
";

fn start(flags: &[&str]) -> (Issuer, Service) {
    let pki = Pki::new();
    let issuer = Issuer::start(&pki);
    let builder = Service::builder()
        .brokers(&support::shared_brokers())
        .config(&(caller("ci", "may = 'read'") + CALLERS));
    let trust = ["--oidc-issuer", &issuer.url, "--oidc-audience", AUDIENCE, "--oidc-ca", &pki.path("ca.pem")];
    let service = builder.args(trust).args(flags).start();
    (issuer, service)
}

fn me(service: &Service, token: &str) -> Answer {
    call(service, token, "GET /v1/me")
}

#[test]
fn claims_become_rights() {
    let (issuer, service) = start(&["--oidc-name-claim", "email"]);
    let on_call = json!({"realm_access": {"roles": ["dev", "on call"]}, "https://shop.test/team": "payments", "verified": true});
    let but = |name: &str, value: Value| {
        let mut claims = on_call.clone();
        claims[name] = value;
        claims
    };
    for (claims, rights) in [
        (json!({"scope": "openid kafka:read"}), json!(["read"])),
        (json!({"scope": "kafka:reader"}), json!([])),
        (on_call.clone(), json!(["lag", "reset"])),
        (but("scope", json!(["kafka:read"])), json!(["lag", "read", "reset"])),
        (but("verified", json!(false)), json!([])),
        (but("https://shop.test/team", json!("not payments")), json!([])),
    ] {
        assert_eq!(me(&service, &issuer.jwt(claims.clone())).ok()["may"], rights, "{claims}");
    }
    let both = issuer.jwt(but("scope", json!("kafka:read")));
    call(&service, &both, "GET /v1/groups/billing/lag").problem(403, "forbidden");
    assert_eq!(me(&service, &issuer.jwt(json!({"email": "a@shop.test"}))).ok()["name"], "a@shop.test");
    assert_eq!(issuer.requests("/keys"), 1);
}

#[test]
fn a_subject_does_not_own_the_jobs_of_a_token_with_its_name() {
    let (issuer, service) = start(&[]);
    let job =
        call(&service, "ci", &format!("GET /v1/topics/{}/records", support::fixtures().filled_topic(&[1])))
            .job();
    let namesake = issuer.jwt(json!({"sub": "ci", "scope": "kafka:read"}));
    call(&service, &namesake, &format!("GET /v1/jobs/{job}")).problem(404, "job_not_found");
}

#[test]
fn issuer_audience_algorithm_signature_and_time_are_all_checked() {
    let (issuer, service) = start(&[]);
    let now = now_ms() / 1000;
    let good = issuer.jwt(json!({"aud": ["other", AUDIENCE]}));
    me(&service, &good).ok();
    let parts: Vec<_> = good.split('.').collect();
    let with_header = |header: Value, signature| {
        format!("{}.{}.{signature}", URL_SAFE_NO_PAD.encode(header.to_string()), parts[1])
    };
    let other_claims = issuer.jwt(json!({"sub": "boss"}));
    for (token, cause) in [
        (issuer.jwt(json!({"iss": "https://other.test"})), "issuer"),
        (issuer.jwt(json!({"aud": "other"})), "another service"),
        (issuer.jwt(json!({"exp": now - 120})), "expired"),
        (issuer.jwt(json!({"nbf": now + 600})), "not valid yet"),
        (issuer.jwt(json!({"exp": null})), "lacks"),
        (issuer.jwt(json!({"aud": null})), "lacks"),
        (issuer.jwt(json!({"iss": null})), "lacks"),
        (issuer.jwt(json!({"sub": null})), "lacks"),
        (issuer.jwt(json!({"sub": 7})), "JWT"),
        (issuer.jwt(json!({"sub": ""})), "lacks"),
        (issuer.jwt_with("RS512", MessageDigest::sha512(), json!({})), "algorithm"),
        (with_header(json!({"alg": "HS256", "kid": "1"}), parts[2]), "algorithm"),
        (with_header(json!({"alg": "none"}), ""), "JWT"),
        (format!("{}.{}", other_claims.rsplit_once('.').unwrap().0, parts[2]), "not signed"),
    ] {
        let problem = me(&service, &token).problem(401, "unauthenticated");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{cause}: {problem}");
    }
    std::thread::scope(|scope| {
        for id in 0..20 {
            let (service, token) =
                (&service, with_header(json!({"alg": "RS256", "kid": id.to_string() + "x"}), parts[2]));
            scope.spawn(move || me(service, &token).problem(401, "unauthenticated"));
        }
    });
    assert!(issuer.requests("/keys") < 10, "unknown keys make the service hammer the issuer");
}

#[test]
fn keys_are_refreshed_and_outlast_an_outage() {
    let (issuer, service) = start(&["--oidc-refresh", "1s"]);
    let old = issuer.jwt(json!({}));
    me(&service, &old).ok();

    issuer.set_down(true);
    eventually("a refresh to fail", || {
        me(&service, &old).ok().is_object() && service.log().contains("cannot be fetched")
    });
    me(&service, &old).ok();

    issuer.set_down(false);
    issuer.rotate();
    eventually("the withdrawn key to be refused", || me(&service, &old).status == 401);
    me(&service, &issuer.jwt(json!({}))).ok();
}

#[test]
fn a_new_key_is_fetched_when_it_is_first_seen() {
    let (issuer, service) = start(&[]);
    me(&service, &issuer.jwt(json!({}))).ok();
    issuer.rotate();
    me(&service, &issuer.jwt(json!({}))).ok();
}
