//! What ART's compiler passes did to a method, and why its code is as it is.
//!
//! A [`History`] compares each pass with the one before, which means reading all of a compilation.
//! [`Reasons`] need only the passes that every report reads, so findings can give them too.

mod change;
mod history;
mod reasons;

pub(crate) use change::{Change, Edit, Version};
pub(crate) use history::{History, Pass};
pub(crate) use reasons::{Reason, Reasons};

use super::function::Function;
use super::method::Method;
use super::model::Profile;
use crate::diagnostic::Diagnostic;
use crate::graph::Ir;

impl Profile {
    /// Makes the histories of all these cost one more decoding of a compressed dump, not one each.
    pub(crate) fn expect_histories<'p>(&self, functions: impl Iterator<Item = Function<'p>>) {
        let compilations = functions.filter_map(|it| it.compilations().first().copied());
        if let Some(Err(error)) = self.dump.as_ref().map(|dump| dump.set_aside(compilations)) {
            self.remark(Diagnostic::UnreadablePasses(format!("{error:#}")));
        }
    }
}

impl Method<'_> {
    /// `None` unless it is from a dump that has its passes. It is large, and so is not kept.
    pub(crate) fn history(self) -> Option<History> {
        let history = self.read_dump(|dump, index| {
            let mut builder = history::Builder::default();
            dump.snapshots(index, |mut snapshot| {
                if let Some((graph, mapping)) = snapshot.graph.as_mut().zip(self.mapping()) {
                    for Ir { text, .. } in &mut graph.ir {
                        *text = mapping.original_ir(text);
                    }
                }
                builder.add(snapshot)
            })?;
            Ok(builder.finish())
        })?;
        (!history.passes.is_empty()).then_some(history)
    }
}
