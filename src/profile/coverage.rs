//! Every sample is on an instruction, or in a named bucket with a reason and a remedy.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::function::Function;
use super::model::Profile;
use crate::costs::Costs;
use crate::diagnostic::explain_origin;
use crate::placement::gap::Kind;

pub(crate) struct Coverage {
    pub(crate) kind: Kind,
    pub(crate) costs: Costs,
    /// Each completes the sentence "N % …", largest first. They hold no local path.
    pub(crate) reasons: Vec<(String, Costs)>,
}

impl Profile {
    /// Largest first. These add up to the total.
    pub(crate) fn coverage(&self) -> Vec<Coverage> {
        // A reason can name a file, but is otherwise the same for many functions.
        let mut alike: IndexMap<_, (Function, Costs), FxBuildHasher> = IndexMap::default();
        for function in self.functions().filter(|function| !function.costs().is_empty()) {
            let key = (function.origin(), function.file_id());
            alike.entry(key).or_insert((function, Costs::default())).1 += function.costs();
        }
        let mut kinds: IndexMap<Kind, IndexMap<String, Costs>> = IndexMap::new();
        for (function, costs) in alike.into_values() {
            let reason = match function.origin() {
                Ok(origin) => explain_origin(origin).to_owned(),
                Err(_) => function.reason().unwrap_or_default(),
            };
            *kinds.entry(function.kind()).or_default().entry(reason).or_default() += &costs;
        }
        let coverage = kinds.into_iter().map(|(kind, reasons)| Coverage {
            kind,
            costs: reasons.values().sum(),
            reasons: self.ranked(reasons, |(_, costs)| costs),
        });
        self.ranked(coverage, |coverage| &coverage.costs)
    }
}
