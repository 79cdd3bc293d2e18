//! What `--passes` adds to a method.

use indexmap::IndexMap;
use serde::Serialize;

use super::figures::CostsJson;
use crate::profile::passes::Reason;
use crate::view::Passes;

#[derive(Serialize)]
pub(super) struct PassesJson<'a> {
    passes: Vec<PassJson>,
    ir: Vec<IrJson<'a>>,
}

#[derive(Serialize)]
struct PassJson {
    name: String,
    /// The names of instructions, by what the pass did to them.
    #[serde(flatten)]
    changes: IndexMap<&'static str, Vec<String>>,
}

#[derive(Serialize)]
struct IrJson<'a> {
    text: &'a str,
    block: &'a str,
    costs: CostsJson<'a>,
    history: Vec<ChangeJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    removed_siblings: Vec<SiblingsJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<ReasonJson>,
}

#[derive(Serialize)]
struct ChangeJson {
    pass: String,
    kind: &'static str,
    text: String,
}

#[derive(Serialize)]
struct SiblingsJson {
    pass: String,
    ids: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct ReasonJson {
    kind: &'static str,
    text: String,
}

impl From<Reason> for ReasonJson {
    fn from(Reason { kind, text }: Reason) -> Self {
        Self { kind, text }
    }
}

impl<'a> PassesJson<'a> {
    pub(super) fn new(of: &Passes<'a>) -> Self {
        let passes = of.history.passes.iter().map(|pass| {
            let mut changes: IndexMap<_, Vec<String>> = IndexMap::new();
            // An instruction's changes come together, and two of them can be of one kind.
            for change in &pass.changes {
                let (names, name) =
                    (changes.entry(change.edit.key()).or_default(), change.after.ir.name());
                if names.last().is_none_or(|last| last != name) {
                    names.push(name.to_owned());
                }
            }
            PassJson { name: pass.name.clone(), changes }
        });
        let ir = of.rows().map(|row| {
            let history = of.history.life(row.id).map(|(pass, change)| ChangeJson {
                pass: pass.name.clone(),
                kind: change.edit.key(),
                text: change.phrase(),
            });
            let siblings = of.removed_siblings(row.id).into_iter().map(|(pass, names)| {
                let ids = names.into_iter().map(str::to_owned).collect();
                SiblingsJson { pass: pass.to_owned(), ids }
            });
            IrJson {
                text: row.text,
                block: &of.of.method.graph.blocks[row.block].name,
                history: history.collect(),
                removed_siblings: siblings.collect(),
                reason: of.reason(row.id).map(ReasonJson::from),
                costs: CostsJson(row.figures),
            }
        });
        Self { passes: passes.collect(), ir: ir.collect() }
    }
}
