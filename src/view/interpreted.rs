//! The Java methods that were not compiled ahead of time: those that ran in ART's interpreter or
//! from its JIT. They are what a baseline profile lacks.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::figures::Figures;
use super::place::Place;
use super::rows::{FunctionRow, Line, Row};
use super::selection::View;
use crate::names::Name;
use crate::profile::{Costs, Function};

/// Chains name a method without its signature, so its overloads share a row.
pub(crate) struct InterpretedRow<'p> {
    pub(crate) name: String,
    pub(crate) figures: Figures<'p>,
    /// By own line, most costly first.
    pub(crate) lines: Vec<Row<'p, Line<'p>>>,
}

pub(crate) struct Uncompiled<'p> {
    pub(crate) function: FunctionRow<'p>,
    interpreted: bool,
    by_jit: bool,
}

impl Uncompiled<'_> {
    pub(crate) fn how(&self) -> &'static str {
        match (self.interpreted, self.by_jit) {
            (true, true) => "interpreted and JIT",
            (true, false) => "interpreted",
            (false, _) => "JIT",
        }
    }
}

impl<'p> View<'p> {
    pub(super) fn interpreted_functions(self) -> Vec<(Function<'p>, Costs)> {
        let mut methods = self.profile.interpreted();
        methods.retain(|(function, _)| self.query().is_none() || self.has(function.id));
        methods
    }

    /// Most costly first.
    pub(crate) fn interpreted(self) -> Vec<InterpretedRow<'p>> {
        let methods = self.interpreted_functions().into_par_iter();
        let methods = methods.map(|(function, costs)| {
            let row = FunctionRow::new(self, function);
            let (figures, lines) =
                (Figures::of_profile(self.profile, &costs), row.interpreted_lines());
            InterpretedRow { name: row.name_in_stacks(), figures, lines }
        });
        let mut by_name: IndexMap<String, InterpretedRow> = IndexMap::new();
        for row in methods.collect::<Vec<_>>() {
            let Some(first) = by_name.get_mut(&row.name) else {
                by_name.insert(row.name.clone(), row);
                continue;
            };
            first.figures.costs += &row.figures.costs;
            let lines = std::mem::take(&mut first.lines).into_iter().chain(row.lines);
            first.lines = self.profile.ranked(lines, |line| &line.figures.costs);
        }
        self.profile.ranked(by_name.into_values(), |row| &row.figures.costs)
    }

    /// Most costly first. A method's time in the interpreter and in each of the JIT's compilations
    /// is added up.
    pub(crate) fn uncompiled(self) -> Vec<Row<'p, Uncompiled<'p>>> {
        let by_jit = self.functions().filter(|it| !it.costs().is_empty() && it.is_from_arts_jit());
        let methods = by_jit.map(|it| (it, it.costs().clone())).chain(self.interpreted_functions());
        let mut rows: IndexMap<&str, Row<Uncompiled>> = IndexMap::new();
        for (function, costs) in methods.filter(|(function, _)| function.symbol().is_some()) {
            let row = rows.entry(Name::new(function.name()).path).or_insert_with(|| Row {
                subject: Uncompiled {
                    function: FunctionRow::new(self, function),
                    interpreted: false,
                    by_jit: false,
                },
                figures: Figures::of_profile(self.profile, &Costs::default()),
                place: Place::whole(function.id),
            });
            row.figures.costs += &costs;
            row.subject.interpreted |= function.is_bytecode();
            row.subject.by_jit |= !function.is_bytecode();
        }
        self.profile.ranked(rows.into_values(), |row| &row.figures.costs)
    }
}
