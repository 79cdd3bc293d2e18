//! What the page knows before it opens a method. `page/types.d.ts` has the same types.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::figures::{Figures, Scale, Timing};
use super::places::{Place, Places};
use super::summary::{Row, loop_remark};
use crate::graph::names::{Name, brief};
use crate::graph::{Origin, Overhead};
use crate::names::shown_file;
use crate::profile::analysis::ENOUGH_SAMPLES;
use crate::profile::{Costs, Hotness, Kind, Profile, percent};
use crate::text::file_name;

/// More than a table shows, because another event ranks them differently.
const MOST_LOOPS: usize = 100;
const MOST_TIMED_BLOCKS: usize = 10;
const MOST_INLINED: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Overview<'a> {
    version: &'static str,
    /// METHOD, and the filters as they were typed.
    query: Option<&'a str>,
    filters: Vec<String>,
    events: Vec<Event<'a>>,
    primary: usize,
    ratios: Vec<Ratio>,
    bands: Vec<(&'static str, u8)>,
    enough_samples: u64,
    total: Figures,
    /// Those with a graph come first, and are numbered as places number them.
    symbols: Vec<Symbol<'a>>,
    left_out: Option<LeftOut>,
    caveats: &'a [String],
    coverage: Vec<Coverage>,
    findings: Vec<Finding<'a>>,
    loops: Vec<Row>,
    overheads: Vec<Row>,
    timed_blocks: Vec<TimedBlock>,
}

#[derive(Serialize)]
struct Event<'a> {
    name: &'a str,
    time: bool,
    precise: bool,
}

#[derive(Serialize)]
struct Ratio {
    label: &'static str,
    estimate: bool,
}

#[derive(Serialize)]
struct Symbol<'a> {
    name: &'a str,
    /// What addresses call it, if it has a graph.
    id: Option<String>,
    /// A search also finds it by these: its twins, and what was inlined into it.
    also: Vec<&'a str>,
    #[serde(flatten)]
    row: Row,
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
struct Finding<'a> {
    text: &'a str,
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

impl<'a> Overview<'a> {
    /// It lists up to `most_others` symbols without a graph, and as many methods left out.
    pub(super) fn new(profile: &'a Profile, places: &Places<'a>, most_others: usize) -> Self {
        let scale = Scale { profile, whole: &profile.total };
        let events = profile.events.iter().map(|event| Event {
            name: &event.name,
            time: event.is_time(),
            precise: event.is_precise(),
        });
        let ratios = (profile.ratios.0.iter())
            .map(|ratio| Ratio { label: ratio.definition.label, estimate: ratio.estimate });
        let coverage = profile.coverage.iter().map(|row| Coverage {
            kind: row.kind.name(),
            figures: scale.figures(&row.costs),
            reasons: (row.reasons.iter())
                .map(|(text, costs)| Row::new(&**text, scale.figures(costs), None))
                .collect(),
        });
        let findings = profile.findings.iter().map(|finding| Finding {
            text: &finding.text,
            estimate: finding.estimate,
            place: places.block(finding.method, finding.block),
        });
        let overheads = profile.overheads().into_iter().map(|(kind, costs)| {
            Row::new(kind.plural(), scale.figures(&costs), worst_case(profile, places, kind))
        });
        let mut symbols = symbols_with_graph(scale, places);
        symbols.extend(symbols_without_graph(scale, places, most_others));
        Self {
            version: env!("CARGO_PKG_VERSION"),
            query: profile.query.as_ref().map(|query| &*query.typed),
            filters: filters(profile),
            events: events.collect(),
            primary: profile.primary.unwrap_or(0),
            ratios: ratios.collect(),
            bands: Hotness::BANDS.iter().rev().map(|&(band, from)| (band.flag(), from)).collect(),
            enough_samples: ENOUGH_SAMPLES,
            total: scale.figures(&profile.total),
            symbols,
            left_out: left_out(scale, places, most_others),
            caveats: &profile.caveats,
            coverage: coverage.collect(),
            findings: findings.collect(),
            loops: loops(scale, places),
            overheads: overheads.collect(),
            timed_blocks: timed_blocks(profile, places),
        }
    }
}

fn filters(profile: &Profile) -> Vec<String> {
    let filter = &profile.filter;
    (filter.dsos.iter().map(|dso| format!("--dso {}", shown_file(dso))))
        .chain(filter.pids.iter().map(|pid| format!("--pid {pid}")))
        .chain(filter.tids.iter().map(|tid| format!("--tid {tid}")))
        .chain(filter.comms.iter().map(|comm| format!("--comm {comm}")))
        .collect()
}

