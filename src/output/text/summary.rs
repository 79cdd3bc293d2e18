//! The account of the whole profile, and the few lines that end an annotation.

use super::Screen;
use super::page::{DIM, PLAIN, Page};
use crate::graph::names::brief;
use crate::profile::{Costs, Kind, Profile};
use crate::text::counted;

/// A reason gets a line of its own from this percentage.
const WORTH_A_LINE: f64 = 0.5;

/// Each kind, largest first, with its reasons and remedies.
pub(super) fn write_coverage(page: &mut Page, profile: &Profile) {
    let share = |costs: &Costs| profile.share(costs, &profile.total);
    let mut minor = Vec::new();
    for row in &profile.coverage {
        // What is stale or ambiguous could have been placed, so its remedy always shows.
        let always = matches!(row.kind, Kind::Placed | Kind::Stale | Kind::Ambiguous);
        let (shown, rest): (Vec<_>, Vec<_>) =
            row.reasons.iter().partition(|(_, costs)| always || share(costs) >= WORTH_A_LINE);
        for (reason, costs) in shown {
            page.paragraph(
                &format!("{:6.1} %  {:12}", share(costs), row.kind.name()),
                reason,
                PLAIN,
            );
        }
        minor.extend(
            (!rest.is_empty()).then(|| {
                (row.kind.name(), rest.into_iter().map(|(_, costs)| costs).sum::<Costs>())
            }),
        );
    }
    if !minor.is_empty() {
        let parts: Vec<_> =
            minor.iter().map(|(kind, costs)| format!("{kind} {:.2} %", share(costs))).collect();
        page.paragraph(
            &format!(
                "{:6.1} %  {:12}",
                share(&minor.iter().map(|(_, costs)| costs).sum()),
                "the rest"
            ),
            &parts.join(", "),
            DIM,
        );
    }
}

/// `written` says what was written where.
pub(crate) fn of_annotation(profile: &Profile, written: &str, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let event = profile.primary_event().map_or("", |event| &event.name);
    page.paragraph(
        "",
        &format!("{written} Of {event} ({}):", counted(profile.samples(&profile.total), "sample")),
        PLAIN,
    );
    write_coverage(&mut page, profile);
    page.paragraph("", "Hottest methods:", PLAIN);
    for method in profile.methods.iter().take(3) {
        page.paragraph(
            &format!("{:6.1} %  ", profile.share(&method.costs, &profile.total)),
            &brief(&method.name),
            PLAIN,
        );
    }
    page.finish()
}
