//! What hardware counters say of a cause, where they were recorded.

use super::scene::Scene;
use super::verdict::{Certainty, Verdict};
use crate::costs::ENOUGH_SAMPLES;
use crate::profile::ratios::BRANCH_MISSES;

/// Events, and about how many cycles one occurrence costs.
pub(super) type Counters = [(&'static [&'static str], f64)];

pub(super) const MISPREDICTIONS: &Counters = &[(BRANCH_MISSES, 15.0)];
pub(super) const CACHE_MISSES: &Counters = &[
    (&["L1-dcache-load-misses", "raw-l1d-cache-refill"], 15.0),
    (&["cache-misses", "LLC-load-misses", "raw-ll-cache-miss-rd"], 100.0),
];

const CYCLES_PER_NANOSECOND: f64 = 3.0;
/// Events that account for this part of the time confirm a cause, and below that part refute it.
const CONFIRMS: f64 = 0.15;
const REFUTES: f64 = 0.04;

/// Whether `counters` account for much of the scene's time. `None` if they were not recorded, or
/// do not settle it.
pub(super) fn are_costly(scene: &Scene, counters: &Counters) -> Option<bool> {
    let profile = scene.method.profile;
    let per_count = if profile.primary_event()?.is_time() { CYCLES_PER_NANOSECOND } else { 1.0 };
    let parts = counters.iter().flat_map(|&(names, cycles)| {
        let recorded =
            profile.events.iter().filter(move |event| names.contains(&event.base.as_str()));
        // With few samples in all, having none here proves nothing.
        let sound = recorded.filter(|event| event.of(&profile.total).samples >= ENOUGH_SAMPLES);
        sound.map(move |event| scene.part(event.of(scene.costs).count) * cycles / per_count)
    });
    let largest = parts.reduce(f64::max)?;
    (!(REFUTES..CONFIRMS).contains(&largest)).then_some(largest >= CONFIRMS)
}

/// `verdict`, as `counters` leave it.
pub(super) fn checked(scene: &Scene, counters: &Counters, verdict: Verdict) -> Option<Verdict> {
    match are_costly(scene, counters) {
        Some(true) => Some(Verdict { certainty: Certainty::Measured, ..verdict }),
        Some(false) => None,
        None => Some(verdict),
    }
}
