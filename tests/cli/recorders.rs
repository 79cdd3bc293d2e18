//! Records mean what the recorder that wrote them means.

use crate::support::{Sandbox, method, testdata};

/// A sandbox with the files of one folder of `testdata/recorders/`, unpacked.
fn case(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in testdata("recorders").join(folder).read_dir().unwrap() {
        let path = entry.unwrap().path();
        sandbox.copy(path.file_stem().unwrap().to_str().unwrap(), &path);
    }
    sandbox
}

#[test]
fn a_file_that_simpleperf_could_not_open_goes_by_the_offsets_of_its_maps() {
    let report = case("unreadable").report("--symfs prog");
    assert_eq!(method(&report, "f200")["costs"]["cpu-clock:u"]["samples"], 104);
}
