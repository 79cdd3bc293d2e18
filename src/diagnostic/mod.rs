//! Warnings and notes as typed values, and their wording.

pub(crate) mod comparison;
