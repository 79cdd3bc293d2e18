//! The findings of a comparison in words.

use super::figures::amount;
use crate::diff::structure::Paired;
use crate::diff::{Change, Diff, DriftSource, Verdict};
use crate::names::brief;
use crate::text::counted;

pub(super) fn drift(diff: &Diff) -> String {
    let Some(drift) = &diff.drift else {
        let cause = match &diff.isas {
            Some([before, after]) => format!(
                "the instruction sets differ ({before} and {after}), so the reports compare by \
                 method only"
            ),
            None => "too few samples are in unchanged methods or in symbols without a graph".into(),
        };
        return format!(
            "Drift: unknown, because {cause}. Methods are judged on sampling error alone, and a \
             slower run looks like slower code."
        );
    };
    let count = drift.references as u64;
    let references = match drift.source {
        DriftSource::UnchangedMethods => counted(count, "unchanged method"),
        DriftSource::OtherSymbols => counted(count, "symbol") + " without a graph",
    };
    format!(
        "Drift: {:+.1} % ± {:.1} % throughout, from {references}.",
        drift.percent(),
        drift.factor * drift.error * 100.0
    )
}

/// What happened to a method, to follow its name.
pub(super) fn outcome(diff: &Diff, change: &Change) -> String {
    let Some(verdict) = &change.verdict else {
        return match change.graphs {
            [0, 0] => "has no graph in either report, so it is not judged.".to_owned(),
            _ => "is not judged: the other report has no symbols for its file.".to_owned(),
        };
    };
    let size = match verdict.net_percent {
        _ if change.only_moved() => "only moved".to_owned(),
        _ if verdict.significant => size(diff, change, verdict),
        _ => "did not change significantly".to_owned(),
    };
    let code = match (change.present, change.code_changed) {
        ([false, _] | [_, false], _) => "",
        (_, Some(true)) => " Its code changed.",
        (_, Some(false)) => " Its code is the same.",
        (_, None) => " Only one report has its graph, so its code cannot be compared.",
    };
    let renamed = change.former_name.as_ref().map(|name| format!("It was {}.", brief(name)));
    let details = [renamed, movement(diff, change), place(diff, change)].into_iter().flatten();
    details
        .fold(format!("{size} ({:.1} σ).{code}", verdict.sigmas.abs()), |all, it| all + " " + &it)
}

/// Why a method fails the gate.
pub(crate) fn regression(diff: &Diff, change: &Change, verdict: &Verdict) -> String {
    format!("{} {}", brief(&change.name), size(diff, change, verdict))
}

fn size(diff: &Diff, change: &Change, verdict: &Verdict) -> String {
    let share = verdict.percent_of_total.abs();
    let Some(net) = verdict.net_percent else {
        let state = if change.present[0] { "had no cost before" } else { "is new" };
        return format!("{state}, and adds {share:.1} % to the total");
    };
    if !change.present[1] && verdict.moved.is_none() {
        return format!("vanished, which takes {share:.1} % off the total");
    }
    let allowance = match (diff.drift.is_some(), verdict.moved.is_some()) {
        (true, true) => " beyond drift and inlining",
        (true, false) => " beyond the drift",
        (false, true) => " beyond inlining",
        (false, false) => "",
    };
    format!("costs {:.1} % {}{allowance}", net.abs(), if net < 0.0 { "less" } else { "more" })
}

pub(super) fn movement(diff: &Diff, change: &Change) -> Option<String> {
    let moved = change.verdict.as_ref()?.moved.as_ref()?;
    Some(format!(
        "{} moved {} through inlining, chiefly {} {}.",
        amount(diff.primary_event(), moved.count),
        if moved.count < 0.0 { "out" } else { "in" },
        if moved.count < 0.0 { "to" } else { "from" },
        moved.partner
    ))
}

fn place(diff: &Diff, change: &Change) -> Option<String> {
    let structure = change.structure.as_ref().filter(|_| change.is_significant())?;
    let found = structure.main_loop(change.primary)?;
    let [before, after] = found.primary().map(|it| amount(diff.primary_event(), it.count as f64));
    let kind = if found.depth() > 1 { "inner loop" } else { "loop" };
    Some(format!("Most of the change is in the {kind} {}: {before} → {after}.", names(found)))
}

/// What a loop or a block is called in the two graphs.
pub(super) fn names(paired: &Paired) -> String {
    match paired.sides.each_ref().map(|side| side.as_ref().map(|part| part.name.as_str())) {
        [Some(before), Some(after)] if before != after => format!("{before} → {after}"),
        [Some(before), None] => format!("{before} (gone)"),
        [None, Some(after)] => format!("{after} (new)"),
        [_, after] => after.unwrap_or_default().to_owned(),
    }
}
