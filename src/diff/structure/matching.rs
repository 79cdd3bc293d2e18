//! Which loop became which, and which block.

use std::collections::BTreeMap;

use super::summary::{Block, Loop, Summary};

/// How many places from its own a counterpart is looked for, which keeps the time linear.
const SEARCH_WINDOW: usize = 16;
/// Of a score from 0 to 1. The same place in the same structure is just enough, and so is the
/// same code in any place.
const LEAST_SCORE: f32 = 0.45;

/// For each item before, its counterpart after.
type Partners = Vec<Option<usize>>;

pub(super) fn loops(summaries: &[Summary; 2]) -> Partners {
    let loops = summaries.each_ref().map(|summary| &summary.loops);
    let score = |a: &Loop, b: &Loop, nearness: f32| {
        0.5 * a.content.similarity(&b.content)
            + 0.2 * f32::from(a.height == b.height)
            + 0.15 * f32::from(a.part.depth == b.part.depth)
            + 0.15 * nearness
    };
    let mut partners = vec![None; loops[0].len()];
    let all = loops.map(|loops| loops.iter().enumerate().collect());
    assign(all, |it| it.content.fingerprint, score, &mut partners);
    partners
}

/// Blocks are paired only within paired loops, or outside them all.
pub(super) fn blocks(summaries: &[Summary; 2], loop_partners: &Partners) -> Partners {
    // A region is a pair of loops, and has the index of the second.
    let mut own_regions = [loop_partners.clone(), vec![None; summaries[1].loops.len()]];
    loop_partners.iter().flatten().for_each(|&after| own_regions[1][after] = Some(after));
    let mut regions: BTreeMap<_, [Vec<_>; 2]> = BTreeMap::new();
    for (side, (summary, mut region_of)) in summaries.iter().zip(own_regions).enumerate() {
        for (index, inner) in summary.loops.iter().enumerate() {
            region_of[index] = region_of[index].or_else(|| region_of[inner.parent?]);
        }
        for (index, block) in summary.blocks.iter().enumerate() {
            let region = block.innermost_loop.and_then(|around| region_of[around]);
            regions.entry(region).or_default()[side].push((index, block));
        }
    }
    let score = |a: &Block, b: &Block, nearness: f32| {
        0.5 * a.content.similarity(&b.content)
            + 0.25 * f32::from(a.role == b.role)
            + 0.25 * f32::from(a.role.is_header && b.role.is_header)
            + 0.25 * nearness
    };
    let mut partners = vec![None; summaries[0].blocks.len()];
    for members in regions.into_values() {
        assign(members, |it| it.content.fingerprint, score, &mut partners);
    }
    partners
}

/// Pairs what is identical, and then the rest from the best score down.
fn assign<T>(
    items: [Vec<(usize, &T)>; 2],
    fingerprint: impl Fn(&T) -> u64,
    score: impl Fn(&T, &T, f32) -> f32,
    partners: &mut Partners,
) {
    let mut alike: BTreeMap<u64, [Vec<usize>; 2]> = BTreeMap::new();
    for (side, items) in items.iter().enumerate() {
        for (place, (_, item)) in items.iter().enumerate() {
            alike.entry(fingerprint(item)).or_default()[side].push(place);
        }
    }
    let mut rest = [Vec::new(), Vec::new()];
    for [before, after] in alike.into_values() {
        if before.len() == after.len() {
            for (a, b) in before.into_iter().zip(after) {
                partners[items[0][a].0] = Some(items[1][b].0);
            }
        } else {
            rest[0].extend(before);
            rest[1].extend(after);
        }
    }
    rest.iter_mut().for_each(|places| places.sort_unstable());

    let position = |side: usize, place: usize| (place as f32 + 0.5) / items[side].len() as f32;
    let mut candidates = Vec::new();
    for (rank, &a) in rest[0].iter().enumerate() {
        let opposite = rank * rest[1].len() / rest[0].len();
        for &b in
            rest[1][opposite.saturating_sub(SEARCH_WINDOW)..].iter().take(2 * SEARCH_WINDOW + 1)
        {
            let nearness = 1.0 - (position(0, a) - position(1, b)).abs();
            let score = score(items[0][a].1, items[1][b].1, nearness);
            if score >= LEAST_SCORE {
                candidates.push((score, a as u32, b as u32));
            }
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut taken = vec![false; items[1].len()];
    for (_, a, b) in candidates {
        let (partner, taken) = (&mut partners[items[0][a as usize].0], &mut taken[b as usize]);
        if partner.is_none() && !*taken {
            (*partner, *taken) = (Some(items[1][b as usize].0), true);
        }
    }
}
