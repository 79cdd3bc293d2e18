//! Where the time goes in the whole profile: rankings across all functions.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::figures::Figures;
use super::place::Place;
use super::rows::{FunctionRow, Line, LoopRow, Row};
use super::selection::View;
use crate::graph::{Frame, Origin, Overhead};
use crate::names::brief;
use crate::profile::{Costs, Function, Method, Source, Sum, percent};
use crate::recording::Cycles;

/// Of a large program, the overview decodes only this much of the hottest code, and any further
/// function that has this percentage of the profile and is worth decoding.
const BYTES_TO_DECODE: u64 = 512 << 10;
const ALWAYS_DECODED: f64 = 1.0;
/// The lines of so many interpreted methods are ranked.
const MOST_INTERPRETED: usize = 500;

pub(crate) struct Overview<'p> {
    pub(crate) view: View<'p>,
    /// The methods whose loops, lines and overheads are ranked.
    methods: Vec<Method<'p>>,
    /// The share of the colder functions that were not decoded for that.
    pub(crate) undecoded: Figures<'p>,
}

pub(crate) struct HotLine<'p> {
    pub(crate) line: Line<'p>,
    /// The label of the function that it is in.
    pub(crate) function: String,
}

/// A block that timed runs end in.
pub(crate) struct TimedBlock<'p> {
    pub(crate) name: &'p str,
    pub(crate) function: FunctionRow<'p>,
    pub(crate) cycles: Cycles,
    /// The percentage of all timed cycles.
    pub(crate) share: f64,
    pub(crate) place: Place,
}

impl<'p> Overview<'p> {
    /// With `all`, every function is decoded.
    pub(crate) fn new(view: View<'p>, all: bool) -> Self {
        let profile = view.profile;
        let mut spent = 0;
        let (decoded, undecoded): (Vec<Function>, Vec<Function>) = view.placed().partition(|it| {
            if all || it.origin() == Ok(Origin::Dump) {
                return true;
            }
            // Finding a function's size is not free, so a cold one is dismissed first.
            let is_hot = profile.share(it.costs(), &profile.total) >= ALWAYS_DECODED;
            if spent > BYTES_TO_DECODE && !is_hot || !it.is_worth_decoding() {
                return false;
            }
            spent += it.bytes_to_decode();
            spent <= BYTES_TO_DECODE || is_hot
        });
        let methods = decoded.into_par_iter().with_max_len(4).filter_map(Function::method);
        let undecoded = undecoded.iter().map(|function| function.costs()).sum();
        Self {
            view,
            methods: methods.map(Method::in_summary).collect(),
            undecoded: Figures::of_profile(profile, &undecoded),
        }
    }

    fn figures(&self, costs: &Costs) -> Figures<'p> {
        Figures::of_profile(self.view.profile, costs)
    }

    /// The `most` loops with the highest cost of their own.
    pub(crate) fn loops(&self, most: usize) -> Vec<LoopRow<'p>> {
        let profile = self.view.profile;
        let loops: Vec<_> = self.methods.par_iter().flat_map_iter(|it| it.hot_loops()).collect();
        let sampled = loops.into_iter().filter(|hot| profile.samples(&hot.own_costs) > 0);
        let hottest = profile.ranked(sampled, |hot| &hot.own_costs).into_iter().take(most);
        hottest.map(|hot| LoopRow::new(hot, &profile.total)).collect()
    }

    /// The `most` own lines with the highest cost, wherever they were inlined. Lines of libraries
    /// are left out, because the user cannot change them.
    pub(crate) fn lines(&self, most: usize) -> Vec<Row<'p, HotLine<'p>>> {
        let with_graph = self.methods.par_iter().map(|method| (method.function, method.source()));
        let without: Vec<Function> =
            self.view.functions().filter(|it| it.origin().is_err()).collect();
        let without =
            without.into_par_iter().filter_map(|it| Some((it, it.source_without_graph()?)));
        let interpreted = self.view.interpreted_functions().into_par_iter().take(MOST_INTERPRETED);
        let without =
            without.chain(interpreted.filter_map(|(it, _)| Some((it, it.interpreted_source()?))));
        let users_lines = |(function, source): (Function<'p>, &'p Source)| {
            source.lines.iter().filter_map(move |line| {
                let frame = source.frames.own(line.hottest).filter(|frame| !frame.in_library)?;
                Some(((source, frame), function, line))
            })
        };
        let lines = self.added_up(with_graph.chain(without).flat_map_iter(users_lines).collect());
        let describe =
            |((source, frame), function, position): ((_, &Frame), Function<'p>, _)| HotLine {
                line: Line::in_source(function, source, position),
                function: if frame.parent.is_some() {
                    brief(&frame.function)
                } else {
                    function.label()
                },
            };
        lines.into_iter().take(most).map(|row| row.map(describe)).collect()
    }

    /// Most costly first.
    pub(crate) fn overheads(&self) -> Vec<Row<'p, Overhead>> {
        let of_method = |&method: &Method<'p>| {
            method.overheads().iter().map(move |kind| ((), method.function, kind))
        };
        let kinds = self.added_up(self.methods.par_iter().flat_map_iter(of_method).collect());
        kinds.into_iter().map(|row| row.map(|(.., kind)| *kind)).collect()
    }

    /// A row for each key of `parts`, most costly first. Its subject is that of its largest part,
    /// with the key.
    fn added_up<T, K: std::hash::Hash + Eq>(
        &self,
        parts: Vec<(T, Function<'p>, &'p Sum<K>)>,
    ) -> Vec<Row<'p, (T, Function<'p>, &'p K)>> {
        let profile = self.view.profile;
        let mut rows: IndexMap<&K, Row<_>> = IndexMap::new();
        for (about, function, sum) in profile.ranked(parts, |(.., sum)| &sum.costs) {
            let row = rows.entry(&sum.key).or_insert_with(|| Row {
                subject: (about, function, &sum.key),
                figures: self.figures(&Costs::default()),
                place: Place::instruction(function.id, sum.hottest),
            });
            row.figures.costs += &sum.costs;
        }
        profile.ranked(rows.into_values(), |row| &row.figures.costs)
    }

    /// From branch records: the `most` blocks whose runs took the most cycles.
    pub(crate) fn timed_blocks(&self, most: usize) -> Vec<TimedBlock<'p>> {
        let mut blocks = Vec::new();
        for &method in &self.methods {
            let sums =
                method.branches().map_or_else(BTreeMap::new, |it| it.block_cycles(method.graph));
            blocks.extend(sums.into_iter().map(|(block, cycles)| (method, block, cycles)));
        }
        blocks.sort_by_key(|&(.., cycles)| std::cmp::Reverse(cycles.sum));
        let total = blocks.iter().map(|(.., cycles)| cycles.sum).fold(0, u64::saturating_add);
        let row = |(method, block, cycles): (Method<'p>, usize, Cycles)| TimedBlock {
            name: &method.graph.blocks[block].name,
            function: FunctionRow::new(self.view, method.function),
            cycles,
            share: percent(cycles.sum, total),
            place: Place::block(method.id, block),
        };
        blocks.into_iter().take(most).map(row).collect()
    }
}
