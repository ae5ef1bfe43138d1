//! The paths that a file of Rust names, in `use` trees and in code.

pub struct Mention<'a> {
    pub line: usize,
    /// With `self`, `super` and the library's name resolved, so that each of our own paths begins with `crate`.
    pub path: Vec<&'a str>,
    pub in_test: bool,
}

#[derive(Default)]
pub struct Scan<'a> {
    pub mentions: Vec<Mention<'a>>,
    /// Those that are declared under `#[cfg(test)]`.
    pub test_modules: Vec<Vec<&'a str>>,
}

/// `module` is the file's own path, without `crate`.
pub fn scan<'a>(module: &[&'a str], source: &'a str) -> Scan<'a> {
    let (lines, tokens) = tokens(source);
    let (mut found, mut module) = (Scan::default(), module.to_vec());
    // Depths are counted in braces.
    let (mut depth, mut module_depths, mut test_depth) = (0_usize, Vec::new(), None::<usize>);
    let mut rest = tokens.as_slice();
    while !rest.is_empty() {
        match *rest {
            [first, "::", ..] if first.starts_with(is_in_word) => {
                let (line, mut paths) = (lines[tokens.len() - rest.len()], Vec::new());
                rest = expand(rest, Vec::new(), &mut paths);
                for path in paths {
                    found.mentions.push(Mention { line, path: resolve(&module, path), in_test: test_depth.is_some() });
                }
                continue;
            }
            ["#", "[", "cfg", "(", "test", ")", ..] => test_depth = test_depth.or(Some(depth)),
            ["mod", name, ";", ..] if test_depth.is_some() => {
                found.test_modules.push(module.iter().copied().chain([name]).collect());
            }
            ["mod", name, "{", ..] => {
                module.push(name);
                module_depths.push(depth);
            }
            ["{", ..] => depth += 1,
            ["}", ..] => {
                depth -= 1;
                test_depth = test_depth.filter(|began| *began < depth);
                if module_depths.last() == Some(&depth) {
                    module_depths.pop();
                    module.pop();
                }
            }
            [";", ..] => test_depth = test_depth.filter(|began| *began < depth),
            _ => {}
        }
        rest = &rest[1..];
    }
    found
}

/// Reads one path, or a tree of them, and gives the tokens that follow.
fn expand<'t, 'a>(tokens: &'t [&'a str], mut path: Vec<&'a str>, paths: &mut Vec<Vec<&'a str>>) -> &'t [&'a str] {
    match *tokens {
        ["{", ..] => {
            let mut rest = &tokens[1..];
            loop {
                rest = match *rest {
                    [] => return rest,
                    ["}", ..] => return &rest[1..],
                    [",", ..] => &rest[1..],
                    ["as", _, ..] => &rest[2..],
                    _ => expand(rest, path.clone(), paths),
                };
            }
        }
        [name, "::", ..] => {
            path.push(name);
            expand(&tokens[2..], path, paths)
        }
        [name, ..] => {
            path.push(name);
            paths.push(path);
            &tokens[1..]
        }
        [] => tokens,
    }
}

fn resolve<'a>(module: &[&'a str], path: Vec<&'a str>) -> Vec<&'a str> {
    let mut resolved = Vec::new();
    if matches!(path.first().copied(), Some("self" | "super")) {
        resolved.push("crate");
        resolved.extend_from_slice(module);
    }
    for name in path {
        match name {
            "self" => {}
            "super" => _ = resolved.pop(),
            "rackwright" => resolved.push("crate"),
            _ => resolved.push(name),
        }
    }
    resolved
}

/// Words and punctuation, and the line of each.
fn tokens(source: &str) -> (Vec<usize>, Vec<&str>) {
    let (mut lines, mut tokens) = (Vec::new(), Vec::new());
    let (mut rest, mut line) = (source, 1_usize);
    while let Some(first) = rest.chars().next() {
        let ignored = comment_or_literal(rest);
        let length = match ignored {
            Some(length) => length,
            None if is_in_word(first) => rest.len() - rest.trim_start_matches(is_in_word).len(),
            None if rest.starts_with("::") => 2,
            None => first.len_utf8(),
        };
        let (text, after) = rest.split_at(length);
        if ignored.is_none() && !first.is_whitespace() {
            lines.push(line);
            tokens.push(text);
        }
        line += text.matches('\n').count();
        rest = after;
    }
    (lines, tokens)
}

/// Its length, if the text begins with one.
fn comment_or_literal(text: &str) -> Option<usize> {
    let through = |from: usize, end: &str| text[from..].find(end).map(|at| from + at + end.len());
    if let Some(raw) = text.strip_prefix('r').or(text.strip_prefix("br")) {
        let inside = raw.trim_start_matches('#').strip_prefix('"')?;
        let hashes = &raw[..raw.len() - inside.len() - 1];
        return through(text.len() - inside.len(), &format!("\"{hashes}"));
    }
    let mut chars = text.chars();
    match (chars.next()?, chars.next()?, chars.next()) {
        ('/', '/', _) => through(2, "\n").or(Some(text.len())),
        ('/', '*', _) => through(2, "*/"),
        ('"', _, _) => quoted(text, '"'),
        // Any other apostrophe begins a lifetime.
        ('\'', '\\', _) | ('\'', _, Some('\'')) => quoted(text, '\''),
        _ => None,
    }
}

fn quoted(text: &str, quote: char) -> Option<usize> {
    let mut escaped = false;
    for (at, next) in text.char_indices().skip(1) {
        if next == quote && !escaped {
            return Some(at + 1);
        }
        escaped = next == '\\' && !escaped;
    }
    None
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
