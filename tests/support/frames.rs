//! Scores the frames of a report against those that a patched dex2oat recorded, in `frames.tsv`.

use std::collections::HashMap;

use serde_json::Value;

use super::{count, instructions, items, some_items};

/// The frames of an instruction of `method`, innermost first.
pub fn stack<'a>(method: &'a Value, instruction: &Value) -> Vec<&'a Value> {
    let frame = |index: &Value| Some(&method["frames"][index.as_u64()? as usize]);
    std::iter::successors(frame(&instruction["frame"]), |inner| frame(&inner["parent"])).collect()
}

/// `File.kt:12`, if the frame has both.
pub fn place(frame: &Value) -> Option<String> {
    Some(format!("{}:{}", frame["file"].as_str()?.rsplit('/').next()?, frame["line"].as_u64()?))
}

/// One stretch of code that came from bytecode.
pub struct Truth<'a> {
    pub offsets: std::ops::Range<u64>,
    /// As ART inlined them, innermost first, by their names in the APK: `a.b.C.f`.
    pub methods: Vec<&'a str>,
    /// The innermost `File.kt:12`. Code that a compiler made up has none.
    pub place: Option<&'a str>,
}

/// Shares of the samples, in percent. The rest have no answer.
#[derive(Debug)]
pub struct Score {
    pub right: f64,
    pub wrong: f64,
    /// Wrong, and not marked approximate.
    pub wrong_as_fact: f64,
}

pub struct Oracle<'a>(HashMap<(&'a str, u64), Vec<Truth<'a>>>);

impl<'a> Oracle<'a> {
    pub fn new(table: &'a str) -> Self {
        let number = |text: &str| u64::from_str_radix(&text[2..], 16).unwrap();
        let mut methods: HashMap<_, Vec<_>> = HashMap::new();
        for row in table.lines().skip(1).map(|line| Vec::from_iter(line.split('\t'))) {
            let [method, start, end, frames, address, .., dex_frames, smap_frames] = row[..] else {
                panic!("{row:?} has too few columns")
            };
            if dex_frames == "?" {
                continue;
            }
            let frames = if smap_frames == "=" { frames } else { smap_frames };
            let place = frames.split(" < ").next().unwrap().rsplit('@').next();
            let path = |frame: &'a str| frame.split([' ', '(']).nth(1).unwrap();
            methods.entry((method, number(address))).or_default().push(Truth {
                offsets: number(start)..number(end),
                methods: dex_frames.split(" < ").map(path).collect(),
                place: place.filter(|place| !place.ends_with(":?") && !place.ends_with(":0")),
            });
        }
        Self(methods)
    }

    /// Of the samples whose truth `counts`, by `is_right`, which is given the innermost frame.
    fn score(
        &self,
        report: &Value,
        counts: impl Fn(&Truth) -> bool,
        is_right: impl Fn(&Truth, &Value) -> Option<bool>,
    ) -> Score {
        let (mut all, mut right, mut wrong, mut as_fact) = (0, 0, 0, 0);
        for method in some_items(&report["methods"]) {
            let address = method["address"].as_u64().unwrap();
            let aliases = method.get("aliases").into_iter().flat_map(items);
            let names = [&method["name"]].into_iter().chain(aliases).map(|it| it.as_str().unwrap());
            // Mini debug info has no signatures.
            let names: Vec<_> = names.collect();
            let is_method = |&&(name, start): &&(&str, u64)| {
                start == address && names.iter().any(|own| name.contains(own))
            };
            let Some(truths) = self.0.keys().find(is_method).map(|key| &self.0[key]) else {
                continue;
            };
            for instruction in instructions(method).filter(|it| it.get("costs").is_some()) {
                let offset = instruction["offset"].as_u64().unwrap();
                let truth = truths.iter().find(|truth| truth.offsets.contains(&offset));
                let Some(truth) = truth.filter(|truth| counts(truth)) else { continue };
                let weight = count(instruction, "cpu-clock");
                let frame = stack(method, instruction)[0];
                all += weight;
                match is_right(truth, frame) {
                    Some(true) => right += weight,
                    Some(false) => {
                        wrong += weight;
                        as_fact += if frame["approximate"] == true { 0 } else { weight };
                    }
                    None => {}
                }
            }
        }
        assert!(all > 0, "no sample has a truth");
        let share = |part: u64| 100.0 * part as f64 / all as f64;
        Score { right: share(right), wrong: share(wrong), wrong_as_fact: share(as_fact) }
    }

    /// By the innermost file and line.
    pub fn lines(&self, report: &Value, counts: impl Fn(&Truth) -> bool) -> Score {
        self.score(report, counts, |truth, frame| match (truth.place, place(frame)) {
            (Some(_), None) => None,
            (expected, found) => Some(expected == found.as_deref()),
        })
    }

    /// By the innermost method that ART compiled, for a report without Kotlin's inline functions.
    pub fn methods(&self, report: &Value, counts: impl Fn(&Truth) -> bool) -> Score {
        self.score(report, counts, |truth, frame| Some(frame["function"] == truth.methods[0]))
    }
}

pub fn is_inlined(truth: &Truth) -> bool {
    truth.methods.len() > 1
}
