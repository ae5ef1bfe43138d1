//! The binary under other programs: as a plugin of the real kubectl and oc, and completed by bash.

use std::{os::unix::fs::symlink, path::Path, process::Command};

use crate::support::{Ran, run, run_unread};

const BINARY: &str = env!("CARGO_BIN_EXE_rackwright");

fn runs_it_through_a_link(client: &str, prefix: &str) {
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/bin").join(client);
    let dir = tempfile::tempdir().unwrap();
    symlink(BINARY, dir.path().join(format!("{prefix}-rackwright"))).unwrap();
    let plugin = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.arg("rackwright").args(arguments).env_clear().env("PATH", dir.path()).env("HOME", dir.path());
        Ran::from(command.output().unwrap_or_else(|error| panic!("{client}: {error}; see hack/tools kubernetes")))
    };
    let help = plugin(&["manifests", "--help"]);
    assert!(help.stdout.contains(&format!("Usage: {prefix} rackwright manifests")), "{help:?}");
    for (arguments, code) in [(["manifests", "--crds=omit"], 0), (["manifests", "--overlay=kubernetes"], 1)] {
        let ran = plugin(&arguments);
        assert_eq!(ran.code, code, "{prefix}: {ran:?}");
        assert_eq!(ran, run(&arguments), "{prefix}");
    }
}

#[test]
fn kubectl_runs_it_through_a_link() {
    runs_it_through_a_link("kubectl", "kubectl");
}

/// hack/test leaves this out by name where hack/tools could not get oc.
mod with_oc {
    #[test]
    fn a_link_of_either_name_is_found() {
        super::runs_it_through_a_link("oc", "oc");
        super::runs_it_through_a_link("oc", "kubectl");
    }
}

#[test]
fn bash_completes_subcommands_flags_and_their_values() {
    // Calls the function that the script has registered, as bash does on a tab.
    const TAB: &str = r#"eval "$("$0" completions bash)"
        registered=$(complete -p rackwright) && registered=${registered#*-F }
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "${registered%% *}" rackwright "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf %s "${COMPREPLY[*]}""#;
    for (typed, offered) in [
        ("rackwright mani", "manifests"),
        ("rackwright manifests --ov", "--overlay"),
        ("rackwright manifests --overlay op", "openshift"),
    ] {
        let ran = Ran::from(Command::new("bash").args(["-c", TAB, BINARY]).args(typed.split(' ')).output().unwrap());
        assert_eq!(ran.stdout, offered, "{ran:?}");
    }
}

#[test]
fn every_shell_gets_a_script_and_a_closed_pipe_is_quiet() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let ran = run(&["completions", shell]);
        assert!(ran.code == 0 && ran.stdout.contains("dhcp-range"), "{shell}: {}", ran.stderr);
    }
    assert_eq!(run_unread(&["completions", "zsh"]), Ran { code: 0, stdout: String::new(), stderr: String::new() });
    assert_eq!(run(&["completions", "csh"]).code, 2);
}
