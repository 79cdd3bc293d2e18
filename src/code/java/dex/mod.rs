//! A dex file, read in place: only the classes and methods that are asked for are looked at.
//!
//! ART's compact dex, which the vdex files of Android 9 to 14 can hold, is read too. It keeps its
//! data in a section that several files share, and has its own header for code.

mod code;
mod instructions;
mod lines;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::text::decode;
pub(super) use lines::LineTable;

/// No compiler makes a longer name. The limit keeps a damaged file from costing much memory.
const LONGEST_NAME: usize = 2048;
const LONGEST_TEXT: usize = 4 << 20;
const MOST_MEMBERS: u32 = 1 << 16;

/// The positions in the header of each table's size, which its offset follows.
#[derive(Clone, Copy)]
enum Table {
    Strings = 56,
    Types = 64,
    Prototypes = 72,
    Fields = 80,
    Methods = 88,
    Classes = 96,
}

pub(super) type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub(super) struct Dex {
    bytes: Bytes,
    /// Its part of the bytes, from its header on.
    range: Range<usize>,
    is_compact: bool,
    /// For each type that it defines, the number of the definition.
    definitions: OnceLock<FxHashMap<u32, u32>>,
}

/// A class as one dex file defines it.
pub(super) struct Definition {
    pub(super) superclass: Option<String>,
    pub(super) source_file: Option<String>,
    /// In the order in which an oat file numbers them.
    pub(super) methods: Vec<MethodEntry>,
    /// The indices of its instance fields.
    pub(super) fields: Vec<u32>,
    annotations: u32,
}

#[derive(Clone, Copy)]
pub(super) struct MethodEntry {
    pub(super) index: u32,
    /// 0 for an abstract or native method.
    code: u32,
}

impl Dex {
    pub(super) fn new(bytes: Bytes, range: Range<usize>) -> Option<Self> {
        let header = (*bytes).as_ref().get(range.clone())?.get(..0x70)?;
        let is_compact = header.starts_with(b"cdex");
        let is_dex = is_compact || header.starts_with(b"dex\n");
        is_dex.then(|| Self { bytes, range, is_compact, definitions: OnceLock::new() })
    }

