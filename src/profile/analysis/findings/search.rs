//! The findings in single methods.

use std::cell::OnceCell;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::finding::{Claim, Finding, LEAST_SAMPLES, matters, may_matter};
use super::reasons::with_reasons;
use super::wording::{self, Place};
use crate::costs::Costs;
use crate::graph::{Flow, Overhead};
use crate::profile::analysis::causes::{self, Callees, Cause, Certainty, Scene, Verdict};
use crate::profile::analysis::loops::Loop;
use crate::profile::sums::sums;
use crate::profile::{Function, Method, Profile};

/// Percentages of the profile from which code is named for its heat alone: a loop or a small
/// function, and one instruction.
const HOT: f64 = 10.0;
const HOT_INSTRUCTION: f64 = 25.0;
/// The part of a loop's wait from which one instruction is worth naming.
const STANDS_OUT: f64 = 0.4;
/// Of a loop with this percentage of the profile, it is worth saying even that nothing stands out.
const DOMINANT: f64 = 50.0;
/// The percentage of a loop or method from which an overhead stands out.
const NOTABLE_OVERHEAD: f64 = 10.0;

/// The findings in `functions`, most costly first. None depends on which others are asked for.
pub(crate) fn find<'p>(
    profile: &'p Profile,
    functions: impl Iterator<Item = Function<'p>>,
) -> Vec<Finding<'p>> {
    let hot: Vec<Function> =
        functions.filter(|it| may_matter(profile, it.costs()) && it.is_worth_decoding()).collect();
    let callees = Callees::new(profile);
    let methods = hot.into_par_iter().filter_map(Function::method);
    let findings: Vec<Finding> = methods
        .flat_map_iter(|it| with_reasons(it, in_method(it.in_summary(), &callees)))
        .collect();
    profile.ranked(findings, |finding| &finding.costs)
}

fn in_method<'p>(method: Method<'p>, callees: &Callees<'p>) -> Vec<Finding<'p>> {
    let (profile, waits) = (method.profile, method.likely_waits());
    let overheads = telling_overheads(method);
    let mut search = Search {
        method,
        callees,
        waits: &waits,
        overheads,
        loops: &OnceCell::new(),
        findings: Vec::new(),
    };
    let dispatch_loops = method.graph.dispatch_loops();
    let loops = method.sums_by(|at| method.loop_of(at));
    for hot in loops.iter().filter(|it| may_matter(profile, &it.costs)) {
        // An interpreter's handlers are no iterations of one computation.
        let dispatches = dispatch_loops.iter().any(|it| it.index == hot.key);
        if matters(profile, &hot.costs) {
            search.in_loop(hot.key, dispatches);
        } else if !dispatches {
            search.in_calling_loop(hot.key, &hot.costs);
        }
    }
    if !matters(profile, method.costs()) {
        return search.findings;
    }
    search.remainders();
    search.outside_loops();
    search.overheads(None, method.costs(), &Place::of_method(method));
    search.findings
}

/// The waits for overhead that are likely its own doing.
fn telling_overheads(method: Method) -> Vec<(Overhead, usize, Costs)> {
    let (graph, predecessors) = (method.graph, method.graph.predecessors());
    // Whatever comes first behind a branch of the program is charged with its mispredictions.
    let follows_choice = |at: usize| {
        predecessors.certain(at).is_none_or(|before| {
            matches!(graph.instructions[before].flow, Flow::Branch(_))
                && method.overhead_kinds()[before].is_none()
        })
    };
    let mut waits = method.overhead_waits();
    waits.retain(|&(kind, at, _)| match kind {
        // Processors rename registers, so a copy is only a bystander.
        Overhead::RegisterMove => false,
        Overhead::Spill | Overhead::Reload => !follows_choice(at),
        // What a native call or frame costs says nothing without the callee. The call rules judge that.
        Overhead::Call | Overhead::Frame => graph.managed,
        _ => true,
    });
    waits
}

struct Search<'a, 'p> {
    method: Method<'p>,
    callees: &'a Callees<'p>,
    waits: &'a FxHashMap<usize, u64>,
    overheads: Vec<(Overhead, usize, Costs)>,
    /// Describing them reads debug info, which a method without findings does not need.
    loops: &'a OnceCell<Vec<Loop<'p>>>,
    findings: Vec<Finding<'p>>,
}

impl<'a, 'p> Search<'a, 'p> {
    fn described(&self, index: usize) -> (&'a Loop<'p>, Place) {
        let loops = self.loops.get_or_init(|| self.method.loops());
        let weight = |it: &Loop| self.method.profile.weight(&it.own_costs);
        let is_hottest = loops.iter().all(|other| weight(other) <= weight(&loops[index]));
        (&loops[index], Place::of_loop(&loops[index], is_hottest))
    }

