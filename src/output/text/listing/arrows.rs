//! The arrows beside a listing, from each jump to its target.

use std::collections::BTreeMap;

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
/// By the directions in which a cell connects.
const STROKES: [char; 16] =
    [' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼'];

/// The first and last row of each line in a lane, by the row of its target. All jumps to one target
/// share a line.
#[derive(Default)]
struct Lane(BTreeMap<usize, (usize, usize)>);

impl Lane {
    /// Lines never overlap, so only the two beside the target can be in the way.
    fn has_room(&self, from: usize, to: usize) -> bool {
        let (above, below) = (self.0.range(..to).next_back(), self.0.range(to + 1..).next());
        above.is_none_or(|(_, &(_, last))| last < from.min(to))
            && below.is_none_or(|(_, &(first, _))| first > from.max(to))
    }

    fn add(&mut self, from: usize, to: usize) {
        let (first, last) = self.0.entry(to).or_insert((to, to));
        (*first, *last) = (from.min(*first), from.max(*last));
    }
}

/// The gutter of each of `rows` rows, all equally wide. A jump is the row that it leaves, and the
/// row that it reaches or else the direction of that row. Short jumps lie innermost; those that
/// get none of the `most_lanes` show only their direction.
pub(super) fn draw(
    rows: usize,
    jumps: &[(usize, Result<usize, char>)],
    most_lanes: usize,
) -> Vec<String> {
    // Lane 0 is next to the code.
    let mut lanes: Vec<Lane> = Vec::new();
    let mut cells = vec![vec![0; most_lanes]; rows];
    let mut tips = vec![' '; rows];
    let mut jumps = jumps.to_vec();
    jumps.sort_by_key(|&(from, to)| to.map_or(0, |to| to.abs_diff(from)));
    for (from, to) in jumps {
        let placed = to.and_then(|to| {
            let lane = lanes.iter().position(|lane| lane.has_room(from, to)).unwrap_or(lanes.len());
            if lane == most_lanes || from == to {
                Err(if to <= from { '↑' } else { '↓' })
            } else {
                Ok((to, lane))
            }
        });
        match placed {
            Err(direction) => tips[from] = if tips[from] == ' ' { direction } else { tips[from] },
            Ok((to, lane)) => {
                lanes.resize_with(lanes.len().max(lane + 1), Lane::default);
                lanes[lane].add(from, to);
                for row in [from, to] {
                    cells[row][lane] |= RIGHT;
                    cells[row][..lane].iter_mut().for_each(|cell| *cell |= LEFT | RIGHT);
                }
                tips[from] = if tips[from] == '►' { '►' } else { '─' };
                tips[to] = '►';
            }
        }
    }
    for (number, lane) in lanes.iter().enumerate() {
        for row in lane.0.values().flat_map(|&(first, last)| first..last) {
            cells[row][number] |= DOWN;
            cells[row + 1][number] |= UP;
        }
    }
    let gutter = |(cells, tip): (Vec<u8>, char)| {
        cells[..lanes.len()]
            .iter()
            .rev()
            .map(|&cell| STROKES[usize::from(cell)])
            .chain([tip])
            .collect()
    };
    cells.into_iter().zip(tips).map(gutter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_jumps_take_outer_lanes() {
        let drawn = draw(6, &[(4, Ok(0)), (1, Ok(3)), (5, Err('↓'))], 4);
        assert_eq!(drawn, ["╭─►", "│╭─", "││ ", "│╰►", "╰──", "  ↓"]);
    }
}
