//! A method's line table, which is stored as a program for a small state machine.

use crate::cursor::Cursor;

/// Several for each instruction of the longest method that ART compiles.
const MOST_STEPS: usize = 1 << 16;

/// Dex pcs in order, each with the line that starts there.
pub(in crate::code::java) struct LineTable(Vec<(u32, u32)>);

impl LineTable {
    /// R8 lets methods share a table, so reading stops at the `length` of this one's code.
    pub(super) fn read(mut program: Cursor, length: usize) -> Option<Self> {
        const FIRST_SPECIAL: u8 = 10;
        let (mut pc, mut line) = (0u32, program.uleb128()?);
        for _parameter_name in 0..program.uleb128().filter(|&count| count <= 255)? {
            program.uleb128()?;
        }
        let mut rows = Vec::new();
        for _ in 0..MOST_STEPS {
            if pc as usize >= length {
                return Some(Self(rows));
            }
            let opcode = program.u8()?;
            match opcode {
                0 => return Some(Self(rows)),
                1 => pc = pc.checked_add(program.uleb128()?)?,
                2 => line = line.wrapping_add_signed(program.sleb128()?),
                // Local variables, and the ends of the prologue and the epilogue.
                3..FIRST_SPECIAL => {
                    for _operand in 0..[3, 4, 1, 1, 0, 0, 1][usize::from(opcode - 3)] {
                        program.uleb128()?;
                    }
                }
                FIRST_SPECIAL.. => {
                    let step = opcode - FIRST_SPECIAL;
                    pc += u32::from(step / 15);
                    line = line.wrapping_add_signed(i32::from(step % 15) - 4);
                    rows.push((pc, line));
                }
            }
        }
        None
    }

    pub(in crate::code::java) fn line_at(&self, pc: u32) -> Option<u32> {
        let row = self.0.partition_point(|&(start, _)| start <= pc).checked_sub(1)?;
        Some(self.0[row].1)
    }

    pub(in crate::code::java) fn lines(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|&(_, line)| line)
    }
}
