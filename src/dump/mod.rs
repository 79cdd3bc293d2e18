//! ART's c1visualizer dump: graphs, and the spans of bytes to rewrite.
//!
//! Nearly all of a dump is passes that nobody needs. A vectorised search finds the compilations
//! and the few passes of use (`scan`, `index`); the state machine (`fsm`) then runs over only
//! those of sampled methods. `passes` reads the rest of a compilation when its history is wanted.

mod bodies;
mod compiler;
mod extent;
pub(crate) mod fsm;
mod index;
mod inlining;
pub(crate) mod lines;
mod listing;
mod passes;
mod scan;
mod source;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rustc_hash::FxHashMap;

use crate::graph::bytecode::{Bytecode, Safepoint, Stack};
use crate::graph::{Graph, Ir, Isa, Offset};
use bodies::{Bodies, Overloads};
pub(crate) use extent::possible_sizes;
use inlining::Passes;
use passes::SetAside;
pub(crate) use passes::Snapshot;
use scan::PassKind;
use source::Source;
pub(crate) use source::Text;

/// Each takes up to 200 bytes once it is parsed.
const MOST_LINES: usize = 4_000_000;
const LARGEST_PASS: u64 = 256 << 20;

pub(crate) struct Dump {
    pub(crate) path: PathBuf,
    pub(crate) compilations: Vec<Compilation>,
    /// Of the text, unpacked.
    pub(crate) length: u64,
    /// Whether a compilation breaks off, as when the compiler is still writing.
    pub(crate) is_cut_off: bool,
    source: Source,
    overloads: Overloads,
    set_aside: SetAside,
    usual_isa: OnceLock<Isa>,
}

pub(crate) struct Compilation {
    pub(crate) name: String,
    pub(crate) span: Range<u64>,
    /// The first byte of the name.
    pub(crate) name_at: u64,
    /// What the latest metadata block says. Dumps before Android 12 have none.
    pub(crate) isa: Option<Isa>,
    /// If it breaks off, the end of the part that c1visualizer could read.
    pub(crate) whole_until: Option<u64>,
    /// By [`PassKind`].
    passes: [Option<Pass>; 4],
}

#[derive(Clone)]
struct Pass {
    span: Range<u64>,
    /// Where [`Source::excerpt`] has it.
    stored_at: u64,
}

impl Compilation {
    /// Whether it only describes the compiler, as `isa:arm64 isa_features:…` does.
    pub(crate) fn is_metadata(&self) -> bool {
        self.name.starts_with("isa:")
    }

    pub(crate) fn disassembly(&self) -> Option<Range<u64>> {
        self.pass(PassKind::Disassembly).map(|pass| pass.span.clone())
    }

    fn pass(&self, kind: PassKind) -> Option<&Pass> {
        self.passes[kind as usize].as_ref()
    }
}

impl Dump {
    /// Indexes a dump. The passes before the last are found only `with_history`.
    pub(crate) fn open(path: &Path, with_history: bool, progress: &ProgressBar) -> Result<Self> {
        index::build(path, with_history, progress).with_context(|| path.display().to_string())
    }

