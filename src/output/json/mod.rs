//! The profile as JSON, which `doc/json.md` describes.
//!
//! People store these reports, so the types here are apart from the model: it may change freely,
//! and they may only gain keys.

mod figures;
mod method;

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::names::shown_file;
use crate::profile::Profile;
use figures::{CostsJson, RatiosJson};
use method::MethodJson;

pub(crate) const FORMAT_VERSION: u64 = 1;

pub(crate) fn write(profile: &Profile, out: &mut impl Write) -> Result<()> {
    let costs = |costs| CostsJson { profile, costs };
    let methods =
        profile.methods.par_iter().map(|method| to_raw_value(&MethodJson::new(profile, method)));
    let report = ReportJson {
        format_version: FORMAT_VERSION,
        primary_event: profile.primary_event().map(|event| &*event.name),
        scope: Scope::new(profile),
        findings: collect(&profile.findings, |finding| {
            let method = &profile.methods[finding.method];
            let block = &method.graph.blocks[finding.block].name;
            FindingJson {
                kind: finding.kind,
                text: &finding.text,
                method: &method.name,
                block,
                estimate: finding.estimate,
                costs: costs(&finding.costs),
            }
        }),
        events: collect(&profile.events, |event| {
            let total = event.of(&profile.total);
            EventJson {
                name: &event.name,
                samples: total.samples,
                count: total.count,
                precise: event.is_precise(),
            }
        }),
        ratios: RatiosJson { profile, costs: &profile.total },
        estimated_ratios: profile
            .ratios
            .0
            .iter()
            .filter(|ratio| ratio.estimate)
            .map(|ratio| ratio.definition.key)
            .collect(),
        coverage: collect(&profile.coverage, |row| CoverageJson {
            kind: row.kind.name(),
            costs: costs(&row.costs),
            reasons: collect(&row.reasons, |(text, part)| Reason { text, costs: costs(part) }),
        }),
        methods: methods.collect::<Result<_, _>>()?,
        other_symbols: collect(&profile.other_symbols, |symbol| SymbolJson {
            name: &symbol.name,
            file: &symbol.file,
            kind: symbol.kind.name(),
            costs: costs(&symbol.costs),
            total_costs: symbol.total_costs.as_ref().map(costs),
        }),
    };
    serde_json::to_writer(&mut *out, &report)?;
    Ok(writeln!(out)?)
}

fn collect<'a, T, U>(items: &'a [T], convert: impl FnMut(&'a T) -> U) -> Vec<U> {
    items.iter().map(convert).collect()
}

#[derive(Serialize)]
struct ReportJson<'a> {
    format_version: u64,
    primary_event: Option<&'a str>,
    scope: Scope<'a>,
    findings: Vec<FindingJson<'a>>,
    events: Vec<EventJson<'a>>,
    ratios: RatiosJson<'a>,
    estimated_ratios: Vec<&'a str>,
    coverage: Vec<CoverageJson<'a>>,
    methods: Vec<Box<RawValue>>,
    other_symbols: Vec<SymbolJson<'a>>,
}

#[derive(Serialize)]
struct Scope<'a> {
    dso: Vec<String>,
    pid: &'a [u32],
    tid: &'a [u32],
    comm: &'a [String],
    method: Option<&'a str>,
}

impl<'a> Scope<'a> {
    fn new(profile: &'a Profile) -> Self {
        let (filter, method) = (&profile.filter, profile.query.as_ref().map(|query| &*query.typed));
        Self {
            dso: collect(&filter.dsos, |dso| shown_file(dso).into_owned()),
            pid: &filter.pids,
            tid: &filter.tids,
            comm: &filter.comms,
            method,
        }
    }
}

#[derive(Serialize)]
struct FindingJson<'a> {
    kind: &'a str,
    text: &'a str,
    method: &'a str,
    block: &'a str,
    estimate: bool,
    costs: CostsJson<'a>,
}

#[derive(Serialize)]
struct EventJson<'a> {
    name: &'a str,
    samples: u64,
    count: u64,
    precise: bool,
}

#[derive(Serialize)]
struct CoverageJson<'a> {
    kind: &'a str,
    costs: CostsJson<'a>,
    reasons: Vec<Reason<'a>>,
}

#[derive(Serialize)]
struct Reason<'a> {
    text: &'a str,
    costs: CostsJson<'a>,
}

#[derive(Serialize)]
struct SymbolJson<'a> {
    name: &'a str,
    file: &'a str,
    kind: &'a str,
    costs: CostsJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_costs: Option<CostsJson<'a>>,
}
