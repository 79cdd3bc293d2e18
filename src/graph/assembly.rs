//! One line of disassembly, in ART's syntax or Capstone's.
//!
//! Both print the same mnemonics, so whatever is learnt from this view holds for dumped and
//! recovered code alike.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Assembly<'a> {
    pub(crate) mnemonic: &'a str,
    pub(crate) operands: &'a str,
    /// What follows a `;`.
    pub(crate) comment: &'a str,
}

impl<'a> Assembly<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let (code, comment) = split_at_byte(text, b';');
        let (mut mnemonic, mut operands) = split_at_byte(code, b' ');
        while matches!(mnemonic, "lock" | "rep" | "repe" | "repz" | "repne" | "notrack" | "bnd") {
            (mnemonic, operands) = split_at_byte(operands, b' ');
        }
        Self { mnemonic, operands: operands.trim_ascii_end(), comment: comment.trim_ascii() }
    }

    /// The operand at `index`. Commas in brackets and braces do not separate operands.
    pub(crate) fn operand(&self, index: usize) -> &'a str {
        let mut depth = 0;
        let mut parts = self.operands.split(|c| {
            depth += i32::from(matches!(c, '[' | '{')) - i32::from(matches!(c, ']' | '}'));
            c == ',' && depth == 0
        });
        parts.nth(index).unwrap_or_default().trim_ascii()
    }

    /// What stands between the brackets of its memory operand.
    pub(crate) fn memory(&self) -> Option<&'a str> {
        let inside = &self.operands[self.operands.find('[')? + 1..];
        Some(split_at_byte(inside, b']').0)
    }

    /// The constant that ends its memory operand: `-16` for `[rbp - 0x10]` or `[fp, #-16]`.
    pub(crate) fn displacement(&self) -> Option<i64> {
        let memory = self.memory()?;
        let (before, last) = memory.rsplit_once(' ').unwrap_or(("", memory));
        let value = number(last).filter(|_| !before.ends_with(['*', 'l', 'w']))?;
        Some(if before.ends_with('-') { value.wrapping_neg() } else { value })
    }

    /// The number that ends its operands, such as a branch target.
    pub(crate) fn last_number(&self) -> Option<i64> {
        number(self.operands.trim_end_matches(')').rsplit([' ', '(']).next()?)
    }

    /// Whether `register` is among its operands, in or out of brackets.
    pub(crate) fn mentions(&self, register: &str) -> bool {
        self.words().any(|word| word.eq_ignore_ascii_case(register))
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.operands.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
    }
}

fn split_at_byte(text: &str, separator: u8) -> (&str, &str) {
    let at = text.bytes().position(|byte| byte == separator);
    at.map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

/// A decimal or hexadecimal constant, with or without `#` and a sign.
pub(crate) fn number(word: &str) -> Option<i64> {
    let word = word.trim_start_matches(['#', '+']);
    let (negative, digits) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    value.ok().map(|value| if negative { (value as i64).wrapping_neg() } else { value as i64 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_and_displacements() {
        let load = Assembly::new("ldr w16, [x17, w11, uxtw #2] ; note");
        assert_eq!((load.operand(1), load.comment), ("[x17, w11, uxtw #2]", "note"));
        assert_eq!(load.displacement(), None);
        assert_eq!(Assembly::new("lock add dword ptr [rbp - 0x10], 1").displacement(), Some(-16));
        assert_eq!(Assembly::new("testq rax, [rsp + -8192]").displacement(), Some(-8192));
        assert_eq!(Assembly::new("mov eax, [esi + ecx * 4]").displacement(), None);
    }
}