fn symbols_with_graph<'a>(scale: Scale, places: &Places<'a>) -> Vec<Symbol<'a>> {
    let mut uses: FxHashMap<String, usize> = FxHashMap::default();
    let symbols = places.methods.iter().enumerate().map(|(number, method)| {
        let short = Name::new(&method.name).short();
        let id = match *uses.entry(short.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => short,
            nth => format!("{short}~{nth}"),
        };
        let remark = match method.graph.origin {
            Origin::MachineCode => file_name(&method.file),
            Origin::Dump if method.shared => "shared",
            Origin::Dump => "",
        };
        let row =
            Row::new(brief(&method.name), scale.figures(&method.costs), places.method(number))
                .with_remark(remark)
                .with_total(method.total_costs.as_ref().map(|total| scale.figures(total)));
        let inlined = method.inlined.iter().take(MOST_INLINED).map(|callee| &*callee.name);
        let also = method.shown_aliases(scale.profile.query.as_ref()).chain(inlined).collect();
        Symbol { name: &method.name, id: Some(id), also, row }
    });
    symbols.collect()
}

fn symbols_without_graph<'a>(scale: Scale<'a>, places: &Places, most: usize) -> Vec<Symbol<'a>> {
    const LEFT_OUT: &str = "left out of this page";
    let profile = scale.profile;
    let left_out = (profile.methods[places.methods.len()..].iter()).map(|method| {
        let label = brief(&method.name);
        (&method.name, label, LEFT_OUT.to_owned(), &method.costs, &method.total_costs)
    });
    let others = profile.other_symbols.iter().map(|symbol| {
        let label = match &*symbol.name {
            "unknown" => format!("unknown in {}", file_name(&symbol.file)),
            name => brief(name),
        };
        let remark = match symbol.kind {
            Kind::Placed => LEFT_OUT.to_owned(),
            _ => format!("no graph: it {}", symbol.reason),
        };
        (&symbol.name, label, remark, &symbol.costs, &symbol.total_costs)
    });
    let ranked = profile.ranked(left_out.take(most).chain(others.take(most)), |symbol| symbol.3);
    let symbols = ranked.into_iter().map(|(name, label, remark, costs, total)| {
        let total = total.as_ref().map(|total| scale.figures(total));
        let row = Row::new(label, scale.figures(costs), None).with_remark(remark).with_total(total);
        Symbol { name, id: None, also: Vec::new(), row }
    });
    symbols.collect()
}

fn left_out(scale: Scale, places: &Places, listed: usize) -> Option<LeftOut> {
    let profile = scale.profile;
    let others = (profile.other_symbols.iter().enumerate())
        .filter(|(rank, symbol)| symbol.kind == Kind::Placed || *rank >= listed);
    let costs: Vec<&Costs> = (profile.methods[places.methods.len()..].iter())
        .map(|method| &method.costs)
        .chain(others.map(|(_, symbol)| &symbol.costs))
        .collect();
    let figures = scale.sampled(&costs.iter().copied().sum())?;
    Some(LeftOut { methods: costs.len(), figures })
}

fn loops(scale: Scale, places: &Places) -> Vec<Row> {
    let profile = scale.profile;
    let rows = profile.hot_loops(MOST_LOOPS).into_iter().map(|hot| {
        let method = &profile.methods[hot.method];
        let label = format!("{} in {}", method.graph.loop_name(hot.index), brief(&method.name));
        Row::new(label, scale.figures(&hot.own_costs), places.of_loop(hot.method, hot.index))
            .with_total(Some(scale.figures(&method.loop_costs[hot.index])))
            .with_remark(loop_remark(profile, method, hot.index, hot.vectorised))
    });
    rows.collect()
}

/// The hottest instruction of this kind, in the method that has the most of it.
fn worst_case(profile: &Profile, places: &Places, kind: Overhead) -> Option<Place> {
    let methods = (places.methods.iter().enumerate())
        .filter_map(|(number, method)| Some((number, method.overheads().get(&kind)?)));
    let &(number, _) = profile.ranked(methods, |(_, costs)| costs).first()?;
    places.hottest(number, |at| places.methods[number].overhead_kinds()[at] == Some(kind))
}

fn timed_blocks(profile: &Profile, places: &Places) -> Vec<TimedBlock> {
    let blocks = profile.blocks_by_cycles();
    let total = blocks.iter().map(|(.., cycles)| cycles.sum).fold(0, u64::saturating_add);
    let rows = blocks.iter().take(MOST_TIMED_BLOCKS).map(|&(number, block, ref cycles)| {
        let method = &profile.methods[number];
        TimedBlock {
            label: format!("{} in {}", method.graph.blocks[block].name, brief(&method.name)),
            share: format!("{:.2}", percent(cycles.sum, total)),
            cycles: cycles.into(),
            place: places.block(number, block),
        }
    });
    rows.collect()
}
