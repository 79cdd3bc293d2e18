//! Every sentence of a finding.

use super::finding::Words;
use super::service::Service;
use crate::graph::{Overhead, SourceLine};
use crate::names::{Name, brief};
use crate::profile::Method;
use crate::profile::analysis::causes::{Cause, Certainty, Verdict};
use crate::profile::analysis::loops::Loop;
use crate::profile::ratios::Reading;
use crate::text::{counted, file_name, grouped};

/// Some code, as people look for it: by its line if it has one, and by its block after that.
pub(super) struct Place(String);

/// An instruction, and the percentage of the profile that it stands for.
pub(super) struct Site<'p> {
    pub(super) method: Method<'p>,
    pub(super) at: usize,
    pub(super) share: f64,
}

impl Place {
    pub(super) fn of_loop(hot: &Loop, is_hottest: bool) -> Self {
        let (header, method) =
            (hot.name(), hot.merged_from().map_or_else(|| hot.method.label(), brief));
        let origin =
            hot.callee.as_ref().map(|it| format!(", inlined from {}", Name::new(it).short()));
        let origin = origin.unwrap_or_default();
        Self(match &hot.source {
            Some(source) => {
                format!("the loop at {} ({header} of {method}{origin})", line(hot.method, source))
            }
            None if is_hottest => format!("the hottest loop of {method} ({header}{origin})"),
            None => format!("a loop of {method} ({header}{origin})"),
        })
    }

    pub(super) fn of_method(method: Method) -> Self {
        Self(method.label())
    }

    pub(super) fn outside_loops(method: Method) -> Self {
        let rest = if method.graph.loops.is_empty() { "" } else { " outside its loops" };
        Self(format!("{}{rest}", method.label()))
    }
}

fn line(method: Method, source: &SourceLine) -> String {
    format!("{}:{}", file_name(&method.source().file(&source.file).shown_path), source.line)
}

fn offset(method: Method, at: usize) -> String {
    format!("{:#x}", method.graph.instructions[at].offset.0)
}

/// `the load at 0x4e`, or `the loads at 0x4e and 3 other places`.
fn the(method: Method, [one, many]: [&str; 2], evidence: &[usize]) -> String {
    let first = offset(method, evidence[0]);
    match evidence {
        [_] => format!("the {one} at {first}"),
        [_, second] => format!("the {many} at {first} and {}", offset(method, *second)),
        _ => format!("the {many} at {first} and {} other places", evidence.len() - 1),
    }
}

/// `share` is the percentage of the profile that `place` has, with any callees that are to blame.
pub(super) fn cause(method: Method, verdict: &Verdict, place: &Place, share: f64) -> Words {
    let (kind, reason, remedy) = reason(method, verdict);
    let subject = match verdict.cause {
        Cause::Remainder { .. } => format!("the remainder of {}", place.0),
        _ if verdict.in_callees.is_empty() => place.0.clone(),
        _ => format!("{} with what it calls", place.0),
    };
    let (counter, what) = match verdict.cause {
        Cause::DataBranch => (Some("branch-misses"), "Its mispredictions were measured"),
        Cause::ScatteredLoad | Cause::Strided { .. } | Cause::ColumnWalk => {
            (Some("cache-misses"), "Its cache misses were measured")
        }
        _ => (None, ""),
    };
    let mut text = format!("{share:.0} % of the profile is {subject}. {reason}");
    let mut remedy = remedy.to_owned();
    match verdict.certainty {
        Certainty::Possible => text += ", possibly the cause",
        Certainty::Measured => text += &format!(". {what}"),
        Certainty::Likely => {}
    }
    if let Some(counter) = counter.filter(|_| verdict.certainty != Certainty::Measured) {
        let command = if method.graph.managed {
            "simpleperf record -e cpu-cycles"
        } else {
            "perf record -e cycles"
        };
        remedy += &format!(" To be sure: `{command},{counter}`.");
    }
    Words { kind, text, remedy: Some(remedy) }
}

