//! Reading and writing files without harming them.
//!
//! Nothing here reads a format beyond its first bytes.

mod background;
mod destination;
mod format;
mod input;
mod packing;
mod platform;
mod truncation;
mod unfinished;

pub(crate) use background::{Buffers, write_in_background};
pub(crate) use destination::{Destination, is_closed_pipe};
pub(crate) use format::{Format, Wanted};
pub(crate) use input::Input;
pub(crate) use packing::{Packing, expansion_limit};
pub(crate) use platform::{
    FileStatus, host_name, map_regular_file, outlive_interrupts, path_from_bytes, read_exact_at,
    shell_command,
};
pub(crate) use truncation::fail_on_truncated_files;
