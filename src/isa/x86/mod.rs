//! x86 and x86_64. They are decoded from their bytes, by iced, because ART's listing leaves out
//! operands and sizes, and gets some instructions wrong.

mod decode;
mod effects;
mod newer;
mod parse;

#[cfg(test)]
pub(super) use decode::register;
pub(super) use effects::effects;
pub(super) use newer::describe;
pub(super) use parse::parse;
