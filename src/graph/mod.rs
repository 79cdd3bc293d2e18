//! The shared vocabulary: a method's blocks, loops, IR and machine instructions.
//!
//! A graph read from a dump and one recovered from machine code are the same type. Nothing here
//! knows of samples.

pub(crate) mod bytecode;
mod cold_parts;
pub(crate) mod dataflow;
mod depth_first;
mod dispatch;
mod edges;
mod frames;
mod native_overhead;
mod overhead;
pub(crate) mod patches;
mod skid;
mod symbol;
mod vectors;

use std::ops::Range;

pub(crate) use crate::address::{Address, FileOffset, Offset};
pub(crate) use crate::isa::{Family, Flow, Instruction, Isa, Target};
pub(crate) use cold_parts::ColdParts;
pub(crate) use depth_first::DepthFirst;
pub(crate) use edges::{Edge, EdgeKind};
pub(crate) use frames::{Frame, Frames, SourceLine};
pub(crate) use overhead::Overhead;
pub(crate) use symbol::{Symbol, covering};

/// The blocks that ART invents for code outside its IR.
pub(crate) const FRAME_ENTRY: &str = "FrameEntry";
pub(crate) const SLOW_PATHS: &str = "SlowPaths";

/// One compiled method. Its parts refer to each other by index.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub(crate) isa: Isa,
    pub(crate) origin: Origin,
    /// Whether ART compiled it, so that its idioms and reserved registers apply.
    pub(crate) managed: bool,
    /// Whether the JIT made it or dex2oat, where a dump shows that.
    pub(crate) by_jit: Option<bool>,
    /// The addresses that its code may name outright: those of a program linked at a fixed one.
    pub(crate) fixed_addresses: Range<u64>,
    pub(crate) cold_parts: ColdParts,
    /// The hash of a first reading of its machine code, where a second has corrected that. Stored
    /// reports hold the first.
    pub(crate) settled_hash: Option<u64>,
    pub(crate) blocks: Vec<Block>,
    /// In the order of their offsets.
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) ir: Vec<Ir>,
    /// A loop comes after the loop around it.
    pub(crate) loops: Vec<Loop>,
    /// The instructions of a recovered graph whose kind an oat file's stack maps give away.
    pub(crate) recorded_overheads: Vec<(usize, Overhead)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Dump,
    MachineCode,
}

impl Origin {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Dump => "dump",
            Self::MachineCode => "machine-code",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub(crate) name: String,
    pub(crate) successors: Vec<usize>,
    /// Where it jumps through a table in machine code: the number of each entry, and its block.
    pub(crate) cases: Vec<(u32, usize)>,
    /// The catch blocks that an exception in this block leads to.
    pub(crate) handlers: Vec<usize>,
    pub(crate) instructions: Vec<usize>,
    pub(crate) innermost_loop: Option<usize>,
}

/// An instruction of ART's intermediate representation, or a slow path.
#[derive(Clone, Debug)]
pub(crate) struct Ir {
    /// As ART prints it: `i46 BoundsCheck [i39,i5] dex_pc:25 …`.
    pub(crate) text: String,
    pub(crate) block: usize,
}

impl Ir {
    /// Its id, with its type letter: `i46`.
    pub(crate) fn name(&self) -> &str {
        first_word(&self.text).0
    }

    /// The number in its id. Slow paths and the frame entry have none.
    pub(crate) fn id(&self) -> Option<u32> {
        self.name().get(1..)?.parse().ok()
    }

    pub(crate) fn kind(&self) -> &str {
        first_word(first_word(&self.text).1).0
    }