/// A verdict's kind, the sentence that gives its evidence, and what to try.
fn reason(method: Method, verdict: &Verdict) -> (&'static str, String, &'static str) {
    let the = |nouns| the(method, nouns, &verdict.evidence);
    let percent = verdict.wait * 100.0;
    let waits = |nouns| format!("{percent:.0} % of it waits for {}", the(nouns));
    let (access, call) = (["access", "accesses"], ["call", "calls"]);
    let interchange =
        "Try interchanging or tiling the loops, so that the inner one walks adjacent elements.";
    match &verdict.cause {
        Cause::Atomic => (
            "atomic",
            waits(["atomic operation", "atomic operations"]),
            "Try adding up locally and publishing once, or taking a lock less often.",
        ),
        Cause::PointerChase => (
            "pointer-chase",
            format!(
                "{}, whose address comes from a load in the iteration before",
                waits(["load", "loads"])
            ),
            "Try an array in the order of the walk, or several walks at once.",
        ),
        Cause::ScatteredLoad => (
            "scattered-load",
            format!("{}, whose address comes from data and can lie anywhere", waits(access)),
            "Try smaller data, visiting it in order, or prefetching some iterations ahead.",
        ),
        Cause::Strided { bytes: Some(bytes) } => (
            "strided",
            format!(
                "{}, whose address moves by {} bytes from one element to the next",
                waits(access),
                grouped(*bytes)
            ),
            if *bytes < 512 {
                "Try keeping the fields that this loop uses in an array of their own, or interchanging the loops."
            } else {
                interchange
            },
        ),
        Cause::Strided { bytes: None } => (
            "strided",
            format!("{}, whose address moves by a stride that is set at run time", waits(access)),
            interchange,
        ),
        Cause::ColumnWalk => (
            "strided",
            format!("{}, at the same index of another row each time", waits(access)),
            interchange,
        ),
        Cause::SmallCall { callee, length } => {
            let callee = callee.as_deref().unwrap_or("a function");
            let length = counted(*length as u64, "instruction");
            (
                "small-call",
                format!("It goes through {} to {callee}, which runs about {length}", the(call)),
                inlining(method),
            )
        }
        Cause::IndirectCall { target_varies } => {
            let target = if *target_varies {
                "a target that can vary"
            } else {
                "a pointer that does not change in the loop"
            };
            (
                "indirect-call",
                format!("It reaches short functions by {}, through {target}", the(call)),
                if *target_varies {
                    "Try grouping the items by target, or a switch over the cases that the compiler can inline."
                } else {
                    "Try making the target known at compile time, so that it can be inlined."
                },
            )
        }
        Cause::Divide { is_root: true, .. } => (
            "divide",
            waits(["square root", "square roots and divisions"]),
            "Try comparing squares instead, taking fewer roots, or vectorising the loop.",
        ),
        Cause::Divide { is_floating, fixed_divisor, .. } => {
            let divisor =
                if *fixed_divisor { ", whose divisor does not change in the loop" } else { "" };
            let remedy = match (fixed_divisor, is_floating) {
                (true, true) => "Try multiplying by a reciprocal that is computed once.",
                (true, false) => "Try a mask or a reciprocal, or make the divisor a constant.",
                (false, true) => "Try dividing less often, such as once for a common denominator.",
                (false, false) => {
                    "Try a constant or a power of two as the divisor, or dividing less often."
                }
            };
            ("divide", format!("{}{divisor}", waits(["division", "divisions"])), remedy)
        }
        Cause::Remainder { vector_bytes, vector_loop_ran, .. } => {
            let start = offset(method, verdict.evidence[0]);
            let text = format!(
                "The narrower copy at {start} takes {percent:.0} % of the time, and the loop with {vector_bytes}-byte vectors the rest"
            );
            let remedy = if *vector_loop_ran {
                "Try padding the count to a multiple of what one vector iteration handles, or longer runs."
            } else {
                "Try longer runs or padding the count. If the runs are long, a check for overlapping arrays may be failing."
            };
            ("remainder", text, remedy)
        }
        Cause::LaneShuffling { shuffles, arithmetic } => (
            "lane-shuffling",
            format!(
                "It has {} for {arithmetic} of vector arithmetic, and {percent:.0} % of it waits for moving lanes",
                counted(*shuffles as u64, "gather or shuffle instruction")
            ),
            "Try laying the data out so that the elements of one vector are adjacent, such as an array for each field.",
        ),
        Cause::DataBranch => (
            "data-branch",
            format!(
                "{percent:.0} % of it follows {}",
                the(["data-dependent branch", "data-dependent branches"])
            ),
            "Try branchless code or sorted data.",
        ),
        Cause::Recurrence { cycles, bound, is_floating } => (
            "recurrence",
            format!(
                "Each iteration needs the last one's result from {}: a chain of about {cycles:.0} cycles, where the work alone would take {bound:.0}",
                the(["instruction", "instructions"])
            ),
            if *is_floating {
                "Try several independent accumulators, or several items at once: compilers keep the order of floating-point operations."
            } else {
                "Try several independent chains, or working on several items at once."
            },
        ),
    }
}

fn inlining(method: Method) -> &'static str {
    if method.graph.managed {
        "Try smaller or final callees, which ART can inline, or handling many items in one call."
    } else {
        "Try inlining it, by a visible definition or LTO, or handling many items in one call."
    }
}

/// `slowest` is an instruction that stands out, and its part of the loop's wait.
pub(super) fn hot_loop(
    method: Method,
    place: &Place,
    share: f64,
    slowest: Option<(usize, f64)>,
    could_be_vectorised: bool,
) -> Words {
    let mut text = format!("{share:.0} % of the profile is {}", place.0);
    if could_be_vectorised {
        text += ". It is scalar, though it only counts through adjacent elements";
    } else if let Some((at, wait)) = slowest {
        let (percent, at) = (wait * 100.0, offset(method, at));
        text += &format!(". {percent:.0} % of it waits for the instruction at {at}");
    } else {
        text += ". No one instruction holds it up";
    }
    let remedy = if method.graph.managed {
        "Try a plain counted loop up to the array's length, which ART may vectorise."
    } else {
        "Try letting the compiler vectorise it: -O3, and arrays that cannot overlap."
    };
    Words { kind: "hot-loop", text, remedy: could_be_vectorised.then(|| remedy.to_owned()) }
}

