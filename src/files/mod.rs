//! Reading and writing files without harming them. Nothing here knows a format.

mod background;
mod destination;
mod input;
mod platform;
mod unfinished;

pub(crate) use background::{Buffers, write_in_background};
pub(crate) use destination::{Destination, is_closed_pipe};
pub(crate) use input::Input;
pub(crate) use platform::{map_regular_file, outlive_interrupts, read_exact_at, shell_command};

/// The most that `packed` bytes may expand to. Real dumps shrink 150-fold.
pub(crate) fn expansion_limit(packed: u64, floor: u64) -> u64 {
    packed.saturating_mul(1000).max(floor)
}
