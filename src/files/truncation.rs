//! Compiled files are mapped, and a build may overwrite one while it is read.

use std::io::Write;

use super::{platform, unfinished};
use crate::text::printable;

/// From now on, a mapped file that shrinks ends the process with one message and status 1.
pub(crate) fn fail_on_truncated_files() {
    platform::on_truncated_map(|path| {
        unfinished::discard_for_good();
        let _ = writeln!(std::io::stderr(), "error: {}: {}", printable(path), platform::shrank());
    });
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::File;
    use std::process::Command;

    /// It runs itself again as the process that reads the file.
    #[test]
    fn a_file_that_shrinks_while_it_is_mapped_is_an_error() {
        if let Some(path) = std::env::var_os("FILE_TO_TRUNCATE") {
            super::fail_on_truncated_files();
            let map = crate::files::map_regular_file(path.as_ref()).unwrap();
            File::create(path).unwrap();
            panic!("read {} past the end", std::hint::black_box(&map)[100_000]);
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("libapp.so");
        std::fs::write(&path, vec![1; 200_000]).unwrap();
        let output = Command::new(std::env::current_exe().unwrap())
            .arg("a_file_that_shrinks_while_it_is_mapped")
            .env("FILE_TO_TRUNCATE", &path)
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
        assert!(message.contains("libapp.so: the file shrank while it was read"), "{message}");
    }
}
