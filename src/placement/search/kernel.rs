//! Finds the symbols of the kernel that ran. Those of another would name the wrong functions.

use std::path::Path;
use std::sync::Arc;

use crate::code::kallsyms::{Kallsyms, KernelSymbols};
use crate::code::{Identity, Locator, same_build};
use crate::costs::percent;
use crate::cursor::Cursor;
use crate::graph::FileOffset;
use crate::placement::files::CodeFile;
use crate::placement::gap::{Gap, Kind};
use crate::placement::identity::Run;
use crate::recording::{Contents, Hit, Kernel, Recording};
use crate::text::file_name;

/// Reading a kernel's symbols takes longer than a small report. So they are looked for only if the
/// kernel has so many percent of the samples.
const WORTH_ASKING: f64 = 1.0;

/// How a list of symbols lies over the recorded kernel.
#[derive(Clone, Copy)]
struct Fit {
    /// What a recorded address is ahead of a listed one.
    shift: u64,
    /// Whether the list shows the kernel to be of the recorded size.
    has_same_size: bool,
}

/// A list that may be used, or why there is none.
pub(super) struct KernelNames(Result<(Arc<Kallsyms>, Fit), Gap>);

impl KernelNames {
    pub(super) fn find(
        kernel: &Kernel,
        recording: &Recording,
        run: &Run,
        locator: &Locator,
    ) -> Self {
        let fitted = |list: Arc<Kallsyms>| Some((Arc::clone(&list), fit(&list, kernel)?));
        let stored = || {
            let text = Some(&kernel.stored_list).filter(|text| !text.is_empty())?;
            fitted(Arc::new(Kallsyms::parse(text.clone())))
        };
        let cached = || {
            // Without a reference, a copy from another boot could not be moved into place.
            reference(kernel)?;
            if !is_worth_naming(recording) {
                return None;
            }
            let path = locator.cached_kallsyms(kernel.build_id.as_deref())?;
            fitted(Arc::new(Kallsyms::read(&path).ok()?))
        };
        let found = locator.kallsyms.clone().and_then(fitted).or_else(stored).or_else(cached);
        Self(found.map_or_else(|| running(kernel, recording, run), Ok))
    }

    /// `file` is the kernel or a module.
    pub(super) fn give_to(&self, file: &mut CodeFile) {
        let (list, fit) = match &self.0 {
            Ok(found) => found,
            Err(gap) => return file.kernel_gap = Some(gap.clone()),
        };
        let (mut module, mut shift) = (Vec::new(), fit.shift);
        if file.mapped.is_module() {
            // A module is loaded anywhere, so the list must have it where the recording does.
            module = module_name(&file.mapped.path).into_bytes();
            shift = 0;
            if list.module_at(file.mapped.address(FileOffset(0)).0) != Some(&module) {
                return file.kernel_gap = Some(Gap::NoKernelSymbols);
            }
        }
        let symbols = KernelSymbols { list: Arc::clone(list), module, shift };
        let identity = if fit.has_same_size { Identity::Verified } else { Identity::Unverified };
        file.use_source(Arc::new(symbols), identity);
    }
}

/// Whether `list` is known to be of another kernel.
pub(crate) fn is_of_other_kernel(list: &Kallsyms, kernel: &Kernel) -> bool {
    fit(list, kernel).is_none()
}

fn reference(kernel: &Kernel) -> Option<&(String, u64)> {
    kernel.reference.as_ref().filter(|(_, address)| *address != 0)
}

/// `None` if the list is of another kernel.
fn fit(list: &Kallsyms, kernel: &Kernel) -> Option<Fit> {
    /// Every kernel is moved by a multiple of this.
    const ALIGNMENT: u64 = 4096;
    const LARGEST_KERNEL: u64 = 256 << 20;
    if list.is_hidden() {
        return None;
    }
    let Some((name, start)) = reference(kernel) else {
        return Some(Fit { shift: 0, has_same_size: false });
    };
    let shift = start.wrapping_sub(list.address_of(name)?);
    // perf ends the kernel at `_etext` or `_edata`. Older recorders let it reach to the first
    // module, or to the end of memory.
    let is_true_end = (1..LARGEST_KERNEL).contains(&kernel.end.wrapping_sub(*start))
        && !kernel.modules.iter().any(|module| module.abs_diff(kernel.end) <= 1);
    let has_same_size = is_true_end && list.has_symbol_at(kernel.end.wrapping_sub(shift));
    let has_other_size = is_true_end && !has_same_size && list.address_of("_etext").is_some();
    (shift.is_multiple_of(ALIGNMENT) && !has_other_size).then_some(Fit { shift, has_same_size })
}

/// The running kernel's list, if it is the recorded build and lies at the recorded address.
fn running(kernel: &Kernel, recording: &Recording, run: &Run) -> Result<(Arc<Kallsyms>, Fit), Gap> {
    if kernel.reference.is_some() && reference(kernel).is_none() {
        return Err(Gap::HiddenKernel);
    }
    let is_this_build = match &kernel.build_id {
        Some(recorded) => running_build_id().is_some_and(|own| same_build(recorded, &own)),
        // A recording in pipe mode has no build ids, so its size must agree as well.
        None => {
            let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok();
            run.is_on_this_host()
                && release.is_some_and(|own| Some(own.trim_end()) == kernel.release.as_deref())
        }
    };
    if !is_this_build || reference(kernel).is_none() {
        return Err(Gap::NoKernelSymbols);
    }
    if !is_worth_naming(recording) {
        return Err(Gap::Uncovered(Kind::Kernel));
    }
    let list = Kallsyms::read(Path::new("/proc/kallsyms")).map_err(|_| Gap::NoKernelSymbols)?;
    match fit(&list, kernel) {
        Some(fit) if fit.shift == 0 && (fit.has_same_size || kernel.build_id.is_some()) => {
            Ok((Arc::new(list), fit))
        }
        _ if list.is_hidden() => Err(Gap::HiddenKernel),
        _ => Err(Gap::NoKernelSymbols),
    }
}

fn is_worth_naming(recording: &Recording) -> bool {
    let is_in_kernel =
        |hit: &&Hit| recording.files[hit.location.file as usize].contents == Contents::Kernel;
    let samples = |hit: &Hit| hit.cost.samples;
    let in_kernel = recording.hits.iter().filter(is_in_kernel).map(samples).sum();
    percent(in_kernel, recording.hits.iter().map(samples).sum()) >= WORTH_ASKING
}

fn running_build_id() -> Option<Vec<u8>> {
    const NT_GNU_BUILD_ID: u32 = 3;
    let bytes = std::fs::read("/sys/kernel/notes").ok()?;
    let mut notes = Cursor(&bytes);
    loop {
        let (name_size, size, kind) = (notes.u32()?, notes.u32()?, notes.u32()?);
        let mut padded = |size: u32| notes.bytes(u64::from(size).next_multiple_of(4));
        let (name, contents) = (padded(name_size)?, padded(size)?);
        if (name, kind) == (b"GNU\0", NT_GNU_BUILD_ID) {
            return Some(contents.to_vec());
        }
    }
}

/// The kernel's name for `/lib/modules/…/nf-nat.ko.xz` or `[nf_nat]`.
fn module_name(path: &str) -> String {
    let name = file_name(path).trim_matches(['[', ']']);
    name.split_once(".ko").map_or(name, |(stem, _)| stem).replace('-', "_")
}
