//! Whether a mapping is that of the app which ran.

use std::path::PathBuf;

use super::file::Mapping;

/// What a method's dex file says of the tool that wrote it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum MadeBy {
    /// Its dex file is not at hand.
    Unknown,
    /// R8, with the mapping of this id. Only an odex or a vdex proves that the dex file ran.
    R8 { id: String, is_proven: bool },
    /// D8, perhaps after ProGuard.
    Other,
}

/// Something about mappings that the user should know.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MappingProblem {
    /// Sampled methods have obfuscated names, and there is no mapping.
    Missing,
    OtherBuild(PathBuf),
    /// It was given, and fits, but no dex file proves that it is of this build.
    Unverified(PathBuf),
    /// It lies beside the inputs, but no dex file proves that it is of this build.
    NotProven(PathBuf),
    /// It was given, but the profile has no Java of an app.
    Unused(PathBuf),
}

/// How a mapping relates to the Java methods of a profile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
    /// A dex file has its id.
    Verified,
    Unverified,
    OtherBuild,
}

impl Mapping {
    /// Whether it can be the mapping of a dex file. It is for certain only if it has an id.
    pub(crate) fn is_for(&self, made_by: &MadeBy) -> bool {
        match (made_by, &self.id) {
            (MadeBy::R8 { id: wanted, .. }, Some(id)) => wanted == id,
            (MadeBy::Other, None) | (MadeBy::Unknown, _) => true,
            (MadeBy::R8 { .. }, None) | (MadeBy::Other, Some(_)) => false,
        }
    }

    /// `methods` are names with their dex files. They may be of several apps, of which one will do.
    /// Where no id settles it, the mapping must have nearly all of the obfuscated names.
    pub(crate) fn fit<'a>(&self, methods: impl Iterator<Item = (&'a str, MadeBy)>) -> Fit {
        let (mut possible, mut has_own_dex, mut has_other_dex) = (Vec::new(), false, false);
        for (name, made_by) in methods {
            match made_by {
                _ if !self.is_for(&made_by) => has_other_dex = true,
                MadeBy::R8 { is_proven: true, .. } => return Fit::Verified,
                _ => {
                    has_own_dex |= matches!(made_by, MadeBy::R8 { .. });
                    possible.push(name);
                }
            }
        }
        let listed: Vec<bool> = possible.iter().filter_map(|name| self.has_method(name)).collect();
        let missing = listed.iter().filter(|&&is_listed| !is_listed).count();
        if missing * 10 > listed.len() || has_other_dex && !has_own_dex && listed.is_empty() {
            Fit::OtherBuild
        } else if has_own_dex {
            Fit::Verified
        } else {
            Fit::Unverified
        }
    }
}
