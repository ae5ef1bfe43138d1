//! A cure's command as a line that can be pasted into a shell, and that reaches the cluster which was read.

use crate::{
    cli::{cluster, invocation},
    lifecycle::diagnosis::Command,
    text,
};

pub fn line(command: &Command, namespace: &str, flags: &cluster::Arguments) -> String {
    let file = flags.kubeconfig.as_ref().map(|file| format!("--kubeconfig={}", file.display()));
    let context = flags.context.as_ref().filter(|name| !name.is_empty()).map(|name| format!("--context={name}"));
    let cluster: Vec<String> = file.into_iter().chain(context).collect();
    let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
    let client = || invocation::client().to_owned();
    let (program, words) = match command {
        Command::InNamespace(words) => (client(), [cluster, owned(&["-n", namespace]), words.clone()].concat()),
        Command::InCluster(words) => (client(), [cluster, words.clone()].concat()),
        // A plugin's flags must follow its name.
        Command::Explain(host) => {
            (invocation::name(), [owned(&["explain", &host.name, "-n", &host.namespace]), cluster].concat())
        }
        Command::Probe(words) => {
            (invocation::name(), [owned(&["probe"]), words.clone(), owned(&["-n", namespace]), cluster].concat())
        }
    };
    words.iter().fold(program, |line, word| format!("{line} {}", quoted(word)))
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=:,./@".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", text::blanked(word, usize::MAX).replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_word_back_as_it_was() {
        for word in ["plain", "", "a b", "it's", "$(echo x)`echo y`", "{\"a\":\"<B>\"}", "*;~#\\!"] {
            let script = format!("printf '[%s]' {}", quoted(word));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{word}]"));
        }
        assert_eq!(quoted("a\n\u{1b}b"), "'a  b'");
    }
}
