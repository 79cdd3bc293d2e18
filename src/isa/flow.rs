//! Where control goes after an instruction.

use crate::address::Offset;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Call(Target),
    Jump(Target),
    /// To the target or to the next instruction.
    Branch(Target),
    Return,
    Trap,
    /// No instruction: a table or a constant that a dump lists as if it were code.
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Local(Offset),
    /// A fixed address outside the method, or one that the linker has yet to fill in.
    Outside,
    Indirect,
}

// The parsers say only which kind of transfer it is. A direct one is aimed afterwards.
pub(super) const CALL: Flow = Flow::Call(Target::Indirect);
pub(super) const JUMP: Flow = Flow::Jump(Target::Indirect);
pub(super) const BRANCH: Flow = Flow::Branch(Target::Indirect);

impl Flow {
    pub(crate) fn target(self) -> Option<Target> {
        match self {
            Self::Call(target) | Self::Jump(target) | Self::Branch(target) => Some(target),
            _ => None,
        }
    }

    pub(super) fn aimed_at(self, target: Target) -> Self {
        match self {
            Self::Call(_) => Self::Call(target),
            Self::Jump(_) => Self::Jump(target),
            Self::Branch(_) => Self::Branch(target),
            other => other,
        }
    }

    /// Where it jumps or branches to within the method.
    pub(crate) fn local_target(self) -> Option<Offset> {
        match self {
            Self::Jump(Target::Local(offset)) | Self::Branch(Target::Local(offset)) => Some(offset),
            _ => None,
        }
    }

    /// Whether the next instruction can run without a taken branch in between.
    pub(crate) fn runs_on(self) -> bool {
        matches!(self, Self::Next | Self::Branch(_))
    }

    pub(crate) fn is_call(self) -> bool {
        matches!(self, Self::Call(_))
    }

    pub(crate) fn is_transfer(self) -> bool {
        matches!(self, Self::Call(_) | Self::Jump(_) | Self::Branch(_) | Self::Return)
    }
}
