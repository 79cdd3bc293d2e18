//! The stretches of a function's code that the compiler moved away from its main part.
//!
//! Their offsets go on behind those of the main part, wherever they lie in memory, so an [`Offset`]
//! names one instruction of the whole function.

use super::{Address, Offset, Symbol};

/// Each part starts at a multiple of this, after a gap, so that no code runs on into it.
const ALIGNMENT: u32 = 0x100;

#[derive(Clone, Debug)]
pub(crate) struct ColdPart {
    /// Of its first byte.
    pub(crate) offset: Offset,
    pub(crate) symbol: Symbol,
}

impl ColdPart {
    pub(crate) fn end(&self) -> Offset {
        Offset(self.offset.0 + self.symbol.size)
    }
}

/// In the order of their offsets.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColdParts(Vec<ColdPart>);

impl ColdParts {
    /// Places `parts` behind `function`, for as long as their offsets stay within `limit`.
    pub(crate) fn new(function: &Symbol, parts: Vec<Symbol>, limit: u32) -> Self {
        let mut end = function.size;
        let placed = parts.into_iter().map_while(|symbol| {
            let offset = end.checked_add(1)?.checked_next_multiple_of(ALIGNMENT)?;
            end = offset.checked_add(symbol.size)?;
            (end <= limit).then_some(ColdPart { offset: Offset(offset), symbol })
        });
        Self(placed.collect())
    }

    pub(crate) fn all(&self) -> &[ColdPart] {
        &self.0
    }

    /// The part that holds `offset`. `None` in the main part.
    pub(crate) fn at(&self, offset: Offset) -> Option<&ColdPart> {
        self.0[..self.0.partition_point(|part| part.offset <= offset)].last()
    }

    /// The offset of `address`, if it lies in one of the parts.
    pub(crate) fn offset_of(&self, address: Address) -> Option<Offset> {
        self.0.iter().find_map(|it| Some(Offset(it.offset.0 + it.symbol.offset_of(address)?.0)))
    }

    /// The address of any offset of the function, whose main part lies at `start`.
    pub(crate) fn address_of(&self, start: Address, offset: Offset) -> Address {
        match self.at(offset) {
            Some(part) => part.symbol.start.plus(Offset(offset.0 - part.offset.0)),
            None => start.plus(offset),
        }
    }
}
