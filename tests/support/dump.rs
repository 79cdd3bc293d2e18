//! Small dumps in ART's layout.

/// An IR instruction, and the offset and text of each line of code below it.
pub type Ir<'a> = (&'a str, &'a [(u32, &'a str)]);

pub const METHOD: &str = "int a.C.f(int)";
pub const NOP: &str = "d503201f\tnop";

pub fn header(name: &str) -> String {
    format!(
        "begin_compilation\n  name \"{name}\"\n  method \"{name}\"\n  date 1\nend_compilation\n"
    )
}

pub fn metadata(isa: &str) -> String {
    header(&format!("isa:{isa} isa_features:none"))
}

pub fn block(name: &str, successors: &[&str], code: &[Ir]) -> String {
    let successors: String = successors.iter().map(|name| format!(" \"{name}\" ")).collect();
    let mut text = format!(
        "  begin_block\n    name \"{name}\"\n    from_bci -1\n    to_bci -1\n    predecessors\n    \
         successors{successors}\n    xhandlers\n    flags\n    begin_HIR\n"
    );
    for (ir, lines) in code {
        text += &format!("      0 0 {ir}{}", if lines.is_empty() { "" } else { "\n" });
        text.extend(lines.iter().map(|(offset, line)| format!("{offset:#010x}: {line}\n")));
        text += " <|@\n";
    }
    text + "    end_HIR\n  end_block\n"
}

pub fn pass(name: &str, blocks: &[String]) -> String {
    format!("begin_cfg\n  name \"{name}\"\n{}end_cfg\n", blocks.concat())
}

/// A compilation whose first half of `lines` is B0, and the rest B1.
pub fn compilation(name: &str, lines: &[(u32, &str)]) -> String {
    let (first, second) = lines.split_at(lines.len() / 2);
    let blocks = [
        block("B0", &["B1"], &[("i0 Add loop:none", first)]),
        block("B1", &[], &[("i1 Add loop:none", second)]),
    ];
    header(name)
        + &pass("builder (after)", &[block("B0", &[], &[("v0 Exit", &[])])])
        + &pass("disassembly (after)", &blocks)
}

/// An arm64 compilation of `count` instructions.
pub fn nops(name: &str, count: u32) -> String {
    compilation(name, &(0..count).map(|number| (4 * number, NOP)).collect::<Vec<_>>())
}

/// [`METHOD`] on arm64, with B0 at offsets 0 and 4, and B1 at 8 and 12.
pub fn base() -> String {
    metadata("arm64") + &nops(METHOD, 4)
}
