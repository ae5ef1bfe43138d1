//! How we were called: by name, or as a plugin of `oc` or `kubectl` through a link named `oc-rackwright` or
//! `kubectl-rackwright`.

use std::{env, ffi::OsString, path::Path};

const FLAGS_WITH_A_VALUE: [&str; 6] = ["-n", "--namespace", "--context", "--kubeconfig", "-o", "--output"];

/// What the user typed to get here.
pub fn name() -> String {
    host_program().map_or_else(|| "rackwright".to_owned(), |program| format!("{program} rackwright"))
}

/// The client to name in a command that the user is to run. `oc` also runs kubectl's plugins, so the link does not tell.
pub fn client() -> &'static str {
    let installed = |program: &&str| {
        env::var_os("PATH").is_some_and(|path| env::split_paths(&path).any(|folder| folder.join(program).is_file()))
    };
    host_program().into_iter().chain(["oc", "kubectl"]).find(installed).unwrap_or("oc")
}

fn host_program() -> Option<&'static str> {
    match Path::new(&env::args_os().next()?).file_name()?.to_str()? {
        "oc-rackwright" => Some("oc"),
        "kubectl-rackwright" => Some("kubectl"),
        _ => None,
    }
}

/// kubectl takes `-n metal get` as well as `get -n metal`. Ours cannot be clap's global flags, because `run` has a
/// `--namespace` of another meaning.
pub fn subcommand_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let mut at = 1;
    while let Some(flag) = words.get(at).and_then(|word| word.to_str()).filter(|word| word.starts_with('-')) {
        if matches!(flag, "-h" | "--help" | "-V" | "--version" | "--") {
            return words;
        }
        at += if FLAGS_WITH_A_VALUE.contains(&flag) { 2 } else { 1 };
    }
    if let Some(flags_and_subcommand) = words.get_mut(1..=at) {
        flags_and_subcommand.rotate_right(1);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_may_come_before_the_subcommand() {
        for (typed, meant) in [
            ("r -n status -A explain w1 -o json", "r explain -n status -A w1 -o json"),
            ("r --context=lab -nmetal status", "r status --context=lab -nmetal"),
            ("r status -n metal", "r status -n metal"),
            ("r --help status", "r --help status"),
            ("r -n", "r -n"),
            ("r", "r"),
        ] {
            let words = subcommand_first(typed.split(' ').map(OsString::from).collect());
            assert_eq!(words.join(" ".as_ref()), meant);
        }
    }
}
