//! A mapping's file, and the original names in it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

use super::index::Index;
use super::line;
use super::method::{Method, parameter_types};
use crate::files::map_regular_file;
use crate::graph::bytecode::JavaName;
use crate::names::is_obfuscated;

/// The comments at the top take a few hundred bytes.
const LONGEST_HEADER: usize = 64 << 10;

type LazyIndex<'a> = OnceLock<Index<'a>>;

self_cell::self_cell!(
    struct Text {
        owner: Mmap,
        #[not_covariant]
        dependent: LazyIndex,
    }
);

pub(crate) struct Mapping {
    pub(crate) path: PathBuf,
    /// The `pg_map_id`, which R8 also writes into the dex. ProGuard has none.
    pub(super) id: Option<String>,
    text: Text,
}

impl Mapping {
    /// Reads only the header.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let map = map_regular_file(path).with_context(|| {
            format!("{shown}: this is no readable file; check the path given to --mapping")
        })?;
        let text = without_bom(&map);
        let lines = text[..text.len().min(LONGEST_HEADER)].split(|&byte| byte == b'\n');
        let lines: Vec<_> = lines.map(<[u8]>::trim_ascii).filter(|it| !it.is_empty()).collect();
        let (header, rest) = lines.split_at(lines.iter().take_while(|it| it[0] == b'#').count());
        ensure!(
            rest.first().is_some_and(|first| line::class_names(first).is_some()),
            "{shown}: this is not a mapping of R8 or ProGuard; pass the build's mapping.txt"
        );
        let id = header.iter().find_map(|comment| {
            let id = str::from_utf8(&comment[1..]).ok()?.trim().strip_prefix("pg_map_id:")?;
            Some(id.trim().to_owned())
        });
        Ok(Self { path: path.to_owned(), id, text: Text::new(map, |_| OnceLock::new()) })
    }

    pub(super) fn with_index<T>(&self, work: impl for<'a> FnOnce(&Index<'a>) -> T) -> T {
        self.text
            .with_dependent(|map, index| work(index.get_or_init(|| Index::new(without_bom(map)))))
    }

    /// The full names of the methods that `name` was made from: several if R8 merged them. If the
    /// mapping does not single out the method, then only the types in `name` are put back.
    pub(crate) fn original_names(&self, name: &str) -> Vec<String> {
        let name = JavaName::new(name);
        self.with_index(|index| {
            let originals = Method::find(index, &name).map(|method| method.originals(&name));
            match originals {
                Some(originals) if !originals.is_empty() => {
                    originals.iter().map(line::Original::full_name).collect()
                }
                _ => vec![with_original_types(index, &name)],
            }
        })
    }

    /// The same for a callee, which is named without its signature: `a.b.C.f`.
    pub(crate) fn original_path(&self, path: &str) -> String {
        let names = self.original_names(path);
        let first = JavaName::new(&names[0]);
        if names.len() == 1 {
            return first.path.to_owned();
        }
        // Which of the merged methods runs depends on the receiver.
        format!("{}.{}", self.original_type(JavaName::new(path).class), first.method)
    }

    /// An IR instruction as a dump has it, with the original names of what it refers to.
    pub(crate) fn original_ir(&self, text: &str) -> String {
        let renamed = |word: &str| {
            let (key, value) = word.split_once(':')?;
            let original = match key {
                "method_name" => self.original_path(value),
                "field_name" => self.original_field(value)?,
                "class_name" => self.original_type(value),
                _ => return None,
            };
            Some(format!("{key}:{original}"))
        };
        let words = text.split(' ').map(|word| renamed(word).unwrap_or_else(|| word.to_owned()));
        words.collect::<Vec<_>>().join(" ")
    }

    /// A class, or an array of it, as it was.
    pub(crate) fn original_type(&self, name: &str) -> String {
        self.with_index(|index| index.original_type(name))
    }

    /// The field `a.b.c` as it was.
    fn original_field(&self, path: &str) -> Option<String> {
        let (class, field) = path.rsplit_once('.')?;
        self.with_index(|index| {
            let class = index.class(class)?;
            Some(match class.members().fields.get(field).map(Vec::as_slice) {
                // It was moved here from another class.
                Some([moved]) if moved.contains('.') && !moved.contains("$r8$") => {
                    (*moved).to_owned()
                }
                Some([name]) => format!("{}.{}", class.original, name.rsplit('.').next()?),
                _ => format!("{}.{field}", class.original),
            })
        })
    }

    /// Whether the build that this mapping is of has the method `name`. `None` for a name that was
    /// not obfuscated, since a mapping need not list those.
    pub(super) fn has_method(&self, name: &str) -> Option<bool> {
        let name = JavaName::new(name);
        is_obfuscated(name.path).then(|| {
            self.with_index(|index| Method::find(index, &name).is_some_and(|it| !it.is_foreign))
        })
    }
}

fn with_original_types(index: &Index, name: &JavaName) -> String {
    if name.class.is_empty() {
        return name.path.to_owned();
    }
    let path = format!("{}.{}", index.original_type(name.class), name.method);
    if name.parameters.is_empty() {
        return path;
    }
    let parameters: Vec<_> =
        parameter_types(name.parameters).map(|name| index.original_type(name)).collect();
    format!("{} {path}({})", index.original_type(name.result), parameters.join(", "))
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
