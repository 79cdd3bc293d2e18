use super::decoder::Decoder;
use super::tables::{Bound, Table};
use crate::graph::assembly::{Assembly, number};
use crate::graph::{Flow, Instruction, Isa};

/// `earlier` starts with the jump and runs back through the code before it.
pub(super) fn destination<'a>(
    decoder: &mut Decoder,
    path: impl Iterator<Item = &'a Instruction>,
) -> Destination {
    let earlier: Vec<_> = path.take(2000).collect();
    if let Some(table) = find(decoder, &earlier) {
        return Destination::Table(table, bound(&earlier).unwrap_or(Bound::None));
    }
    let near = || earlier.iter().take(8);
    if near().any(|it| {
        it.text.starts_with("pop")
            || it.text.starts_with("add rsp")
            || it.text.starts_with("ldp x29")
    }) {
        return Destination::Caller;
    }
    if near().any(|it| it.text.contains("*8]") || it.text.contains("#3]")) {
        Destination::Indexed
    } else {
        Destination::Loaded
    }
}
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Table(Table, Bound),
    Indexed,
    Loaded,
    Computed,
    Caller,
}
fn find(decoder: &mut Decoder, earlier: &[&Instruction]) -> Option<Table> {
    let jump = Assembly::new(&earlier[0].text);
    let mut trace = Trace { decoder, earlier, steps: 0 };
    let table = match jump.mnemonic {
        "tbb" | "tbh" => {
            let pc = trace.decoder.address_of(earlier[0].end()).0;
            Table {
                shift: 1,
                base: pc,
                ..Table::at(pc, if jump.mnemonic == "tbb" { 1 } else { 2 }, false)
            }
        }
        _ if jump.operands.starts_with("pc, pc,") => Table {
            holds_code: true,
            ..Table::at(trace.decoder.arm_pc(earlier[0].offset), 4, false)
        },
        _ => {
            let value = match jump.memory() {
                Some(_) => trace.load(0, &jump),
                None if jump.operand(0) == "pc" => trace.result(0),
                None => trace.register(jump.words().find(|word| *word != "zero")?, 0),
            };
            Table { base: value.constant, ..value.entry? }
        }
    };
    Some(table)
}

/// The number of cases, from the comparison or the mask that guards the jump.
fn bound(earlier: &[&Instruction]) -> Option<Bound> {
    const NEAR: usize = 12;
    let mut near = earlier
        .iter()
        .take(NEAR)
        .map(|instruction| (instruction.flow, Assembly::new(&instruction.text)));
    let (_, guard) = near.find(|(flow, assembly)| {
        matches!(flow, Flow::Branch(_)) || assembly.mnemonic.starts_with("and")
    })?;
    if guard.mnemonic.starts_with("and") {
        return u64::try_from(guard.last_number()?)
            .ok()
            .map(|mask| mask + 1)
            .filter(|count| count.is_power_of_two())
            .map(|n| Bound::Masked(n as u32));
    }
    let inclusive = match guard.mnemonic.trim_end_matches(".w") {
        "ja" | "jbe" | "b.hi" | "b.ls" | "bhi" | "bls" | "addls" | "ldrls" | "bltu" => true,
        "jae" | "jb" | "b.hs" | "b.lo" | "bhs" | "blo" | "bgeu" => false,
        _ => return None,
    };
    let loads_limit = |other: &Assembly| {
        matches!(other.mnemonic, "li" | "c.li" | "addi") && guard.mentions(other.operand(0))
    };
    let (_, limit) =
        near.take(4).find(|(_, other)| other.mnemonic.starts_with("cmp") || loads_limit(other))?;
    let is_constant = limit.mnemonic != "addi" || limit.operand(1) == "zero";
    Some(Bound::Compared(
        u32::try_from(limit.last_number().filter(|_| is_constant)?).ok()? + u32::from(inclusive),
    ))
}

/// A constant, plus perhaps an entry of a table. What is not known counts as zero.
#[derive(Clone, Copy, Default)]
struct Value {
    constant: u64,
    /// Whether the constant holds an address, and not just a small number.
    anchored: bool,
    entry: Option<Table>,
}

impl Value {
    fn address(constant: u64) -> Self {
        Self { constant, anchored: true, entry: None }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            constant: self.constant.wrapping_add(other.constant),
            anchored: self.anchored || other.anchored,
            entry: self.entry.or(other.entry),
        }
    }
}

struct Trace<'a, 'b> {
    decoder: &'a mut Decoder<'b>,
    earlier: &'a [&'a Instruction],
    steps: usize,
}

impl Trace<'_, '_> {
    /// What a register holds just before the instruction at `at`.
    fn register(&mut self, name: &str, at: usize) -> Value {
        const MOST_STEPS: usize = 24;
        self.steps += 1;
        let isa = self.decoder.isa;
        if isa == Isa::Arm && name == "pc" {
            return Value::address(self.decoder.arm_pc(self.earlier[at].offset));
        }
        let writes = |instruction: &&Instruction| {
            let assembly = Assembly::new(&instruction.text);
            // `pop` and its like belong to an exit that lies between the jump and its set-up.
            let only_reads = [
                "cmp", "test", "tst", "st", "push", "pop", "ldp", "sd", "sw", "c.sd", "c.sw",
                "c.ldsp",
            ]
            .iter()
            .any(|m| assembly.mnemonic.starts_with(m));
            instruction.flow == Flow::Next
                && !only_reads
                && widest(isa, assembly.operand(0)) == widest(isa, name)
        };
        let writer = (self.steps < MOST_STEPS)
            .then(|| self.earlier[at + 1..].iter().position(writes))
            .flatten();
        writer.map_or_else(Value::default, |distance| self.result(at + 1 + distance))
    }