    /// The whole text, from its first byte.
    pub(crate) fn text(&self) -> Result<Text<'_>> {
        Text::new(&self.source)
    }

    /// The machine code of a compilation, unless it has none.
    pub(crate) fn graph(&self, index: usize) -> Result<Option<Graph>> {
        Ok(self.parse(index, PassKind::Disassembly)?.filter(|graph| !graph.instructions.is_empty()))
    }

    /// An offset that a compilation's code is known to reach, for far less than its graph costs.
    pub(crate) fn reaches(&self, index: usize) -> Result<Offset> {
        const TAIL: u64 = 1500;
        let Some(pass) = self.compilations[index].pass(PassKind::Disassembly) else {
            return Ok(Offset(u32::MAX));
        };
        let length = pass.span.end - pass.span.start;
        let tail = self.read(pass.stored_at + length.saturating_sub(TAIL), length.min(TAIL))?;
        let last =
            memchr::memmem::rfind(&tail, b"\n0x").and_then(|at| lines::code(&tail[at + 1..]));
        Ok(last.map_or(Offset(0), |code| code.offset))
    }

    /// The IR of a compilation's `graph`, with the real operands of its parallel moves. Code
    /// generation uses those up, so the last pass shows `invalid->invalid`.
    pub(crate) fn ir_with_moves(&self, index: usize, graph: &Graph) -> Result<Vec<Ir>> {
        let mut ir = graph.ir.clone();
        if let Some(allocated) = self.parse(index, PassKind::AfterRegisters)? {
            restore_moves(&mut ir, &allocated);
        }
        Ok(ir)
    }

    /// Where each instruction of a compilation's `graph` came from. `None` if `bytecode` has not
    /// what was compiled.
    pub(crate) fn stacks(
        &self,
        index: usize,
        graph: &Graph,
        bytecode: Option<&dyn Bytecode>,
        safepoints: &[Safepoint],
    ) -> Result<Option<Vec<Stack>>> {
        let compilation = &self.compilations[index];
        let before = self.parse(index, PassKind::BeforeInliner)?;
        let after = self.parse(index, PassKind::AfterInliner)?;
        let (before_inliner, after_inliner) = match (&before, &after) {
            (Some(before), Some(after)) => (before, after),
            // Baseline and debuggable code is compiled without the inliner.
            (None, None) if compilation.pass(PassKind::AfterRegisters).is_some() => (graph, graph),
            _ => return Ok(Some(Vec::new())),
        };
        let passes = Passes { before_inliner, after_inliner, last: graph };
        // Safepoints come from an oat file, whose checksums have already settled the matter.
        let agrees =
            |bytecode| !safepoints.is_empty() || passes.agree_with(&compilation.name, bytecode);
        if !bytecode.is_none_or(agrees) {
            return Ok(None);
        }
        Ok(Some(passes.stacks(&compilation.name, &Bodies { dump: self, bytecode }, safepoints)))
    }

    fn parse(&self, index: usize, kind: PassKind) -> Result<Option<Graph>> {
        let Some(pass) = self.compilations[index].pass(kind) else { return Ok(None) };
        self.graph_of(index, &self.read(pass.stored_at, pass.span.end - pass.span.start)?)
    }

    /// The graph in the `text` of one of a compilation's passes, unless that breaks off.
    fn graph_of(&self, index: usize, text: &[u8]) -> Result<Option<Graph>> {
        let compilation = &self.compilations[index];
        ensure!(
            memchr::memchr_iter(b'\n', text).count() <= MOST_LINES,
            "{}: a pass of `{}` has over 4 million lines, which ART does not write; dump it again",
            self.path.display(),
            compilation.name
        );
        let isa = match compilation.isa.or_else(|| listing::shown_isa(text)) {
            Some(isa) => isa,
            None => self.usual_isa(),
        };
        Ok(listing::parse(text, isa))
    }

    /// In a dump without metadata, the instruction set of the first method whose code shows one.
    fn usual_isa(&self) -> Isa {
        const MOST_METHODS: usize = 64;
        *self.usual_isa.get_or_init(|| {
            let passes = self.compilations.iter().filter_map(|it| it.pass(PassKind::Disassembly));
            let shown = passes.take(MOST_METHODS).find_map(|pass| {
                listing::shown_isa(
                    &self.read(pass.stored_at, pass.span.end - pass.span.start).ok()?,
                )
            });
            // Every real method that is longer than a few instructions shows one.
            shown.unwrap_or(Isa::Arm64)
        })
    }

    fn read(&self, stored_at: u64, length: u64) -> Result<Vec<u8>> {
        self.source.excerpt(stored_at, length).with_context(|| self.path.display().to_string())
    }
}

fn restore_moves(generated: &mut [Ir], allocated: &Graph) {
    const MOVES: &str = " moves:";
    let is_move = |ir: &Ir| ir.kind() == "ParallelMove";
    let moves = allocated.ir.iter().filter(|ir| is_move(ir));
    let real: FxHashMap<_, _> = moves.filter_map(|ir| ir.id().zip(ir.attribute(MOVES))).collect();
    for ir in generated.iter_mut().filter(|ir| is_move(ir)) {
        if let Some((spent, real)) = ir.attribute(MOVES).zip(ir.id().and_then(|id| real.get(&id))) {
            ir.text = ir.text.replacen(spent, real, 1);
        }
    }
}
