//! What a rule concludes.

use crate::costs::Costs;

pub(crate) enum Cause {
    Atomic,
    PointerChase,
    ScatteredLoad,
    /// `bytes` is `None` where the stride is only known at run time.
    Strided {
        bytes: Option<u64>,
    },
    /// `rows[i][j]` with a fixed `j`.
    ColumnWalk,
    /// The callee's name, where the code has it, and its number of instructions.
    SmallCall {
        callee: Option<String>,
        length: usize,
    },
    IndirectCall {
        target_varies: bool,
    },
    Divide {
        is_root: bool,
        is_floating: bool,
        fixed_divisor: bool,
    },
    /// Of the vector loop with that index.
    Remainder {
        of: usize,
        vector_bytes: u8,
        vector_loop_ran: bool,
    },
    LaneShuffling {
        shuffles: usize,
        arithmetic: usize,
    },
    DataBranch,
    /// The cycles of one iteration: with the chain, and if nothing had to wait.
    Recurrence {
        cycles: f64,
        bound: f64,
        is_floating: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Certainty {
    /// The evidence allows another cause.
    Possible,
    /// The code and the samples agree.
    Likely,
    /// A counter or branch records show it.
    Measured,
}

pub(crate) struct Verdict {
    pub(crate) cause: Cause,
    /// The instructions that show it, the most telling first. Never empty.
    pub(crate) evidence: Vec<usize>,
    /// The part of the code's own cost, from 0 to 1, that waits for them.
    pub(crate) wait: f64,
    pub(crate) certainty: Certainty,
    /// What the callees cost, if a call is the cause.
    pub(crate) in_callees: Costs,
}

impl Verdict {
    pub(super) fn doubted_if(mut self, has_doubt: bool) -> Self {
        if has_doubt && self.certainty == Certainty::Likely {
            self.certainty = Certainty::Possible;
        }
        self
    }
}