pub(super) fn small_function(method: Method, share: f64, length: usize) -> Words {
    let length = counted(length as u64, "instruction");
    let text = format!(
        "{share:.0} % of the profile is {}, which runs about {length} and no loop, so it is called very often",
        method.label()
    );
    Words { kind: "small-call", text, remedy: Some(inlining(method).to_owned()) }
}

pub(super) fn hot_instruction(method: Method, place: &Place, share: f64, at: usize) -> Words {
    let text = format!(
        "{share:.0} % of the profile waits for the one instruction at {} in {}",
        offset(method, at),
        place.0
    );
    Words { kind: "hot-instruction", text, remedy: None }
}

pub(super) fn overhead(method: Method, kind: Overhead, share: f64, place: &Place) -> Words {
    let text = format!("{share:.0} % of the samples in {} fall on {}", place.0, kind.plural());
    Words { kind: kind.key(), text, remedy: overhead_remedy(method, kind) }
}

pub(super) fn spread_overhead(kind: Overhead, share: f64, methods: usize, sites: &[Site]) -> Words {
    let what = if kind == Overhead::Call { "calls that were not inlined" } else { kind.plural() };
    let text = format!(
        "{share:.0} % of the profile goes to {what}, in {} methods. The costliest are {}",
        grouped(methods as u64),
        listed(sites)
    );
    Words { kind: kind.key(), text, remedy: overhead_remedy(sites[0].method, kind) }
}

fn overhead_remedy(method: Method, kind: Overhead) -> Option<String> {
    let remedy = match kind {
        Overhead::BoundsCheck if method.graph.managed => {
            "Try counting by one up to the array's own length, with the array in a local variable."
        }
        Overhead::BoundsCheck => {
            "Try iterators, or cutting the slices to a known length before the loop."
        }
        Overhead::OverflowCheck => {
            "Try wrapping arithmetic where overflow cannot happen, or a build without overflow checks."
        }
        Overhead::NullCheck => "Try keeping the reference in a local variable.",
        Overhead::TypeCheck => "Try a final class or a more exact static type.",
        Overhead::ClassInitCheck => "Try a class without a static initialiser.",
        Overhead::SuspendCheck => "Try doing more in each iteration or call.",
        Overhead::Spill | Overhead::Reload => {
            "Try fewer live values in the loop: split it, or move its calls out."
        }
        Overhead::ReadBarrier => "Try loading the reference once, or arrays of primitives.",
        Overhead::Call | Overhead::Frame => inlining(method),
        _ => return None,
    };
    Some(remedy.to_owned())
}

pub(super) fn service(service: Service, share: f64, sites: &[Site]) -> Words {
    let (kind, what, remedy) = match service {
        Service::Allocation => (
            "allocation",
            "allocating memory",
            "Try reusing objects and buffers, or sizing them in advance.",
        ),
        Service::TypeCheck => {
            ("runtime-type-check", "type checks", "Try a final class or a more exact static type.")
        }
        Service::InterfaceDispatch => (
            "interface-dispatch",
            "interface dispatch",
            "Try calling through a class instead of the interface.",
        ),
        Service::Locking => (
            "locking",
            "locking",
            "Try taking the lock once for many operations, or a class that does not synchronise.",
        ),
    };
    let text = format!(
        "{share:.0} % of the profile is {what} in the runtime, most of all for {}",
        listed(sites)
    );
    Words { kind, text, remedy: Some(remedy.to_owned()) }
}

fn listed(sites: &[Site]) -> String {
    let describe = |&Site { method, at, share }: &Site| {
        let source = method.frames().own(at).and_then(|frame| frame.source_line());
        let place = source.map_or_else(|| offset(method, at), |source| line(method, &source));
        format!("{} at {place} ({share:.1} %)", method.label())
    };
    sites.iter().map(describe).collect::<Vec<_>>().join(", ")
}

pub(super) fn ratio(reading: Reading, place: &Place) -> Words {
    let definition = reading.ratio.definition;
    let text = format!("{:.0} % is the {} rate in {}", reading.value, definition.label, place.0);
    Words { kind: definition.key, text, remedy: None }
}

pub(super) fn mispredicted(method: Method, at: usize, rate: f64, place: &Place) -> Words {
    let text = format!(
        "{rate:.0} % of the taken branches at {} in {} were mispredicted",
        offset(method, at),
        place.0
    );
    Words { kind: "mispredicted", text, remedy: None }
}
