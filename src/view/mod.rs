//! What a report shows, as typed rows. Every output formats these, and works out nothing itself.
//!
//! A [`View`] is a profile and a choice of its functions. It asks the profile for just what its rows
//! need, so METHOD and `--top` decide here how much is decoded.

mod call_tree;
mod excerpt;
mod figures;
mod instructions;
mod interpreted;
mod links;
mod listing;
mod method;
mod order;
mod overloads;
mod overview;
mod passes;
mod place;
mod rows;
mod selection;
mod source;
mod threads;

pub(crate) use crate::profile::ratios::Reading;
pub(crate) use call_tree::{FrameKind, StacksView, TreeRow};
pub(crate) use excerpt::{Excerpt, Kept};
pub(crate) use figures::{Figure, Figures};
pub(crate) use instructions::{BlockRow, InstructionRow};
pub(crate) use interpreted::Uncompiled;
pub(crate) use links::Links;
pub(crate) use listing::{ListingRow, hot_instructions};
pub(crate) use method::MethodView;
pub(crate) use order::{Stretch, every_block, excerpt_blocks, folded_blocks};
pub(crate) use overview::{HotLine, Overview, TimedBlock};
pub(crate) use passes::{Deed, IrRow, Passes, tally};
pub(crate) use place::{Part, Place};
pub(crate) use rows::{CallRow, FindingRow, FunctionRow, Line, LoopRow, Rest, Row};
pub(crate) use selection::{Audience, Selection, View};
pub(crate) use source::{SourceRow, SourceRowKind};
pub(crate) use threads::{Activity, thread_rows};