    fn share(&self, costs: &Costs) -> f64 {
        self.method.profile.share(costs, &self.method.profile.total)
    }

    fn add_cause(&mut self, verdict: Verdict, place: &Place, own_costs: &Costs) {
        let costs: Costs = [own_costs, &verdict.in_callees].into_iter().sum();
        let words = wording::cause(self.method, &verdict, place, self.share(&costs));
        let possibly = verdict.certainty == Certainty::Possible;
        self.findings.push(Finding {
            possibly,
            ..Finding::new(words, self.method, verdict.evidence, costs)
        });
    }

    /// A loop that only matters with its callees.
    fn in_calling_loop(&mut self, index: usize, own_costs: &Costs) {
        let scene = Scene::new(self.method, Some(index), own_costs, self.waits);
        let Some(verdict) = causes::call_cause(&scene, self.callees) else { return };
        if matters(self.method.profile, &[own_costs, &verdict.in_callees].into_iter().sum()) {
            self.add_cause(verdict, &self.described(index).1, own_costs);
        }
    }

    fn in_loop(&mut self, index: usize, dispatches: bool) {
        let (hot, ref place) = self.described(index);
        let scene = Scene::new(self.method, Some(hot.index), &hot.own_costs, self.waits);
        let verdicts = if dispatches { Vec::new() } else { causes::diagnose(&scene, self.callees) };
        let share = self.share(&hot.own_costs);
        if verdicts.is_empty() && share >= HOT {
            self.without_cause(&scene, place);
        }
        // Whatever runs beside a chain costs nothing.
        if verdicts.iter().any(|it| matches!(it.cause, Cause::Recurrence { .. })) {
            let method = self.method;
            self.overheads.retain(|&(_, at, _)| method.loop_of(at) != Some(index));
        }
        verdicts.into_iter().for_each(|verdict| self.add_cause(verdict, place, &hot.own_costs));
        self.overheads(Some(hot.index), &hot.own_costs, place);
        self.ratios(hot, place);
        self.mispredictions(hot, place);
    }

    /// Names a hot loop if there is more to say of it than its row in the table of loops does.
    fn without_cause(&mut self, scene: &Scene, place: &Place) {
        let Some((at, wait)) = scene.slowest() else { return };
        let (share, is_scalar) = (self.share(scene.costs), causes::could_be_vectorised(scene));
        let slowest = (wait >= STANDS_OUT).then_some((at, wait));
        let dump_says_why = || self.method.reasons()?.for_loop(scene.within?);
        if is_scalar || slowest.is_some() || share >= DOMINANT || dump_says_why().is_some() {
            let words = wording::hot_loop(self.method, place, share, slowest, is_scalar);
            let finding = Finding::new(words, self.method, vec![at], scene.costs.clone());
            self.findings.push(Finding { claim: Claim::Place, estimate: false, ..finding });
        }
    }

    fn remainders(&mut self) {
        let method = self.method;
        for verdict in causes::remainders(method) {
            let costs = verdict.evidence.iter().map(|&at| &method.instruction_costs()[at]).sum();
            // A copy that waits for memory or a division would do so in the vector loop too.
            let is_there = |it: &Finding| verdict.evidence.contains(&it.evidence[0]);
            let is_explained = |it: &Finding| is_there(it) && it.claim == Claim::Cause;
            let Cause::Remainder { of, .. } = verdict.cause else { continue };
            if matters(method.profile, &costs) && !self.findings.iter().any(is_explained) {
                self.findings.retain(|it| !(it.claim == Claim::Place && is_there(it)));
                self.add_cause(verdict, &self.described(of).1, &costs);
            }
        }
    }

