//! The profile as JSON, which `doc/json.md` describes.
//!
//! People store these reports, so the types here are apart from the model: it may change freely,
//! and they may only gain keys.

mod breakdowns;
mod code;
mod figures;
mod method;
mod passes;

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::value::to_raw_value;

use crate::names::shown_file;
use crate::profile::{Coverage, Event, Function, Profile};
use crate::view::{Audience, Figures, FindingRow, FunctionRow, View};
use figures::{CostedLine, CostsJson, LineJson, RatiosJson, TotalJson};
use method::MethodJson;
use passes::ReasonJson;

pub(crate) const FORMAT_VERSION: u64 = 1;

/// Methods are turned into text on all cores, so many at a time. That of a large program is never
/// all in memory.
const BATCH: usize = 64;

pub(crate) fn write(view: View, out: &mut impl Write) -> Result<()> {
    let profile = view.profile;
    if view.shows_passes() {
        profile.expect_histories(view.placed());
    }
    let total = Figures::of_profile(profile, &profile.total);
    let estimated = profile.ratios.0.iter().filter(|ratio| ratio.estimate);
    let mut serializer = serde_json::Serializer::new(&mut *out);
    let mut report = serializer.serialize_map(None)?;
    let mut write = || {
        report.serialize_entry("format_version", &FORMAT_VERSION)?;
        report.serialize_entry("primary_event", &profile.primary_event().map(|it| &it.name))?;
        report.serialize_entry("scope", &Scope::new(view))?;
        report.serialize_entry(
            "findings",
            &collect(&view.findings(), |it| FindingJson::new(view, it)),
        )?;
        report.serialize_entry(
            "events",
            &collect(&profile.events, |it| EventJson::new(it, &total)),
        )?;
        report.serialize_entry("ratios", &RatiosJson(total.clone()))?;
        report.serialize_entry(
            "estimated_ratios",
            &collect(estimated.clone(), |it| it.definition.key),
        )?;
        report.serialize_entry(
            "coverage",
            &collect(profile.coverage(), |it| CoverageJson::new(profile, it)),
        )?;
        report.serialize_entry("threads", &breakdowns::threads(profile))?;
        report.serialize_entry("files", &breakdowns::files(profile))?;
        report.serialize_entry("methods", &Methods(view))?;
        let others: Vec<_> =
            view.functions_and_callers().filter(|it| it.method().is_none()).collect();
        let others = others.into_par_iter().map(|it| SymbolJson::new(FunctionRow::new(view, it)));
        report.serialize_entry("other_symbols", &others.collect::<Vec<_>>())?;
        report.serialize_entry("interpreted", &breakdowns::interpreted(view))?;
        // Last, because describing the methods can add to them.
        let diagnostics = collect(view.diagnostics(), |diagnostic| {
            let (kind, severity) = diagnostic.class();
            DiagnosticJson {
                kind,
                severity: severity.name(),
                text: diagnostic.text(Audience::Anyone),
            }
        });
        report.serialize_entry("diagnostics", &diagnostics)
    };
    // As an I/O error, a closed pipe is told from a failure.
    write().and_then(|()| report.end()).map_err(std::io::Error::from)?;
    Ok(writeln!(out)?)
}

fn collect<T, U>(items: impl IntoIterator<Item = T>, convert: impl FnMut(T) -> U) -> Vec<U> {
    items.into_iter().map(convert).collect()
}

struct Methods<'a>(View<'a>);

impl Serialize for Methods<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::{Error, SerializeSeq};
        let mut methods = serializer.serialize_seq(None)?;
        let placed = self.0.functions_and_callers().filter(|function| function.origin().is_ok());
        for batch in placed.collect::<Vec<Function>>().chunks(BATCH) {
            let views = batch.par_iter().with_max_len(1).filter_map(|&it| self.0.method(it));
            for text in views.map(|of| to_raw_value(&MethodJson::new(of))).collect::<Vec<_>>() {
                methods.serialize_element(&text.map_err(S::Error::custom)?)?;
            }
        }
        methods.end()
    }
}

#[derive(Serialize)]
struct Scope<'a> {
    dso: Vec<String>,
    pid: &'a [u32],
    tid: &'a [u32],
    comm: &'a [String],
    #[serde(skip_serializing_if = "<[u32]>::is_empty")]
    cpu: &'a [u32],
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<[Option<f64>; 2]>,
    method: Option<&'a str>,
}

impl<'a> Scope<'a> {
    fn new(view: View<'a>) -> Self {
        let filter = &view.profile.filter;
        Self {
            dso: collect(&filter.dsos, |dso| shown_file(dso).into_owned()),
            pid: &filter.pids,
            tid: &filter.tids,
            comm: &filter.comms,
            cpu: &filter.cpus,
            time: filter.seconds(),
            method: view.query().map(|query| &*query.typed),
        }
    }
}

#[derive(Serialize)]
struct FindingJson<'a> {
    kind: &'a str,
    text: &'a str,
    method: &'a str,
    block: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<LineJson<'a>>,
    estimate: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    possibly: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<ReasonJson>,
    evidence: Vec<u32>,
    costs: CostsJson<'a>,
}

impl<'a> FindingJson<'a> {
    fn new(view: View<'a>, row: &'a FindingRow<'a>) -> Self {
        Self {
            kind: row.finding.words.kind,
            text: &row.finding.words.text,
            method: view.name_of(row.finding.method.function),
            block: row.block_name(),
            source: row.line().map(LineJson::from),
            estimate: row.finding.estimate,
            reason: row.finding.reason.clone().map(ReasonJson::from),
            remedy: row.finding.words.remedy.as_deref(),
            possibly: row.finding.possibly,
            evidence: row.evidence().collect(),
            costs: CostsJson(row.figures()),
        }
    }
}

#[derive(Serialize)]
struct EventJson<'a> {
    name: &'a str,
    samples: u64,
    count: u64,
    precise: bool,
}

impl<'a> EventJson<'a> {
    fn new(event: &'a Event, total: &Figures) -> Self {
        let total = total.of(event);
        Self {
            name: &event.name,
            samples: total.samples,
            count: total.count,
            precise: event.is_precise(),
        }
    }
}

#[derive(Serialize)]
struct CoverageJson<'a> {
    kind: &'a str,
    costs: CostsJson<'a>,
    reasons: Vec<Reason<'a>>,
}

#[derive(Serialize)]
struct Reason<'a> {
    text: String,
    costs: CostsJson<'a>,
}

impl<'a> CoverageJson<'a> {
    fn new(profile: &'a Profile, row: Coverage) -> Self {
        let costs = |costs| CostsJson(Figures::of_profile(profile, &costs));
        Self {
            kind: row.kind.name(),
            costs: costs(row.costs),
            reasons: collect(row.reasons, |(text, part)| Reason { text, costs: costs(part) }),
        }
    }
}

#[derive(Serialize)]
struct SymbolJson<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    obfuscated_name: Option<&'a str>,
    file: String,
    kind: &'a str,
    costs: CostsJson<'a>,
    #[serde(flatten)]
    total: Option<TotalJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lines: Vec<CostedLine<'a>>,
}

impl<'a> SymbolJson<'a> {
    fn new(row: FunctionRow<'a>) -> Self {
        Self {
            name: row.name(),
            obfuscated_name: row.function.obfuscated_name(),
            file: row.function.file(),
            kind: row.function.kind().name(),
            costs: CostsJson(row.figures()),
            total: row.total().map(TotalJson::from),
            lines: row.lines_without_graph().into_iter().map(CostedLine::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct DiagnosticJson {
    kind: &'static str,
    severity: &'static str,
    text: String,
}