    fn operand(&mut self, text: &str, at: usize) -> Value {
        // Code at a fixed address names its tables outright.
        const LOWEST_ADDRESS: i64 = 0x1_0000;
        match number(text) {
            Some(value) => {
                Value { constant: value as u64, anchored: value >= LOWEST_ADDRESS, entry: None }
            }
            None => self.register(text, at),
        }
    }

    /// What the instruction at `at` computes.
    fn result(&mut self, at: usize) -> Value {
        let instruction = self.earlier[at];
        let assembly = Assembly::new(&instruction.text);
        let mnemonic = assembly.mnemonic.trim_start_matches("c.").trim_end_matches(".w");
        let reads_memory = assembly.memory().is_some() || assembly.operands.ends_with(')');
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| assembly.operand(index));
        if matches!(mnemonic, "lea" | "adr" | "adrp" | "auipc")
            || second == "pc" && number(third).is_some()
        {
            return self
                .decoder
                .referenced(instruction)
                .map_or_else(Value::default, |(address, _)| Value::address(address));
        }
        match mnemonic {
            "add" if reads_memory => {
                let entry = self.load(at, &assembly);
                Value { constant: self.decoder.base.unwrap_or(0), ..entry }
            }
            _ if reads_memory => self.load(at, &assembly),
            "lui" => Value::address((assembly.last_number().unwrap_or(0) << 12) as u64),
            "mov" | "mv" | "movsxd" | "sext" | "sxtw" => self.operand(second, at),
            "sh2add" | "sh3add" | "sh2add.uw" => self.operand(third, at),
            "add" | "adds" | "addi" => {
                let (left, right) =
                    if third.is_empty() { (first, second) } else { (second, third) };
                let (left, mut right) = (self.operand(left, at), self.operand(right, at));
                if let Some(entry) = &mut right.entry {
                    entry.signed |= fourth.starts_with("sxt");
                    entry.shift = fourth
                        .rsplit(' ')
                        .next()
                        .and_then(number)
                        .map_or(0, |shift| shift as u32 & 7);
                }
                match (left.plus(right), self.decoder.base) {
                    // On 32-bit x86 the other register is the base, however it got there.
                    (Value { entry: Some(entry), .. }, Some(base)) => {
                        Value { entry: Some(entry), ..Value::address(base) }
                    }
                    (sum, _) => sum,
                }
            }
            _ => Value::default(),
        }
    }

    /// The entry that the instruction at `at` loads, if its address is a table's plus an index.
    fn load(&mut self, at: usize, assembly: &Assembly) -> Value {
        let isa = self.decoder.isa;
        let terms = assembly
            .memory()
            .unwrap_or_else(|| assembly.operands.rsplit(' ').next().unwrap_or_default());
        let is_indexed = isa == Isa::Riscv64
            || terms.contains('*')
            || terms.split([',', '+']).filter(|t| number(t.trim()).is_none()).count() > 1;
        let mut address = Value::default();
        if let Some(base) = self.decoder.base {
            address =
                Value::address(base.wrapping_add(assembly.displacement().unwrap_or(0) as u64));
        } else {
            // On ARM the second register is the index, whatever it held before.
            let most = if matches!(isa, Isa::Arm | Isa::Arm64) { 1 } else { 3 };
            for term in terms
                .split([',', '+', '(', ')'])
                .map(str::trim)
                .filter(|t| !t.is_empty() && !t.contains('*'))
                .take(most)
            {
                address = address.plus(Value { entry: None, ..self.operand(term, at) });
            }
        }
        let mnemonic = assembly.mnemonic.trim_start_matches("c.").trim_end_matches(".w");
        let (width, signed) = match mnemonic {
            "ldrb" | "ldrsb" => (1, mnemonic == "ldrsb"),
            "ldrh" | "ldrsh" => (2, mnemonic == "ldrsh"),
            _ if mnemonic == "ld" || assembly.operands.contains("qword") => (8, false),
            _ if mnemonic == "ldr" && assembly.operands.starts_with('x') => (8, false),
            _ => (4, true),
        };
        let entry =
            (address.anchored && is_indexed).then(|| Table::at(address.constant, width, signed));
        Value { entry, ..Value::default() }
    }
}

/// One name for a register and its narrower parts.
fn widest(isa: Isa, register: &str) -> &str {
    match isa {
        Isa::X86 | Isa::X86_64 if register.bytes().any(|byte| byte.is_ascii_digit()) => {
            register.trim_end_matches(['d', 'w', 'b'])
        }
        Isa::X86 | Isa::X86_64 => register.trim_start_matches(['r', 'e']),
        Isa::Arm64 => register.trim_start_matches(['w', 'x']),
        Isa::Arm | Isa::Riscv64 => register,
    }
}
