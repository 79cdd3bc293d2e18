//! Adds to a finding what ART's dump says of why its code is as it is.

use std::cell::LazyCell;

use super::finding::{Claim, Finding};
use crate::profile::Method;

/// `findings` are those of `method`. Each gets the reason for its most telling instruction.
pub(super) fn with_reasons<'p>(
    method: Method<'p>,
    mut findings: Vec<Finding<'p>>,
) -> Vec<Finding<'p>> {
    let reasons = LazyCell::new(|| method.reasons());
    for finding in &mut findings {
        let at = finding.evidence[0];
        let reason = || match (finding.claim, finding.words.kind) {
            (Claim::Overhead, _) | (_, "small-call" | "indirect-call") => {
                reasons.as_ref()?.for_instruction(at)
            }
            (_, "hot-loop") => reasons.as_ref()?.for_loop(method.loop_of(at)?),
            _ => None,
        };
        if let Some(reason) = reason() {
            finding.words.text += &format!(". {}", reason.text.trim_end_matches('.'));
            finding.reason = Some(reason);
        }
    }
    findings
}
