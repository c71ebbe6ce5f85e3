//! Reads this crate's sources, and checks that its top-level modules form no cycle and import nothing from `lib.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// For each top-level module, the names that it takes from the root of the crate.
type ImportGraph = BTreeMap<String, BTreeSet<String>>;

fn source_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { source_files(&path) } else { vec![path] }).collect()
}

/// `files` are paths under `src`, each with its text.
fn graph<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> ImportGraph {
    let mut graph = ImportGraph::new();
    for (path, text) in files {
        let modules: Vec<&str> = path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
        // Inside a test module, `super` is one level lower.
        let outside_tests = text.split("#[cfg(test)]").next().unwrap();
        let by_super =
            outside_tests.split(&"super::".repeat(modules.len())).skip(1).map(first_name).collect::<Vec<_>>();
        let by_crate = text.split("crate::").skip(1).map(first_name);

        let names = by_crate.chain(by_super).filter(|name| name != modules[0]);
        graph.entry(modules[0].to_owned()).or_default().extend(names);
    }
    graph
}

/// Empty for a group in braces, which so counts as an import from `lib.rs`.
fn first_name(path: &str) -> String {
    path.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()
}

fn violations(graph: &ImportGraph) -> Vec<String> {
    let mut found = Vec::new();
    for (module, imports) in graph {
        for name in imports {
            if !graph.contains_key(name) {
                found.push(format!("{module} imports {name} from lib.rs"));
            } else if reaches(graph, name, module, &mut BTreeSet::new()) {
                found.push(format!("{module} imports {name}, which leads back to it"));
            }
        }
    }
    found
}

fn reaches<'a>(graph: &'a ImportGraph, from: &'a str, to: &str, seen: &mut BTreeSet<&'a str>) -> bool {
    from == to
        || (seen.insert(from) && graph.get(from).into_iter().flatten().any(|next| reaches(graph, next, to, seen)))
}

#[test]
fn the_modules_form_no_cycle_and_take_nothing_from_the_root() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for path in source_files(&root) {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        files.insert(name, fs::read_to_string(path).unwrap());
    }
    files.retain(|name, _| name.ends_with(".rs") && name != "lib.rs" && name != "layering.rs");

    let graph = graph(files.iter().map(|(name, text)| (name.as_str(), text.as_str())));
    assert!(graph["scalers"].contains("context"));
    assert_eq!(violations(&graph), [""; 0]);
}

#[test]
fn a_long_cycle_and_an_import_from_the_root_are_found() {
    let files = [
        ("a/inner.rs", "use super::sibling; use crate::b::B;"),
        ("b/mod.rs", "use super::c::C;"),
        ("c.rs", "fn c() { crate::a::f() }"),
        ("d.rs", "use crate::Context; use crate::a::A; #[cfg(test)] mod tests { use super::D; }"),
    ];
    let expected = [
        "a imports b, which leads back to it",
        "b imports c, which leads back to it",
        "c imports a, which leads back to it",
        "d imports Context from lib.rs",
    ];
    assert_eq!(violations(&graph(files)), expected);
}
