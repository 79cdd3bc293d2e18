//! Puts the line table and the inlined calls together as frames.

use std::ops::RangeInclusive;
use std::sync::Arc;

use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::calls::Calls;
use super::lines::Row;
use super::names::function_name;
use super::units::{Compilation, Units};
use crate::graph::{Address, Frame, Frames, Symbol};
use crate::names::demangle;

/// How many rows on either side of code without a line are searched for the code that it serves.
const NEARBY_ROWS: usize = 32;

/// What DWARF says of one address.
struct Location<'u, 'a> {
    unit: Compilation<'u, 'a>,
    /// `None` for code written in assembly, and where a `.dwo` file is missing.
    function: Option<(UnitOffset, &'u Calls)>,
    /// The innermost inlined call.
    call: Option<usize>,
    rows: &'u [Row],
    row: usize,
}

/// A line of the function itself or of one inlined call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    call: Option<usize>,
    file: Option<u32>,
    line: u32,
}

impl<'u, 'a> Location<'u, 'a> {
    fn find(units: &'u Units<'a>, address: u64) -> Option<Self> {
        let unit = units.at(address)?;
        let (rows, row) = unit.skeleton.lines().around(address)?;
        let function = unit.full.outline().function_at(address);
        let function = function.map(|function| (function.entry, function.calls(unit.full.raw())));
        let call = function.and_then(|(_, calls)| calls.at(address));
        Some(Self { unit, function, call, rows, row })
    }

    /// The positions of the code of `row` that came from `call`, innermost first.
    fn stack(&self, row: Row, call: Option<usize>) -> impl Iterator<Item = Position> {
        let innermost = Position { call, file: Some(row.file), line: row.line };
        let calls = self.function.map(|(_, calls)| calls);
        std::iter::successors(Some(innermost), move |inner| {
            let call = &calls?[inner.call?];
            Some(Position { call: call.parent, file: call.file, line: call.line })
        })
    }

    /// A position for code of `call` that has line 0, such as a reload, or two lines' code merged
    /// into one. It mostly prepares for the code that follows it in its block. Failing that, it
    /// ends what came before, or takes the nearest line of the same call.
    fn served(&self, call: Option<usize>, block: &RangeInclusive<u64>) -> Option<Position> {
        let after = self.row + 1..self.rows.len().min(self.row + 1 + NEARBY_ROWS);
        let before = (self.row.saturating_sub(NEARBY_ROWS)..self.row).rev();
        let mut nearby: Vec<usize> = after.chain(before).collect();
        nearby.sort_by_key(|&row| match row > self.row {
            true if self.rows[row].address <= *block.end() => 0,
            false if self.rows[row + 1].address > *block.start() => 1,
            _ => 1 + row.abs_diff(self.row),
        });
        nearby.into_iter().map(|row| self.rows[row]).find_map(|row| {
            let function = self.unit.full.outline().function_at(row.address);
            if function.map(|function| function.entry) != self.function.map(|(entry, _)| entry) {
                return None;
            }
            let innermost = self.function.and_then(|(_, calls)| calls.at(row.address));
            self.stack(row, innermost).find(|position| position.call == call && position.line > 0)
        })
    }

    fn name(&self, units: &Units<'a>, call: Option<usize>) -> Arc<str> {
        let Some((entry, calls)) = self.function else { return "?".into() };
        function_name(units, self.unit.full, call.map_or(entry, |call| calls[call].callee))
    }
}

/// Each instruction of `function` comes as its address, and the addresses of its basic block.
pub(super) fn of_instructions(
    units: &Units,
    function: &Symbol,
    instructions: impl Iterator<Item = (Address, RangeInclusive<u64>)>,
) -> Frames {
    let name: Arc<str> = demangle(&function.name).into();
    let mut frames = Frames::default();
    // Most instructions repeat a position, and hashing a frame's names costs more than all else.
    let mut known = FxHashMap::default();
    let mut stack = Vec::new();
    for (instruction, (address, block)) in instructions.enumerate() {
        let Some(location) = Location::find(units, address.0) else { continue };
        let owner =
            (std::ptr::from_ref(location.unit.full), location.function.map(|(entry, _)| entry));
        stack.clear();
        stack.extend(location.stack(location.rows[location.row], location.call));
        let mut parent = None;
        for &stated in stack.iter().rev() {
            let served = if stated.line == 0 { location.served(stated.call, &block) } else { None };
            let (position, approximate) = (served.unwrap_or(stated), served.is_some());
            let index = known.entry((owner, parent, position, approximate)).or_insert_with(|| {
                let file = position.file.and_then(|file| location.unit.skeleton.file(file));
                frames.add(Frame {
                    function: match parent {
                        None if !name.is_empty() => Arc::clone(&name),
                        _ => location.name(units, position.call),
                    },
                    file: file.map(|file| Arc::clone(&file.path)),
                    line: (position.line > 0).then_some(position.line),
                    parent,
                    approximate,
                    in_library: file.is_some_and(|file| file.in_library),
                })
            });
            parent = Some(*index);
        }
        if let Some(innermost) = parent {
            frames.assign(instruction, innermost);
        }
    }
    frames
}

pub(super) fn inlined_at(units: &Units, address: Address) -> Vec<Arc<str>> {
    let Some(location) = Location::find(units, address.0) else { return Vec::new() };
    let Some((_, calls)) = location.function else { return Vec::new() };
    let mut names: Vec<_> =
        calls.chain(location.call).map(|call| location.name(units, Some(call))).collect();
    names.reverse();
    names
}
