//! Why some Java code has no source lines.

use std::path::Path;

use crate::code::OatError;
use crate::code::java::JavaProblem;

impl JavaProblem {
    /// `shown` gives as much of a local path as the reader may see.
    pub(super) fn words(&self, shown: impl Fn(&Path) -> String) -> String {
        const NO_FRAMES: &str =
            "so its code has no source lines, inlined methods or names of callees";
        match self {
            Self::UnreadableOat(path, OatError::UnknownVersion(version)) => format!(
                "the stack maps of {} are of oat version {version}, which is unknown, {NO_FRAMES}; \
                 those of Android 11 to 16 can be read. A dump needs none: pass one with --cfg",
                shown(path)
            ),
            Self::UnreadableOat(path, OatError::Damaged) => {
                format!("the stack maps of {} are damaged, {NO_FRAMES}; copy it again", shown(path))
            }
            Self::Missing(name) => {
                format!(
                    "Java source lines need {name}, or the APK that was installed as that; pass it with --symfs"
                )
            }
            Self::OtherBuild(path) => format!(
                "{} gives no source lines: its dex files are not those that were compiled, so it is \
                 not the build that ran. Pass that one with --symfs",
                shown(path)
            ),
            Self::Damaged(path) => {
                format!("{} is damaged, and gives no source lines; copy it again", shown(path))
            }
            Self::Unverified(path) => format!(
                "the source lines from {} are unverified: its bytecode is the dump's, but an edit \
                 that only moved lines would go unseen; pass the app's odex or vdex with --symfs",
                shown(path)
            ),
        }
    }
}