    /// The ids of its inputs, without their type letters.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = u32> {
        self.input_names().filter_map(|id| id.get(1..)?.parse().ok())
    }

    /// Those letters, such as `l` for a reference and `j` for a `long`.
    pub(crate) fn input_types(&self) -> impl Iterator<Item = char> {
        self.input_names().filter_map(|id| id.chars().next())
    }

    pub(crate) fn input_names(&self) -> impl Iterator<Item = &str> {
        let list = first_word(first_word(first_word(&self.text).1).1).0.strip_prefix('[');
        list.unwrap_or_default().split([',', ']']).filter(|name| !name.is_empty())
    }

    /// The value of `key`, which is given with its leading space and its colon.
    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        let text = self.text.as_bytes();
        let colon =
            memchr::memchr_iter(b':', text).find(|&at| text[..=at].ends_with(key.as_bytes()))?;
        Some(first_word(&self.text[colon + 1..]).0)
    }

    /// The text without the compiler's bookkeeping.
    pub(crate) fn brief(&self) -> String {
        const TELLING: [&str; 6] =
            ["method_name", "field_name", "class_name", "moves", "target", "packed_type"];
        let words = self.text.split(' ').filter_map(|word| match word.split_once(':') {
            None => (word != "disasm" && !word.is_empty()).then_some(word),
            Some(("intrinsic", value)) => (value != "None").then_some(word),
            Some((key, value)) => {
                (TELLING.contains(&key) && !value.contains("invalid->")).then_some(value)
            }
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

/// The text up to the first space, and the rest. For words this short, setting up `split` takes
/// longer than the search.
fn first_word(text: &str) -> (&str, &str) {
    let space = text.bytes().position(|byte| byte == b' ');
    space.map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub(crate) header: usize,
    pub(crate) parent: Option<usize>,
}

impl Graph {
    /// The instruction that starts at `offset`.
    pub(crate) fn instruction_at(&self, offset: Offset) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |instruction| instruction.offset).ok()
    }

    /// The instruction that has a byte at `offset`.
    pub(crate) fn instruction_over(&self, offset: Offset) -> Option<usize> {
        let index = self.instructions.partition_point(|i| i.offset <= offset).checked_sub(1)?;
        (offset < self.instructions[index].end()).then_some(index)
    }

    /// The instruction at `offset`, or the one behind the padding that is there.
    pub(crate) fn instruction_from(&self, offset: Offset) -> Option<usize> {
        const MOST_PADDING: u32 = 64;
        let index = self.instructions.partition_point(|it| it.end() <= offset);
        let distance = self.instructions.get(index)?.offset.0.checked_sub(offset.0);
        let behind_padding = distance.is_some_and(|it| it < MOST_PADDING).then_some(index);
        self.instruction_at(offset).or(behind_padding)
    }

    /// The instruction that starts where the one at `index` ends.
    pub(crate) fn instruction_after(&self, index: usize) -> Option<usize> {
        let next = self.instructions.get(index + 1)?;
        (next.offset == self.instructions[index].end()).then_some(index + 1)
    }

    pub(crate) fn end(&self) -> Offset {
        self.instructions.last().map_or(Offset(0), Instruction::end)
    }

    pub(crate) fn ir_of(&self, instruction: &Instruction) -> Option<&Ir> {
        instruction.ir.map(|index| &self.ir[index])
    }

    /// The loops that hold `block`, innermost first.
    pub(crate) fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.blocks[block].innermost_loop, |&inner| self.loops[inner].parent)
    }

    pub(crate) fn in_loop(&self, block: usize, index: usize) -> bool {
        self.loops_around(block).any(|around| around == index)
    }

    /// Each loop's blocks, those of its inner loops included.
    pub(crate) fn loop_blocks(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.loops.len()];
        for block in 0..self.blocks.len() {
            self.loops_around(block).for_each(|around| members[around].push(block));
        }
        members
    }

    pub(crate) fn loop_name(&self, index: usize) -> &str {
        &self.blocks[self.loops[index].header].name
    }

    /// 1 for a loop that is in no other.
    pub(crate) fn loop_depth(&self, index: usize) -> usize {
        self.loops_around(self.loops[index].header).count()
    }

    /// The function that `instruction` says it calls. A dump names a Java callee only in the IR. An
    /// invoke also has calls into the runtime, which have names of their own.
    pub(crate) fn callee_name<'a>(&'a self, instruction: &'a Instruction) -> Option<&'a str> {
        match instruction.callee() {
            None if instruction.flow.is_call() => {
                self.ir_of(instruction)?.attribute(" method_name:")
            }
            named => named,
        }
    }

    pub(crate) fn is_slow_path(&self, block: usize) -> bool {
        self.blocks[block].name == SLOW_PATHS
    }
}

/// Loops nested deeper than this are not told from the loop around them, which keeps every walk
/// from a block to its outermost loop short.
pub(crate) const DEEPEST_LOOP: usize = 64;
