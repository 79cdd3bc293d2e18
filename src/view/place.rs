//! Where a row's code is, so that a page can link to it.

use crate::profile::FunctionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) function: FunctionId,
    pub(crate) part: Part,
}

/// Blocks and instructions go by their index in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    Block(usize),
    Instruction(usize),
}

impl Place {
    pub(crate) fn whole(function: FunctionId) -> Self {
        Self { function, part: Part::Whole }
    }

    pub(crate) fn block(function: FunctionId, index: usize) -> Self {
        Self { function, part: Part::Block(index) }
    }

    pub(crate) fn instruction(function: FunctionId, index: usize) -> Self {
        Self { function, part: Part::Instruction(index) }
    }
}
