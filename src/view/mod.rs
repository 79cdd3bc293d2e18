//! What a report shows, as typed rows. Every output formats these, and works out nothing itself.
//!
//! A [`View`] is a profile and a choice of its functions. It asks the profile for just what its rows
//! need, so METHOD and `--top` decide here how much is decoded.

mod figures;
mod instructions;
mod links;
mod listing;
mod method;
mod order;
mod overview;
mod place;
mod rows;
mod selection;
mod source;

pub(crate) use crate::profile::ratios::Reading;
pub(crate) use figures::{Figure, Figures};
pub(crate) use instructions::{BlockRow, InstructionRow};
pub(crate) use links::Links;
pub(crate) use listing::{ListingRow, hot_instructions};
pub(crate) use method::MethodView;
pub(crate) use order::{Stretch, every_block, folded_blocks};
pub(crate) use overview::Overview;
pub(crate) use place::{Part, Place};
pub(crate) use rows::{CallRow, FindingRow, FunctionRow, Line, LoopRow, Row};
pub(crate) use selection::{Audience, Selection, View};
pub(crate) use source::{SourceRow, SourceRowKind};
