//! Tests that need a network of their own.

use std::{env, process::Command, thread};

const INSIDE: &str = "RACKWRIGHT_TEST_IN_NAMESPACE";

/// The whole body of a plain `#[test]`. Runs that test again as root of a network namespace with only loopback.
///
/// It has a PID namespace too, so whatever it starts ends with it.
pub fn isolated(test: impl Future<Output = ()>) {
    if env::var_os(INSIDE).is_some() {
        return tokio::runtime::Runtime::new().unwrap().block_on(test);
    }
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"])
        .args(["sh", "-ec", r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; "$@""#, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(INSIDE, "1")
        .output()
        .expect("this test needs unshare");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed;"), "{said}");
}
