//! Addresses as samples give them, and the places that they turn out to be.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::graph::FileOffset;
use crate::recording::files::{KERNEL_FILE, UNKNOWN_FILE};
use crate::recording::maps::{ProcessAddress, Space};
use crate::recording::survey::Survey;
use crate::recording::timeline::{KERNEL, Moment};
use crate::recording::{MappedFile, Place};

/// An address, with all that is needed to find its place later.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) address: ProcessAddress,
    /// `None` in the kernel.
    pub(super) space: Option<Space>,
}

pub(super) type Places = FxHashMap<Site, Place>;

/// The place of each site, and the files that these add after the survey's.
pub(super) fn locate(survey: &Survey, sites: &[Site]) -> (Vec<Place>, Vec<MappedFile>) {
    let (timeline, files) = (&survey.timeline, &survey.files);
    let kernel = timeline.space(KERNEL, Moment::MAX).0;
    let addresses: Vec<_> =
        sites.iter().map(|site| (site.space.unwrap_or(kernel), site.address)).collect();
    let mut copies = IndexMap::new();
    let places = sites.iter().zip(timeline.maps.places(&addresses)).map(|(site, place)| {
        let file = if site.space.is_some() { UNKNOWN_FILE } else { KERNEL_FILE };
        let mut place = place.unwrap_or(Place { file, offset: FileOffset(site.address.0) });
        if let Some(pid) = site.space.and_then(|space| timeline.maps.owner(space))
            && let Some(copy) = files[place.file as usize].inherited_by(pid)
        {
            place.file = (files.len() + copies.insert_full((place.file, pid), copy).0) as u32;
        }
        place
    });
    (places.collect(), copies.into_values().collect())
}

/// Chains without frame pointers hold countless numbers that are no code. One place serves for all.
pub(super) fn as_caller(place: Place) -> Place {
    if place.file == UNKNOWN_FILE { Place { offset: FileOffset(0), ..place } } else { place }
}
