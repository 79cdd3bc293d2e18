//! What became of a mapping of R8 or ProGuard.

use std::path::Path;

use crate::code::java::mapping::MappingProblem;

impl MappingProblem {
    /// `shown` gives as much of a local path as the reader may see.
    pub(super) fn words(&self, shown: impl Fn(&Path) -> String) -> String {
        match self {
            Self::Missing => {
                "some methods have names that R8 or ProGuard gave them; for the original \
                 names and lines, pass the build's mapping.txt with --mapping"
                    .to_owned()
            }
            Self::OtherBuild(path) => format!(
                "{}: this is the mapping of another build than the one that ran, so its names would \
                 be wrong; pass that build's mapping.txt with --mapping",
                shown(path)
            ),
            Self::Unverified(path) => format!(
                "the names from {} are unverified: it lists the methods that ran, but no dex file at \
                 hand has its id. For a build by R8, pass the APK with --symfs",
                shown(path)
            ),
            Self::NotProven(path) => format!(
                "{} was not used, because no dex file at hand has its id; pass the APK with --symfs, \
                 or vouch for the mapping with --mapping",
                shown(path)
            ),
            Self::Unused(path) => {
                format!("{} was not used: no sample is in the Java code of an app", shown(path))
            }
        }
    }
}
