//! What the page knows before it opens a method. `page/types.d.ts` has the same types.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::entry::Entry;
use super::figures::{Figures, Place, Row, Timing};
use crate::diagnostic::explain_no_samples;
use crate::names::Name;
use crate::profile::ENOUGH_SAMPLES;
use crate::profile::{Costs, Function, Hotness};
use crate::view::{self, Audience, Figure, Links, Overview, View, thread_rows};

/// More than a table shows, because another event ranks them differently.
const MOST_RANKED: usize = 100;
const MOST_TIMED_BLOCKS: usize = 10;
const MOST_THREADS: usize = 9;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OverviewData<'a> {
    version: &'static str,
    /// METHOD, and the filters as they were typed.
    query: Option<&'a str>,
    filters: Vec<String>,
    /// Why there are none, if there are none.
    no_samples: Option<&'static str>,
    events: Vec<Event<'a>>,
    primary: usize,
    ratios: Vec<Ratio>,
    bands: Vec<(&'static str, u8)>,
    enough_samples: u64,
    rough_legend: String,
    total: Figures,
    /// Those with a graph come first, and are numbered as places number them.
    symbols: Vec<Entry>,
    left_out: Option<LeftOut>,
    coverage: Vec<Coverage>,
    findings: Vec<Finding>,
    lines: Vec<Row>,
    loops: Vec<Row>,
    overheads: Vec<Row>,
    timed_blocks: Vec<TimedBlock>,
    /// A page of one METHOD has none of these three.
    threads: Vec<Row>,
    files: Vec<Row>,
    uncompiled: Vec<Row>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
struct Event<'a> {
    name: &'a str,
    time: bool,
    skid: &'static str,
}

#[derive(Serialize)]
struct Ratio {
    label: &'static str,
    estimate: bool,
}

/// The methods whose graph this page lacks, and the symbols that it does not even list.
#[derive(Serialize)]
struct LeftOut {
    methods: usize,
    figures: Figures,
}

#[derive(Serialize)]
struct Coverage {
    kind: &'static str,
    figures: Figures,
    reasons: Vec<Row>,
}

#[derive(Serialize)]
struct Finding {
    text: String,
    remedy: Option<String>,
    estimate: bool,
    place: Option<Place>,
}

#[derive(Serialize)]
struct TimedBlock {
    label: String,
    share: String,
    cycles: Timing,
    place: Option<Place>,
}

#[derive(Serialize)]
struct Diagnostic {
    severity: &'static str,
    text: String,
}

