//! The account of the whole profile, and the few lines that end an annotation.

use super::page::{DIM, PLAIN, Page, Screen};
use crate::profile::{Costs, Coverage, Kind, Profile};
use crate::text::counted;

/// A reason gets a line of its own from this percentage, unless its kind has this many larger ones.
pub(super) const WORTH_A_LINE: f64 = 0.5;
const MOST_REASONS: usize = 6;

/// Each kind, largest first, with its reasons and remedies. A reason gets a line of its own from
/// the percentage `least`, and from zero on there is no limit to their number.
pub(super) fn write_coverage(
    page: &mut Page,
    profile: &Profile,
    coverage: &[Coverage],
    least: f64,
) {
    let all = least == 0.0;
    let share = |costs: &Costs| profile.share(costs, &profile.total);
    let lead = |costs: &Costs, kind: &str| format!("{:6.1} %  {kind:12}", share(costs));
    let mut minor: Vec<(Kind, Costs)> = Vec::new();
    for row in coverage {
        // What is stale or ambiguous could have been placed, so its remedy always shows.
        let always = matches!(row.kind, Kind::Placed | Kind::Stale | Kind::Ambiguous);
        let large = row.reasons.iter().filter(|(_, costs)| always || share(costs) >= least);
        let count = if all { row.reasons.len() } else { large.count().min(MOST_REASONS) };
        let (shown, rest) = row.reasons.split_at(count);
        for (reason, costs) in shown {
            page.paragraph(&lead(costs, row.kind.name()), reason, PLAIN);
        }
        if !rest.is_empty() {
            minor.push((row.kind, rest.iter().map(|(_, costs)| costs).sum()));
        }
    }
    if !minor.is_empty() {
        let part = |(kind, costs): &(Kind, Costs)| format!("{} {:.2} %", kind.name(), share(costs));
        let parts: Vec<_> = minor.iter().map(part).collect();
        let costs = minor.iter().map(|(_, costs)| costs).sum();
        page.paragraph(&lead(&costs, "the rest"), &parts.join(", "), DIM);
    }
}

/// `written` says what was written where.
pub(crate) fn of_annotation(profile: &Profile, written: &str, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let event = profile.primary_event().map_or("", |event| &event.name);
    let samples = counted(profile.samples(&profile.total), "sample");
    page.paragraph("", &format!("{written} Of {event} ({samples}):"), PLAIN);
    write_coverage(&mut page, profile, &profile.coverage(), WORTH_A_LINE);
    page.paragraph("", "Hottest methods:", PLAIN);
    let placed = profile.functions().filter(|it| it.origin().is_ok() && it.is_sampled());
    for function in placed.take(3) {
        let share = profile.share(function.costs(), &profile.total);
        page.paragraph(&format!("{share:6.1} %  "), &function.label(), PLAIN);
    }
    page.finish()
}
