//! Addresses as samples give them, and the locations that they turn out to be.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::graph::{Address, FileOffset};
use crate::recording::files::{
    Contents, GUEST_FILE, KERNEL_FILE, Location, MappedFile, UNKNOWN_FILE,
};
use crate::recording::maps::{AddressSpace, ProcessAddress};
use crate::recording::survey::Survey;
use crate::recording::timeline::{KERNEL, Timestamp};

/// An address, with all that is needed to find its location later.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RuntimeAddress {
    pub(super) address: ProcessAddress,
    /// `None` in the kernel.
    pub(super) space: Option<AddressSpace>,
}

impl RuntimeAddress {
    /// Stands for every address in a virtual machine. A map's end is exclusive, so none covers it.
    pub(super) const IN_GUEST: Self = Self { address: ProcessAddress(u64::MAX), space: None };
}

pub(super) type Locations = FxHashMap<RuntimeAddress, Location>;

/// The location of each address. A process that only inherited anonymous memory gets a file of its
/// own for it; those are returned too, and numbered after the survey's.
pub(super) fn locate(
    survey: &Survey,
    runtime_addresses: &[RuntimeAddress],
) -> (Vec<Location>, Vec<MappedFile>) {
    let (timeline, files) = (&survey.timeline, &survey.files);
    let kernel = timeline.space(KERNEL, Timestamp::MAX).0;
    let addresses: Vec<_> = runtime_addresses
        .iter()
        .map(|runtime| (runtime.space.unwrap_or(kernel), runtime.address))
        .collect();
    let stored_perf_maps: FxHashMap<Contents, u32> = (files.iter().zip(0..))
        .filter(|(file, _)| file.is_stored_perf_map)
        .map(|(file, index)| (file.contents, index))
        .collect();
    let mut copies = IndexMap::new();
    let locations = runtime_addresses.iter().zip(timeline.maps.locations(&addresses)).map(
        |(runtime, location)| {
            let file = match runtime.space {
                Some(_) => UNKNOWN_FILE,
                None if *runtime == RuntimeAddress::IN_GUEST => GUEST_FILE,
                None => KERNEL_FILE,
            };
            let mut location =
                location.unwrap_or(Location { file, offset: FileOffset(runtime.address.0) });
            let Some(pid) = runtime.space.and_then(|space| timeline.maps.owner(space)) else {
                return location;
            };
            let mapped = &files[location.file as usize];
            if matches!(mapped.contents, Contents::Unknown | Contents::Anonymous { .. })
                && let Some(&file) = stored_perf_maps.get(&Contents::Anonymous { pid })
                && files[file as usize].stored_symbol(Address(runtime.address.0)).is_some()
            {
                location = Location { file, offset: FileOffset(runtime.address.0) };
            } else if let Some(copy) = mapped.inherited_by(pid) {
                location.file =
                    (files.len() + copies.insert_full((location.file, pid), copy).0) as u32;
            }
            location
        },
    );
    (locations.collect(), copies.into_values().collect())
}
