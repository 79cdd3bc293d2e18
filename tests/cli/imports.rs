//! Within each folder of `src/`, files and subfolders import each other in one direction only.
//!
//! What a folder's `mod.rs` defines itself is the vocabulary of the folder, and all may use it. What
//! it only re-exports counts as part of the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A path from the crate's root, such as `["diff", "pair", "Code"]`.
type ItemPath = Vec<String>;

#[test]
fn no_files_or_folders_import_each_other_in_a_circle() {
    let modules = modules();
    let mut imports = BTreeSet::new();
    for (module, code) in &modules {
        let starts = ["crate::", "super::"].iter().flat_map(|start| code.match_indices(start));
        for (start, _) in starts.filter(|&(start, _)| !code[..start].ends_with("::")) {
            for path in paths(&mut &code[start..], module.clone()) {
                let target = defining_module(&path, &modules);
                // An import counts between the two entries of the innermost folder that holds both.
                if let Some(fork) = module.iter().zip(&target).position(|(a, b)| a != b) {
                    imports.insert([module, &target].map(|path| path[..=fork].join("/")));
                }
            }
        }
    }
    assert!(imports.contains(&["diff/pairing", "diff/pair"].map(String::from)));

    let in_a_circle: Vec<_> =
        imports.iter().filter(|[from, to]| reaches(to, from, &imports)).collect();
    let lines: Vec<_> = in_a_circle.iter().map(|import| import.join(" imports ")).collect();
    assert!(lines.is_empty(), "these imports form circles:\n{}", lines.join("\n"));
}

/// The code of each module, without its comments and unit tests.
fn modules() -> BTreeMap<ItemPath, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        (parts.filter(|part| part != "mod" && part != "lib").collect(), code.join("\n"))
    };
    files.filter(|file| file.extension() == Some("rs".as_ref())).map(module).collect()
}

/// Consumes a path such as `super::a::{b, c::D}`, which stands in the module `path`.
fn paths(code: &mut &str, mut path: ItemPath) -> Vec<ItemPath> {
    loop {
        if let Some(rest) = code.strip_prefix('{') {
            *code = rest;
            let mut all = Vec::new();
            loop {
                *code = code.trim_start();
                all.extend(paths(code, path.clone()));
                let end = code.find([',', '}']).unwrap();
                let is_last = code[end..].starts_with('}');
                *code = &code[end + 1..];
                if is_last {
                    return all;
                }
            }
        }
        let end = code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len());
        match &code[..end] {
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            name => path.push(name.to_owned()),
        }
        *code = &code[end..];
        let Some(rest) = code.strip_prefix("::") else { return vec![path] };
        *code = rest;
    }
}

/// The innermost module on `path`, or the child of it that it re-exports the item from.
fn defining_module(path: &[String], modules: &BTreeMap<ItemPath, String>) -> ItemPath {
    let length = (0..=path.len()).rfind(|&length| modules.contains_key(&path[..length])).unwrap();
    let module = &path[..length];
    let uses = modules[module].split("use ").skip(1);
    let used = uses.flat_map(|mut code| paths(&mut code, module.to_vec()));
    let mut from_children = used.filter(|used| {
        used.len() > length + 1
            && used.starts_with(module)
            && modules.contains_key(&used[..=length])
    });
    match from_children.find(|used| used.last() == path.get(length)) {
        Some(original) => original[..=length].to_vec(),
        None => module.to_vec(),
    }
}

fn reaches(start: &str, goal: &str, imports: &BTreeSet<[String; 2]>) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(next) = pending.pop() {
        if seen.insert(next) {
            pending.extend(imports.iter().filter(|[from, _]| from == next).map(|[_, to]| &**to));
        }
    }
    seen.contains(goal)
}
