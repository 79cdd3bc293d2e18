//! Whether two reports can be compared at all, and by which events.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;

use super::stored::{Report, Scope, Whole, is_clock};
use crate::diagnostic::comparison::ComparisonWarning;
use crate::text::{file_name, quoted_list, time_span};

pub(super) fn check_scopes([before, after]: &[Report; 2]) -> Result<()> {
    // Every run has new process and thread ids, so only their presence can agree.
    fn comparable_part(scope: &Scope) -> impl PartialEq {
        let files: BTreeSet<_> = scope.dso.iter().map(|dso| file_name(dso)).collect();
        let threads: BTreeSet<_> = scope.comm.iter().collect();
        let cpus: BTreeSet<_> = scope.cpu.iter().map(|cpu| cpu.0).collect();
        (
            files,
            threads,
            cpus,
            scope.time,
            scope.pid.is_empty(),
            scope.tid.is_empty(),
            &scope.method,
        )
    }
    ensure!(
        comparable_part(&before.scope) == comparable_part(&after.scope),
        "the reports have different scopes: {} covers {}, and {} covers {}; write both with the \
         same filters and METHOD",
        before.label,
        describe(&before.scope),
        after.label,
        describe(&after.scope)
    );
    Ok(())
}

fn describe(scope: &Scope) -> String {
    let numbers = |ids: &[Whole]| ids.iter().map(|id| id.0.to_string()).collect::<Vec<_>>();
    let parts = [
        ("METHOD", scope.method.as_slice()),
        ("--dso", &scope.dso),
        ("--pid", &numbers(&scope.pid)),
        ("--tid", &numbers(&scope.tid)),
        ("--comm", &scope.comm),
        ("--cpu", &numbers(&scope.cpu)),
        ("--time", &Vec::from_iter(scope.time.map(time_span))),
    ];
    let given = parts.iter().filter(|(_, values)| !values.is_empty());
    let given: Vec<_> =
        given.map(|(name, values)| format!("{name} {}", quoted_list(*values))).collect();
    if given.is_empty() { "the whole profile".to_owned() } else { given.join(" ") }
}

/// The events that both reports have, the primary one first.
pub(super) fn common_events(
    reports: &[Report; 2],
    warnings: &mut Vec<ComparisonWarning>,
) -> Result<IndexSet<String>> {
    let [before, after] = reports;
    let sampled = reports.each_ref().map(|report| {
        let events = report.events.iter().filter(|event| event.samples > 0);
        events.map(|event| event.name.as_str()).collect::<IndexSet<_>>()
    });
    for (report, events) in reports.iter().zip(&sampled) {
        ensure!(
            !events.is_empty(),
            "{}: this report has no samples, so no event to compare; record for longer, or loosen \
             its filters",
            report.label
        );
    }
    let common: IndexSet<&str> = sampled[0].intersection(&sampled[1]).copied().collect();
    let own = reports.each_ref().map(|report| report.primary_event.as_deref());
    let is_time = |event: &&str| event.starts_with("cpu-cycles") || is_clock(event);
    let chosen = own.into_iter().flatten().find(|event| common.contains(event));
    let Some(primary) =
        chosen.or_else(|| common.iter().copied().find(is_time)).or(common.first().copied())
    else {
        bail!(
            "the reports have no event in common: {} has {}, and {} has {}; record both runs with \
             the same event",
            before.label,
            quoted_list(&sampled[0]),
            after.label,
            quoted_list(&sampled[1])
        );
    };
    if own[0] != own[1] {
        warnings.push(ComparisonWarning::DifferentPrimaryEvents { chosen: primary.to_owned() });
    }
    let in_one_report = sampled[0].symmetric_difference(&sampled[1]);
    let events: Vec<_> = in_one_report.map(|&event| event.to_owned()).collect();
    if !events.is_empty() {
        warnings.push(ComparisonWarning::EventsInOneReport { events });
    }
    Ok([primary].into_iter().chain(common).map(str::to_owned).collect())
}

/// The instruction sets of each report, if they have none in common.
pub(super) fn different_isas(reports: &[Report; 2]) -> Option<[String; 2]> {
    let isas = reports.each_ref().map(|report| {
        report.methods.iter().map(|method| method.isa.as_str()).collect::<BTreeSet<_>>()
    });
    (!isas.iter().any(BTreeSet::is_empty) && isas[0].is_disjoint(&isas[1]))
        .then(|| isas.map(quoted_list))
}
