//! `config/monitoring`, by promtool.

use super::*;

#[test]
fn every_alert_fires_when_it_should_and_every_query_parses() {
    let dir = tempfile::tempdir().unwrap();
    let file = |name: &str, contents: &str| {
        fs::write(dir.path().join(name), contents).unwrap();
        dir.path().join(name).to_str().unwrap().to_owned()
    };
    let spec = shipped("rules.yaml")["spec"].take();
    let recorded =
        queries().into_iter().enumerate().map(|(n, expr)| json!({ "record": format!("q{n}"), "expr": expr }));
    let recorded = json!({ "groups": [{ "name": "queries", "rules": recorded.collect::<Vec<_>>() }] });
    let (rules, recorded) = (file("rules.json", &spec.to_string()), file("queries.json", &recorded.to_string()));
    let (valid, said) = promtool(&["check", "rules", &rules, &recorded], "");
    assert!(valid, "{said}");

    let cases = fs::read_to_string(root().join("test-fixtures/alerts.yaml")).unwrap();
    let (passed, said) = promtool(&["test", "rules", &file("cases.yaml", &cases)], "");
    assert!(passed, "{said}");
    for rule in items(&spec["groups"]).iter().flat_map(|group| items(&group["rules"])) {
        assert!(cases.contains(&format!("- alertname: {}\n", text(&rule["alert"]))), "no case for {rule}");
    }
}
