//! The outputs. Each is a plain function of the profile.

pub(crate) mod cfg;
pub(crate) mod diff;
pub(crate) mod dot;
pub(crate) mod folded;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod text;