    fn at(&self, offset: usize) -> Option<Cursor<'_>> {
        Some(Cursor((*self.bytes).as_ref()[self.range.clone()].get(offset..)?))
    }

    fn header(&self, at: usize) -> Option<u32> {
        self.at(at)?.u32()
    }

    /// An item of the data section. Offset 0 stands for none.
    fn data(&self, offset: u32) -> Option<Cursor<'_>> {
        const DATA_OFFSET: usize = 108;
        if offset == 0 {
            return None;
        }
        let base = if self.is_compact { self.header(DATA_OFFSET)? } else { 0 };
        self.at(base.checked_add(offset)? as usize)
    }

    fn rows(&self, table: Table) -> u32 {
        self.header(table as usize).unwrap_or(0)
    }

    fn row(&self, table: Table, index: u32) -> Option<Cursor<'_>> {
        let width = match table {
            Table::Strings | Table::Types => 4,
            Table::Fields | Table::Methods => 8,
            Table::Prototypes => 12,
            Table::Classes => 32,
        };
        if index >= self.rows(table) {
            return None;
        }
        self.at(self.header(table as usize + 4)? as usize + index as usize * width)
    }

    /// A string in modified UTF-8, unless it is longer than `longest`.
    fn string(&self, index: u32, longest: usize) -> Option<&[u8]> {
        let mut text = self.data(self.row(Table::Strings, index)?.u32()?)?;
        let _characters = text.uleb128()?;
        Cursor(&text.0[..text.0.len().min(longest)]).c_string()
    }

    fn name(&self, index: u32) -> Option<String> {
        Some(decode(self.string(index, LONGEST_NAME)?).into_owned())
    }

    fn descriptor(&self, type_index: u32) -> Option<&[u8]> {
        self.string(self.row(Table::Types, type_index)?.u32()?, LONGEST_NAME)
    }

    /// As Java writes it: `java.lang.String[]`.
    fn type_name(&self, index: u32) -> Option<String> {
        let descriptor = decode(self.descriptor(index)?);
        let element = descriptor.trim_start_matches('[');
        let name = match element {
            "V" => "void",
            "Z" => "boolean",
            "B" => "byte",
            "C" => "char",
            "S" => "short",
            "I" => "int",
            "J" => "long",
            "F" => "float",
            "D" => "double",
            _ => element.strip_prefix('L')?.strip_suffix(';')?,
        };
        Some(name.replace('/', ".") + &"[]".repeat(descriptor.len() - element.len()))
    }

    /// Only a method's own name, which is far cheaper than [`Self::method_name`].
    pub(super) fn short_method_name(&self, index: u32) -> Option<String> {
        let mut row = self.row(Table::Methods, index)?;
        let (_class, _prototype, name) = (row.u16()?, row.u16()?, row.u32()?);
        self.name(name)
    }

    /// As ART prints it: `int a.b.C.f(int, long)`.
    pub(super) fn method_name(&self, index: u32) -> Option<String> {
        let mut row = self.row(Table::Methods, index)?;
        let (class, prototype, name) = (row.u16()?, row.u16()?, row.u32()?);
        let mut prototype = self.row(Table::Prototypes, prototype.into())?;
        let (_shorty, result, parameters) = (prototype.u32()?, prototype.u32()?, prototype.u32()?);
        let (result, class) = (self.type_name(result)?, self.type_name(class.into())?);
        let mut text = format!("{result} {class}.{}(", self.name(name)?);
        if let Some(mut list) = self.data(parameters) {
            for number in 0..list.u32()? {
                text += if number == 0 { "" } else { ", " };
                text += &self.type_name(list.u16()?.into())?;
                if text.len() > 2 * LONGEST_NAME {
                    return None;
                }
            }
        }
        Some(text + ")")
    }

    /// A field's name, and the first letter of its type's descriptor.
    pub(super) fn field(&self, index: u32) -> Option<(String, u8)> {
        let mut row = self.row(Table::Fields, index)?;
        let (_class, own_type, name) = (row.u16()?, row.u16()?, row.u32()?);
        Some((self.name(name)?, *self.descriptor(own_type.into())?.first()?))
    }

    /// The class that defines `name`, if this file has it.
    pub(super) fn definition_of(&self, name: &str) -> Option<Definition> {
        let descriptor = format!("L{};", name.replace('.', "/"));
        let descriptor = simd_cesu8::mutf8::encode(&descriptor);
        let index = first_from(self.rows(Table::Types), &descriptor, |at| self.descriptor(at));
        if self.descriptor(index)? != &*descriptor {
            return None;
        }
        let definitions = self.definitions.get_or_init(|| {
            let defined = |number| Some((self.row(Table::Classes, number)?.u32()?, number));
            (0..self.rows(Table::Classes).min(MOST_MEMBERS)).map_while(defined).collect()
        });
        self.definition(*definitions.get(&index)?)
    }

    pub(super) fn definition(&self, number: u32) -> Option<Definition> {
        let mut row = self.row(Table::Classes, number)?;
        let (_class, _access, superclass, _interfaces) =
            (row.u32()?, row.u32()?, row.u32()?, row.u32()?);
        let (source_file, annotations, members) = (row.u32()?, row.u32()?, row.u32()?);
        let mut definition = Definition {
            superclass: self.type_name(superclass),
            source_file: self.name(source_file),
            methods: Vec::new(),
            fields: Vec::new(),
            annotations,
        };
        let Some(mut members) = self.data(members) else { return Some(definition) };
        let mut count = || members.uleb128().filter(|&count| count <= MOST_MEMBERS);
        let (statics, fields, direct, virtuals) = (count()?, count()?, count()?, count()?);
        for _ in 0..statics {
            let (_index, _access) = (members.uleb128()?, members.uleb128()?);
        }
        for _ in 0..fields {
            let (step, _access) = (members.uleb128()?, members.uleb128()?);
            definition.fields.push(definition.fields.last().unwrap_or(&0).checked_add(step)?);
        }
        for count in [direct, virtuals] {
            let mut index = 0u32;
            for _ in 0..count {
                index = index.checked_add(members.uleb128()?)?;
                let (_access, code) = (members.uleb128()?, members.uleb128()?);
                definition.methods.push(MethodEntry { index, code });
            }
        }
        Some(definition)
    }

    /// The text of a class's `SourceDebugExtension`, which is where Kotlin's SMAP is kept.
    pub(super) fn debug_extension(&self, class: &Definition) -> Option<String> {
        const STRING: u8 = 0x17;
        let mut set = self.data(self.data(class.annotations)?.u32()?)?;
        (0..set.u32()?.min(MOST_MEMBERS)).find_map(|_| {
            let mut annotation = self.data(set.u32()?)?;
            let (_visibility, class) = (annotation.u8()?, annotation.uleb128()?);
            if self.descriptor(class)? != b"Ldalvik/annotation/SourceDebugExtension;" {
                return None;
            }
            let (_elements, _name) = (annotation.uleb128()?, annotation.uleb128()?);
            let kind = annotation.u8().filter(|kind| kind & 0x1f == STRING)?;
            let index = annotation.bytes(u64::from(kind >> 5) + 1)?;
            let index = index.iter().rev().fold(0, |index, &byte| index << 8 | u32::from(byte));
            Some(decode(self.string(index, LONGEST_TEXT)?).into_owned())
        })
    }

    /// The JSON text that follows `prefix` in the note that D8 or R8 leaves among the strings.
    pub(super) fn marker(&self, prefix: &str) -> Option<&[u8]> {
        let string = |index| self.string(index, LONGEST_NAME);
        string(first_from(self.rows(Table::Strings), prefix.as_bytes(), string))?
            .strip_prefix(prefix.as_bytes())
    }
}

/// The first of `count` sorted strings that is not before `wanted`.
fn first_from<'a>(count: u32, wanted: &[u8], string: impl Fn(u32) -> Option<&'a [u8]>) -> u32 {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low + (high - low) / 2;
        if string(middle).is_none_or(|string| string < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}
