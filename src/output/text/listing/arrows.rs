//! The arrows beside a listing, from each jump to its target.

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
/// By the directions in which a cell connects.
const STROKES: [char; 16] =
    [' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼'];

/// The gutter of each of `rows` rows, all equally wide. A jump is the row that it leaves, and the
/// row that it reaches or else the direction of that row. Short jumps lie innermost; those that
/// get none of the `most_lanes` show only their direction.
pub(super) fn draw(
    rows: usize,
    jumps: &[(usize, Result<usize, char>)],
    most_lanes: usize,
) -> Vec<String> {
    // Lane 0 is next to the code. Each remembers the target that it leads to, row by row.
    let mut lanes: Vec<Vec<Option<usize>>> = Vec::new();
    let mut cells = vec![vec![0; most_lanes]; rows];
    let mut tips = vec![' '; rows];
    let mut jumps = jumps.to_vec();
    jumps.sort_by_key(|&(from, to)| to.map_or(0, |to| to.abs_diff(from)));
    for (from, to) in jumps {
        let placed = to.and_then(|to| {
            let span = from.min(to)..=from.max(to);
            // Jumps to one target share a lane.
            let is_free = |lane: &Vec<Option<usize>>| {
                lane[span.clone()].iter().all(|used| used.is_none_or(|target| target == to))
            };
            let lane = lanes.iter().position(is_free).unwrap_or(lanes.len());
            if lane == most_lanes || from == to {
                Err(if to <= from { '↑' } else { '↓' })
            } else {
                Ok((to, span, lane))
            }
        });
        match placed {
            Err(direction) => tips[from] = if tips[from] == ' ' { direction } else { tips[from] },
            Ok((to, span, lane)) => {
                lanes.resize(lanes.len().max(lane + 1), vec![None; rows]);
                for row in span.clone() {
                    lanes[lane][row] = Some(to);
                    cells[row][lane] |= if row > *span.start() { UP } else { 0 }
                        | if row < *span.end() { DOWN } else { 0 };
                }
                for row in [from, to] {
                    cells[row][lane] |= RIGHT;
                    cells[row][..lane].iter_mut().for_each(|cell| *cell |= LEFT | RIGHT);
                }
                tips[from] = if tips[from] == '►' { '►' } else { '─' };
                tips[to] = '►';
            }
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