    fn outside_loops(&mut self) {
        let method = self.method;
        let outside = method.sampled().filter(|&(at, _)| method.loop_of(at).is_none());
        let costs: Costs = outside.map(|(_, costs)| costs).sum();
        if !matters(method.profile, &costs) {
            return;
        }
        let scene = Scene::new(method, None, &costs, self.waits);
        let (place, share) = (Place::outside_loops(method), self.share(&costs));
        let Some((at, wait)) = scene.slowest() else { return };
        let short = causes::short_length(method.function);
        if let Some(verdict) = causes::diagnose(&scene, self.callees).into_iter().next() {
            self.add_cause(verdict, &place, &costs);
        } else if let Some(length) = short {
            if share >= HOT && !self.is_blamed_on_a_loop() {
                let words = wording::small_function(method, share, length);
                self.findings.push(Finding {
                    estimate: false,
                    ..Finding::new(words, method, vec![0], costs.clone())
                });
            }
        } else if share * wait >= HOT_INSTRUCTION {
            let waits = method.waits().into_iter().filter(|&(waited_for, _)| waited_for == at);
            let costs = waits.collect::<Vec<_>>().iter().map(|(_, costs)| costs).sum();
            let words = wording::hot_instruction(method, &place, self.share(&costs), at);
            if self.share(&costs) >= HOT_INSTRUCTION {
                self.findings.push(Finding::new(words, method, vec![at], costs));
            }
        }
    }

    /// Whether the finding of a loop that calls this method counts its time already.
    fn is_blamed_on_a_loop(&self) -> bool {
        let (profile, function) = (self.method.profile, self.method.function);
        let hot = profile.functions().take_while(|it| may_matter(profile, it.costs()));
        hot.filter(|it| it.is_worth_decoding()).filter_map(Function::method).any(|caller| {
            let waits = caller.likely_waits();
            let loops = caller.sums_by(|at| caller.loop_of(at));
            loops.iter().filter(|it| may_matter(profile, &it.costs)).any(|hot| {
                let scene = Scene::new(caller, Some(hot.key), &hot.costs, &waits);
                causes::blames_call_of(&scene, self.callees, function)
            })
        })
    }

    /// In one loop; or in the whole method, for the kinds that none of its loops was named for.
    fn overheads(&mut self, within: Option<usize>, whole: &Costs, place: &Place) {
        let (method, profile) = (self.method, self.method.profile);
        // The wait for a cause would remain if the check that happens to share its instruction went.
        let is_explained = |at: usize| {
            let mut causes = self.findings.iter().filter(|it| it.claim == Claim::Cause);
            causes.any(|it| it.evidence.contains(&at))
        };
        let mut parts: Vec<_> = (self.overheads.iter())
            .filter(|&&(_, at, _)| {
                within.is_none_or(|_| method.loop_of(at) == within) && !is_explained(at)
            })
            .map(|(kind, at, costs)| (*kind, *at, costs))
            .collect();
        parts = profile.ranked(parts, |part| part.2);
        for sum in sums(profile.primary_event(), parts.iter().copied()) {
            let kind = sum.key;
            let is_known =
                within.is_none() && self.findings.iter().any(|it| it.words.kind == kind.key());
            let share = profile.share(&sum.costs, whole);
            if share >= NOTABLE_OVERHEAD && !is_known && matters(profile, &sum.costs) {
                let evidence =
                    parts.iter().filter(|part| part.0 == kind).map(|part| part.1).collect();
                let words = wording::overhead(method, kind, share, place);
                self.findings.push(Finding {
                    claim: Claim::Overhead,
                    ..Finding::new(words, method, evidence, sum.costs)
                });
            }
        }
    }

    /// A loop's ratios include its inner loops, so one counts only if the loop's own code has it too.
    fn ratios(&mut self, hot: &Loop, place: &Place) {
        for reading in self.method.profile.ratios.of(hot.costs()) {
            let is_own = reading.ratio.of(&hot.own_costs).is_some_and(|own| own.grade() >= 2);
            if is_own && reading.grade() >= 2 && reading.value <= 100.0 {
                let evidence = hot.hottest.into_iter().collect();
                let finding = Finding::new(
                    wording::ratio(reading, place),
                    self.method,
                    evidence,
                    hot.own_costs.clone(),
                );
                self.findings.push(Finding {
                    estimate: reading.ratio.estimate,
                    claim: Claim::Place,
                    ..finding
                });
            }
        }
    }

    fn mispredictions(&mut self, hot: &Loop, place: &Place) {
        const OFTEN: f64 = 20.0;
        let method = self.method;
        let taken = method.branches().into_iter().flat_map(|branches| &branches.taken);
        let own = taken.filter(|&(&at, _)| method.loop_of(at) == Some(hot.index));
        let Some((&at, counts)) = own.max_by_key(|(_, it)| it.mispredicted) else { return };
        let rate = counts.mispredict_percent().unwrap_or(0.0);
        if rate >= OFTEN && counts.mispredicted >= LEAST_SAMPLES {
            let words = wording::mispredicted(method, at, rate, place);
            self.findings.push(Finding {
                estimate: false,
                ..Finding::new(words, method, vec![at], hot.own_costs.clone())
            });
        }
    }
}
