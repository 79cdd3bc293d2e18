//! What instructions do, in terms that all instruction sets share.

/// An instruction's class. Scalar, floating-point and vector forms share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Puts a register or a constant in a register.
    Move,
    /// Replaces some bits of a register with a constant: `movk` and `movt`.
    MovePart,
    /// Only copies from memory. An x86 `add` with a memory operand is an [`Self::Add`].
    Load,
    Store,
    Push,
    /// Also x86's `leave`.
    Pop,
    /// Swaps or updates a value in place: `xchg`, `cmpxchg`, `xadd`, `cas`, `ldadd`, `amoadd`.
    Exchange,
    /// Forms an address without using it: `lea` and `adr`.
    Address,
    /// Forms the upper bits of an address from the pc: `adrp` and `auipc`.
    PageAddress,
    /// Widens an integer in a register.
    Extend,
    Convert,
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
    SquareRoot,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Compare,
    /// Sets the flags from an `and`.
    Test,
    /// Picks one of two values by a condition or a mask.
    Select,
    /// Moves lanes within or between registers: inserts, extracts, broadcasts and permutes.
    Shuffle,
    /// A gather or a scatter.
    Gather,
    Fence,
    Prefetch,
    Nop,
    /// A call, jump, branch, return or trap. Its flow says which.
    Transfer,
    /// Any other instruction. Its operands and effects are known all the same.
    Other,
    /// Its operands and effects are not known, or it is no instruction at all.
    Unknown,
}

impl Kind {
    /// Whether it computes its result from two values. They are its last two operands, whether or
    /// not the first of them is also the destination.
    pub(crate) fn is_binary(self) -> bool {
        use Kind::{Add, And, Divide, Multiply, Or, ShiftLeft, ShiftRight, Subtract, Xor};
        matches!(self, Add | Subtract | Multiply | Divide | And | Or | Xor | ShiftLeft | ShiftRight)
    }
}

/// What a conditional instruction asks of the last comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Equal,
    NotEqual,
    // Of unsigned numbers.
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
    // Of signed numbers.
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Of the sign, overflow or parity.
    Other,
}

impl Condition {
    /// In the spelling of both ARM instruction sets.
    pub(super) fn of_arm(name: &str) -> Option<Self> {
        Some(match name {
            "eq" => Self::Equal,
            "ne" => Self::NotEqual,
            "cc" | "lo" => Self::Below,
            "ls" => Self::BelowOrEqual,
            "hi" => Self::Above,
            "cs" | "hs" => Self::AboveOrEqual,
            "lt" => Self::Less,
            "le" => Self::LessOrEqual,
            "gt" => Self::Greater,
            "ge" => Self::GreaterOrEqual,
            "mi" | "pl" | "vs" | "vc" => Self::Other,
            _ => return None,
        })
    }
}

/// Why bytes amid the code are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Data {
    JumpTable,
    /// A literal pool, or the padding before one.
    Constants,
}

/// Facts about an instruction that cut across its [`Kind`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Trait {
    /// A locked, exclusive or otherwise indivisible update of memory.
    Atomic,
    /// A load or an extension that copies the sign bit.
    Signed,
    /// It works on several lanes of a vector register.
    Packed,
    SetsFlags,
    ReadsFlags,
    /// ART's listing says that it loads the address of the garbage collector's card table.
    LoadsCardTable,
    /// It belongs to an extension that Capstone does not know.
    BeyondCapstone,
    /// A jump that the linker put in place of an instruction. It leads to that instruction, and
    /// straight back.
    Detour,
}
