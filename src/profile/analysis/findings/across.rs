//! Findings that only add up over many methods, as they do in a flat profile.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::finding::{Finding, matters};
use super::service::Service;
use super::wording::{self, Site};
use crate::costs::Costs;
use crate::graph::{Frame, Overhead};
use crate::profile::{Function, Method, Profile};

/// Only the hottest code is looked at, so that the findings are the same however much is decoded
/// for other reasons.
const MOST_BYTES: u64 = 512 << 10;
/// Percentages: of the profile for a kind, and of the kind above which one method is the finding.
const LEAST_SHARE: f64 = 2.0;
const IN_ONE_METHOD: f64 = 60.0;
/// A function without samples of its own is looked at if its callees have this percentage.
const LEAST_CALLER: f64 = 0.5;
const NAMED_SITES: usize = 3;

/// A method, an instruction of it, and a cost.
type Part<'p> = (Method<'p>, usize, Costs);

/// In no particular order.
pub(crate) fn across(profile: &Profile) -> Vec<Finding<'_>> {
    let mut spent = 0;
    let calls_much = |it: &Function| {
        it.total_costs().is_some_and(|total| profile.share(total, &profile.total) >= LEAST_CALLER)
    };
    let placed =
        profile.functions().filter(|it| (it.is_sampled() || calls_much(it)) && it.origin().is_ok());
    let hottest: Vec<Function> = placed
        .filter(|it| it.is_worth_decoding())
        .take_while(|it| {
            spent += it.bytes_to_decode();
            spent <= MOST_BYTES
        })
        .collect();
    let methods: Vec<Method> =
        hottest.into_par_iter().filter_map(Function::method).map(Method::in_summary).collect();
    let mut findings = overheads(profile, &methods);
    if profile.has_stacks() {
        findings.extend(services(profile, &methods));
    }
    findings
}

fn overheads<'p>(profile: &'p Profile, methods: &[Method<'p>]) -> Vec<Finding<'p>> {
    let mut kinds: BTreeMap<Overhead, Vec<Part>> = BTreeMap::new();
    let sums: Vec<_> = methods.par_iter().map(|method| method.overheads()).collect();
    for (&method, sums) in methods.iter().zip(sums) {
        for sum in sums {
            kinds.entry(sum.key).or_default().push((method, sum.hottest, sum.costs.clone()));
        }
    }
    let finding = |(kind, parts): (Overhead, Vec<Part<'p>>)| {
        let (costs, parts) = ranked(profile, parts)?;
        if profile.share(&parts[0].2, &costs) > IN_ONE_METHOD {
            return None;
        }
        let share = profile.share(&costs, &profile.total);
        let words = wording::spread_overhead(kind, share, parts.len(), &sites(&parts));
        Some(Finding::new(words, parts[0].0, vec![parts[0].1], costs))
    };
    // Processors rename registers, so a copy that is waited for is only a bystander.
    kinds.remove(&Overhead::RegisterMove);
    kinds.into_iter().filter_map(finding).collect()
}

/// The time in the runtime, by the calls that asked for it.
fn services<'p>(profile: &'p Profile, methods: &[Method<'p>]) -> Vec<Finding<'p>> {
    let of_method = |&method: &Method<'p>| {
        method.call_sites().filter_map(move |at| {
            let named = method.graph.instructions[at].callee().and_then(Service::named);
            let calls = method.callees(at).into_iter();
            let served = calls
                .map(|it| (profile.function(it.function), &it.costs))
                .filter(|(callee, _)| !callee.is_managed());
            let served: Vec<_> = served
                .filter_map(|(callee, costs)| {
                    Some((named.or_else(|| Service::named(callee.name()))?, costs))
                })
                .collect();
            let service = served.first()?.0;
            let costs = served.iter().filter(|it| it.0 == service).map(|it| it.1).sum();
            Some((service, (method, at, costs)))
        })
    };
    // A part of the runtime that calls another is not where the work was asked for.
    let callers = methods.par_iter().filter(|it| {
        it.is_managed() || it.call_sites().next().is_some() && !Service::provides(it.function)
    });
    let mut services: BTreeMap<Service, Vec<Part>> = BTreeMap::new();
    for (service, part) in callers.flat_map_iter(of_method).collect::<Vec<_>>() {
        services.entry(service).or_default().push(part);
    }
    let finding = |(service, parts): (Service, Vec<Part<'p>>)| {
        let (costs, parts) = ranked(profile, by_line(parts))?;
        let words =
            wording::service(service, profile.share(&costs, &profile.total), &sites(&parts));
        Some(Finding {
            estimate: false,
            ..Finding::new(words, parts[0].0, vec![parts[0].1], costs)
        })
    };
    services.into_iter().filter_map(finding).collect()
}

/// `parts`, with those of one line of one method added up.
fn by_line(parts: Vec<Part>) -> Vec<Part> {
    let mut lines: IndexMap<_, Part> = IndexMap::new();
    for (method, at, costs) in parts {
        let line = method.frames().own(at).and_then(Frame::source_line).ok_or(at);
        lines.entry((method.id, line)).or_insert((method, at, Costs::default())).2 += &costs;
    }
    lines.into_values().collect()
}

/// The sum of `parts`, and they themselves from the most costly down, if that sum is worth a finding.
fn ranked<'p>(profile: &Profile, parts: Vec<Part<'p>>) -> Option<(Costs, Vec<Part<'p>>)> {
    let costs: Costs = parts.iter().map(|part| &part.2).sum();
    let is_notable =
        matters(profile, &costs) && profile.share(&costs, &profile.total) >= LEAST_SHARE;
    is_notable.then(|| (costs, profile.ranked(parts, |part| &part.2)))
}

fn sites<'p>(parts: &[Part<'p>]) -> Vec<Site<'p>> {
    let site = |&(method, at, ref costs): &Part<'p>| Site {
        method,
        at,
        share: method.profile.share(costs, &method.profile.total),
    };
    parts.iter().take(NAMED_SITES).map(site).collect()
}
