//! `hack/simulate --mutants` is run seldom, so this says at once when the source has moved away from a mutation.

use std::{fs, path::Path};

#[test]
fn every_mutation_still_applies() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mutants: Vec<_> = fs::read_dir(root.join("tests/simulation/mutants")).unwrap().flatten().collect();
    assert!(mutants.len() >= 5);
    for path in mutants.iter().map(fs::DirEntry::path) {
        let mutant = fs::read_to_string(&path).unwrap();
        let field = |name: &str| mutant.lines().find_map(|line| line.strip_prefix(name)).expect(name);
        let (file, from) = (field("file: "), field("from: "));
        let found = fs::read_to_string(root.join(file)).unwrap().matches(from).count();
        assert_eq!(found, 1, "{file} must have `{from}` exactly once; correct {}", path.display());
        assert_ne!(from, field("to: "));
    }
}
