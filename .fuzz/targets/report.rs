//! Any two stored reports, one after the other with a NUL between them.

#![no_main]

use perf2cfg::{Comparison, ComparisonFormat, ComparisonOptions};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut reports = input.splitn(2, |&byte| byte == 0);
    let before = perf2cfg_fuzz::file("before.json", reports.next().unwrap_or(input));
    let after = perf2cfg_fuzz::file("after.json", reports.next().unwrap_or(input));
    let format = [ComparisonFormat::Text, ComparisonFormat::Json][input.len() % 2];
    let method = (input.len() % 4 < 2).then(String::new);
    let options = ComparisonOptions { format, method, ..Default::default() };
    if let Ok(comparison) = Comparison::new(before, after, options) {
        comparison.write(&mut std::io::sink()).unwrap();
        _ = comparison.gate(1.0);
    }
});
