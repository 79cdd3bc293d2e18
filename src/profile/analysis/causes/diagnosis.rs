//! The order in which the rules are tried.

use super::callees::Callees;
use super::scene::Scene;
use super::verdict::{Cause, Verdict};
use super::{arithmetic, branches, calls, lanes, memory};

/// The cause of the wait, and a branch that may be another.
pub(crate) fn diagnose<'p>(scene: &Scene<'_, 'p>, callees: &Callees<'p>) -> Vec<Verdict> {
    if !scene.method.profile.primary_event().is_some_and(|event| event.measures_duration()) {
        return Vec::new();
    }
    let branch = branches::data_branch(scene);
    let by_wait = memory::atomic(scene)
        .or_else(|| memory::pointer_chase(scene))
        .or_else(|| memory::column_walk(scene))
        .or_else(|| memory::scattered(scene))
        .or_else(|| memory::strided(scene))
        .or_else(|| calls::call_cause(scene, callees))
        .or_else(|| arithmetic::divide(scene));
    let Some(verdict) = by_wait else {
        let by_shape = || arithmetic::recurrence(scene).or_else(|| lanes::lane_shuffling(scene));
        return branch.or_else(by_shape).into_iter().collect();
    };
    // Time that is lost to a misprediction lands behind innocent instructions. But no misprediction
    // makes an atomic update look slow.
    let has_doubt = branch.is_some() && !matches!(verdict.cause, Cause::Atomic);
    [verdict.doubted_if(has_doubt)].into_iter().chain(branch).collect()
}
