use crate::support::docs;

#[test]
fn the_examples_of_the_configuration_page_work() {
    let examples =
        docs::run_against("docs/configuration.md", &[("localhost:9092", &crate::support::shared_brokers())]);
    assert!(examples.output_of("kafspan encrypt").starts_with("enc:"));
    let checked = examples.output_of("kafspan check");
    assert!(checked.contains("caller ci") && checked.contains("ok: cluster"), "{checked}");
}

#[test]
fn the_examples_of_the_security_page_work() {
    let page = include_str!("../../../docs/security.md");
    let config = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let service = crate::support::Service::builder().brokers(&crate::support::shared_brokers());
    let service = service.config(config).env("CI_TOKEN", "a-token-for-the-manual").start();
    let examples = docs::run_against(
        "docs/security.md",
        &[("localhost:8080", service.address()), ("$CI_TOKEN", "a-token-for-the-manual")],
    );
    assert!(examples.output_of("/v1/me").contains(r#""name":"ci""#));
    assert!(examples.output_of("payroll").contains("forbidden"));
}
