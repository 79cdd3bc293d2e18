//! Functions that are only ever callers. They cost nothing themselves, and older reports lack them.

use rustc_hash::FxHashSet;

use super::stored::Report;

/// Leaves them out of `report`, unless `other` has samples in a function of the same name, or the
/// report was written for them by name.
pub(super) fn leave_out(report: &mut Report, other: &Report) {
    if report.scope.method.is_some() {
        return;
    }
    let methods = other.methods.iter().map(|it| (&it.name, &it.costs));
    let all = methods.chain(other.other_symbols.iter().map(|it| (&it.name, &it.costs)));
    let sampled: FxHashSet<&String> =
        all.filter(|(_, costs)| !costs.0.is_empty()).map(|(name, _)| name).collect();
    report.methods.retain(|it| {
        !it.costs.0.is_empty() || it.total_costs.is_none() || sampled.contains(&it.name)
    });
    report.other_symbols.retain(|it| {
        !it.costs.0.is_empty() || it.total_costs.is_none() || sampled.contains(&it.name)
    });
}