impl<'a> OverviewData<'a> {
    /// Besides the methods that the page has, it lists up to `most_others` functions, and `callers`.
    pub(super) fn new(
        view: View<'a>,
        links: &Links<'a>,
        most_others: usize,
        callers: &[Function<'a>],
        all: bool,
    ) -> Self {
        let (profile, overview) = (view.profile, Overview::new(view, all));
        let figures = |costs: &Costs| view::Figures::of_profile(profile, costs);
        let events = profile.events.iter().map(|event| Event {
            name: &event.name,
            time: event.is_time(),
            skid: event.skid_remark(),
        });
        let ratios = (profile.ratios.0.iter())
            .map(|ratio| Ratio { label: ratio.definition.label, estimate: ratio.estimate });
        let coverage = profile.coverage().into_iter().map(|row| Coverage {
            kind: row.kind.name(),
            figures: Figures::new(&figures(&row.costs)),
            reasons: row.reasons.iter().map(|(text, it)| Row::new(text, &figures(it))).collect(),
        });
        let findings = view.findings().into_iter().map(|row| Finding {
            place: Place::new(links, row.place()),
            estimate: row.finding.estimate,
            text: row.finding.words.text,
            remedy: row.finding.words.remedy,
        });
        let lines = overview.lines(MOST_RANKED).into_iter().map(|row| {
            let remarks = [row.subject.function.clone(), row.subject.line.trimmed()];
            Row { remark: remarks.join("  "), ..Row::of(links, row.subject.line.to_string(), &row) }
        });
        let loops = overview.loops(MOST_RANKED).into_iter().map(|row| {
            let (_, method) = row.host(view);
            Row::of_loop(links, format!("{} in {method}", row.name()), &row)
        });
        let overheads = overview.overheads().into_iter();
        let timed_blocks =
            overview.timed_blocks(MOST_TIMED_BLOCKS).into_iter().map(|it| TimedBlock {
                label: format!("{} in {}", it.name, it.function.label()),
                share: format!("{:.2}", it.share),
                cycles: Timing::from(&it.cycles),
                place: Place::new(links, it.place),
            });
        let [threads, files, uncompiled] =
            if view.query().is_none() { breakdowns(view, links) } else { Default::default() };
        let (symbols, left_out) = symbols(view, links, most_others, callers);
        Self {
            version: env!("CARGO_PKG_VERSION"),
            query: view.query().map(|query| &*query.typed),
            filters: view.filters(),
            no_samples: profile
                .events
                .is_empty()
                .then(|| explain_no_samples(&profile.filter, &profile.diagnostics)),
            events: events.collect(),
            primary: profile.primary.unwrap_or(0),
            ratios: ratios.collect(),
            bands: Hotness::BANDS.iter().rev().map(|&(band, from)| (band.flag(), from)).collect(),
            enough_samples: ENOUGH_SAMPLES,
            rough_legend: Figure::legend(),
            total: Figures::new(&figures(&profile.total)),
            symbols,
            left_out,
            coverage: coverage.collect(),
            findings: findings.collect(),
            lines: lines.collect(),
            loops: loops.collect(),
            overheads: overheads.map(|row| Row::of(links, row.subject.plural(), &row)).collect(),
            timed_blocks: timed_blocks.collect(),
            threads,
            files,
            uncompiled,
            // Last, because making the rows can add to them.
            diagnostics: (view.diagnostics().iter())
                .map(|it| Diagnostic {
                    severity: it.severity().name(),
                    text: it.text(Audience::Anyone),
                })
                .collect(),
        }
    }
}

/// The threads, the files, and the methods that were not compiled ahead of time.
fn breakdowns(view: View, links: &Links) -> [Vec<Row>; 3] {
    let profile = view.profile;
    let threads = thread_rows(profile, &profile.threads(), MOST_THREADS).into_iter().map(|row| {
        Row { remark: row.filter.unwrap_or_default(), ..Row::new(row.label, &row.figures) }
    });
    let files = profile.files().into_iter().take(MOST_RANKED);
    let files =
        files.map(|(path, costs)| Row::new(path, &view::Figures::of_profile(profile, &costs)));
    let uncompiled = view.uncompiled().into_iter().take(MOST_RANKED).map(|row| Row {
        remark: row.subject.how().to_owned(),
        ..Row::of(links, row.subject.function.label(), &row)
    });
    [threads.collect(), files.collect(), uncompiled.collect()]
}

fn symbols<'a>(
    view: View<'a>,
    links: &Links<'a>,
    most_others: usize,
    callers: &[Function<'a>],
) -> (Vec<Entry>, Option<LeftOut>) {
    let (shown, others): (Vec<_>, Vec<_>) =
        view.functions_and_callers().partition(|function| links.number_of(function.id).is_some());
    let callers: FxHashSet<_> = callers.iter().map(|function| function.id).collect();
    let is_left_out = |(rank, function): &(usize, &Function)| {
        function.is_sampled() && (function.origin().is_ok() || *rank >= most_others)
    };
    let left_out: Vec<&Costs> =
        others.iter().enumerate().filter(is_left_out).map(|(_, it)| it.costs()).collect();
    let figures = view::Figures::of_profile(view.profile, &left_out.iter().copied().sum());
    let left_out =
        Figures::if_sampled(&figures).map(|figures| LeftOut { methods: left_out.len(), figures });

    let mut uses: FxHashMap<String, usize> = FxHashMap::default();
    let others = others.into_iter().enumerate().filter(|(rank, function)| {
        *rank < most_others && view.has(function.id) || callers.contains(&function.id)
    });
    let listed = shown.into_iter().chain(others.map(|(_, function)| function));
    let symbols = view.labelled(listed).into_iter().map(|(row, label)| {
        let (function, name) = (row.function, row.name());
        let place = Place::new(links, view::Place::whole(function.id));
        let remark = match function.reason() {
            Some(reason) => format!("no graph: it {reason}"),
            None if place.is_none() => "left out of this page".to_owned(),
            None => row.remark(),
        };
        let total = row.total().as_ref().map(Figures::new);
        let of = place.and_then(|_| view.method(function));
        let listed = Row { place, remark, total, ..Row::new(label, &row.figures()) };
        let mut symbol = Entry::new(row, listed, of, links);
        if of.is_some() {
            let short = Name::new(name).short();
            symbol.id =
                Some(match *uses.entry(short.clone()).and_modify(|it| *it += 1).or_insert(1) {
                    1 => short,
                    nth => format!("{short}~{nth}"),
                });
        }
        symbol
    });
    (symbols.collect(), left_out)
}
