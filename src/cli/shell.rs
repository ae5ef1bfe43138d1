//! Commands that can be pasted into a shell, and that reach the cluster which was read.

use super::{cluster, invocation};
use crate::text;

/// `oc` or `kubectl`.
pub fn client(flags: &cluster::Arguments, namespace: Option<&str>, words: &[String]) -> String {
    line(invocation::client().to_owned(), &[cluster_flags(flags), namespace_flag(namespace), words.to_vec()].concat())
}

/// A plugin's flags must follow its name.
pub fn rackwright(flags: &cluster::Arguments, namespace: &str, subcommand: &str, words: &[String]) -> String {
    let words = [words.to_vec(), namespace_flag(Some(namespace)), cluster_flags(flags)].concat();
    line(format!("{} {subcommand}", invocation::name()), &words)
}

fn cluster_flags(flags: &cluster::Arguments) -> Vec<String> {
    let file = flags.kubeconfig.as_ref().map(|file| format!("--kubeconfig={}", file.display()));
    let context = flags.context.as_ref().filter(|name| !name.is_empty()).map(|name| format!("--context={name}"));
    file.into_iter().chain(context).collect()
}

fn namespace_flag(namespace: Option<&str>) -> Vec<String> {
    namespace.into_iter().flat_map(|name| ["-n", name]).map(str::to_owned).collect()
}

fn line(program: String, words: &[String]) -> String {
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
