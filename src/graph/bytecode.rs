//! Java methods as bytecode: what compiled code is traced back to.
//!
//! ART's compiler says little about where its instructions came from. The rest is found by
//! comparing them with the bodies of the methods that they could have come from.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Offset;

/// ART inlines no longer method unless it is told to.
pub(crate) const LONGEST_INLINED: u32 = 32;

/// A place in a Java method.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    /// As ART prints it: `int a.b.C.f(int)`, or only `a.b.C.f` if no more is known.
    pub(crate) method: Arc<str>,
    /// The dex pc, in 16-bit units from the method's start.
    pub(crate) pc: Option<u32>,
    pub(crate) approximate: bool,
}

/// Where an instruction came from: the compiled method first, then each callee inlined there.
pub(crate) type Stack = Arc<[Position]>;

impl Position {
    /// The stack of code of which only the compiled method is known.
    pub(crate) fn somewhere_in(method: Arc<str>) -> Stack {
        Stack::from([Self { method, pc: None, approximate: true }])
    }
}

/// A source of method bodies.
pub(crate) trait Bytecode {
    /// The body of the method with this full name.
    fn body(&self, method: &str) -> Option<Arc<Body>>;

    /// What `call` can run if its receiver is of `class`. There is more than one only where
    /// overloads cannot be told apart.
    fn callees(&self, call: &Call, class: &str) -> Vec<Callee>;
}

#[derive(Clone)]
pub(crate) struct Callee {
    pub(crate) name: Arc<str>,
    /// Unknown for methods of the platform, and for abstract ones.
    pub(crate) body: Option<Arc<Body>>,
}

#[derive(Debug)]
pub(crate) struct Body {
    pub(crate) registers: Option<usize>,
    /// In order of their dex pcs.
    pub(crate) operations: Vec<Operation>,
}

/// One bytecode instruction.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) pc: u32,
    pub(crate) action: Action,
    /// How many operations ART has turned into IR when it comes to this one.
    pub(crate) rank: u32,
    /// The operations that can run next, by index. A branch's target comes first.
    pub(crate) successors: SmallVec<[usize; 2]>,
    /// The constant that it loads or works with.
    pub(crate) literal: Option<i64>,
    /// Whether it computes with floating-point numbers.
    pub(crate) is_floating: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    /// Between registers, which compiles to nothing.
    Move,
    Constant,
    Arithmetic(Arithmetic),
    Convert,
    /// Of two long or floating-point numbers.
    Compare,
    Branch,
    Switch,
    Goto,
    Return,
    Throw,
    Field(Field),
    ReadElement,
    WriteElement,
    Length,
    /// An object of this class.
    New(Arc<str>),
    /// Makes or fills one.
    NewArray,
    Cast,
    InstanceOf,
    LoadString,
    LoadClass,
    Monitor,
    Call(Call),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Negate,
    Not,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    /// The class that the bytecode names, which may have inherited the field.
    pub(crate) class: Arc<str>,
    pub(crate) name: Arc<str>,
    pub(crate) is_static: bool,
    pub(crate) is_write: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    /// The method that the bytecode names, written as in a [`Position`].
    pub(crate) method: Arc<str>,
    /// Whether the receiver's class chooses the method that runs.
    pub(crate) is_virtual: bool,
}

impl Body {
    pub(crate) fn index_at(&self, pc: u32) -> Option<usize> {
        self.operations.binary_search_by_key(&pc, |operation| operation.pc).ok()
    }

    pub(crate) fn at(&self, pc: u32) -> Option<&Operation> {
        self.index_at(pc).map(|index| &self.operations[index])
    }

    /// In 16-bit units, but for the operands of the last operation.
    pub(crate) fn length(&self) -> u32 {
        self.operations.last().map_or(0, |last| last.pc.saturating_add(1))
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = (&Operation, &Call)> {
        self.operations.iter().filter_map(|operation| match &operation.action {
            Action::Call(call) => Some((operation, call)),
            _ => None,
        })
    }
}

impl Operation {
    pub(crate) fn can_throw(&self) -> bool {
        use Action::*;
        match self.action {
            Arithmetic(self::Arithmetic::Divide | self::Arithmetic::Remainder) => !self.is_floating,
            Arithmetic(_) | Move | Constant | Convert | Compare => false,
            Branch | Switch | Goto | Return => false,
            _ => true,
        }
    }
}

impl Action {
    pub(crate) fn makes_ir(&self) -> bool {
        !matches!(self, Self::Move | Self::Constant)
    }
}

/// The parts of a Java method's name as ART prints it. Those that it lacks are empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct JavaName<'a> {
    pub(crate) result: &'a str,
    /// `a.b.C.f`
    pub(crate) path: &'a str,
    pub(crate) class: &'a str,
    pub(crate) method: &'a str,
    /// `(int, long)`
    pub(crate) parameters: &'a str,
}

impl<'a> JavaName<'a> {
    pub(crate) fn new(full: &'a str) -> Self {
        let (start, parameters) = full.split_at(full.rfind('(').unwrap_or(full.len()));
        let (result, path) = match start.split_once(' ') {
            Some(parts) if !parameters.is_empty() => parts,
            _ => ("", start),
        };
        let (class, method) = path.rsplit_once('.').unwrap_or(("", path));
        Self { result, path, class, method, parameters }
    }

    /// Whether one could override the other, as far as both are known.
    pub(crate) fn has_signature_of(&self, other: &Self) -> bool {
        let is_partial = self.parameters.is_empty() || other.parameters.is_empty();
        self.method == other.method
            && (is_partial || (self.result, self.parameters) == (other.result, other.parameters))
    }
}

/// What ART recorded of an instruction at which the runtime may look at the stack.
pub(crate) struct Safepoint {
    /// Where the instruction ends.
    pub(crate) end: Offset,
    /// The compiled method first.
    pub(crate) frames: Vec<RecordedFrame>,
}

pub(crate) struct RecordedFrame {
    /// Unknown for a method of the platform, which is recorded only by its number.
    pub(crate) method: Option<Arc<str>>,
    pub(crate) pc: u32,
}
