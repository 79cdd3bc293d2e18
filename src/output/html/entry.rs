//! A row of the method list. `page/types.d.ts` has the same types.

use serde::Serialize;

use super::figures::{Place, Row};
use crate::diagnostic::Diagnostic;
use crate::graph::Origin;
use crate::names::{DEDUPED, Name, brief};
use crate::placement::gap::Kind;
use crate::view::{Figures, FunctionRow, Links, MethodView};

const MOST_INLINED: usize = 50;

#[derive(Serialize)]
pub(super) struct Entry {
    name: String,
    /// What addresses call it, if it has a graph.
    pub(super) id: Option<String>,
    /// Why its code or its source may not be what ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    doubts: Vec<&'static str>,
    /// A search also finds the methods with the same code, and those that were inlined into it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also: Vec<Self>,
    #[serde(flatten)]
    row: Row,
}

impl Entry {
    /// `of` is its method, if the page has that.
    pub(super) fn new<'p>(
        function: FunctionRow<'p>,
        row: Row,
        of: Option<MethodView<'p>>,
        links: &Links<'p>,
    ) -> Self {
        let name = if function.name() == DEDUPED { &row.label } else { function.name() };
        let doubts = doubts(function, of);
        let other = |name: &str, row: Row| Self {
            name: name.to_owned(),
            id: None,
            doubts: doubts.clone(),
            also: Vec::new(),
            row,
        };
        let twins = links.aliases(function).map(|twin| {
            let (place, remark) = (row.place, format!("same code as {}", row.label));
            other(twin, Row { place, remark, ..Row::new(brief(twin), &function.figures()) })
        });
        let callees = of.into_iter().flat_map(|of| of.inlined(MOST_INLINED)).map(|callee| {
            let name = Name::new(&callee.subject.facts.total.key);
            let figures = Figures::of_profile(function.function.profile, &callee.figures.costs);
            let row = Row {
                place: Place::new(links, callee.place),
                remark: format!("inlined in {}", row.label),
                ..Row::new(callee.subject.label, &figures)
            };
            // The full name of a template can run to kilobytes.
            other(&if name.is_java() { name.path.to_owned() } else { name.bare() }, row)
        });
        let also = twins.chain(callees).collect();
        Self { name: name.to_owned(), id: None, doubts, also, row }
    }
}

fn doubts(FunctionRow { function, .. }: FunctionRow, of: Option<MethodView>) -> Vec<&'static str> {
    let withholds_text = of.is_some_and(|of| of.method.source().withholds_text());
    let is_stale_in_dump = function.profile.diagnostics.iter().any(|diagnostic| {
        let Diagnostic::StaleDump { methods, .. } = diagnostic else { return false };
        let path = Name::new(&function.compiled_names()[0]).path;
        matches!(function.origin(), Ok(Origin::MachineCode)) && methods.iter().any(|it| it == path)
    });
    let doubts = [
        (is_stale_in_dump, "Stale dump: this graph is from the machine code that ran, without IR"),
        (function.kind() == Kind::Stale, "Stale: the code at hand is not the code that ran"),
        (function.is_unverified(), "Unverified: nothing proves that this is the code that ran"),
        (withholds_text, "Source withheld: the text at hand may not be what was compiled"),
    ];
    doubts.into_iter().filter(|&(holds, _)| holds).map(|(_, text)| text).collect()
}
